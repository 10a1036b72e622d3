"""InferenceSession, on small models."""

import copy
import gc
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

import caper
import trees
from arrays import OnlyDlpack, as_bfloat16, assert_close, model, noise, softmax

FLOAT = TensorProto.FLOAT
WEIGHTS, X = noise(6, 5), noise(4, 6)
DENSE = model(
    [make_node("MatMul", ["x", "w"], ["sums"], "dense"), make_node("Relu", ["sums"], ["y"])],
    [("x", FLOAT, ["batch", 6])],
    [("y", FLOAT, [None, 5]), ("sums", FLOAT, ["batch", 5])],
    w=WEIGHTS,
)


@pytest.fixture(scope="module")
def session():
    return caper.InferenceSession(DENSE)


def test_describes_its_ports_as_onnx_runtime_does(session):
    assert session.get_inputs() == [caper.NodeArg("x", "tensor(float)", ["batch", 6])]
    assert session.get_outputs()[0] == caper.NodeArg("y", "tensor(float)", [None, 5])


def test_takes_onnx_runtimes_arguments(tmp_path):
    path = tmp_path / "dense.onnx"
    path.write_bytes(DENSE)
    options = SimpleNamespace(intra_op_num_threads=0)
    for source in path, str(path):
        session = caper.InferenceSession(source, options, providers=["CaperExecutionProvider"])
        assert_close(session.run(None, input_feed={"x": X})[1], X @ WEIGHTS)
    session = caper.InferenceSession(path, None, ["CaperExecutionProvider"], [{}])
    assert_close(session.run([], {"x": X}, None)[1], X @ WEIGHTS)
    with pytest.raises(caper.InputError, match="cache="):
        session.run(None, {"x": X}, caper.KvCache())
    with pytest.raises(caper.InputError, match="thread"):
        caper.InferenceSession(path, SimpleNamespace(intra_op_num_threads=1000))


def test_converts_other_types_with_a_warning(session):
    [expected] = session.run(["y"], {"x": X})
    with pytest.warns(
        UserWarning, match="input x is converted from float64 to the model's float32"
    ):
        assert (session.run(["y"], {"x": X.astype(">f8")})[0] == expected).all()
    unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    with warnings.catch_warnings(action="error"):
        for same in X.astype(">f4"), unaligned, X.tolist():
            assert (session.run(["y"], {"x": same})[0] == expected).all()


@pytest.mark.parametrize("lost", [[1.5], [2**31], np.int64([2**31]), np.uint32([2**31])])
def test_loses_no_integer(lost):
    x, y = ((name, TensorProto.INT32, [1]) for name in "xy")
    session = caper.InferenceSession(model([make_node("Identity", ["x"], ["y"])], [x], [y]))
    assert session.run(None, {"x": [2**31 - 1]})[0] == 2**31 - 1
    with pytest.raises(caper.InputError, match="int32 can't hold its element 0"):
        session.run(None, {"x": lost})


def test_gives_the_outputs_asked_for(session):
    sums, y = session.run(["sums", "y"], {"x": X})
    assert_close(sums, X @ WEIGHTS)
    assert_close(y, sums.clip(0))
    assert len(session.run(["y"], {"x": X})) == 1


@pytest.mark.parametrize(
    "x", [np.asfortranarray(X), X[::-1].copy()[::-1], OnlyDlpack(X), X.tolist()]
)
def test_takes_any_layout_and_lists(session, x):
    assert_close(session.run(["sums"], {"x": x})[0], X @ WEIGHTS)


def test_outputs_are_not_copied_and_outlive_the_session():
    session = caper.InferenceSession(DENSE)
    [first] = session.run(["sums"], {"x": X})
    session.run(["sums"], {"x": -X})
    del session
    gc.collect()
    assert first.flags.writeable and not first.flags.owndata
    assert_close(first, X @ WEIGHTS)


@pytest.mark.parametrize("shape", [(), (0, 2), (3,)])
@pytest.mark.parametrize(
    "name",
    [
        "float",
        "double",
        "float16",
        "bool",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
    ],
)
def test_each_type_comes_back(name, shape):
    kind = getattr(TensorProto, name.upper())
    session = caper.InferenceSession(
        model([make_node("Identity", ["x"], ["y"])], [("x", kind, None)], [("y", kind, None)])
    )
    x = np.ones(shape, "float32" if name == "float" else name)
    [y] = session.run(None, {"x": x})
    assert session.get_outputs()[0].type == f"tensor({name})"
    assert (y.dtype.type, y.shape, y.tolist()) == (x.dtype.type, shape, x.tolist())


def test_bfloat16_comes_in_by_dlpack_and_out_as_float32():
    x, y = ((name, TensorProto.BFLOAT16, [2]) for name in "xy")
    session = caper.InferenceSession(model([make_node("Identity", ["x"], ["y"])], [x], [y]))
    [same] = session.run(None, {"x": as_bfloat16(np.array([0x3FC0, 0xC000], np.uint16))})
    assert same.dtype == np.float32 and same.tolist() == [1.5, -2]


