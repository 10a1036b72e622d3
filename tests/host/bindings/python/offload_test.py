"""A Python function in place of a model's operators."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node

import caper
from arrays import assert_close, model, noise, softmax
from reports import BUILD

FLOAT = TensorProto.FLOAT
X, V, W, B = noise(2, 3, 6), noise(6, 5), noise(4, 5), noise(4)
NETWORK = model(
    [
        make_node("MatMul", ["x", "v"], ["a"], "first"),
        make_node("Relu", ["a"], ["b"], "relu"),
        make_node("Flatten", ["b"], ["c"], axis=2),
        make_node("Gemm", ["c", "w", "bias"], ["d"], "second", transB=1, alpha=0.5, beta=2.0),
        make_node("Softmax", ["d"], ["y"], "softmax", axis=1),
    ],
    [("x", FLOAT, ["batch", 3, 6])],
    [("y", FLOAT, None)],
    v=V,
    w=W,
    bias=B,
)


def expected(x):
    return softmax(0.5 * (x @ V).clip(0).reshape(-1, 5) @ W.T + 2 * B)


@pytest.fixture(scope="module")
def afu():
    """An AXI kernel that multiplies 32-bit words by a number."""
    with caper.Card(BUILD / "tests/scale.afu").attach() as context:
        yield context


def run(offload, x=X, source=NETWORK, **options):
    session = caper.InferenceSession(source, offload=offload, **options)
    return session.run(None, {"x": x})[0], session.last_report


def places(report):
    return {(layer.name, layer.operation): layer.place for layer in report.layers}


def test_an_axi_kernel_takes_an_operator_and_is_timed(afu):
    def multiply(x, factor):
        words = afu.card.array(x)
        afu.call(words, words, words.size, int(factor))
        return words

    ports = [[(name, TensorProto.INT32, [300])] for name in "xy"]
    source = model([make_node("Mul", ["x", "k"], ["y"], "triple")], *ports, k=np.int32(3))
    unit, before = caper.Offload(afu, "Mul", multiply), afu.statistics()
    y, report = run(unit, np.arange(300, dtype=np.int32), source)
    assert y.tolist() == list(range(0, 900, 3))
    [layer], [result] = report.layers, unit.results
    assert (layer.name, layer.place) == ("triple", afu.card.name)
    used = afu.statistics() - before
    assert layer.cycles == report.cycles == result.cycles == used.cycles > 300
    assert unit.summary().split()[-2:] == ["none", "0.0e+00"]
    with pytest.raises(caper.MismatchError, match=r"element \[299\] is 1196, and the .* has 897"):
        run(caper.Offload(afu, "Mul", lambda x, k: multiply(x, 4)), np.int32(range(300)), source)


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.03), ("int8", 0.05)]
)
def test_dense_layers_are_one_product_however_they_are_written(afu, precision, tolerance):
    seen = []

    def dense(a, b):
        assert a.flags.c_contiguous and b.flags.c_contiguous and b.dtype == np.float32
        seen.append((a, b))
        return a.astype(np.float64) @ b

    unit = caper.Offload(afu, "Dense", dense)
    y, report = run(unit, precision=precision)
    np.testing.assert_allclose(y, expected(X), atol=tolerance)
    # The arrays are the function's own, and outlive the run.
    assert (seen[0][0] == X.reshape(6, 6)).all()
    np.testing.assert_allclose(seen[1][1], W.T, atol=tolerance)
    assert places(report)["second", "Gemm"] == afu.card.name
    assert places(report)["second", "Add"] == "tensor"
    assert all(unit.built_in_cycles(each) > 0 for each in unit.results)


def test_a_node_that_is_declined_runs_as_usual(afu):
    unit = caper.Offload(afu, "Dense", np.matmul, accepts=lambda task: task.inputs[0].shape[0] > 6)
    session = caper.InferenceSession(NETWORK, offload=unit)
    session.run(None, {"x": X})
    usual = run(None)[1]
    assert session.last_report.layers == usual.layers and session.last_report.cycles == usual.cycles
    assert_close(session.run(None, {"x": noise(3, 3, 6)})[0], expected(noise(3, 3, 6)))
    assert [(each.declined, each.calls) for each in unit.results] == 2 * [(1, 0)] + 2 * [(0, 1)]


def test_layers_attributes_and_several_units(afu):
    def along(x, axis, task):
        assert (axis, task.layer, task.outputs) == (1, "softmax", [("float32", (6, 4))])
        return softmax(x)

    def gemm(a, b, c, **attributes):
        assert attributes == {"transB": 1, "alpha": 0.5, "beta": 2}
        return 0.5 * a @ b.T + 2 * c

    units = [
        caper.Offload(afu, None, along, layers="soft*"),
        caper.Offload(afu, "Gemm", gemm),
        caper.Offload(afu, "Dense", np.matmul),
    ]
    assert_close(run(units)[0], expected(X))
    assert [[r.task.layer for r in u.results] for u in units] == [
        ["softmax"],
        ["second"],
        ["first"],
    ]


def test_a_product_of_dequantised_operands_is_dense_too(afu):
    nodes = [
        make_node("QuantizeLinear", ["x", "step", "zero"], ["bytes"]),
        make_node("DequantizeLinear", ["bytes", "step", "zero"], ["a"]),
        make_node("DequantizeLinear", ["w", "step", "zero"], ["b"]),
        make_node("MatMul", ["a", "b"], ["y"]),
    ]
    constants = {"w": np.int8(V * 16), "step": np.float32(1 / 16), "zero": np.int8(0)}
    source = model(nodes, [("x", FLOAT, None)], [("y", FLOAT, None)], **constants)
    unit = caper.Offload(afu, "Dense", np.matmul)
    assert_close(run(unit, source=source)[0], np.rint(X * 16) @ np.int8(V * 16) / 256)
    assert unit.results[0].calls == 1


def celu(x):
    return np.where(x > 0, x, np.expm1(x.clip(None, 0)))


def test_nodes_in_a_loop_and_operators_that_are_functions(afu):
    def ports(*described):
        return [helper.make_tensor_value_info(name, kind, None) for name, kind in described]

    steps = [
        make_node("MatMul", ["state", "v"], ["product"], "step"),
        make_node("Celu", ["product"], ["next"], "squash"),
        make_node("Identity", ["going"], ["more"]),
    ]
    flag = TensorProto.BOOL
    taken = ports(("i", TensorProto.INT64), ("going", flag), ("state", FLOAT))
    body = helper.make_graph(steps, "body", taken, ports(("more", flag), ("next", FLOAT)))
    loop = make_node("Loop", ["count", "", "x"], ["y"], body=body)
    v = noise(6, 6)
    source = model([loop], ports(("x", FLOAT)), ports(("y", FLOAT)), v=v, count=np.int64(3))
    units = [
        caper.Offload(afu, "Dense", np.matmul),
        caper.Offload(afu, "Celu", celu),
    ]
    state = X
    for _ in range(3):
        state = celu(state @ v)
    assert_close(run(units, source=source)[0], state)
    assert [each.calls for unit in units for each in unit.results] == [3, 3]
    with pytest.raises(caper.MismatchError, match="squash"):
        run(caper.Offload(afu, "Celu", np.tanh), source=source)


def off_by(error):
    def dense(a, b):
        product = a @ b
        product[4, 2] += error
        return product

    return dense


def test_the_tolerance(afu):
    for error in 0.01, np.nan, np.inf:
        with pytest.raises(
            caper.MismatchError, match=r"first \(Dense\) on .*: element \[4, 2\] is"
        ):
            run(caper.Offload(afu, "Dense", off_by(error)))
    with pytest.raises(caper.MismatchError, match="1 of 30 elements"):
        run(caper.Offload(afu, "Dense", off_by(0.01), atol=0.009, rtol=0))
    unit = caper.Offload(afu, "Dense", off_by(0.01), atol=0.011, rtol=0)
    run(unit)
    assert unit.results[0].error == pytest.approx(0.01 / np.abs(X @ V).max(), rel=1e-3)
    assert np.isnan(run(caper.Offload(afu, "Dense", off_by(np.nan), check=False))[0]).any()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, b: None, "it gave None"),
        (lambda a, b: (a @ b).T, r"it gave \[5, 6\] of float32, and the node gives \[6, 5\]"),
        (lambda a, b: np.int32(a @ b), "of int32, and the node gives"),
        (lambda a, b: (a, b), "2 outputs"),
    ],
)
def test_a_result_of_the_wrong_form(afu, function, message):
    with pytest.raises(caper.MismatchError, match=message):
        run(caper.Offload(afu, "Dense", function))


def test_mistakes(afu):
    failures = [KeyError("once")]

    def dense(a, b):
        if failures:
            raise failures.pop()
        return a @ b

    session = caper.InferenceSession(NETWORK, offload=caper.Offload(afu, "Dense", dense))
    with pytest.raises(KeyError) as raised:
        session.run(None, {"x": X})
    assert "first (Dense)" in raised.value.__notes__[0]
    assert_close(session.run(None, {"x": X})[0], expected(X))
    with pytest.raises(caper.InputError, match="'Matmul' is not Dense"):
        caper.Offload(afu, "Matmul", dense)
    with pytest.raises(caper.ModelError, match="no node for"):
        run(caper.Offload(afu, "Dense", dense, layers="third"))
    with pytest.raises(caper.InputError, match="attach"):
        caper.Offload(afu.card, "Dense", dense)
