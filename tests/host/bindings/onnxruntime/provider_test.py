"""The plug-in execution provider in ONNX Runtime's own wheel, beside its CPU provider."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node

import caper
from arrays import assert_close, model, noise
from reports import BUILD

onnxruntime = pytest.importorskip("onnxruntime")
try:
    PROVIDER = caper.onnxruntime.register()
except caper.OpenError as error:
    pytest.skip(str(error), allow_module_level=True)

FLOAT = TensorProto.FLOAT
X, Y = ("x", FLOAT, ["rows", 160]), ("y", FLOAT, None)
# Large enough to be kept out of the model's bytes.
WEIGHTS = noise(160, 160) / 16
DENSE = model([make_node("MatMul", ["x", "w"], ["y"])], [X], [Y], w=WEIGHTS)


def session_of(source, **options):
    onnxruntime.set_seed(1)
    providers = [(PROVIDER, options), "CPUExecutionProvider"]
    return onnxruntime.InferenceSession(source, providers=providers, enable_fallback=False)


def counted(session, feeds):
    before = astuple(caper.onnxruntime.totals())
    outputs = session.run(None, feeds)
    after = astuple(caper.onnxruntime.totals())
    return outputs, caper.onnxruntime.Totals(*(a - b for a, b in zip(after, before, strict=True)))


def compared(source, **feeds):
    """The provider's counts for a run that agrees with the CPU provider's."""
    actual, counts = counted(session_of(source), feeds)
    onnxruntime.set_seed(1)
    plain = onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])
    for ours, theirs in zip(actual, plain.run(None, feeds), strict=True):
        assert ours.dtype == theirs.dtype
        assert_close(ours, theirs)
    return counts


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_a_dense_layer_runs_on_the_card(rows):
    counts = compared(DENSE, x=noise(rows, 160))
    assert counts.card_layers == min(rows, 1) and (counts.cycles > 0) == (rows > 0)
    assert counts.runs_handed_back == 0


def test_it_leaves_what_it_lacks_even_between_its_own_nodes():
    nodes = [
        make_node("MatMul", ["x", "w"], ["a"]),
        make_node("SequenceConstruct", ["a", "x"], ["both"]),
        make_node("ConcatFromSequence", ["both"], ["b"], axis=0),
        make_node("RandomUniformLike", ["a"], ["r"], seed=3.0),
        make_node("Add", ["a", "r"], ["c"]),
        make_node("Gemm", ["b", "c"], ["y"], transB=1),
    ]
    counts = compared(model(nodes, [X], [Y, ("a", FLOAT, None)], w=WEIGHTS), x=noise(2, 160) / 4)
    assert (counts.card_layers, counts.runs_handed_back) == (3, 0)


def test_it_takes_nodes_inside_a_branch():
    def branch(operation):
        result = helper.make_tensor_value_info(operation, FLOAT, None)
        return helper.make_graph([make_node(operation, ["x", "w"], [operation])], "g", [], [result])

    choice = make_node("If", ["c"], ["y"], then_branch=branch("MatMul"), else_branch=branch("Add"))
    source = model([choice], [X, ("c", TensorProto.BOOL, [])], [Y], w=WEIGHTS)
    for taken in True, False:
        assert compared(source, x=noise(1, 160), c=np.array(taken)).card_layers == 1


def test_a_group_whose_results_nothing_reads():
    nodes = [make_node("Tanh", ["x"], ["unread"]), make_node("RandomUniformLike", ["x"], ["y"])]
    assert compared(model(nodes, [X], [Y]), x=noise(2, 160)).runs_handed_back == 0


def test_it_leaves_a_functions_graph_alone():
    ports = [[helper.make_tensor_value_info(name, FLOAT, None)] for name in "ab"]
    body = helper.make_graph([make_node("Relu", ["a"], ["b"])], "body", *ports)
    nodes = [
        make_node("SequenceConstruct", ["x", "x"], ["both"]),
        make_node("SequenceMap", ["both"], ["mapped"], body=body),
        make_node("ConcatFromSequence", ["mapped"], ["y"], axis=0),
    ]
    assert compared(model(nodes, [X], [Y]), x=noise(2, 160)).runs_handed_back == 0


@pytest.mark.parametrize("scale", [0.6, 2])
def test_it_leaves_a_node_that_onnx_runtime_reads_in_its_own_way(scale):
    modes = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    resize = make_node("Resize", ["x", "", "scales"], ["y"], **modes)
    counts = compared(model([resize], [X], [Y], scales=np.float32([scale, 1])), x=noise(4, 160))
    assert (counts.card_layers + counts.host_layers > 0) == (scale == 2)


def test_an_initialiser_that_is_fed_is_not_a_constant():
    source = model(
        [make_node("MatMul", ["x", "w"], ["y"])], [X, ("w", FLOAT, [160, 160])], [Y], w=WEIGHTS
    )
    assert compared(source, x=noise(2, 160)).card_layers == 1
    assert compared(source, x=noise(2, 160), w=WEIGHTS.T.copy()).card_layers == 1


def test_a_run_past_a_limit_is_handed_back():
    source = model([make_node("Relu", ["x"], ["y"])], [("x", FLOAT, None)], [Y])
    assert compared(source, x=noise(*[1] * 16, 3)).runs_handed_back == 1
    with pytest.raises(Exception, match="dimension mismatch"):
        session_of(model([make_node("MatMul", ["x", "x"], ["y"])], [("x", FLOAT, None)], [Y])).run(
            None, {"x": noise(2, 3)}
        )


def test_options_choose_the_card():
    feeds = {"x": noise(4, 160)}
    [exact], usual = counted(session_of(DENSE), feeds)
    [rounded], halved = counted(session_of(DENSE, precision="bfloat16"), feeds)
    assert 1e-4 < np.abs(rounded - exact).max() < 0.05 and halved.cycles < usual.cycles
    faster = counted(session_of(DENSE, profile="on-chip", array_size=32), feeds)[1]
    assert faster.seconds < usual.seconds
    slower = counted(session_of(DENSE, settings="psl.clock_mhz=10"), feeds)[1]
    assert slower.seconds > usual.seconds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profil": "capi2"}, "no option 'profil', only afu"),
        ({"profile": "capi9"}, "capi9"),
        ({"precision": "half"}, "not one of float32"),
        ({"threads": "2x"}, "threads can't be '2x'"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(Exception, match=message):
        session_of(DENSE, **options)


def test_threads_share_a_session():
    session, inputs = session_of(DENSE), [noise(rows, 160) for rows in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        for x, [y] in zip(
            inputs, pool.map(lambda x: session.run(None, {"x": x}), inputs), strict=True
        ):
            assert_close(y, x @ WEIGHTS)


def test_a_cpp_program_loads_it_and_caper_run_shows_its_time(tmp_path):
    (tmp_path / "model.onnx").write_bytes(DENSE)
    [runtime] = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    host = [BUILD / "examples/onnxruntime/onnxruntime_host", runtime]
    command = [BUILD / "bin/caper", "run", "--", *host, caper.onnxruntime.library_path()]
    ran = subprocess.run([*command, tmp_path / "model.onnx"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert_close(np.float32(ran.stdout.split()), WEIGHTS.sum(0)[:8])
    assert "modelled:" in ran.stderr and "(tensor)" in ran.stderr


def test_capers_own_session_honours_or_refuses_the_real_options():
    options, run_options = onnxruntime.SessionOptions(), onnxruntime.RunOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    session = caper.InferenceSession(DENSE, options)
    assert_close(session.run(None, {"x": WEIGHTS}, run_options)[0], WEIGHTS @ WEIGHTS)
    run_options.terminate = True
    with pytest.raises(caper.Error, match="terminate"):
        session.run(None, {"x": WEIGHTS}, run_options)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with pytest.raises(caper.InputError, match="disable_cpu_ep_fallback"):
        caper.InferenceSession(DENSE, options)
