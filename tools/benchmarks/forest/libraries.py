"""The other side of forest_bench: XGBoost and LightGBM, each on one thread.

It writes rows to the folder that it is given. For each model that it can train, it saves that and
its scores there, prints its name, and answers each line "time" with the seconds of one prediction.
"""

import importlib.util
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

ROWS, FEATURES, TRAINING_ROWS = 20_000, 28, 20_000
Trained = Iterator[tuple[str, Any, Callable[[Any], Any]]]


def xgboost_models(x: Any, y: Any) -> Trained:
    import xgboost

    for trees, depth in ((100, 6), (500, 8)):
        options = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.05, "nthread": 1}
        model = xgboost.train(options, xgboost.DMatrix(x, y, nthread=1), trees)
        yield f"XGBoost, {trees} trees of depth {depth}", model, model.inplace_predict


def lightgbm_models(x: Any, y: Any) -> Trained:
    import lightgbm

    for trees, leaves in ((100, 31), (500, 255)):
        options = {"objective": "binary", "num_leaves": leaves, "num_threads": 1, "verbose": -1}
        model = lightgbm.train(options, lightgbm.Dataset(x, y), trees)
        predict = partial(model.predict, num_threads=1)
        yield f"LightGBM, {trees} trees of {leaves} leaves", model, predict


def serve(folder: Path, models: Callable[[Any, Any], Trained], file: str) -> None:
    import numpy as np

    random = np.random.default_rng(1)
    x = random.normal(size=(TRAINING_ROWS + ROWS, FEATURES)).astype(np.float32)
    y = np.sin(x) @ random.normal(size=FEATURES) + x[:, 0] * x[:, 1] > random.normal(size=len(x))
    x[random.random(x.shape) < 0.02] = np.nan
    rows = x[TRAINING_ROWS:]
    rows.tofile(folder / "rows")
    for name, model, predict in models(x[:TRAINING_ROWS], y[:TRAINING_ROWS]):
        model.save_model(folder / file)
        (folder / file).replace(folder / "model")
        predict(rows).astype(np.float64).tofile(folder / "scores")
        print(name, flush=True)
        while input() == "time":
            began = time.perf_counter()
            predict(rows)
            print(time.perf_counter() - began, flush=True)


def main() -> None:
    for library, models in (("xgboost", xgboost_models), ("lightgbm", lightgbm_models)):
        if importlib.util.find_spec(library) is None:
            print(f"Skipped: {sys.executable} has no {library}", file=sys.stderr)
        else:
            serve(Path(sys.argv[1]), models, "model.json" if library == "xgboost" else "model.txt")


if __name__ == "__main__":
    main()
