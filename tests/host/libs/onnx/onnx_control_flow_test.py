"""Branches, loops, functions, sequences, and shapes that depend on what is computed."""

import numpy as np
import onnx.parser
import pytest
from onnx import helper

import caper
from onnx_models import assert_same, build, floats, ints, load, node

X = {"x": floats(1, -2, 3)}


def body(nodes, inputs, outputs):
    def ports(names):
        return [helper.make_empty_tensor_value_info(name) for name in names.split()]

    return helper.make_graph(nodes, "body", ports(inputs), ports(outputs))


def run(nodes, feeds=X, constants=None, outputs="y"):
    return load(build(nodes, feeds, constants, outputs)).run(None, feeds)


def branching(condition):
    """Its If comes first, though a branch reads what a later node gives."""
    doubled = body([node("Mul", "positive two", "t")], "", "t")
    return [
        node("If", condition, then_branch=doubled, else_branch=body([], "", "x")),
        node("Relu", "x", "positive"),
    ]


def test_a_branch_follows_what_the_card_computed():
    test = [node("ReduceSum", "x", "sum"), node("Greater", "sum zero", "c")]
    session = load(build(test + branching("c"), X, {"two": floats(2), "zero": floats(0)}))
    for x in floats(1, -2, 3), floats(1, -5, 3), floats(4, 4, -1):
        assert_same(session.run(None, {"x": x})[0], 2 * np.maximum(x, 0) if x.sum() > 0 else x)
        sums = [layer.place for layer in session.last_report.layers if layer.name == "sum"]
        assert sums == ["tensor"]


def test_a_branch_that_an_input_decides_joins_the_plan():
    session = load(build(branching("c"), X | {"c": np.array(True)}, {"two": floats(2)}))
    for flag in True, False, True:
        [y] = session.run(None, X | {"c": np.array(flag)})
        assert_same(y, floats(2, 0, 6) if flag else X["x"])
        assert session.last_report.lists == 1


@pytest.mark.parametrize("shape", [[], [1]])
def test_a_loops_counter_and_condition_have_the_rank_that_its_body_declares(shape):
    passes = body([], "i c", "c i c")
    for port, kind in zip(passes.input, ("INT64", "BOOL"), strict=True):
        port.type.CopyFrom(helper.make_tensor_type_proto(getattr(onnx.TensorProto, kind), shape))
    for yes in True, [True]:
        loop = node("Loop", "n yes", "y z", body=passes)
        y, z = run([loop], constants={"n": 3, "yes": yes}, outputs="y z")
        assert_same(y, ints(0, 1, 2).reshape(3, *shape))
        assert_same(z, np.ones((3, *shape), bool))


def test_a_fault_in_a_branch_matters_only_if_it_is_taken():
    faulty = body([node("Gather", "w far", "t")], "", "t")
    nodes = [node("If", "c", then_branch=faulty, else_branch=body([], "", "x"))]
    session = load(build(nodes, X | {"c": np.array(True)}, {"w": floats(1, 2), "far": ints(7)}))
    assert_same(session.run(None, X | {"c": np.array(False)})[0], X["x"])
    with pytest.raises(caper.ModelError, match="the index 7 is outside"):
        session.run(None, X | {"c": np.array(True)})


def test_a_loop_ends_on_a_computed_condition_and_its_report_does_not_grow():
    nodes = [
        node("MatMul", "state half", "next"),
        node("ReduceMax", "next", "most", keepdims=0),
        node("Greater", "most least", "again"),
    ]
    loop = node("Loop", "- yes x", "y passes", body=body(nodes, "i c state", "again next i"))
    constants = {"half": np.eye(3, dtype="f4") / 2, "yes": True}
    session = load(build([loop], X | {"least": floats(0)[0]}, constants, "y passes"))
    reports = []
    for count in 2, 40:
        y, passes = session.run(None, X | {"least": np.array(3 / 2**count, "f4")})
        np.testing.assert_array_equal(y, X["x"] / 2**count)
        assert_same(passes, np.arange(count))
        reports.append(session.last_report)
    assert len(reports[0].layers) == len(reports[1].layers)
    assert reports[1].cycles > 10 * reports[0].cycles


@pytest.mark.parametrize("count", [0, 3])
def test_nested_loops_read_the_graphs_around_them(count):
    inner = body([node("Add", "b x", "more")], "j d b", "d more")
    outer = body([node("Loop", "i - a", "sum", body=inner)], "i c a", "c sum")
    [y] = run([node("Loop", "n - x", body=outer)], constants={"n": count})
    assert_same(y, X["x"] * (1 + sum(range(count))))


def test_a_scan_along_other_axes_and_backwards():
    x = np.arange(6, dtype="f4").reshape(2, 3)
    step = body([node("Add", "sum column", "next")], "sum column", "next next")
    axes = {"scan_input_axes": [-1], "scan_output_axes": [1]}
    ways = {"scan_input_directions": [1], "scan_output_directions": [1]}
    scan = node("Scan", "zero x", "last y", body=step, num_scan_inputs=1, **axes, **ways)
    last, y = run([scan], {"x": x}, {"zero": floats(0, 0)}, "last y")
    assert_same(last, x.sum(1))
    assert_same(y, x[:, ::-1].cumsum(1)[:, ::-1])


def test_a_sequence_passes_through_a_loop():
    nodes = [
        node("SequenceAt", "parts i", "part"),
        node("Neg", "part", "negated"),
        node("SequenceInsert", "list negated front", "longer"),
    ]
    nodes = [
        node("SplitToSequence", "x two", "parts"),
        node("SequenceLength", "parts", "n"),
        node("SequenceEmpty", "", "none"),
        node("Loop", "n - none", "all", body=body(nodes, "i c list", "c longer")),
        node("ConcatFromSequence", "all", axis=0),
    ]
    assert_same(run(nodes, constants={"two": 2, "front": 0})[0], floats(-3, -1, 2))


