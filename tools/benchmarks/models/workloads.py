"""The models and inputs that are measured."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import classify
import generate
import search
import sources
from tokenizer import Tokenizer
from worker import NEW_TOKENS, Workload

NAMES = ("sentence", "batch", "int8-sentence", "int8-batch", "image", "text", "passage", "patches")
QUANTISED_FILE = "onnx/model_quantized.onnx"
TEXT_MODEL = "distilbert/distilbert-base-uncased"
IMAGE_MODEL = "facebook/dinov2-small"
PASSAGE_TOKENS = 128


def by_pytorch(model: str) -> Path:
    """The file that PyTorch exports, which is only made once."""
    folder = sources.cache_folder() / f"{Path(model).name}-by-pytorch"
    if not folder.exists():
        python = os.environ.get("CAPER_EXPORT_PYTHON")
        if not python:
            sys.exit(
                f"to export {model}, set CAPER_EXPORT_PYTHON to a Python that has "
                "torch, transformers and onnxscript"
            )
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, folder.name)
            draft.mkdir()
            script = Path(__file__).with_name("export.py")
            subprocess.run(
                [python, "-I", script, model, draft / "model.onnx"], check=True, stdout=sys.stderr
            )
            draft.rename(folder)
    return folder / "model.onnx"


def prepare(name: str) -> Workload:
    if name == "image":
        noise = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
        images = classify.prepare(Image.fromarray(noise), sources.read_config(classify.MODEL))
        path = sources.exported(classify.MODEL, "export_resnet")
        return Workload("ResNet-18, 1 image", path, {"images": images})
    if name == "text":
        prompt = Tokenizer(generate.MODEL).encode(generate.PROMPT)
        path = sources.exported(generate.MODEL, "export_gpt2")
        return Workload(f"distilgpt2, {len(prompt)} + {NEW_TOKENS} tokens", path, {}, prompt)
    if name == "passage":
        ids = np.array([Tokenizer(TEXT_MODEL).encode(" ".join(search.SENTENCES * 2))])
        feeds = {
            "input_ids": ids[:, :PASSAGE_TOKENS],
            "attention_mask": np.ones((1, PASSAGE_TOKENS), np.int64),
        }
        return Workload(f"DistilBERT, 1 x {PASSAGE_TOKENS} tokens", by_pytorch(TEXT_MODEL), feeds)
    if name == "patches":
        pixels = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
        return Workload("dinov2-small, 1 image", by_pytorch(IMAGE_MODEL), {"pixel_values": pixels})
    sentences = [search.QUERY] if name.endswith("sentence") else search.SENTENCES * 4
    feeds = search.encode(Tokenizer(search.MODEL), sentences)
    title = "MiniLM, {} x {} tokens".format(*feeds["input_ids"].shape)
    if name.startswith("int8"):
        path = sources.fetch(search.MODEL, QUANTISED_FILE)
        return Workload(f"Quantised {title}", path, feeds, quantised=True)
    return Workload(title, sources.fetch(search.MODEL, search.ONNX_FILE), feeds)
