"""Trains small models with the real libraries, and saves them with those libraries' predictions.

    python make_fixtures.py [FOLDER] [--rounds N] [--rows N]

It needs xgboost, lightgbm, scikit-learn, skl2onnx, onnxmltools, onnx, onnxruntime and pandas.
Each model has a file in expected/. Its first line has the numbers of scores and margins in a row,
and then a classifier's labels. Each other line is for a row of rows.txt: its class or -1, its
scores, and its margins.
"""

import argparse
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas
import skl2onnx
import xgboost
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble, pipeline, preprocessing, tree

Array = NDArray[Any]
FEATURES = 5
CATEGORY = 4
ML_OPSETS = {"": 15, "ai.onnx.ml": 1}


def random_rows(random: np.random.Generator, count: int) -> Array:
    """Two reals, small whole numbers, a column that is often zero, and a category's code."""
    rows = np.round(random.normal(size=(count, FEATURES)), 3)
    rows[:, 2] = random.integers(-3, 4, count)
    rows[:, 3] *= random.random(count) < 0.6
    rows[:, CATEGORY] = random.choice([0, 1, 2, 3, 5, 31, 32, 63, 64, 70, 140], count)
    rows[random.random(rows.shape) < [0.1, 0, 0.1, 0.1, 0.1]] = np.nan
    return rows


def awkward_rows(random: np.random.Generator, count: int) -> Array:
    rows = random_rows(random, count)
    oddities = [np.nan, -0.0, 1e-36, -1e-36, -0.5, -1, 2.5, 1 - 1e-12, 1000, 1e30]
    for row, value in zip(rows, oddities, strict=False):
        row[:] = value
    return rows


