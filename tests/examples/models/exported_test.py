"""Models as they are downloaded, or as today's tools write them, beside ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import transformers
from onnxruntime.transformers import float16, optimizer

import caper
import sources
from arrays import noise
from real_models import largest_difference

MINILM = "Xenova/all-MiniLM-L6-v2"
IDS = np.random.default_rng(0).integers(1000, 9000, (2, 12))
TEXT = {"input_ids": IDS, "attention_mask": (np.arange(12) < [[12], [9]]).astype(np.int64)}
SEGMENTS = TEXT | {"token_type_ids": 0 * IDS}


def difference(path, feeds):
    expected = onnxruntime.InferenceSession(path).run(None, feeds)[0]
    return largest_difference(caper.InferenceSession(path).run(None, feeds)[0], expected)


class FirstOutput(torch.nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names
        model.config.use_cache = False

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


@pytest.mark.parametrize(
    ("name", "kind", "feeds"),
    [
        ("distilbert/distilbert-base-uncased", "AutoModel", TEXT),
        ("HuggingFaceTB/SmolLM2-135M", "AutoModelForCausalLM", TEXT),
        ("google-t5/t5-small", "AutoModelForSeq2SeqLM", TEXT | {"decoder_input_ids": IDS[:, :5]}),
        (
            "openai/whisper-tiny",
            "AutoModelForSpeechSeq2Seq",
            {"input_features": noise(1, 80, 3000), "decoder_input_ids": IDS[:1, :5]},
        ),
        ("facebook/dinov2-small", "AutoModel", {"pixel_values": noise(1, 3, 224, 224)}),
    ],
    ids=["distilbert", "smollm2", "t5", "whisper", "dinov2"],
)
def test_from_pytorch(name, kind, feeds, tmp_path):
    # PyTorch's default exporter fails on T5's fused attention.
    options = {"attn_implementation": "eager"} if "t5" in name else {}
    model = getattr(transformers, kind).from_pretrained(name, dtype=torch.float32, **options)
    torch.onnx.export(
        FirstOutput(model, list(feeds)).eval(),
        tuple(torch.tensor(x) for x in feeds.values()),
        tmp_path / "model.onnx",
        input_names=list(feeds),
    )
    assert difference(tmp_path / "model.onnx", feeds) < 1e-3


def test_piper_without_noise():
    path = sources.fetch(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    )
    feeds = {
        "input": IDS.reshape(1, 24) % 60,
        "input_lengths": np.array([24]),
        "scales": np.array([0, 1, 0], "f4"),
    }
    assert difference(path, feeds) < 1e-3


def test_minilm_quantised():
    """One value that rounds the other way grows, so each is held against the float32 model."""
    exact = onnxruntime.InferenceSession(sources.fetch(MINILM, "onnx/model.onnx")).run(
        None, SEGMENTS
    )[0]
    path = sources.fetch(MINILM, "onnx/model_quantized.onnx")
    ours, theirs = (
        np.sqrt(np.mean((runtime.InferenceSession(path).run(None, SEGMENTS)[0] - exact) ** 2))
        for runtime in (caper, onnxruntime)
    )
    print(f"root mean square distances: {ours:.4f} and {theirs:.4f}")
    assert ours < 1.1 * theirs


def test_minilm_in_float16(tmp_path):
    model = onnx.load(sources.fetch(MINILM, "onnx/model.onnx"))
    onnx.save(float16.convert_float_to_float16(model, keep_io_types=True), tmp_path / "model.onnx")
    # A few of float16's steps, which are 0.004 at the size of the largest outputs.
    assert difference(tmp_path / "model.onnx", SEGMENTS) < 2e-2


def test_minilm_as_the_optimisers_save_it(tmp_path):
    path = sources.fetch(MINILM, "onnx/model.onnx")
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    onnxruntime.InferenceSession(path, options)
    optimizer.optimize_model(str(path), "bert", 12, 384).save_model_to_file(
        str(tmp_path / "fused.onnx")
    )
    for name in "saved.onnx", "fused.onnx":
        assert difference(tmp_path / name, SEGMENTS) < 1e-3
