"""Drives simulated accelerators: your own, and Caper's for tensors, ONNX models and forests.

docs/libraries/python.md is the manual.
"""

import importlib.util
import sys

# Before the native part, so that a conda environment's C++ runtime is loaded and not the system's
# older one, under which its PyTorch could no longer be imported.
import numpy  # noqa: F401

# `caper run` offers the package to any Python, but its native part is built for one.
if importlib.util.find_spec("caper._native") is None:
    raise ImportError(
        f"the caper package in {__path__[0]} was built for another Python than {sys.executable}: "
        "use the system's python3, or install Caper into this one with pip"
    )

from caper import _native, forest, onnxruntime, tensor
from caper._axi import Argument, AxiDesign, Port
from caper._build import build
from caper._card import Design, Statistics
from caper._context import Card, Context
from caper._errors import (
    AfuError,
    AllocationError,
    BuildError,
    BusyError,
    CardError,
    DetachedError,
    Error,
    FaultError,
    InputError,
    JobError,
    MismatchError,
    ModelError,
    OpenError,
    OperationError,
    TimeoutError,
    ViolationError,
)
from caper._jobs import job_dtype
from caper._offload import Offload, OffloadedLayer, Spec, Task
from caper._region import region
from caper._report import Layer, Report
from caper._runtime_options import get_available_providers
from caper._session import InferenceSession, KvCache, NodeArg
from caper._work import Future, StreamResult

__version__ = _native.version
__all__ = [
    "AfuError",
    "AllocationError",
    "Argument",
    "AxiDesign",
    "BuildError",
    "BusyError",
    "Card",
    "CardError",
    "Context",
    "Design",
    "DetachedError",
    "Error",
    "FaultError",
    "Future",
    "InferenceSession",
    "InputError",
    "JobError",
    "KvCache",
    "Layer",
    "MismatchError",
    "ModelError",
    "NodeArg",
    "Offload",
    "OffloadedLayer",
    "OpenError",
    "OperationError",
    "Port",
    "Report",
    "Spec",
    "Statistics",
    "StreamResult",
    "Task",
    "TimeoutError",
    "ViolationError",
    "build",
    "forest",
    "get_available_providers",
    "job_dtype",
    "onnxruntime",
    "region",
    "tensor",
]
