"""Python's values as addresses and register contents."""

import ctypes
from typing import Any

import numpy as np

from caper import _native
from caper._axi import Argument
from caper._errors import InputError

_CTYPES_SCALAR = ctypes.c_int.__base__


class Memory:
    """An object's bytes, which can be neither freed nor moved while this lives."""

    def __init__(self, array: Any) -> None:
        if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__"):
            array = np.from_dlpack(array)
        if isinstance(array, np.generic):
            raise InputError(f"{array!r} is a single value, which has no lasting address")
        if isinstance(array, ctypes._Pointer | ctypes.c_void_p | ctypes.c_char_p):
            raise InputError("this is a ctypes pointer: pass its contents, or the address itself")
        if isinstance(array, np.ndarray) and array.dtype.hasobject:
            raise InputError("the array holds Python objects, not numbers")
        try:
            self.view = memoryview(array)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"a {type(array).__name__} has no address: pass a NumPy array or another buffer"
            ) from error
        if not self.view.c_contiguous:
            raise InputError(
                "the array's elements are not one after another in C order: "
                "pass np.ascontiguousarray() of it"
            )
        self.address = _native.address_of(self.view)
        self.size = self.view.nbytes

    def fits_in(self, bits: int) -> bool:
        return self.address + self.size <= 1 << bits


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer | np.bool_)


def is_ctypes_scalar(value: object) -> bool:
    return _CTYPES_SCALAR in type(value).__mro__


def unsigned(what: str, value: Any, bits: int) -> int:
    if not is_integer(value) or not 0 <= int(value) < 1 << bits:
        raise InputError(f"{what} must be an integer from 0 to 2**{bits} - 1, not {value!r}")
    return int(value)


def twos_complement(what: str, value: Any, bits: int) -> int:
    if not is_integer(value) or not -(1 << bits - 1) <= int(value) < 1 << bits:
        raise InputError(f"{what} takes an integer of {bits} bits, not {value!r}")
    return int(value) % (1 << bits)


def kernel_value(argument: Argument, value: Any) -> bytes | Memory:
    """An array goes by its address. A single value of NumPy or ctypes goes by its bytes."""
    what = f"argument {argument.name}"
    if is_integer(value):
        return twos_complement(what, value, 8 * argument.bytes).to_bytes(argument.bytes, "little")
    if type(value) is float:
        raise InputError(
            f"{what} has no known type: pass np.float32({value}) or np.float64({value})"
        )
    if isinstance(value, np.generic):
        return value.tobytes()
    is_struct = isinstance(value, ctypes.Structure | bytes) and argument.kind == "scalar"
    if is_struct or is_ctypes_scalar(value):
        return bytes(value)
    return Memory(value)
