"""timm's ResNets of basic blocks, such as ResNet-18, from safetensors to ONNX."""

from pathlib import Path
from typing import Any

from onnx import TensorProto

from builder import Builder

ARCHITECTURES = ("resnet18", "resnet34")


def convolve(graph: Builder, x: str, conv: str, norm: str, kernel: int, stride: int) -> str:
    x = graph.apply(
        conv,
        "Conv",
        x,
        graph.weight(f"{conv}.weight"),
        kernel_shape=[kernel] * 2,
        strides=[stride] * 2,
        pads=[kernel // 2] * 4,
    )
    parts = ("weight", "bias", "running_mean", "running_var")
    return graph.apply(norm, "BatchNormalization", x, *(graph.weight(f"{norm}.{p}") for p in parts))


def block(graph: Builder, x: str, name: str, stride: int) -> str:
    y = graph.apply(name, "Relu", convolve(graph, x, f"{name}.conv1", f"{name}.bn1", 3, stride))
    y = convolve(graph, y, f"{name}.conv2", f"{name}.bn2", 3, 1)
    if stride != 1:
        x = convolve(graph, x, f"{name}.downsample.0", f"{name}.downsample.1", 1, stride)
    return graph.apply(name, "Relu", graph.apply(name, "Add", y, x))


def export(checkpoint: Path, config: dict[str, Any], path: Path) -> None:
    if config.get("architecture") not in ARCHITECTURES:
        raise ValueError(f"{checkpoint.parent} is not timm's {' or '.join(ARCHITECTURES)}")
    graph = Builder(checkpoint)
    x = graph.input("images", TensorProto.FLOAT, ["batch", *config["pretrained_cfg"]["input_size"]])
    x = graph.apply("stem", "Relu", convolve(graph, x, "conv1", "bn1", 7, 2))
    x = graph.apply("stem", "MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in (1, 2, 3, 4):
        index = 0
        while graph.has_weight(f"layer{stage}.{index}.conv1.weight"):
            x = block(graph, x, f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1)
            index += 1
    x = graph.apply("pool", "Flatten", graph.apply("pool", "GlobalAveragePool", x))
    weight, bias = graph.weight("fc.weight"), graph.weight("fc.bias")
    logits = graph.apply("fc", "Gemm", x, weight, bias, transB=1, output="logits")
    graph.output(logits, ["batch", config["num_classes"]])
    graph.save(path)
