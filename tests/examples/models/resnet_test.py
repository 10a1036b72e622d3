"""Image classification with ResNet-18, beside ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest

import caper
import classify
import sources
from real_models import largest_difference, picture, require, run_example


@pytest.fixture(scope="module")
def path():
    require(classify.MODEL, "config.json", "model.safetensors")
    return sources.exported(classify.MODEL, "export_resnet")


def logits(session, *pictures):
    config = sources.read_config(classify.MODEL)
    images = np.concatenate([classify.prepare(each, config) for each in pictures])
    return session.run(None, {"images": images})[0]


def test_float32_is_within_a_thousandth(path):
    ours, theirs = caper.InferenceSession(path), onnxruntime.InferenceSession(path)
    for batch in [picture()], [picture().rotate(30), picture().convert("L"), picture()]:
        assert largest_difference(logits(ours, *batch), logits(theirs, *batch)) < 1e-3


def test_the_command_names_the_likeliest_class(path, tmp_path):
    picture().save(tmp_path / "picture.png")
    lines = run_example("classify", tmp_path / "picture.png").splitlines()
    names = classify.class_names(sources.read_config(classify.MODEL))
    assert lines[1].endswith(names[logits(onnxruntime.InferenceSession(path), picture()).argmax()])
    assert lines[-1].startswith("Modelled latency")
    assert "can't read the image" in run_example("classify", __file__, status=1)