@pytest.mark.parametrize("size", [5, 3000])
def test_shapes_follow_the_elements_in_each_run(size):
    nodes = [
        node("Relu", "x", "positive"),
        node("NonZero", "positive", "places"),
        node("Gather", "positive places", "chosen"),
        node("Neg", "chosen"),
    ]
    session = load(build(nodes, X))
    for seed in 0, 1, 0:
        x = np.random.default_rng(seed).standard_normal(size).astype("f4")
        assert_same(session.run(None, {"x": x})[0], -x[x > 0][None])
        assert [layer.name for layer in session.last_report.layers].count("positive") == 1


def test_random_numbers_are_new_in_each_run_unless_they_have_a_seed():
    nodes = [
        node("RandomNormal", "", shape=[9999], mean=3.0, scale=2.0),
        node("RandomUniformLike", "y", "z", seed=1.0, low=-1.0, high=4.0),
        node("Bernoulli", "chances", "b"),
        node("Multinomial", "logits", "m", sample_size=9999),
    ]
    constants = {"chances": np.full(9999, 0.2, "f4"), "logits": np.log([floats(1, 3)])}
    session = load(build(nodes, {}, constants, "y z b m"))
    (y, z, b, m), again = session.run(None, {}), session.run(None, {})
    assert [np.array_equal(*pair) for pair in zip((y, z, b, m), again, strict=True)] == [0, 1, 0, 0]
    measured = [y.mean(), y.std(), z.min(), z.max(), 5 * b.mean(), 4 * m.mean()]
    np.testing.assert_allclose(measured, [3, 2, -1, 4, 1, 3], atol=0.15)


def with_functions(functions, call):
    model = build([call], X, opset=17)
    # ONNX 1.12 parses functions only after a graph.
    texts = [f'<domain: "my", opset_import: ["" : 17]> {text}' for text in functions]
    parsed = onnx.parser.parse_model(" ".join(["g (float a) => (float a) {}", *texts]))
    model.functions.extend(parsed.functions)
    return model


def test_functions_pass_their_attributes_on():
    functions = [
        "Outer <slope> (a) => (b) { t = my.Inner <gain: float = @slope> (a) b = my.Inner (t) }",
        "Inner <gain> (a) => (b) { b = LeakyRelu <alpha: float = @gain> (a) }",
    ]
    session = load(with_functions(functions, node("Outer", "x", domain="my", slope=50.0)))
    assert_same(session.run(None, X)[0], floats(1, -1, 3))
    assert [layer.name for layer in session.last_report.layers] == ["y/t/b", "y/b/b"]


def test_a_function_has_defaults_and_overloads():
    """ONNX 1.12 lacks both fields, so they are written by their numbers."""

    def field(number, value):
        return bytes([number << 3 | 2, len(value)]) + value

    texts = [
        "F (a) => (b) { b = Neg (a) }",
        "F (a) => (b) { b = LeakyRelu <alpha: float = @k> (a) }",
    ]
    model = with_functions(texts, node("F", "x", domain="my"))
    default = helper.make_attribute("k", 3.0).SerializeToString()
    model.functions[1].MergeFromString(field(11, default) + field(13, b"second"))
    model.graph.node[0].MergeFromString(field(8, b"second"))
    assert_same(load(model).run(None, X)[0], floats(1, -6, 3))


@pytest.mark.parametrize(
    ("functions", "words"),
    [
        (["F0 (a) => (b) { b = my.F0 (a) }"], "without end"),
        (["F0 (a) => (b) { b = my.Absent (a) }"], "not supported: my.Absent"),
        (["F0 (a) => (b) { c = Neg (a) }"], "nothing defines the tensor b"),
        (
            [f"F{i} (a) => (b) {{ t = my.F{i + 1} (a) b = my.F{i + 1} (t) }}" for i in range(40)],
            "the limit is 1048576",
        ),
    ],
)
def test_bad_functions(functions, words):
    with pytest.raises(caper.ModelError, match=words):
        load(with_functions(functions, node("F0", "x", domain="my")))


GROWING = body([node("Concat", "a a", "b", axis=0)], "i c a", "c b b")


@pytest.mark.parametrize(
    ("only", "words"),
    [
        (node("If", "n", then_branch=body([], "", "x")), "needs the attribute else_branch"),
        (node("If", "x", then_branch=body([], "", "x"), else_branch=body([], "", "x")), "scalar"),
        (node("Loop", "n - x", body=body([], "i c", "c")), "must have 3 and 2"),
        (node("Loop", "x - x", body=GROWING), "no scalar"),
        (node("Loop", "n - x", "z y", body=GROWING), r"\[6\] in one pass and \[12\]"),
        (node("Loop", "n - x", body=body([], "i c a", "c ghost")), "nothing defines"),
        (node("Loop", "n - x", body=body([], "i c a", "c y")), "cycle"),
        (node("Scan", "x pair", body=body([], "a b", "a"), num_scan_inputs=2), "lengths 3 and 2"),
        (node("Scan", "x", body=body([], "a", "a"), num_scan_inputs=2), "num_scan_inputs"),
        (node("SequenceAt", "bytes n"), "no sequence"),
    ],
)
def test_bad_bodies(only, words):
    with pytest.raises(caper.ModelError, match=words):
        run([only], constants={"n": 2, "pair": ints(1, 2), "bytes": np.full(200, 9, "u1")})
