"""Exports KerasHub's ResNet-18 from TensorFlow, and runs it in Caper."""

import tempfile
from pathlib import Path

import keras_hub

from comparison import REPOSITORY, compare, images

model = keras_hub.models.ImageClassifier.from_preset(f"hf://{REPOSITORY}", preprocessor=None)
x = images().transpose(0, 2, 3, 1).copy()
expected = model(x).numpy()
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "resnet18.onnx")
    model.export(str(path), format="onnx", verbose=False)
    compare(path, x, expected)
