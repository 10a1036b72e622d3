"""A pandas DataFrame as a forest's rows. Caper doesn't import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caper._errors import InputError


def is_frame(rows: object) -> bool:
    return hasattr(rows, "columns") and hasattr(rows, "iloc")


def rows_of(
    frame: Any, names: Sequence[str], categories: Sequence[Sequence[object]]
) -> NDArray[np.float64]:
    """Each category becomes the code that it had in training, or is missing if it had none."""
    _check_order(frame.columns, names)
    columns = [column for _, column in frame.items()]
    categorical = [i for i, column in enumerate(columns) if column.dtype.name == "category"]
    if len(categorical) != len(categories):
        raise InputError(
            f"the frame has {len(categorical)} columns of the type 'category', but the model's "
            f"file lists the categories of {len(categories)}: give the columns the types that they "
            "had in training, or pass an array of the numbers or codes that the model was given"
        )
    for i, known in zip(categorical, categories, strict=True):
        codes = columns[i].cat.set_categories(known).cat.codes
        columns[i] = codes.where(codes >= 0)

    rows = np.empty(frame.shape, np.float64, order="F")
    for i, column in enumerate(columns):
        try:
            rows[:, i] = column.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"the column {frame.columns[i]!r} is not numbers: {error}") from error
    return rows


def _check_order(columns: Sequence[object], names: Sequence[str]) -> None:
    # LightGBM saves names without their spaces.
    trained = [name.replace(" ", "_") for name in names]
    known = set(trained)
    for place, (column, expected) in enumerate(zip(columns, trained, strict=False)):
        name = str(column).replace(" ", "_")
        if name != expected and name in known:
            raise InputError(
                f"{column!r} is column {place} of the frame, but was column {trained.index(name)} "
                "in training: put the columns in the order of feature_names"
            )
