"""ONNX-ML's linear models, support vector machines and encoders, against NumPy."""

import numpy as np
import pytest
from onnx import numpy_helper

import caper
from arrays import noise, softmax
from onnx_models import assert_same, build, check, floats, ints, load, node

ML = {"domain": "ai.onnx.ml"}
X = noise(7, 3)
WEIGHTS = floats([1, -2, 0.5], [0, 1, 1], [-1, 0, 2])


def test_linear_regressor():
    model = {"coefficients": WEIGHTS[:2].ravel().tolist(), "targets": 2, **ML}
    check("LinearRegressor", [X], X @ WEIGHTS[:2].T + [1, 2], intercepts=[1.0, 2.0], **model)
    check("LinearRegressor", [ints(2, 1, 4)], floats([2, 5]), **model)


def test_linear_classifier_multiplies_on_the_card():
    model = {"coefficients": WEIGHTS.ravel().tolist(), "intercepts": [0.0, 0.5, 0.0], **ML}
    scores = X @ WEIGHTS.T + [0, 0.5, 0]
    labels = ints(5, -1, 9)[scores.argmax(1)]
    check(
        "LinearClassifier",
        [X],
        labels,
        softmax(scores),
        classlabels_ints=[5, -1, 9],
        post_transform="SOFTMAX",
        **model,
    )
    named = node("LinearClassifier", "x", "y scores", classlabels_strings=list("abc"), **model)
    session = load(build([named], {"x": X}, outputs="y scores"))
    assert session.run(None, {"x": X})[0].tolist() == ["abc"[i] for i in scores.argmax(1)]
    assert session.statistics().bytes_read >= X.nbytes + WEIGHTS.nbytes


def test_one_score_stands_for_two_classes():
    check(
        "LinearClassifier",
        [floats([2], [0])],
        ints(8, 7),
        floats([-1, 1], [1, -1]),
        coefficients=[1.0],
        intercepts=[-1.0],
        classlabels_ints=[7, 8],
        **ML,
    )


def squared_distances(x, vectors):
    return ((x[:, None].astype(float) - vectors) ** 2).sum(2)


@pytest.mark.parametrize(
    ("kind", "spread", "kernel"),
    [
        ("LINEAR", 1, lambda x, v: x @ v.T),
        ("POLY", 1, lambda x, v: (x @ v.T / 2 + 1) ** 3),
        ("SIGMOID", 1, lambda x, v: np.tanh(x @ v.T / 2 + 1)),
        ("RBF", 1, lambda x, v: np.exp(-squared_distances(x, v) / 2)),
        ("RBF", 1001.1, lambda x, v: np.exp(-squared_distances(x, v) / 2)),
    ],
)
def test_svm_kernels(kind, spread, kernel):
    vectors = WEIGHTS * np.float32(spread)
    x = vectors + X[:3]
    model = {
        "support_vectors": vectors.ravel().tolist(),
        "coefficients": [1.0, -2.0, 0.5],
        "n_supports": 3,
        "rho": [0.25],
        "kernel_type": kind,
        "kernel_params": [0.5, 1.0, 3.0],
        **ML,
    }
    wanted = kernel(x, vectors) @ [[1], [-2], [0.5]] + 0.25
    check("SVMRegressor", [x], wanted, **model)
    check("SVMRegressor", [x], np.sign(wanted), one_class=1, **model)


def test_svm_votes_and_probabilities():
    # Each class has a unit vector, so the decision between classes i and j is x[i] - x[j].
    model = {
        "support_vectors": np.eye(3).ravel().tolist(),
        "vectors_per_class": [1, 1, 1],
        "coefficients": [1.0, -1.0, -1.0, 1.0, 1.0, -1.0],
        "rho": [0.0] * 3,
        "classlabels_ints": [4, 5, 6],
        **ML,
    }
    check("SVMClassifier", [X], X.argmax(1) + 4, X[:, [0, 0, 1]] - X[:, [1, 2, 2]], **model)
    # Such odds are those of a softmax, which the coupling stops a little short of.
    platt = node("SVMClassifier", "x", "y p", prob_a=[-1.0] * 3, prob_b=[0.0] * 3, **model)
    [probabilities] = load(build([platt], {"x": X}, outputs="p")).run(None, {"x": X})
    assert_same(probabilities, softmax(X), 0.01)


