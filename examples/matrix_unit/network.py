"""Runs an ONNX model with its dense layers on matrix_unit.sv, and again on the built-in unit."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import caper
import driver

# "How do I make bread?", in MiniLM's tokens.
TOKENS = np.array([[101, 2129, 2079, 1045, 2191, 7852, 1029, 102]])

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", nargs="?", help="an ONNX file (all-MiniLM-L6-v2, from Hugging Face)")
parser.add_argument("inputs", nargs="?", help="its inputs by name, in an .npz file (a sentence)")
parser.add_argument("--layers", nargs="+", help="patterns of the layers to take (all)")
parser.add_argument("--rtol", type=float, default=0.1, help="the tolerance of each layer (0.1)")
arguments = parser.parse_args()

if arguments.model is None:
    from huggingface_hub import hf_hub_download

    arguments.model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
feeds = {"input_ids": TOKENS, "attention_mask": TOKENS * 0 + 1, "token_type_ids": TOKENS * 0}
if arguments.inputs:
    feeds = dict(np.load(arguments.inputs))

with tempfile.TemporaryDirectory() as folder:
    sources = (Path(__file__).with_name(f"matrix_unit.{kind}") for kind in ("sv", "toml"))
    card = caper.Card(caper.build(Path(folder, "matrix_unit.afu"), *sources))
    with card.attach() as afu:
        unit = driver.offload(afu, layers=arguments.layers, rtol=arguments.rtol)
        session = caper.InferenceSession(arguments.model, offload=unit)
        output = session.run(None, feeds)[0]

usual = caper.InferenceSession(arguments.model)
expected = usual.run(None, feeds)[0]
cosine = np.vdot(output, expected) / np.linalg.norm(output) / np.linalg.norm(expected)
print(unit.summary())
print("modelled time with matrix_unit:", session.last_report.latency)
print("modelled time without it:", usual.last_report.latency)
print(f"cosine of the two runs' first outputs: {cosine:.4f}")
