"""Tensor operations, ONNX models and forests on a modelled coherent accelerator.

docs/libraries/python.md is the manual.
"""

from caper import _native, forest, tensor
from caper._card import Design, Statistics
from caper._errors import CardError, Error, InputError, ModelError, OpenError, OperationError
from caper._session import InferenceSession, KvCache, Layer, NodeArg, Report

__version__ = _native.version
__all__ = [
    "CardError",
    "Design",
    "Error",
    "InferenceSession",
    "InputError",
    "KvCache",
    "Layer",
    "ModelError",
    "NodeArg",
    "OpenError",
    "OperationError",
    "Report",
    "Statistics",
    "forest",
    "tensor",
]
