"""PyTorch's tensors, in place. Skipped without PyTorch."""

import subprocess
import sys

import pytest
from onnx import TensorProto
from onnx.helper import make_node

import caper
import trees
from arrays import model

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def card():
    return caper.tensor.Accelerator()


def test_it_can_be_imported_after_caper():
    assert subprocess.call([sys.executable, "-c", "import caper, torch"]) == 0


@pytest.mark.parametrize("kind", [torch.float32, torch.float16, torch.bfloat16])
def test_views_are_read_and_written_in_place(card, kind):
    a, b = (torch.arange(n * 6).reshape(n, 6).remainder(5).to(kind) for n in (5, 3))
    whole = torch.zeros(4, 6, dtype=kind)
    card.matmul(a[1:], b.T, out=whole[:, 1::2])
    assert torch.equal(whole[:, 1::2], a[1:] @ b.T) and not whole[:, ::2].any()


def test_attention_with_a_boolean_mask(card):
    query, key, value = torch.randn(3, 2, 5, 8, generator=torch.Generator().manual_seed(0))
    mask = torch.ones(5, 5, dtype=torch.bool).triu()
    out = card.attention(query, key, value, mask=mask, out=torch.empty(2, 5, 8))
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
    torch.testing.assert_close(out, expected)


def test_sessions_and_forests_take_them(tmp_path):
    rows = torch.tensor([[1.0, -1.0], [1.0, 1.0]]).T
    x, y = ((name, TensorProto.FLOAT, [2, 2]) for name in "xy")
    session = caper.InferenceSession(model([make_node("Relu", ["x"], ["y"])], [x], [y]))
    assert torch.equal(torch.from_dlpack(session.run(None, {"x": rows})[0]), rows.relu())
    (tmp_path / "model.onnx").write_bytes(trees.regressor())
    out = torch.zeros(2, 1, dtype=torch.float64)
    caper.forest.Scorer(tmp_path / "model.onnx").score(rows, out=out)
    assert out.tolist() == [[3], [2]]


def test_those_that_cannot_be_shared_are_refused(card):
    with pytest.raises(caper.InputError, match="detach"):
        card.relu(torch.ones(2, requires_grad=True))
    with pytest.raises(caper.InputError, match="resolve_neg"):
        card.relu(torch.tensor([1 + 2j]).conj().imag)
    with pytest.raises(caper.InputError):
        card.relu(torch.ones(2, device="meta"))
