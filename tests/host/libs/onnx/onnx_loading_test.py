"""Reading ONNX files: external data, and every refusal."""

import gzip
import time

import numpy as np
import pytest
from onnx import TensorProto, helper

import caper
from onnx_models import assert_same, build, floats, ints, load, node

X = {"x": floats(1, 2, 3)}
W = floats(10, 20, 30)


def adder():
    return build([node("Add", "x w")], X, {"w": W})


def refusal(model, feeds=X, error=caper.ModelError):
    """Of loading it, or else of running it."""
    source = model.SerializeToString() if hasattr(model, "graph") else model
    with pytest.raises(error) as caught:
        caper.InferenceSession(source).run(None, feeds)
    return str(caught.value)


def test_nodes_may_come_in_any_order():
    model = build([node("Neg", "a"), node("Add", "x x", "a")], X)
    assert_same(load(model).run(None, X)[0], -2 * X["x"])


def test_an_input_that_has_an_initialiser_is_a_constant():
    session = load(build([node("Add", "x w")], X | {"w": W}, {"w": W}))
    assert [port.name for port in session.get_inputs()] == ["x"]


@pytest.mark.parametrize(
    ("kind", "name"), [("f2", "FLOAT16"), ("f8", "DOUBLE"), ("i1", "INT8"), ("u4", "UINT32")]
)
def test_elements_in_typed_fields(kind, name):
    model = build([node("Identity", "w")], {})
    model.graph.initializer.append(
        helper.make_tensor("w", getattr(TensorProto, name), [2], [3, 99])
    )
    assert_same(load(model).run(None, {})[0], np.array([3, 99], kind))


@pytest.fixture
def folder(tmp_path):
    """It has the weights after four other bytes, as has the folder above it."""
    inner = tmp_path / "model"
    (inner / "data").mkdir(parents=True)
    for path in tmp_path / "outer.bin", inner / "data" / "w.bin":
        path.write_bytes(b"skip" + W.tobytes())
    return inner


def with_external_data(folder, location, **entries):
    model = adder()
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    for key, value in ({"location": location, "offset": 4} | entries).items():
        weights.external_data.add(key=key, value=str(value))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def assert_adds(path):
    assert_same(caper.InferenceSession(path).run(None, X)[0], X["x"] + W)


def test_external_data(folder, monkeypatch):
    assert_adds(with_external_data(folder, "data/w.bin", length=12))
    monkeypatch.chdir(folder)
    assert_adds("model.onnx")


def test_external_data_in_a_cache_of_links(folder, tmp_path):
    with_external_data(folder, "weights").rename(folder / "data" / "blob")
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot" / "model.onnx").symlink_to(folder / "data" / "blob")
    (tmp_path / "snapshot" / "weights").symlink_to(folder / "data" / "w.bin")
    assert_adds(tmp_path / "snapshot" / "model.onnx")


def test_external_data_must_lie_in_the_folder(folder, tmp_path):
    (folder / "link.bin").symlink_to(tmp_path / "outer.bin")
    (folder / "up").symlink_to(tmp_path)
    absolute = tmp_path / "outer.bin"
    for location in "../outer.bin", "data/../../outer.bin", absolute, "link.bin", "up/outer.bin":
        assert "outside the model's folder" in refusal(with_external_data(folder, location))


@pytest.mark.parametrize(
    ("location", "entries", "words"),
    [
        ("absent.bin", {}, "No such file"),
        ("data", {}, "not a file"),
        ("data/w.bin", {"offset": 5}, "truncated"),
        ("data/w.bin", {"offset": 2**63 - 1}, "truncated"),
        ("data/w.bin", {"offset": -1}, 'the offset "-1"'),
        ("data/w.bin", {"length": 8}, "take 12 bytes, but it has 8"),
    ],
)
def test_bad_external_data(folder, location, entries, words):
    assert words in refusal(with_external_data(folder, location, **entries))


def test_bytes_have_no_folder_for_external_data(folder):
    assert "only a model in a file" in refusal(
        with_external_data(folder, "data/w.bin").read_bytes()
    )


def test_every_truncation_is_refused():
    model = adder()
    del model.opset_import[1]
    whole = model.SerializeToString()
    for length in range(1, len(whole)):
        assert "truncated" in refusal(whole[:length])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\3\4" + bytes(30), "ZIP archive"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b"\x93NUMPY\1\0" + bytes(30), ".npy file"),
    ],
)
def test_other_files_are_recognised(tmp_path, content, words):
    (tmp_path / "model.onnx").write_bytes(content)
    assert words in refusal(tmp_path / "model.onnx").removeprefix(str(tmp_path))


def test_a_file_past_2_gib(tmp_path):
    with open(tmp_path / "model.onnx", "wb") as file:
        file.truncate(2**31)
    assert "the limit is 2 GiB" in refusal(tmp_path / "model.onnx")


