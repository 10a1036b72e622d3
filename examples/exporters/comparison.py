"""What the three examples share: ResNet-18's weights, its input, and the check in Caper."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

import caper

REPOSITORY = "timm/resnet18.a1_in1k"
TOLERANCE = 1e-4


def pretrained_weights() -> dict[str, NDArray[np.float32]]:
    """Under PyTorch's names, such as layer1.0.bn1.running_mean."""
    weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    return {name: array for name, array in weights.items() if array.dtype == np.float32}


def images() -> NDArray[np.float32]:
    """Two of noise, as [images, channels, height, width]."""
    return np.random.default_rng(0).standard_normal((2, 3, 224, 224), np.float32)


def compare(model: Path, x: NDArray[np.float32], expected: Any) -> None:
    """Runs an ONNX file in Caper, and exits with an error unless it gives the expected output."""
    session = caper.InferenceSession(model)
    [found] = session.run(None, {session.get_inputs()[0].name: x})
    report = session.last_report
    for place in sorted({layer.place for layer in report.layers}):
        counts = Counter(layer.operation for layer in report.layers if layer.place == place)
        print(f"{place}:", ", ".join(f"{count} {name}" for name, count in counts.most_common()))
    print(report.latency)
    difference = np.abs(found - expected).max() / np.abs(expected).max()
    print(f"largest difference: {difference:.1e} of the largest output")
    if not difference <= TOLERANCE:
        sys.exit(f"that is more than {TOLERANCE}")
