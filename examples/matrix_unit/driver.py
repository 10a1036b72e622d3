"""Drives matrix_unit.sv, so that it computes a network's dense layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import caper

ROWS, LANES, MOST_DEPTH = 16, 64, 4096


def quantised(rows: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """Int8, padded to whole beats, and the scale of each row."""
    scales = np.abs(rows).max(axis=1, keepdims=True).astype(np.float32).clip(1e-30) / 127
    steps = np.rint(rows / scales).astype(np.int8)
    return np.pad(steps, [(0, 0), (0, -rows.shape[1] % LANES)]), scales


def offload(afu: caper.Context, **options: Any) -> caper.Offload:
    def dense(a: NDArray[Any], b: NDArray[Any]) -> Any:
        (rows, row_scales), (columns, column_scales) = quantised(a), quantised(b.T)
        weights = afu.card.array(columns)
        held = afu.card.allocate((ROWS, rows.shape[1]), np.int8)
        sums = afu.card.allocate((len(columns), ROWS), np.int32)
        product = np.empty((len(rows), len(columns)))
        for first in range(0, len(rows), ROWS):
            some = rows[first : first + ROWS]
            held[: len(some)] = some
            afu.call(held, weights, sums, rows.shape[1] // LANES, len(columns))
            product[first : first + ROWS] = sums.T[: len(some)]
        return product * row_scales * column_scales.T

    def fits(task: caper.Task) -> bool:
        return all(a and a.shape[1] <= MOST_DEPTH for a in task.inputs[:1])

    # Int8 is far coarser than the reference's float32.
    return caper.Offload(afu, "Dense", dense, accepts=fits, **{"rtol": 0.1, **options})
