"""Writes an ONNX graph one node at a time, so that an exporter reads like the model's formula."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load_file

OPSET = 17
IR_VERSION = 8


class Builder:
    """Values are known by their names. Weights come from a safetensors file."""

    def __init__(self, checkpoint: Path, optional_prefix: str = "") -> None:
        self._checkpoint = checkpoint
        try:
            weights = load_file(checkpoint)
        except (SafetensorError, TypeError) as error:
            raise ValueError(f"can't read {checkpoint}: {error}") from error
        self._unused = {name.removeprefix(optional_prefix): weights[name] for name in weights}
        self._names: set[str] = set()
        self._model = helper.make_model(
            helper.make_graph([], checkpoint.stem, [], []),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )

    def has_weight(self, name: str) -> bool:
        return name in self._unused or name in self._names

    def weight(self, name: str) -> str:
        if not self.has_weight(name):
            raise ValueError(f"{self._checkpoint} has no weight '{name}': it is another model")
        if name in self._unused:
            self.constant(name, self._unused.pop(name).astype(np.float32, copy=False))
        return name

    def constant(self, name: str, values: ArrayLike) -> str:
        if name not in self._names:
            self._names.add(name)
            self._model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def real(self, value: float) -> str:
        return self.constant(f"float {value!r}", np.float32(value))

    def integers(self, values: int | Sequence[int]) -> str:
        return self.constant(f"int {values!r}", np.array(values, np.int64))

    def input(self, name: str, element: int, shape: Sequence[int | str]) -> str:
        self._model.graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name: str, shape: Sequence[int | str]) -> None:
        self._model.graph.output.append(
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        )

    def apply(
        self, layer: str, operator: str, *inputs: str, output: str = "", **attributes: Any
    ) -> str:
        output = output or self._fresh(f"{layer}/{operator}:0")
        self.apply_many(layer, operator, inputs, [output], attributes)
        return output

    def apply_many(
        self,
        layer: str,
        operator: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        attributes: Mapping[str, Any],
    ) -> None:
        name = self._fresh(f"{layer}/{operator}")
        node = helper.make_node(operator, inputs, outputs, name, **attributes)
        self._model.graph.node.append(node)

    def save(self, path: Path) -> None:
        path.write_bytes(self._model.SerializeToString())

    def _fresh(self, stem: str) -> str:
        name, count = stem, 0
        while name in self._names:
            count += 1
            name = f"{stem}_{count}"
        self._names.add(name)
        return name
