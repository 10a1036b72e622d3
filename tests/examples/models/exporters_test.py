"""The exported models beside PyTorch's own."""

from itertools import islice

import numpy as np
import onnxruntime
import timm
import torch
import transformers

import classify
import decoding
import generate
import sources
from real_models import largest_difference, picture, require
from tokenizer import Tokenizer


def test_resnet_and_its_preparation():
    require(classify.MODEL, "config.json", "model.safetensors")
    original = timm.create_model(f"hf-hub:{classify.MODEL}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(original))
    images = classify.prepare(picture(), sources.read_config(classify.MODEL))
    assert largest_difference(images, transform(picture())[None].numpy()) < 1e-5

    session = onnxruntime.InferenceSession(sources.exported(classify.MODEL, "export_resnet"))
    expected = original(torch.from_numpy(images)).detach().numpy()
    assert largest_difference(session.run(None, {"images": images})[0], expected) < 1e-3


def test_gpt2_with_its_past():
    require(generate.MODEL, "config.json", "model.safetensors", "tokenizer.json")
    prompt = Tokenizer(generate.MODEL).encode(generate.PROMPT)
    session = onnxruntime.InferenceSession(sources.exported(generate.MODEL, "export_gpt2"))
    tokens, logits = zip(*islice(decoding.decode(session, prompt), 32), strict=True)

    original = transformers.GPT2LMHeadModel.from_pretrained(generate.MODEL).eval()
    whole = original(torch.tensor([[*prompt, *tokens[:-1]]])).logits
    expected = whole[0, -32:].detach().numpy()
    assert tokens == tuple(expected.argmax(-1))
    assert largest_difference(np.array(logits), expected) < 1e-3
