"""Builds ResNet-18 from MindSpore's layers, exports it, and runs it in Caper."""

import tempfile
from pathlib import Path
from typing import Any

import mindspore
from mindspore import Tensor, nn

from comparison import compare, images, pretrained_weights

WEIGHTS = {name: Tensor(array) for name, array in pretrained_weights().items()}


def convolution(name: str, norm: str, stride: int = 1) -> Any:
    """With its batch norm."""
    kernel = WEIGHTS[f"{name}.weight"]
    filters, channels, size, _ = kernel.shape
    moments = (
        WEIGHTS[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
    )
    return nn.SequentialCell(
        nn.Conv2d(channels, filters, size, stride, "pad", size // 2, weight_init=kernel),
        nn.BatchNorm2d(filters, 1e-5, 0.9, True, *moments),
    )


class Block(nn.Cell):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__()
        halves = f"{name}.downsample.0.weight" in WEIGHTS
        self.first = convolution(f"{name}.conv1", f"{name}.bn1", 2 if halves else 1)
        self.second = convolution(f"{name}.conv2", f"{name}.bn2")
        self.shortcut = (
            convolution(f"{name}.downsample.0", f"{name}.downsample.1", 2)
            if halves
            else nn.Identity()
        )
        self.relu = nn.ReLU()

    def construct(self, x: Any) -> Any:
        return self.relu(self.second(self.relu(self.first(x))) + self.shortcut(x))


model = nn.SequentialCell(
    convolution("conv1", "bn1", 2),
    nn.ReLU(),
    # After a ReLU, zeros do as a max pool's padding.
    nn.Pad(((0, 0), (0, 0), (1, 1), (1, 1))),
    nn.MaxPool2d(3, 2),
    *(Block(f"layer{stage}.{block}") for stage in (1, 2, 3, 4) for block in (0, 1)),
    nn.AvgPool2d(7),
    nn.Flatten(),
    nn.Dense(512, 1000, WEIGHTS["fc.weight"], WEIGHTS["fc.bias"]),
)
model.set_train(False)

x = images()
expected = model(Tensor(x)).asnumpy()
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "resnet18.onnx")
    mindspore.onnx.export(model, Tensor(x), file_name=str(path))
    compare(path, x, expected)