def test_binariser_and_vectoriser():
    check("Binarizer", [floats(0.5, 0.6)], floats(0, 1), threshold=0.5, **ML)
    check("Binarizer", [ints(-1, 0)], ints(0, 1), threshold=-0.5, **ML)
    check(
        "FeatureVectorizer",
        [ints([1, 2, 3]), floats([4])],
        floats([1, 2, 4, 0]),
        inputdimensions=[2, 2],
        **ML,
    )


def test_label_encoder():
    check(
        "LabelEncoder",
        [ints([2**53 + 1], [2**53])],
        ints([3], [-1]),
        keys_int64s=[2**53 + 1],
        values_int64s=[3],
        **ML,
    )
    check(
        "LabelEncoder",
        [floats(np.nan, -0.0, 7)],
        floats(1, 2, 9),
        keys_floats=[np.nan, 0.0],
        values_floats=[1.0, 2.0],
        default_float=9.0,
        **ML,
    )
    values, default = (numpy_helper.from_array(np.int16(x)) for x in ([5, 6], [42]))
    check(
        "LabelEncoder",
        [ints(2, 3)],
        np.int16([6, 42]),
        keys_int64s=[1, 2],
        values_tensor=values,
        default_tensor=default,
        **ML,
    )


def test_one_hot_encoder():
    check("OneHotEncoder", [floats([9], [4])], floats([[0, 1]], [[0, 0]]), cats_int64s=[3, 9], **ML)
    feeds = {"x": ints(3, 4)}
    strict = load(build([node("OneHotEncoder", "x", cats_int64s=[3], zeros=0, **ML)], feeds))
    with pytest.raises(caper.InputError, match="element 1 is a category that the encoder was not"):
        strict.run(None, feeds)


@pytest.mark.parametrize(
    ("operation", "attributes", "words"),
    [
        ("LinearRegressor", {"coefficients": [1.0] * 3, "targets": 2}, "3 coefficients don't make"),
        ("LinearRegressor", {"coefficients": [1.0] * 3, "post_transform": "PROBIT"}, "PROBIT"),
        ("LinearClassifier", {"coefficients": [1.0] * 3}, "one list of labels"),
        ("SVMRegressor", {"coefficients": [1.0], "n_supports": 2**40}, "but 1 coefficients"),
        (
            "SVMClassifier",
            {
                "coefficients": [1.0],
                "vectors_per_class": [1],
                "rho": [0.0],
                "classlabels_ints": [0, 1],
            },
            "don't suit 2 classes",
        ),
        ("LabelEncoder", {"keys_int64s": [1, 2], "values_floats": [1.0]}, "2 keys, but 1 values"),
    ],
)
def test_refusals(operation, attributes, words):
    with pytest.raises(caper.ModelError, match=words):
        load(build([node(operation, "x", **attributes, **ML)], {"x": X}))


def words(*texts):
    return np.array(texts, object)


def test_strings_are_encoded_compared_and_passed_on():
    feeds = {"x": words(["é"], ["b"], ["new"], [""])}
    nodes = [
        node("OneHotEncoder", "x", "hot", cats_strings=["b", "é"], **ML),
        node("LabelEncoder", "x", "renamed", keys_strings=["b"], values_strings=["c"], **ML),
        node("Equal", "x empty", "absent"),
        node("Where", "absent filling x", "filled"),
    ]
    constants = {"empty": words(""), "filling": words("none")}
    session = load(build(nodes, feeds, constants, "hot renamed filled"))
    assert session.get_inputs()[0].type == "tensor(string)"
    for x in feeds["x"], feeds["x"].astype(str), feeds["x"].tolist():
        hot, renamed, filled = session.run(None, {"x": x})
        assert hot.tolist() == [[[0, 1]], [[1, 0]], [[0, 0]], [[0, 0]]]
        assert renamed.ravel().tolist() == ["_Unused", "c", "_Unused", "_Unused"]
        assert filled.tolist() == [["é"], ["b"], ["new"], ["none"]]
    with pytest.raises(caper.InputError, match="the input x must be strings, but has nan"):
        session.run(None, {"x": words([np.nan])})


def test_no_arithmetic_sees_the_index_of_a_string():
    with pytest.raises(caper.ModelError, match=r"\(Cast\): it can't take strings"):
        load(build([node("Cast", "x", to=1)], {"x": words("1.5")}))
    with pytest.raises(caper.ModelError, match="are strings, but its input is not"):
        load(build([node("OneHotEncoder", "x", cats_strings=["a"], **ML)], {"x": ints(0)}))
