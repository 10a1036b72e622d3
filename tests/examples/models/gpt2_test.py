"""Text generation with distilgpt2, beside ONNX Runtime."""

from itertools import islice

import numpy as np
import onnxruntime
import pytest

import caper
import generate
import sources
from decoding import decode
from real_models import largest_difference, require, run_example
from tokenizer import Tokenizer


@pytest.fixture(scope="module")
def path():
    require(generate.MODEL, "config.json", "model.safetensors", "tokenizer.json")
    return sources.exported(generate.MODEL, "export_gpt2")


@pytest.fixture(scope="module")
def session(path):
    return caper.InferenceSession(path)


@pytest.fixture(scope="module")
def reference(path):
    return onnxruntime.InferenceSession(path)


def continuation(session, text, cache=None):
    prompt = Tokenizer(generate.MODEL).encode(text)
    tokens, logits = zip(*islice(decode(session, prompt, cache), 32), strict=True)
    return [*prompt, *tokens], np.array(logits)


@pytest.mark.parametrize("paged", [True, False])
@pytest.mark.parametrize("text", [generate.PROMPT, "A", "One, two, three. " * 20], ids=len)
def test_the_tokens_and_logits_agree(session, reference, text, paged):
    cache = caper.KvCache() if paged else None
    tokens, logits = continuation(session, text, cache)
    expected_tokens, expected_logits = continuation(reference, text)
    assert tokens == expected_tokens
    assert largest_difference(logits, expected_logits) < 1e-3
    assert not paged or cache.length == len(tokens) - 1


def test_the_command_prints_the_text(reference):
    tokens, _ = continuation(reference, generate.PROMPT)
    printed = run_example("generate")
    assert printed.startswith(Tokenizer(generate.MODEL).decode(tokens))
    assert "Modelled latency of each later token" in printed
    assert "limit of 1024" in run_example("generate", "--tokens", "1024", status=1)
