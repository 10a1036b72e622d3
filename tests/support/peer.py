"""One node beside ONNX Runtime."""

import numpy as np
import onnxruntime
from onnx import helper

from onnx_models import assert_same, build, load, node


def compare(model, feeds, tolerance=1e-4, **options):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(model.SerializeToString(), settings).run(None, feeds)
    session = load(model, **options)
    for result, wanted in zip(session.run(None, feeds), expected, strict=True):
        assert_same(result, wanted, tolerance)
    return session.last_report


def agree(operation, inputs, outputs="y", *, fed=1, opset=22, tolerance=1e-4, **attributes):
    """The first `fed` inputs are fed, and the rest are constants. One of None is left out."""
    given = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = " ".join("-" if x is None else f"x{i}" for i, x in enumerate(inputs))
    feeds, constants = dict(list(given.items())[:fed]), dict(list(given.items())[fed:])
    only = node(operation, names, outputs, **attributes)
    only.output[:] = ["" if name == "-" else name for name in only.output]
    model = build([only], feeds, constants, outputs.replace("-", ""), opset)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return compare(model, feeds, tolerance)


class Dice:
    """Seeded choices."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def one(self, *choices):
        return choices[self.random.integers(len(choices))]

    def whole(self, least, most, count=None):
        return self.random.integers(least, most + 1, count).tolist()

    def floats(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def codes(self, kind, *shape):
        return self.random.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind, True)
