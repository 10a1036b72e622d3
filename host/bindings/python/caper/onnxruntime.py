"""Caper as an execution provider of ONNX Runtime. docs/libraries/onnxruntime.md is the manual."""

import ctypes
import os
from dataclasses import dataclass

from caper import _native
from caper._errors import OpenError
from caper._runtime_options import CAPER

__all__ = ["Totals", "library_path", "register", "totals"]


@dataclass(frozen=True)
class Totals:
    """Of all the provider's runs in this process. The cycles and the seconds are modelled."""

    cycles: int
    seconds: float
    card_layers: int
    host_layers: int
    runs_handed_back: int  # To ONNX Runtime's CPU provider, because Caper refused their inputs.


def library_path() -> str:
    """The provider's shared library, which a program in any language can register."""
    path = os.path.join(os.fsdecode(_native.library_folder), "libcaper-onnxruntime.so")
    if not os.path.exists(path):
        raise OpenError(
            f"there is no {path}, because ONNX Runtime's headers were missing when Caper was "
            "built: see docs/start/installing.md, and build or install it again"
        )
    return path


def register() -> str:
    """Makes the provider known to ONNX Runtime, and returns its name, for `providers`."""
    import onnxruntime

    if not hasattr(onnxruntime, "register_execution_provider_library"):
        raise OpenError(f"Caper needs ONNX Runtime 1.24 or later, not {onnxruntime.__version__}")
    if all(device.ep_name != CAPER for device in onnxruntime.get_ep_devices()):
        onnxruntime.register_execution_provider_library(CAPER, library_path())
    return CAPER


def totals() -> Totals:
    """The provider's counts so far."""
    kinds = {int: ctypes.c_uint64, float: ctypes.c_double}
    fields = [(name, kinds[kind]) for name, kind in Totals.__annotations__.items()]
    counts = type("Counts", (ctypes.Structure,), {"_fields_": fields})()
    ctypes.CDLL(library_path()).caper_onnxruntime_totals(ctypes.byref(counts))
    return Totals(*(getattr(counts, name) for name, _ in fields))
