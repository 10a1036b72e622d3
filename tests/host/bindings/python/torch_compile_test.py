"""torch.compile(backend="caper"), beside eager PyTorch. Skipped without PyTorch."""

import copy
import multiprocessing
import subprocess
import sys

import pytest

import caper

torch = pytest.importorskip("torch")
import caper.torch  # noqa: E402

nn, functional = torch.nn, torch.nn.functional


@pytest.fixture(autouse=True)
def afresh():
    torch.compiler.reset()
    torch.manual_seed(0)


def compiled(model, dynamic=None, **options):
    return torch.compile(model, backend="caper", dynamic=dynamic, options=options)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


def operations(recording, place):
    return [layer.operation for layer in recording.layers if layer.place == place]


def perceptron():
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4))


def test_pytorch_finds_it_without_an_import():
    program = """import sys, torch
assert "caper" not in sys.modules
assert torch.compile(torch.mm, backend="caper")(torch.eye(2), torch.ones(2, 2)).sum() == 4
assert "caper.torch" in sys.modules"""
    assert subprocess.call([sys.executable, "-c", program]) == 0


def test_the_report_says_what_ran_where():
    model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Mish(), nn.Linear(8, 2))
    x = torch.randn(3, 8)
    with torch.no_grad(), caper.torch.record(measure_layers=True) as recording:
        assert_close(compiled(model)(x), model(x))
    found = {layer.name: (layer.place, layer.operation) for layer in recording.layers}
    assert found == {
        "0": ("tensor", "Gemm+Relu"),
        "2": ("pytorch", "aten.mish.default"),
        "3": ("tensor", "Gemm"),
    }
    assert recording.cycles == sum(layer.cycles for layer in recording.layers) > 0
    assert "the card has no such operation" in str(recording)


def test_shapes_and_instances_share_one_session():
    from caper.torch._stage import _sessions

    models = [perceptron() for _ in range(3)]
    with torch.no_grad():
        for rows in 3, 5, 2, 40, 3:
            for model in models:
                x = torch.randn(2, rows, 8)
                assert_close(compiled(model, profile="capi2")(x), model(x))
    assert sum("capi2" in key[2] for key in _sessions) == 1


def test_weights_may_change_in_any_way():
    model, x = perceptron(), torch.randn(3, 8)
    fast = compiled(model)
    changes = [
        lambda: None,
        lambda: model.load_state_dict(perceptron().state_dict()),
        lambda: model[0].weight.data.mul_(2),
        lambda: model[2].bias.detach().numpy().fill(7),
        lambda: setattr(model[0].weight, "data", torch.randn(16, 8)),
    ]
    with torch.no_grad():
        for change in changes:
            change()
            assert_close(fast(x), model(x))


@pytest.mark.parametrize("training", [True, False])
def test_a_training_loop_follows_eager_pytorch(training):
    plain = nn.Sequential(
        *(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Flatten(2), nn.Dropout(), nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)),
    ).train(training)
    twin = copy.deepcopy(plain)
    with caper.torch.record() as recording:
        for model, call in (plain, plain), (twin, compiled(twin)):
            torch.manual_seed(1)
            optimiser = torch.optim.SGD(model.parameters(), 0.1)
            for batch in 3, 4, 5:
                optimiser.zero_grad()
                (call(torch.randn(batch, 2, 6, 6)) - torch.randn(4)).square().mean().backward()
                optimiser.step()
    assert_close(twin.state_dict(), plain.state_dict())
    assert_close([p.grad for p in twin.parameters()], [p.grad for p in plain.parameters()])
    assert "MatMul" in operations(recording, "tensor")


def test_mutation_and_aliasing_are_kept():
    def function(x, w):
        x[0].mul_(2)
        y = x @ w
        y[:, 1:].add_(1)
        return y, y.T[1:], x[1], y.clone()

    for call in function, compiled(function):
        x, w = torch.arange(12.0).reshape(3, 4), torch.ones(4, 4)
        y, view, row, clone = call(x, w)
        y.neg_()
        row.zero_()
        results = [x, y, view, clone]
        if call is function:
            expected = results
    assert_close(results, expected)