class FixtureWriter:
    def __init__(self, folder: Path, rounds: int, count: int) -> None:
        random = np.random.default_rng(1)
        self.folder = folder
        self.rounds = rounds
        self.depth = 3 if rounds < 10 else 9
        self.x = random_rows(random, 200 * rounds)
        self.rows = awkward_rows(random, count)
        filled = np.nan_to_num(self.x, nan=0.7)
        self.real = (
            filled[:, 0]
            + filled[:, 1] * filled[:, 2] / 2
            + 2 * (filled[:, 3] == 0)
            + 3
            * (np.isin(self.x[:, CATEGORY], [0, 3, 32, 70, 140]) | np.isnan(self.x[:, CATEGORY]))
            + random.normal(size=len(filled)) / 4
        )
        self.positive = np.exp(self.real / 4)
        self.binary = (self.real > 2).astype(int)
        self.three = np.digitize(self.real, [1, 3])
        self.pair = np.column_stack([self.real, filled[:, 1]])
        np.savetxt(folder / "rows.txt", self.rows, fmt="%.15g")

    def expect(
        self,
        name: str,
        scores: Array,
        margins: Array | None = None,
        labels: Sequence[Any] = (),
        predicted: Sequence[Any] | Array = (),
    ) -> None:
        count = len(self.rows)
        scores = scores.reshape(count, -1)
        margins = np.empty((count, 0)) if margins is None else margins.reshape(count, -1)
        chosen = [list(labels).index(label) for label in predicted] or [-1] * count
        lines = [[scores.shape[1], margins.shape[1], *labels]]
        lines += [[chosen[i], *scores[i], *margins[i]] for i in range(count)]
        text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
        (self.folder / f"{name.replace('/', '/expected/')}.txt").write_text(text)

    def xgboost(self, name: str, kind: Any, y: Array, **options: Any) -> None:
        options = {"n_estimators": self.rounds, "max_depth": self.depth, "n_jobs": 1} | options
        model = kind(feature_types=["q"] * CATEGORY + ["c"], enable_categorical=True, **options)
        if "early_stopping_rounds" in options:
            model.fit(self.x, y, eval_set=[(self.x, y / 2)], verbose=False)
            self.booster("stopped-booster", model.get_booster())
        elif kind is xgboost.XGBRanker:
            model.fit(self.x, y, qid=np.arange(len(y)) // 20)
        else:
            model.fit(self.x, y)
        name = f"xgboost/{name}.json"
        model.save_model(self.folder / name)
        margins = model.predict(self.rows, output_margin=True)
        predicted = model.predict(self.rows)
        if not hasattr(model, "predict_proba"):
            self.expect(name, predicted, margins)
        elif y.ndim > 1:
            self.expect(name, model.predict_proba(self.rows), margins)
        else:
            scores = model.predict_proba(self.rows)
            self.expect(name, scores, margins, list(model.classes_), predicted)

    def booster(self, name: str, model: Any) -> None:
        name = f"xgboost/{name}.json"
        model.save_model(self.folder / name)
        margins = model.inplace_predict(self.rows, predict_type="margin")
        self.expect(name, model.inplace_predict(self.rows), margins)

    def lightgbm(self, name: str, kind: Any, y: Array, **options: Any) -> None:
        options = {"n_estimators": self.rounds, "num_leaves": 2**self.depth - 2} | options
        model = kind(n_jobs=1, verbose=-1, min_data_per_group=5, min_child_samples=5, **options)
        groups = {"group": [20] * (len(y) // 20)} if kind is lightgbm.LGBMRanker else {}
        model.fit(self.x, y, categorical_feature=[CATEGORY], **groups)
        name = f"lightgbm/{name}.txt"
        model.booster_.save_model(self.folder / name)
        margins = model.predict(self.rows, raw_score=True)
        predicted = model.predict(self.rows)
        if kind is lightgbm.LGBMClassifier:
            scores = model.predict_proba(self.rows)
            self.expect(name, scores, margins, list(model.classes_), predicted)
        else:
            self.expect(name, predicted, margins)

    def onnx(self, name: str, model: onnx.ModelProto, labels: Sequence[Any] = ()) -> None:
        name = f"onnx/{name}.onnx"
        onnx.save(model, self.folder / name)
        session = onnxruntime.InferenceSession(model.SerializeToString())
        given = session.get_inputs()[0]
        rows = self.rows.astype(np.float64 if "double" in given.type else np.float32)
        if model.graph.node[0].op_type == "TreeEnsemble":
            # Against the specification, ONNX Runtime takes 2.5 for a member of a set that has 2.
            session = ReferenceEvaluator(model)
        outputs = session.run(None, {given.name: rows})
        if len(outputs) == 1:
            self.expect(name, outputs[0])
            return
        predicted, scores = outputs
        if isinstance(scores, list):
            scores = np.array([[row[label] for label in labels] for row in scores], np.float32)
        self.expect(name, scores, None, labels, predicted)

    def sklearn(self, name: str, model: Any, y: Array, dtype: Any = np.float32) -> None:
        takes_nan = model.__sklearn_tags__().input_tags.allow_nan
        model.set_params(random_state=0).fit(self.x if takes_nan else np.nan_to_num(self.x), y)
        opsets = {"": 17, "ai.onnx.ml": 3} if dtype is np.float64 else ML_OPSETS
        converted = skl2onnx.to_onnx(model, self.x[:1].astype(dtype), name, target_opset=opsets)
        if dtype is np.float64:
            # The operator gives floats, and ONNX Runtime refuses the converter's claim of doubles.
            converted.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
        self.onnx(name, converted, list(getattr(model, "classes_", [])))

    def sklearn_with_missing(self, name: str, forest: Any, y: Array) -> None:
        """With the repair of docs/libraries/forest.md, and scikit-learn's own predictions."""
        forest.set_params(random_state=0).fit(self.x, y)
        model = skl2onnx.to_onnx(forest, self.x[:1].astype(np.float32), name)
        [node] = [n for n in model.graph.node if n.op_type.startswith("TreeEnsemble")]
        [directions] = [a for a in node.attribute if a.name == "nodes_missing_value_tracks_true"]
        directions.ints[:] = [
            int(b) for one in forest.estimators_ for b in one.tree_.missing_go_to_left
        ]
        onnx.save(model, self.folder / f"onnx/{name}.onnx")
        self.expect(f"onnx/{name}.onnx", forest.predict(self.rows))

    def operator(self, name: str, kind: str, opset: int, **attributes: Any) -> None:
        outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)]
        if kind.endswith("Classifier"):
            outputs.insert(0, helper.make_tensor_value_info("label", TensorProto.INT64, None))
        names = [output.name for output in outputs]
        node = helper.make_node(kind, ["x"], names, domain="ai.onnx.ml", **attributes)
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, FEATURES])]
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", opset)]
        graph = helper.make_graph([node], name, inputs, outputs)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        self.onnx(name, model, attributes.get("classlabels_int64s", []))


