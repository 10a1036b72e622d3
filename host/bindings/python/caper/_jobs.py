"""Jobs in the layout of caper/afu/job.h."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from caper._errors import InputError

JOB_BYTES = 128


def job_dtype(arguments: DTypeLike, results: DTypeLike | None = None) -> np.dtype[np.void]:
    """The NumPy type of a job, given the fields of its two parts, which are aligned as in C."""
    fields: list[tuple[str, Any, int]] = []
    for what, part, start, room in ("arguments", arguments, 0, 56), ("results", results, 64, 48):
        layout = np.dtype([] if part is None else part, align=True)
        if layout.fields is None:
            raise InputError(f"a job's {what} are a list of fields, such as [('count', 'u8')]")
        if layout.itemsize > room:
            raise InputError(f"a job has {room} bytes of {what}, not {layout.itemsize}")
        fields += [(name, field[0], start + field[1]) for name, field in layout.fields.items()]
    fields += [("flags", "u8", 56), ("fault_address", "u8", 112), ("status", "u8", 120)]
    names, formats, offsets = zip(*sorted(fields, key=lambda field: field[2]), strict=True)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets})


def bytes_of_job(job: Any) -> bytes:
    try:
        data = job.tobytes() if isinstance(job, np.void | np.ndarray) else bytes(memoryview(job))
    except TypeError as error:
        raise InputError(
            f"a job is bytes, a ctypes structure or a NumPy record, not a {type(job).__name__}"
        ) from error
    if len(data) != JOB_BYTES:
        raise InputError(f"a job has {JOB_BYTES} bytes, not {len(data)}: see caper.job_dtype()")
    return data


def job_like(job: Any, data: bytes) -> Any:
    if isinstance(job, ctypes.Structure | ctypes.Array):
        return type(job).from_buffer_copy(data)
    if isinstance(job, np.void | np.ndarray):
        array = np.frombuffer(bytearray(data), job.dtype).reshape(job.shape)
        return array[()] if isinstance(job, np.void) else array
    return data