def test_an_output_that_needs_a_gradient_can_be_changed_in_place():
    model, x = perceptron(), torch.randn(3, 8, requires_grad=True)
    gradients = [torch.autograd.grad(f(x).mul_(2).sum(), x) for f in (compiled(model), model)]
    assert_close(*gradients)


def test_strides_are_followed_and_kept():
    def function(x, kernel):
        y = functional.conv2d(x, kernel).relu()
        return y, y.permute(0, 2, 3, 1).view(-1).as_strided((3, 3), (1, 2), 1).cos()

    images = torch.randn(2, 3, 12, 12).to(memory_format=torch.channels_last)[..., ::2]
    kernel = torch.randn(1, 3, 3, 3).expand(4, 3, 3, 3)
    actual, expected = compiled(function)(images, kernel), function(images, kernel)
    assert_close(actual, expected)
    assert actual[0].stride() == expected[0].stride()


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        (torch.float16, "tensor"),
        (torch.bfloat16, "tensor"),
        (torch.float64, "pytorch"),
        (torch.int64, "pytorch"),
        (torch.complex64, "pytorch"),
    ],
)
def test_types(kind, place):
    a = torch.arange(12).reshape(3, 4).remainder(5).to(kind)
    with caper.torch.record() as recording:
        result = compiled(lambda x: x @ x.T * 3)(a)
    assert result.dtype == kind and torch.equal(result, a @ a.T * 3)
    assert {layer.place for layer in recording.layers} == {place}


def test_graph_breaks_and_shapes_that_depend_on_data():
    def function(x):
        y = x @ x.T
        y = y[y[:, 0] > 0] if y.sum() > 0 else y
        return (y @ x).tanh()

    fast = compiled(function)
    for rows in 4, 7, 9:
        x = torch.randn(rows, 3)
        assert_close(fast(x), function(x))
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_close(compiled(lambda x: (x * 2)[x[:, 0] > 0] @ x.T)(x), 2 * x[x[:, 0] > 0] @ x.T)


def test_a_size_that_has_no_example_keeps_its_layout():
    x = torch.randn(2, 5, 3)
    torch._dynamo.decorators.mark_unbacked(x, 1)
    result = compiled(torch.tanh)(x)
    assert_close(result, x.tanh())
    assert result.is_contiguous()


def attention(**options):
    return lambda x: functional.scaled_dot_product_attention(x, x[:, :2], x[:, 2:], **options)


def hiding_a_row(x):
    mask = torch.ones(x.shape[2], x.shape[2], dtype=torch.bool).tril(-1)
    return attention(attn_mask=mask, enable_gqa=True)(x)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        attention(is_causal=True, enable_gqa=True, scale=0.3),
        hiding_a_row,
        lambda x: attention(attn_mask=x[0, 0, :, :1], enable_gqa=True)(x),
        lambda x: (1 / x.relu()).clamp(min=2),
        lambda x: functional.conv_transpose2d(x, x[0, :, None, :3, :3], None, 2, 1, 1),
        lambda x: functional.group_norm(x, 2, x[0, :, 0, 0], x[1, :, 0, 0]),
        lambda x: functional.layer_norm(x, x.shape[2:]) + functional.rms_norm(x, x.shape[3:]),
        lambda x: functional.max_pool2d(x, 3, 2, 1) - functional.avg_pool2d(x, 3, 2, 1),
        lambda x: functional.conv1d(x[0], x[1, :, :1, :3].repeat(1, 6, 1)[:, : x.shape[2]]),
        lambda x: torch.cat([*(x * 2).chunk(2, -1), *(x + 1)[:, None].unbind(1)], -1)[..., -1],
        lambda x: functional.hardswish(x) + functional.silu(x) + functional.relu6(9 * x),
        lambda x: (
            (1 - x).softmax(1).amax((0, 2)) / x.log_softmax(-2).mean() + x.sum((0, 2)).rsqrt()
        ),
        lambda x: torch.baddbmm(x[0, :, :, :1], x[0], x[1].mT, beta=0.5, alpha=2),
    ],
)
def test_operators(function, dynamic):
    fast = compiled(function, dynamic)
    for shape in (2, 4, 5, 8), (3, 4, 6, 8):
        x = torch.randn(shape)
        with caper.torch.record() as recording:
            assert_close(fast(x), function(x))
        assert operations(recording, "tensor")