def make_xgboost_3_4(make: FixtureWriter) -> None:
    regressor = xgboost.XGBRegressor
    close = [0.45, 0.5, 0.55]
    crossing = {"objective": "reg:quantileerror", "quantile_alpha": close, "learning_rate": 1}
    make.xgboost("crossing", regressor, make.real, **crossing)
    expectiles = {"objective": "reg:expectileerror", "expectile_alpha": [0.1, 0.5, 0.9]}
    make.xgboost("expectiles", regressor, make.real, **expectiles)
    dropped = {"multi_strategy": "multi_output_tree", "rate_drop": 0.5, "one_drop": 1}
    make.xgboost("dart-vectors", xgboost.XGBClassifier, make.three, **dropped)

    towns = ["Köln", "Oslo", "東京"]
    frame = pandas.DataFrame({"town": pandas.Categorical(towns * 5)})
    exact = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "n_jobs": 1}
    model = regressor(enable_categorical=True, **exact).fit(frame, [1, 2, 3] * 5)
    model.save_model(make.folder / "frame-utf8.json")


def make_xgboost(make: FixtureWriter) -> None:
    regressor, classifier = xgboost.XGBRegressor, xgboost.XGBClassifier
    for name in ("squarederror", "squaredlogerror", "absoluteerror", "gamma", "tweedie"):
        make.xgboost(name, regressor, make.positive, objective=f"reg:{name}")
    for objective in ("count:poisson", "survival:cox", "reg:pseudohubererror"):
        make.xgboost(objective.split(":")[1], regressor, make.positive, objective=objective)
    make.xgboost("probability", regressor, make.three / 2, objective="reg:logistic")
    make.xgboost(
        "quantiles", regressor, make.real, objective="reg:quantileerror", quantile_alpha=[0.2, 0.8]
    )
    if tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 4):
        make_xgboost_3_4(make)
    make.xgboost("as-regressor", regressor, make.binary, objective="binary:logistic")
    make.xgboost("as-classifier", classifier, make.binary, objective="reg:logistic")
    for name in ("logistic", "logitraw", "hinge"):
        make.xgboost(name, classifier, make.binary, objective=f"binary:{name}")
    for name in ("softprob", "softmax"):
        make.xgboost(name, classifier, make.three, objective=f"multi:{name}")
    make.xgboost("labels", classifier, (make.pair > 0.5).astype(int))
    make.xgboost("targets", regressor, make.pair)
    make.xgboost("ranker", xgboost.XGBRanker, make.three)
    make.xgboost("dart", classifier, make.three, booster="dart", rate_drop=0.5, one_drop=1)
    make.xgboost("forest", xgboost.XGBRFClassifier, make.three)
    make.xgboost("one-hot", regressor, make.real, max_cat_to_onehot=200)
    make.xgboost("stopped", regressor, make.real, n_estimators=20, early_stopping_rounds=1)

    matrix = xgboost.DMatrix(make.x, make.real)
    matrix.set_float_info("label_lower_bound", make.positive)
    matrix.set_float_info("label_upper_bound", make.positive * 2)
    common = {"max_depth": make.depth, "nthread": 1}
    boosters: dict[str, tuple[Any, dict[str, Any]]] = {
        "aft": (matrix, {"objective": "survival:aft"}),
        "pruned": (matrix, {"tree_method": "exact", "gamma": 100}),
        "vectors": (xgboost.DMatrix(make.x, make.pair), {"multi_strategy": "multi_output_tree"}),
    }
    for name, (data, options) in boosters.items():
        make.booster(name, xgboost.train(common | options, data, make.rounds))
    xgboost.train(common, matrix, 1).save_model(make.folder / "refused.ubj")
    linear = xgboost.train({"booster": "gblinear", "nthread": 1}, matrix, 1)
    linear.save_model(make.folder / "refused-gblinear.json")


