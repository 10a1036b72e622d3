"""The models and inputs that are measured."""

import numpy as np
from PIL import Image

import classify
import generate
import search
import sources
from tokenizer import Tokenizer
from worker import NEW_TOKENS, Workload

NAMES = ("sentence", "batch", "image", "text")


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
    sentences = [search.QUERY] if name == "sentence" else search.SENTENCES * 4
    feeds = search.encode(Tokenizer(search.MODEL), sentences)
    title = "MiniLM, {} x {} tokens".format(*feeds["input_ids"].shape)
    return Workload(title, sources.fetch(search.MODEL, search.ONNX_FILE), feeds)
