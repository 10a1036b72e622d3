"""A data frame as a forest's rows, by the rules of the library that trained it.

Caper doesn't import pandas. `model` is the native scorer's description of itself.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caper._errors import InputError

Model = Mapping[str, Any]


def is_frame(rows: object) -> bool:
    return hasattr(rows, "columns") and (hasattr(rows, "iloc") or hasattr(rows, "schema"))


def rows_of(frame: Any, model: Model) -> NDArray[np.float64]:
    if not hasattr(frame, "iloc"):
        return _rows_of_table(frame, model)
    if model["format"] == "pmml":
        return _rows_for_pmml(frame, model)
    _check_names(list(frame.columns), model)
    columns = [column for _, column in frame.items()]
    categorical = [i for i, column in enumerate(columns) if column.dtype.name == "category"]
    if len(categorical) != len(model["categories"]):
        raise InputError(
            f"the frame has {len(categorical)} columns of the type 'category', but the model's "
            f"file lists the categories of {len(model['categories'])}: give the columns the types "
            "that they had in training, or pass an array of the numbers or codes that the model "
            "was given"
        )
    for column, trained in zip(columns, model["category_types"], strict=False):
        _check_category_type(column, trained)

    known = dict(zip(categorical, model["categories"], strict=True))
    rows = np.empty(frame.shape, np.float64, order="F")
    for i, column in enumerate(columns):
        rows[:, i] = _codes_of(column, known[i], model) if i in known else _values_of(column, model)
    return rows


def _rows_for_pmml(frame: Any, model: Model) -> NDArray[np.float64]:
    """Fields are found by their names, unless those only number the columns of an array."""
    names = model["feature_names"]
    named = {str(name): column for name, column in frame.items()}
    if len(named) != frame.shape[1]:
        raise InputError("two of the frame's columns have the same name")
    # LightGBM's files have lost their spaces.
    named = {name.replace(" ", "_"): column for name, column in named.items()} | named
    absent = [name for name in names if name not in named]
    by_place = model["takes_wider_rows"] and len(absent) == len(names) <= frame.shape[1]
    if absent and not by_place:
        raise InputError(f"the frame has no column {absent[0]!r}")
    lists = iter(model["categories"])
    rows = np.empty((len(frame), len(names)), np.float64, order="F")
    for i, (name, kind) in enumerate(zip(names, model["category_types"], strict=True)):
        column = frame.iloc[:, i] if by_place else named[name]
        if kind == "str":
            code_of = {text.decode(errors="replace"): at for at, text in enumerate(next(lists))}
            # The file says what becomes of a string that it does not list.
            codes = [code_of.get(str(value), len(code_of)) for value in column]
            rows[:, i] = np.where(column.isna(), np.nan, codes)
        else:
            is_category = column.dtype.name == "category"
            rows[:, i] = _values_of(column.astype(object) if is_category else column, model)
    return rows


def _rows_of_table(table: Any, model: Model) -> NDArray[np.float64]:
    """Polars' and Arrow's. Their conversion to NumPy would give categories' names, not codes."""
    _check_names(list(table.schema.names if hasattr(table, "num_rows") else table.columns), model)
    rows = np.asarray(table)
    if rows.dtype.kind not in "biuf" or model["categories"]:
        raise InputError("a table must be of numbers alone: for categories pass table.to_pandas()")
    return rows.astype(np.float64, copy=False)


def _values_of(column: Any, model: Model) -> Any:
    # Only scikit-learn looks for numbers among objects and strings.
    if column.dtype.kind not in ("biufO" if model["format"] in ("onnx", "pmml") else "biuf"):
        raise InputError(f"the column {column.name!r} is not numbers, but {column.dtype}")
    is_rounded = model["format"] == "xgboost" and column.dtype.kind != "f"
    try:
        return column.to_numpy(np.float32 if is_rounded else np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the column {column.name!r} is not numbers: {error}") from error


def _codes_of(column: Any, known: Sequence[object], model: Model) -> Any:
    """Those of training. LightGBM takes a new category for a missing value; XGBoost refuses it."""
    code_of = {category: code for code, category in enumerate(known)}
    codes = []
    for category in column.cat.categories:
        key = category.encode(errors="surrogatepass") if isinstance(category, str) else category
        if key not in code_of and model["format"] == "xgboost":
            raise InputError(
                f"the column {column.name!r} has the category {category!r}, which the model was "
                "not trained on: remove it with cat.remove_categories to make it a missing value"
            )
        codes.append(code_of.get(key, np.nan))
    # A missing value's code is -1.
    return np.array([*codes, np.nan])[column.cat.codes.to_numpy()]


def _check_category_type(column: Any, trained: str) -> None:
    if column.dtype.name != "category":
        found, agrees = f"is {column.dtype}", not trained
    else:
        categories = column.cat.categories
        found = f"has categories of {categories.dtype}"
        if trained in ("", "str"):
            agrees = trained == "str" and categories.inferred_type in ("string", "bytes")
        else:
            # Before version 2, pandas widens the integers of an index.
            widened = categories[:0].astype(object).astype(trained).dtype.name
            agrees = categories.dtype.name.lower() in (trained, widened)
    if not agrees:
        wanted = f"had categories of {trained}" if trained else "was numbers"
        raise InputError(f"the column {column.name!r} {found}, but in training it {wanted}")


def _check_names(columns: Sequence[object], model: Model) -> None:
    names = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in columns]
    trained = model["feature_names"]
    if model["format"] == "lightgbm":
        # It saves names without their spaces.
        names = [str(column).replace(" ", "_") for column in columns]
    known = set(trained)
    for place, (name, expected) in enumerate(zip(names, trained, strict=False)):
        if name != expected and name in known:
            raise InputError(
                f"{columns[place]!r} is column {place} of the frame, but was column "
                f"{trained.index(name)} in training: put the columns in the order of feature_names"
            )
        if name != expected and model["format"] == "xgboost":
            raise InputError(
                f"column {place} of the frame is {name!r}, but was {expected!r} in training"
            )
    if model["format"] == "xgboost" and len(set(names)) != len(names):
        raise InputError("two of the frame's columns have the same name")