def make_lightgbm(make: FixtureWriter) -> None:
    regressor, classifier = lightgbm.LGBMRegressor, lightgbm.LGBMClassifier
    for name in ("l2", "l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie"):
        make.lightgbm(name, regressor, make.positive, objective=name)
    for name in ("cross_entropy", "cross_entropy_lambda"):
        make.lightgbm(name, regressor, make.three / 2, objective=name)
    make.lightgbm("sqrt", regressor, make.real - 2, reg_sqrt=True)
    make.lightgbm("zero-missing", regressor, make.real, zero_as_missing=True, num_leaves=16)
    make.lightgbm("no-missing", regressor, make.real, use_missing=False, num_leaves=16)
    make.lightgbm("one-leaf", regressor, make.real, min_split_gain=1e9)
    make.lightgbm("custom", regressor, make.real, objective=lambda y, p: (p - y, np.ones_like(p)))
    make.lightgbm("binary", classifier, make.binary, sigmoid=0.7)
    make.lightgbm("multiclass", classifier, make.three)
    make.lightgbm("ova", classifier, make.three, objective="multiclassova", sigmoid=1.5)
    make.lightgbm("dart", classifier, make.binary, boosting_type="dart", skip_drop=0)
    make.lightgbm("rf", classifier, make.three, boosting_type="rf", subsample=0.6, subsample_freq=1)
    make.lightgbm("ranker", lightgbm.LGBMRanker, make.three)
    linear = regressor(n_estimators=2, num_leaves=2, linear_tree=True, verbose=-1, n_jobs=1)
    linear.fit(make.x, make.real).booster_.save_model(make.folder / "refused-linear.txt")


def make_converted(make: FixtureWriter) -> None:
    size = {"n_estimators": make.rounds, "max_depth": make.depth}
    names = np.array(["low", "middle", "high"])[make.three]
    make.sklearn("forest-names", ensemble.RandomForestClassifier(**size), names)
    make.sklearn("forest-binary", ensemble.RandomForestClassifier(**size), make.binary * 5 - 1)
    make.sklearn("extra-targets", ensemble.ExtraTreesRegressor(**size), make.pair)
    # skl2onnx takes very long over a large model of doubles.
    make.sklearn("double", ensemble.RandomForestRegressor(2, max_depth=3), make.real, np.float64)
    make.sklearn_with_missing("missing", ensemble.RandomForestRegressor(**size), make.real)
    make.sklearn("tree", tree.DecisionTreeClassifier(max_depth=make.depth), make.three)
    make.sklearn("boosted-binary", ensemble.GradientBoostingClassifier(**size), make.binary)
    make.sklearn("boosted-classes", ensemble.GradientBoostingClassifier(**size), make.three)
    make.sklearn("boosted", ensemble.GradientBoostingRegressor(**size), make.real)

    types = [("x", FloatTensorType([None, FEATURES]))]
    for name, y in (("binary", make.binary), ("classes", make.three)):
        light = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1, min_data_per_group=5, **size)
        light.fit(make.x, y, categorical_feature=[CATEGORY])
        converted = onnxmltools.convert_lightgbm(light, name, types, zipmap=name == "binary")
        make.onnx(f"lightgbm-{name}", converted, list(light.classes_))
        boosted = xgboost.XGBClassifier(n_jobs=1, **size).fit(make.x, y)
        converted = onnxmltools.convert_xgboost(boosted, name, types)
        make.onnx(f"xgboost-{name}", converted, list(boosted.classes_))

    stump = tree.DecisionTreeRegressor(max_depth=1)
    scaled = pipeline.make_pipeline(preprocessing.StandardScaler(), stump).fit(make.x, make.real)
    converted = skl2onnx.to_onnx(scaled, make.x[:1].astype(np.float32), "scaled")
    onnx.save(converted, make.folder / "refused-pipeline.onnx")
    (make.folder / "refused.pickle").write_bytes(pickle.dumps(stump))


def make_from_frames(folder: Path) -> None:
    """Each gives 10 in Oslo, plus 1 in zone 7, plus 100 if the area is 2."""
    rows = 5 * [
        (town, area, zone)
        for town in ("Bern", "Oslo", "Rome", None)
        for area in (1.0, 2.0)
        for zone in (-5, 7, 1 << 40)
    ]
    frame = pandas.DataFrame(rows, columns=["town", "floor area", "zone"])
    y = 10 * (frame["town"] == "Oslo") + (frame["zone"] == 7) + 100 * (frame["floor area"] == 2)
    frame = frame.astype({"town": "category", "zone": "category"})
    exact = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "n_jobs": 1}
    light = lightgbm.LGBMRegressor(min_child_samples=1, max_cat_to_onehot=9, verbose=-1, **exact)
    light.fit(frame, y).booster_.save_model(folder / "frame-lightgbm.txt")
    boosted = xgboost.XGBRegressor(enable_categorical=True, **exact)
    boosted.fit(frame, y).save_model(folder / "frame-xgboost.json")


