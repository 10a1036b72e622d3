"""Inputs of many kinds, beside XGBoost and LightGBM themselves. Skipped without them."""

import numpy as np
import pandas
import pytest

import caper
from caper.forest import Scorer

xgboost = pytest.importorskip("xgboost", "3.4")
lightgbm = pytest.importorskip("lightgbm")

RANDOM = np.random.default_rng(1)
FRAME = pandas.DataFrame(
    {
        "town": pandas.Categorical(RANDOM.choice(["Köln", "Oslo", "東京", "", None], 400)),
        "big count": 2**24 + RANDOM.integers(0, 8, 400),
        "zone": pandas.Categorical(RANDOM.integers(5, 9, 400).astype(np.int32)),
        "real": np.where(RANDOM.random(400) < 0.1, np.nan, 1 + RANDOM.random(400) * 1e-6),
        "flag": RANDOM.random(400) < 0.5,
    }
)
CODES = FRAME.assign(town=FRAME["town"].cat.codes, zone=FRAME["zone"].cat.codes).astype(float)
TARGET = np.sin(CODES.fillna(0).sub(CODES.min()) * [1, 2, 1, 1e6, 1]).sum(axis=1)


def with_categories(name, change):
    column = FRAME[name].cat
    return FRAME.assign(**{name: column.rename_categories(change(column.categories))})


INPUTS = {
    "the same": FRAME,
    "fewer categories": FRAME.assign(town=FRAME["town"].cat.remove_categories("Köln")),
    "reordered": FRAME.assign(town=FRAME["town"].cat.set_categories(["東京", "Oslo", "", "Köln"])),
    "an unused category": FRAME.assign(town=FRAME["town"].cat.add_categories("Rome")),
    "new categories": with_categories("zone", lambda names: names + 1),
    "text for integers": with_categories("zone", lambda names: names.astype(str)),
    "floats for integers": with_categories("zone", lambda names: names.astype(float)),
    "wider integers": with_categories("zone", lambda names: names.astype(np.int64)),
    "nullable integers": with_categories("zone", lambda names: names.astype("Int32")),
    "renamed": FRAME.rename(columns={"real": "other"}),
    "a column short": FRAME.drop(columns="flag"),
    "values for categories": FRAME.astype({"zone": int}),
    "nullable": FRAME.astype({"big count": "Int64", "real": "Float64", "flag": "boolean"}),
    "narrow": FRAME.astype({"big count": np.float32, "real": np.float16, "flag": np.uint8}),
    "sparse": FRAME.astype({"real": pandas.SparseDtype(float)}),
    "objects": FRAME.astype({"real": object}),
    "text": FRAME.astype({"big count": str}),
    "dates": FRAME.astype({"big count": "datetime64[s]"}),
    "infinite": FRAME.assign(real=np.inf),
    "list": CODES.to_numpy().tolist(),
    "list of integers": CODES.fillna(0).to_numpy(np.int64).tolist(),
} | {
    f"array of {kind}": CODES.fillna(0).to_numpy().astype(kind)
    for kind in ("float64", "float32", "int64", "int32", "bool", "object")
}


@pytest.fixture(scope="module", params=["xgboost", "lightgbm"])
def both(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("forest") / "model.json"
    if request.param == "xgboost":
        model = xgboost.XGBRegressor(n_estimators=20, enable_categorical=True, n_jobs=1)
        model.fit(FRAME, TARGET)
    else:
        options = {"verbose": -1, "min_data_in_leaf": 2, "min_data_per_group": 2, "num_threads": 1}
        model = lightgbm.train(options, lightgbm.Dataset(FRAME, TARGET), 20)
    model.save_model(path)
    return model, Scorer(path)


@pytest.mark.parametrize("name", INPUTS)
def test_gives_the_same_or_refuses_too(both, name):
    model, scorer = both
    try:
        expected = model.predict(INPUTS[name])
    except (ValueError, TypeError, lightgbm.basic.LightGBMError):
        with pytest.raises(caper.InputError):
            scorer.predict(INPUTS[name])
    else:
        assert scorer.predict(INPUTS[name]) == pytest.approx(expected, abs=1e-6)
