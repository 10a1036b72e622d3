"""ONNX's Backend interface, which its test runner takes. It needs the package onnx."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from caper._errors import InputError
from caper._session import InferenceSession


class BackendRep(base.BackendRep):
    """A model that is ready to run. Unlike a session's, its outputs have ONNX's own types."""

    def __init__(self, model: onnx.ModelProto, **options: Any) -> None:
        self.session = InferenceSession(model.SerializeToString(), **options)
        self._types = [output.type.tensor_type.elem_type for output in model.graph.output]

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """The inputs are a list in the model's order, a dict by name, or one array."""
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, Sequence) else [inputs]
            names = [each.name for each in self.session.get_inputs()]
            if len(arrays) != len(names):
                raise InputError(f"the model takes {len(names)} inputs, not {len(arrays)}")
            inputs = dict(zip(names, arrays, strict=True))
        outputs = self.session.run(None, {name: np.asarray(x) for name, x in inputs.items()})
        return tuple(
            output.astype(onnx.helper.tensor_dtype_to_np_dtype(kind), copy=False)
            if kind >= onnx.TensorProto.BFLOAT16
            else output
            for output, kind in zip(outputs, self._types, strict=True)
        )


class Backend(base.Backend):
    """Keyword arguments are those of InferenceSession."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> BackendRep:
        if not cls.supports_device(device):
            raise InputError(f"the card shares the CPU's memory, so the device can't be {device}")
        return BackendRep(model, **options)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"


prepare = Backend.prepare
run_model = Backend.run_model
supports_device = Backend.supports_device