def test_all_unsupported_operators_are_named_at_load():
    body = helper.make_graph([node("StringSplit", "x")], "body", [], [])
    nodes = [
        node("ImageDecoder", "x", "a"),
        node("ImageDecoder", "a", "unused"),
        node("Relu", "a", "b", domain="com.example"),
        node("If", "b", then_branch=body),
    ]
    missing = r"ImageDecoder \(2 nodes\), StringSplit, com.example.Relu$"
    with pytest.raises(caper.ModelError, match=missing):
        load(build(nodes, X))


def test_deep_nesting():
    model = adder()
    inner = model.graph.node[0]
    for _ in range(200):
        inner = inner.attribute.add(name="body").g.node.add(op_type="Loop")
    assert "is not an ONNX model" in refusal(model)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("Add", "x b", "a"), node("Neg", "a", "b"), node("Neg", "b")], "cycle, through a"),
        ([node("Neg", "y")], "cycle"),
        ([node("Neg", "ghost")], "nothing defines the tensor ghost"),
        ([node("Neg", "x", "z")], "nothing defines the tensor y"),
        ([node("Neg", "x"), node("Abs", "x")], "y is defined twice"),
        ([node("Add", "x")], "input 1 is missing"),
        ([node("Neg", "x x")], "at most 1 inputs"),
        ([node("Neg", "x", "y z")], "at most 1 outputs"),
        ([node("Softmax", "x", axes=0)], "no attribute axes"),
        ([node("Softmax", "x", axis=0.5)], "must be an integer"),
        ([node("Softmax", "x", axis=1)], "no axis 1"),
        ([node("Cast", "x", to=TensorProto.STRING)], "string is not supported"),
        ([node("Cast", "x", to=TensorProto.COMPLEX64)], "complex is not supported"),
        ([node("Dropout", "x - true")], "training mode"),
        ([node("Add", "x two")], "must have one type"),
        ([node("Reshape", "x two")], "[3] can't be reshaped to [2]"),
        ([node("Reshape", "x deep")], "17 dimensions, and the limit is 16"),
        ([node("ConstantOfShape", "vast")], "past the limit of 2147483647 elements"),
        ([node("ZipMap", "x", domain="ai.onnx.ml", classlabels_int64s=[0, 1])], "labels of y"),
    ],
)
def test_bad_graphs(nodes, words):
    constants = {"true": True, "two": ints(2), "deep": ints(3, *[1] * 16)}
    assert words in refusal(build(nodes, X, constants | {"vast": ints(2**16, 2**15)}))


def test_a_newer_opset():
    assert "the newest that is supported is 29" in refusal(build([node("Neg", "x")], X, opset=30))


def test_a_sequence():
    model = adder()
    model.graph.input.append(helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, None))
    assert "sequences" in refusal(model)


@pytest.mark.parametrize(
    ("size", "words"), [(4, "but it has 12"), (-1, "negative"), (2**40, "past the limit")]
)
def test_a_tensor_whose_shape_is_wrong(size, words):
    model = adder()
    model.graph.initializer[0].dims[0] = size
    assert words in refusal(model)


def test_too_many_nodes():
    # Messages that follow each other merge.
    one = type(adder())()
    one.graph.node.add()
    many = adder().SerializeToString() + one.SerializeToString() * 2**20
    assert "the limit is 1048576" in refusal(many)


@pytest.mark.parametrize(
    ("feeds", "words"),
    [
        ({"z": W}, "its inputs are x"),
        ({}, "needs x"),
        ({"x": ints(1, 2, 2**24 + 1)}, "it is int64, and the model's float32 can't hold"),
        ({"x": W[None]}, "the shape [1, 3], but the model takes [any]"),
    ],
)
def test_wrong_inputs(feeds, words):
    assert words in refusal(adder(), feeds, caper.InputError)


@pytest.mark.parametrize(
    ("only", "feed", "words"),
    [
        (node("Gather", "w x"), ints(0, 3), "the index 3 is outside an axis of 3"),
        (node("Div", "x x"), ints(0), "divided by zero"),
        (node("GRU", "step gates gates - x"), np.int32([2]), "a length is 2, not from 0 to 1"),
    ],
)
def test_wrong_elements(only, feed, words):
    constants = {"w": W, "step": floats([[1]]), "gates": W.reshape(1, 3, 1)}
    assert words in refusal(build([only], {"x": feed}, constants), {"x": feed}, caper.InputError)


def test_time_is_linear_in_the_nodes_though_each_shape_is_fed():
    def seconds(count):
        nodes = []
        for i in range(count):
            nodes += [node("Abs", "shape", f"s{i}"), node("Reshape", f"t{i} s{i}", f"t{i + 1}")]
        feeds = {"t0": W, "shape": ints(3)}
        model = build(nodes, feeds, outputs=f"t{count}")
        start = time.process_time()
        load(model).run(None, feeds)
        return time.process_time() - start

    assert seconds(48_000) < 16 * 5 * seconds(3_000)