def stumps(prefix: str, outputs: list[int], weights: Array) -> dict[str, Any]:
    """A tree for each comparison and way of a missing value. Leaves take the outputs in turn."""
    modes = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"] * 2
    trees = range(len(modes))
    return {
        "nodes_treeids": [number for number in trees for _ in range(3)],
        "nodes_nodeids": [0, 1, 2] * len(modes),
        "nodes_featureids": [2, 0, 0] * len(modes),
        "nodes_modes": [name for mode in modes for name in (f"BRANCH_{mode}", "LEAF", "LEAF")],
        "nodes_values": [value for number in trees for value in (number % 3 - 1.0, 0.0, 0.0)],
        "nodes_truenodeids": [1, 0, 0] * len(modes),
        "nodes_falsenodeids": [2, 0, 0] * len(modes),
        "nodes_missing_value_tracks_true": [0] * 18 + [1, 0, 0] * 6,
        f"{prefix}_treeids": [number for number in trees for _ in range(2)],
        f"{prefix}_nodeids": [1, 2] * len(modes),
        f"{prefix}_ids": (outputs * 24)[:24],
        f"{prefix}_weights": weights.tolist(),
    }


def make_operators(make: FixtureWriter) -> None:
    small = np.random.default_rng(2).random(24) / 12
    signed = small * 12 - 0.5
    kind = "TreeEnsembleRegressor"
    for name in ("SUM", "AVERAGE", "MIN", "MAX"):
        trees = stumps("target", [0, 1, 1], signed) | {"base_values": [0.5, -1.0, 0.0]}
        make.operator(name.lower(), kind, 3, n_targets=3, aggregate_function=name, **trees)
    for name in ("SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"):
        trees = stumps("target", [0, 1, 1], small)
        targets = 3 if name == "SOFTMAX_ZERO" else 2
        make.operator(name.lower(), kind, 1, n_targets=targets, post_transform=name, **trees)
    binaries: dict[str, dict[str, Any]] = {
        "probability": stumps("class", [0], small),
        "margin": stumps("class", [0], signed) | {"base_values": [0.125]},
        "second": stumps("class", [1], signed) | {"post_transform": "LOGISTIC"},
    }
    for name, trees in binaries.items():
        make.operator(
            f"binary-{name}", "TreeEnsembleClassifier", 3, classlabels_int64s=[7, 9], **trees
        )

    # ONNX's reference would end a set at a 0.
    members = np.array([70, 5, 3, np.nan, 2, -1, np.nan], np.float32)
    make.operator(
        "opset5",
        "TreeEnsemble",
        5,
        n_targets=2,
        aggregate_function=0,
        tree_roots=[0, 3],
        nodes_modes=numpy_helper.from_array(np.array([6, 0, 3, 6, 4], np.uint8)),
        nodes_featureids=[CATEGORY, 0, 1, 2, 3],
        nodes_splits=numpy_helper.from_array(np.array([0, 0.25, -0.5, 0, 0], np.float32)),
        nodes_missing_value_tracks_true=[0, 1, 0, 0, 0],
        nodes_truenodeids=[1, 0, 2, 4, 4],
        nodes_trueleafs=[0, 1, 1, 0, 1],
        nodes_falsenodeids=[2, 1, 3, 6, 5],
        nodes_falseleafs=[0, 1, 1, 1, 1],
        membership_values=numpy_helper.from_array(members),
        leaf_targetids=[0, 1, 0, 1, 0, 1, 0],
        leaf_weights=numpy_helper.from_array(signed[:7].astype(np.float32)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "fixtures")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--rows", type=int, default=32)
    arguments = parser.parse_args()
    for library in "xgboost", "lightgbm", "onnx":
        (arguments.folder / library / "expected").mkdir(parents=True, exist_ok=True)
    make = FixtureWriter(arguments.folder, arguments.rounds, arguments.rows)
    make_xgboost(make)
    make_lightgbm(make)
    make_converted(make)
    make_operators(make)
    make_from_frames(arguments.folder)


if __name__ == "__main__":
    main()
