"""Sentence search with all-MiniLM-L6-v2, beside ONNX Runtime."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import caper
import search
from real_models import largest_difference, require, run_example
from tokenizer import Tokenizer


@pytest.fixture(scope="module")
def folder():
    return require(search.MODEL, search.ONNX_FILE, "tokenizer.json", "vocab.txt")


@pytest.fixture(scope="module")
def path(folder):
    return folder / search.ONNX_FILE


@pytest.fixture(scope="module")
def reference(path):
    return onnxruntime.InferenceSession(path)


def encode(folder, sentences):
    return search.encode(Tokenizer(str(folder)), sentences)


def test_float32_is_within_a_thousandth(folder, path, reference):
    session = caper.InferenceSession(path)
    ports = zip(
        session.get_inputs() + session.get_outputs(),
        reference.get_inputs() + reference.get_outputs(),
        strict=True,
    )
    for ours, theirs in ports:
        assert ours == caper.NodeArg(theirs.name, theirs.type, theirs.shape)
    for sentences in [search.QUERY], search.SENTENCES, [" ".join(search.SENTENCES * 3), ""]:
        feeds = encode(folder, sentences)
        assert largest_difference(session.run(None, feeds)[0], reference.run(None, feeds)[0]) < 1e-3


def test_bfloat16_embeddings_point_the_same_way(folder, path, reference):
    session = caper.InferenceSession(path, precision="bfloat16")
    feeds = encode(folder, search.SENTENCES)
    cosines = (search.embed(session, feeds) * search.embed(reference, feeds)).sum(axis=1)
    print(f"least cosine: {cosines.min():.6f}")
    assert cosines.min() >= 0.999


def test_the_rtl_gives_the_bits_of_its_twin(folder, path, reference):
    feeds = encode(folder, ["Fresh bread."])
    rtl = caper.InferenceSession(path, afu="tensor-rtl")
    twin = caper.InferenceSession(path, capabilities="tensor-rtl", precision="bfloat16")
    began = time.perf_counter()
    [states] = rtl.run(None, feeds)
    print(f"{rtl.last_report.cycles:,} cycles in {time.perf_counter() - began:.1f} s")
    [twins_states] = twin.run(None, feeds)
    assert states.tobytes() == twins_states.tobytes()
    assert (search.embed(twin, feeds) * search.embed(reference, feeds)).sum() >= 0.999

    def split(session):
        return [(layer.name, layer.place == "host") for layer in session.last_report.layers]

    assert split(rtl) == split(twin)
    # Six layers of 12 * 384 * 384 weights have crossed the link, at 2 bytes each or more.
    assert rtl.last_report.bytes_read >= 6 * 12 * 384 * 384 * 2


def test_the_command_finds_the_sentence(folder, tmp_path):
    lines = run_example("search", "--model", folder, "--profile", "capi2").splitlines()
    assert "Knead the dough" in lines[1] and lines[-1].startswith("Modelled latency")
    (tmp_path / "sentences").write_text("Dogs bark.\n\nIt rains.\n" * 20 + "Owls hunt at night.\n")
    found = run_example("search", "A bird", "--file", tmp_path / "sentences", "--top", "1")
    assert "Owls" in found and "Dogs" not in found
    assert "has no tokenizer.json" in run_example("search", "--model", tmp_path, status=1)


def test_the_cpp_program_gives_the_same_scores(folder, reference):
    sentences = [*search.SENTENCES, "Don't\tOVERPROOF it: $3.50!", "x" * 101, "bread " * 300]
    program = Path(os.environ["CAPER_BUILD"], "examples/sentence_search")
    printed = subprocess.check_output([program, folder, search.QUERY, *sentences], text=True)
    scores = {line[9:]: float(line[:7]) for line in printed.splitlines()[:-1]}
    query, *others = search.embed(reference, encode(folder, [search.QUERY, *sentences]))
    assert largest_difference(np.array([scores[each] for each in sentences]), others @ query) < 1e-3
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    refused = subprocess.run([program, folder, "Café", "Tea"], capture_output=True, text=True)
    assert refused.returncode == 1 and "takes only ASCII" in refused.stderr