@pytest.mark.parametrize("options", [{}, {"norm_first": True, "activation": "gelu"}])
def test_pytorchs_own_transformer_is_taken_apart(options):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **options).eval()
    x, later = torch.randn(2, 5, 8), torch.ones(5, 5, dtype=torch.bool).triu(1)

    def function(x):
        padded = layer(x, src_key_padding_mask=later[2:4])
        return layer(x), padded, layer(x, later, later[2:4]), layer.self_attn(x, x, x)

    with torch.no_grad(), caper.torch.record() as recording:
        assert_close(compiled(function)(x), function(x))
    assert operations(recording, "tensor").count("Attention") == 3


def test_a_forked_child_opens_its_own_card():
    square, x = compiled(lambda x: x @ x), torch.ones(2, 2)
    square(x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int(square(x)[0, 0]))
    )
    child.start()
    child.join()
    assert child.exitcode == 2


def test_what_is_past_a_limit_goes_back_to_pytorch():
    x = torch.randn([1] * 16 + [3])
    with caper.torch.record() as recording:
        assert_close(compiled(lambda x: x.exp())(x), x.exp())
    assert operations(recording, "pytorch") == ["aten.exp.default"]
    assert "16" in recording.layers[0].why_host


def test_pools_that_round_their_size_up():
    def pools(x):
        windows = [(2, 2, 0), (3, 2, 0), (3, 2, 1), (2, 3, 1), (3, 2, (1, 0))]
        results = [functional.max_pool2d(x, *each, ceil_mode=True) for each in windows]
        for counted in False, True:
            results += [functional.avg_pool2d(x, *each, True, counted) for each in windows]
        return results

    for x in torch.randn(2, 3, 6, 7), torch.randn(1, 2, 9, 4):
        with caper.torch.record() as recording:
            assert_close(compiled(pools, dynamic=False)(x), pools(x))
        assert not operations(recording, "pytorch")


def test_more_parts_than_a_process_has_cards():
    def chain(x):
        for i in range(260):
            x = (x * (1 + i / 1000)).sin()
        return x

    run, x = compiled(chain), torch.randn(4)
    for _ in range(2):
        with caper.torch.record() as recording:
            assert_close(run(x), chain(x))
        assert len(operations(recording, "tensor")) == 260


def test_options():
    model, x = perceptron(), torch.randn(3, 8)
    seconds = {}
    for profile in "capi1", "on-chip":
        with torch.no_grad(), caper.torch.record() as recording:
            rounded = compiled(model, profile=profile, precision="bfloat16")(x)
        seconds[profile] = recording.seconds
        assert 1e-5 < (rounded - model(x)).abs().max() < 2e-2
    assert seconds["on-chip"] < seconds["capi1"]
    for wrong, message in ({"profil": 1}, "no option 'profil'"), ({"precision": "int8"}, "ONNX"):
        with pytest.raises(Exception, match=message):
            compiled(model, **wrong)(x)


def test_an_afu_takes_the_dense_layers():
    model, x = perceptron(), torch.randn(2, 3, 8)
    with caper.Card("forest").attach() as afu, torch.no_grad():
        unit = caper.Offload(afu, "Dense", lambda a, b: a @ b, layers="2")
        with caper.torch.record() as recording:
            assert_close(compiled(model, offload=unit)(x), model(x))
        assert [each.name for each in recording.layers if each.place == "forest"] == ["2"]
        wrong = caper.Offload(afu, "Dense", lambda a, b: a @ b + 1)
        with pytest.raises(caper.MismatchError, match=r"0 \(Dense\) on forest: element"):
            compiled(model, offload=wrong)(x)
