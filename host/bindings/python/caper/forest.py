"""Forests and boosted trees on the forest AFU. docs/libraries/forest.md lists the formats."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caper import _frames, _native
from caper._arrays import Array
from caper._card import Path, Speed, Statistics, card_options, encoded
from caper._errors import InputError

__all__ = ["Report", "Scorer"]


@dataclass(frozen=True)
class Report:
    """Modelled, from the start of the job to its last score."""

    cycles: int
    seconds: float
    nodes_visited: int


class Scorer:
    """A model from XGBoost's JSON, LightGBM's text, ONNX-ML or PMML, on a card of its own.

    Rows are [rows, features], with NaN for a missing value and its code for a category. Arrays of
    float32 and float64 are read in place, and anything else is converted as the model's own
    library would. A pandas DataFrame's categories get the codes that they had in training.
    """

    def __init__(
        self,
        path: Path,
        *,
        afu: Path = "forest",
        speed: Speed = "fast",
        profile: Path = "capi1",
        settings: Sequence[str] = (),
        rows_in_flight: int = 64,
    ) -> None:
        options = card_options(afu, speed, profile, settings) | {"rows_in_flight": rows_in_flight}
        self._native = _native.Scorer(encoded(path), options)
        self._model = self._native.describe()
        self._report: Report | None = None
        self._lock = threading.Lock()

    @property
    def features(self) -> int:
        return int(self._model["features"])

    @property
    def feature_names(self) -> list[str]:
        """Empty if the file has none."""
        return list(self._model["feature_names"])

    @property
    def trees(self) -> int:
        return int(self._model["trees"])

    @property
    def classes(self) -> NDArray[Any] | None:
        """A classifier's labels, in the order of its scores."""
        return np.array(self._model["classes"]) if self._model["is_classifier"] else None

    def score(self, rows: Array | ArrayLike, *, raw: bool = False, out: Array | None = None) -> Any:
        """[rows, outputs] of float64: each class's probability, or each target's value.

        `raw` gives the margins from before the link function.
        """
        return self._score(self._view_of(rows), raw, out, None)

    def predict(self, rows: Array | ArrayLike) -> NDArray[Any]:
        """Each row's label, or its value, or for several targets its labels or values."""
        view, classes = self._view_of(rows), self.classes
        if classes is None:
            values: NDArray[np.float64] = self._score(view, False, None, None)
            if self._model["is_multilabel"]:
                return (values > 0.5).astype(np.int64)
            return values[:, 0] if values.shape[1] == 1 else values
        chosen = np.empty(view.shape[0], np.int64)
        self._score(view, False, None, _native.View(chosen))
        return classes[chosen]

    @property
    def last_report(self) -> Report:
        """Of the last call that finished."""
        if self._report is None:
            raise InputError("there is no report before the first rows are scored")
        return self._report

    def statistics(self) -> Statistics:
        """The card's counts for all calls so far."""
        with self._lock:
            return Statistics(**self._native.statistics())

    def _view_of(self, rows: object) -> _native.View:
        if _frames.is_frame(rows):
            rows = _frames.rows_of(rows, self._model)
        exact = self._model["format"] in ("onnx", "pmml")
        view = _view_of_reals(rows, np.float64 if exact else np.float32)
        if len(view.shape) != 2:
            raise InputError(f"the rows are {view.shape}, but must be [rows, features]")
        return view

    def _score(
        self, rows: _native.View, raw: bool, out: Array | None, classes: _native.View | None
    ) -> Any:
        shape = (rows.shape[0], self._model["raw_outputs" if raw else "outputs"])
        if out is None:
            out = np.empty(shape, np.float64)
        scores = _native.View(out)
        if scores.shape != shape:
            raise InputError(f"the output is {scores.shape}, but must be {shape}")
        with self._lock:
            self._report = Report(*self._native.score(rows, scores, classes, raw))
        return out


def _view_of_reals(rows: Any, otherwise: type[np.floating[Any]]) -> _native.View:
    if hasattr(rows, "__dlpack__") and not isinstance(rows, np.ndarray):
        view = _native.View(rows)
        if view.type in ("float32", "float64"):
            return view
    try:
        array = np.asanyarray(rows)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"they are {array.dtype}")
        if array.dtype not in (np.float32, np.float64):
            array = array.astype(otherwise)
    except (TypeError, ValueError) as error:
        raise InputError(f"the rows can't be converted to numbers: {error}") from error
    return _native.View(np.require(np.ma.filled(array, np.nan), requirements="A"))