@pytest.mark.parametrize(("labels", "key"), [([7, 8, 9], "int64"), (["a", "b", "é"], "string")])
def test_a_classifier_gives_labels_and_maps(labels, key):
    session = caper.InferenceSession(trees.classifier(labels))
    types = [output.type for output in session.get_outputs()]
    assert types == [f"tensor({key})", f"seq(map({key},tensor(float)))"]
    chosen, chances = session.run(None, {"rows": np.float32([[1, 0], [-1, 0]])})
    assert chosen.tolist() == [labels[2], labels[0]]
    assert [list(row.items()) for row in chances] == [
        list(zip(labels, row, strict=True)) for row in ([0, 0.25, 0.75], [0.75, 0.25, 0])
    ]


def test_reports_what_ran_where():
    session = caper.InferenceSession(DENSE, capabilities="tensor-rtl")
    assert session.precision == "bfloat16"
    with pytest.raises(caper.InputError, match="before the first run"):
        _ = session.last_report
    before = session.statistics()
    session.run(None, {"x": X}, measure_layers=True)
    report = session.last_report
    product, relu = report.layers[0], report.layers[-1]
    assert (product.name, product.place, relu.place) == ("dense", "tensor", "host")
    assert relu.why_host and not product.why_host
    assert 0 < product.cycles <= report.cycles <= (session.statistics() - before).cycles
    assert report.seconds == pytest.approx(report.cycles / 250e6)
    assert report.host_layers == 1
    assert report.latency.startswith(f"{report.seconds * 1e3:.3f} ms, without 1 layer on the host")


def attention_model():
    def port(name, tokens):
        return name, FLOAT, [1, 2, tokens, 8]

    nodes = [
        make_node("Concat", ["past.key", "x"], ["present.key"], axis=-2),
        make_node("Concat", ["past.value", "v"], ["present.value"], axis=-2),
        make_node("Transpose", ["present.key"], ["turned"], perm=[0, 1, 3, 2]),
        make_node("MatMul", ["x", "turned"], ["scores"]),
        make_node("Mul", ["scores", "scale"], ["scaled"]),
        make_node("Softmax", ["scaled"], ["weights"], axis=-1),
        make_node("MatMul", ["weights", "present.value"], ["y"]),
    ]
    inputs = [
        port("x", "new"),
        port("v", "new"),
        port("past.key", "old"),
        port("past.value", "old"),
    ]
    outputs = [port("y", "new"), port("present.key", "all"), port("present.value", "all")]
    return model(nodes, inputs, outputs, scale=np.array(0.25, np.float32))


def test_a_cache_stands_for_the_past():
    session, cache = caper.InferenceSession(attention_model()), caper.KvCache()
    assert sorted(session.cached_inputs) == ["past.key", "past.value"]
    x, v = noise(1, 2, 70, 8), noise(1, 2, 70, 8, seed=1)

    def step(begin, end):
        [y] = session.run(None, {"x": x[:, :, begin:end], "v": v[:, :, begin:end]}, cache=cache)
        scores = x[:, :, begin:end] @ x[:, :, :end].swapaxes(2, 3) / 4
        assert_close(y, softmax(scores) @ v[:, :, :end])
        assert cache.length == end and cache.pages > 0

    step(0, 69)
    step(69, 70)
    cache.truncate(3)
    step(3, 5)
    with pytest.raises(caper.InputError):
        session.run(None, {"x": x}, cache=cache)
    step(5, 6)


def test_a_cache_is_not_shared_by_a_copy():
    with pytest.raises(TypeError, match="can't be copied"):
        copy.copy(caper.KvCache())


def test_threads_take_turns(session):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda n: session.run(["sums"], {"x": noise(n, 6)}), range(1, 33)))
    for n, [sums] in enumerate(runs, 1):
        assert_close(sums, noise(n, 6) @ WEIGHTS)


@pytest.mark.parametrize(
    ("names", "feeds", "words"),
    [
        (None, {}, "also needs x"),
        (None, {"x": X, "z": X}, "input z"),
        (["z"], {"x": X}, "output z"),
        ("y", {"x": X}, "output_names is a list"),
        ([0], {"x": X}, "output_names is a list"),
        (None, [X], "input_feed is a dict"),
        (None, {"x": X.T}, "input x: it has the shape"),
        (None, {"x": X.astype(float) * 1e300}, "float64, and the model's float32 can't hold"),
        (None, {"x": "text"}, "input x: a str is not an array"),
        (None, {"x": [[1], [2, 3]]}, "input x"),
        (None, {"x": memoryview(bytes(25))[1:].cast("f", (1, 6))}, "not aligned"),
    ],
)
def test_bad_inputs(session, names, feeds, words):
    with pytest.raises(caper.InputError, match=words):
        session.run(names, feeds)
    assert_close(session.run(["sums"], {"x": X})[0], X @ WEIGHTS)


def test_bad_models(tmp_path):
    with pytest.raises(caper.ModelError, match="absent"):
        caper.InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(caper.ModelError):
        caper.InferenceSession(DENSE[:100])
    unknown = model([make_node("Abacus", ["x"], ["y"])], [("x", FLOAT, [1])], [("y", FLOAT, [1])])
    with pytest.raises(caper.ModelError, match="Abacus"):
        caper.InferenceSession(unknown)
