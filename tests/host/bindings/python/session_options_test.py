"""InferenceSession honours or refuses what ONNX Runtime's takes."""

from types import SimpleNamespace as Options

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

import caper
from arrays import assert_close, model, noise

CAPER, CPU = caper.get_available_providers()
FLOAT = TensorProto.FLOAT
X, W, B = noise(4, 6), noise(6, 5), noise(5)
NODES = [make_node("MatMul", ["x", "w"], ["sums"]), make_node("Add", ["sums", "b"], ["y"])]
PORTS = [("x", FLOAT, [4, 6]), ("w", FLOAT, [6, 5]), ("b", FLOAT, [5])]
DENSE = model(NODES, PORTS, [("y", FLOAT, [4, 5])], w=W, b=B)


def places(session):
    assert_close(session.run(None, {"x": X})[0], X @ W + B)
    return {layer.place for layer in session.last_report.layers}


def test_the_first_provider_decides_where_layers_run():
    for providers in None, [], [CAPER], [CAPER, (CPU, {"use_arena": "1"})]:
        session = caper.InferenceSession(DENSE, providers=providers)
        assert places(session) == {"tensor"} and session.get_providers() == [CAPER, CPU]
    with pytest.warns(UserWarning, match="every layer runs on the host"):
        session = caper.InferenceSession(DENSE, providers=[CPU, CAPER])
    assert places(session) == {"host"} and session.get_providers() == [CPU]
    assert session.last_report.cycles == 0
    assert places(caper.InferenceSession(DENSE, providers=[CPU], profile="capi2")) == {"tensor"}
    with pytest.warns(UserWarning, match="no CUDAExecutionProvider"):
        session = caper.InferenceSession(DENSE, providers=["CUDAExecutionProvider", CAPER])
    assert places(session) == {"tensor"}


def test_a_providers_options_are_the_keywords():
    texts = {"profile": "capi2", "array_size": "4", "settings": "psl.clock_mhz=100"}
    sessions = [
        caper.InferenceSession(DENSE, providers=[(CAPER, texts)]),
        caper.InferenceSession(DENSE, None, [CAPER, CPU], [texts, {}]),
        caper.InferenceSession(
            DENSE, profile="capi2", design=caper.Design(array_size=4), settings=[texts["settings"]]
        ),
        caper.InferenceSession(DENSE),
    ]
    *same, usual = [places(each) and each.last_report.seconds for each in sessions]
    assert len(set(same)) == 1 and usual not in same


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"providers": ["CUDAExecutionProvider"]}, "no CUDAExecutionProvider"),
        ({"providers": CAPER}, "a list of names"),
        ({"providers": [3]}, "a provider is a name"),
        ({"providers": [CAPER], "provider_options": [{}, {}]}, "a dict for each"),
        ({"providers": [(CAPER, {"device_id": 1})]}, "no option 'device_id'"),
        ({"providers": [(CAPER, {"threads": "many"})]}, "threads can't be"),
        ({"providers": [(CPU, {"profile": "capi2"})]}, "no option 'profile'"),
        ({"providers": [(CAPER, {"profile": "capi2"})], "profile": "capi1"}, "differently"),
        ({"sess_options": Options(enable_profiling=True)}, "measure_layers"),
        ({"sess_options": Options(optimized_model_filepath="a.onnx")}, "saves no"),
        ({"sess_options": Options(graph_optimization_level=0)}, "ORT_DISABLE_ALL"),
        ({"sess_options": Options(has_providers=lambda: True)}, "providers="),
        ({"sess_options": [CPU]}, "object of that kind"),
    ],
)
def test_what_cannot_be_honoured_is_refused(arguments, message):
    with pytest.raises(caper.InputError, match=message):
        caper.InferenceSession(DENSE, **arguments)


def test_run_options():
    session = caper.InferenceSession(DENSE)
    with pytest.raises(caper.Error, match="terminate is set"):
        session.run(None, {"x": X}, Options(terminate=True))
    with pytest.raises(caper.InputError, match="training_mode"):
        session.run(None, {"x": X}, Options(training_mode=True))
    assert_close(session.run(None, {"x": X}, Options(terminate=False, logid="a"))[0], X @ W + B)


def test_initialisers_can_be_fed_run_by_run(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(DENSE)
    session = caper.InferenceSession(path)
    assert [each.name for each in session.get_inputs()] == ["x"]
    assert session.get_overridable_initializers() == [
        caper.NodeArg("w", "tensor(float)", [6, 5]),
        caper.NodeArg("b", "tensor(float)", [5]),
    ]
    cycles = 0
    for fed in {"w": -W}, {"w": 2 * W}, {}, {"b": B + 1}, {"w": -W, "b": -B}:
        [y] = session.run(None, {"x": X, **fed})
        assert_close(y, X @ fed.get("w", W) + fed.get("b", B))
        cycles += session.last_report.cycles
        path.unlink(missing_ok=True)
    assert session.statistics().cycles >= cycles
    with pytest.raises(caper.InputError, match="the input w: it has the shape"):
        session.run(None, {"x": X, "w": np.float32([1])})


def test_a_file_that_was_rewritten_is_not_mixed_with_the_old_one(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(DENSE)
    session = caper.InferenceSession(path)
    path.write_bytes(DENSE + DENSE)
    with pytest.raises(caper.ModelError, match="has changed"):
        session.run(None, {"x": X, "w": W})
