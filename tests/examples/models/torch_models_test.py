"""Real models under torch.compile(backend="caper"), beside eager PyTorch."""

from collections import Counter

import pytest

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")
transformers = pytest.importorskip("transformers")
import caper.torch  # noqa: E402

PRODUCTS = ("aten.mm.", "aten.addmm.", "aten.bmm.", "aten.convolution.", "aten._scaled_dot")


@pytest.fixture(autouse=True)
def recording():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad(), caper.torch.record() as layers:
        yield layers
    print(layers)
    places = Counter(layer.place for layer in layers.layers)
    assert places["tensor"] > places["host"] + places["pytorch"]
    assert not [layer for layer in layers.layers if layer.operation.startswith(PRODUCTS)]


def assert_same(model, *calls):
    compiled = torch.compile(model, backend="caper")
    for inputs in calls:
        actual, expected = compiled(**inputs)[0], model(**inputs)[0]
        assert (actual - expected).abs().max() < 1e-4 * expected.abs().max()


def pretrained(name):
    return transformers.AutoModel.from_pretrained(name, dtype=torch.float32)


def test_resnet():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    shapes = (1, 3, 224, 224), (2, 3, 96, 128), (3, 3, 64, 64)
    assert_same(model, *({"x": torch.randn(shape)} for shape in shapes))


def test_distilbert_with_padding():
    calls = []
    for shape in (2, 9), (3, 14), (2, 20):
        mask = torch.ones(shape, dtype=torch.int64).tril(5)
        calls.append({"input_ids": torch.randint(30000, shape), "attention_mask": mask})
    assert_same(pretrained("distilbert/distilbert-base-uncased"), *calls)


def test_dinov2():
    assert_same(pretrained("facebook/dinov2-small"), {"pixel_values": torch.randn(1, 3, 112, 112)})


def test_whisper():
    tokens = torch.tensor([[50258, 50259, 50359]])
    inputs = {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": tokens}
    assert_same(pretrained("openai/whisper-tiny"), inputs)


def test_t5():
    inputs = {name: torch.randint(999, (1, 7)) for name in ("input_ids", "decoder_input_ids")}
    assert_same(pretrained("google-t5/t5-small"), inputs)


def test_smollm2_generates_the_same_text():
    name = "HuggingFaceTB/SmolLM2-135M"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompt = {"input_ids": torch.tensor([[504, 3575, 282, 4649, 314]])}
    expected = model.generate(**prompt, max_new_tokens=12, do_sample=False)
    model.forward = torch.compile(model.forward, backend="caper")
    assert torch.equal(model.generate(**prompt, max_new_tokens=12, do_sample=False), expected)
