"""ONNX-ML forests of stumps. Stump i asks whether feature i % 2 is at most 0."""

from onnx import TensorProto, helper

from arrays import model

ROWS = ("rows", TensorProto.FLOAT, [None, 2])


def _stumps(count):
    return {
        "domain": "ai.onnx.ml",
        "nodes_treeids": [tree for tree in range(count) for _ in range(3)],
        "nodes_nodeids": [0, 1, 2] * count,
        "nodes_featureids": [tree % 2 for tree in range(count) for _ in range(3)],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"] * count,
        "nodes_values": [0.0] * 3 * count,
        "nodes_truenodeids": [1, 0, 0] * count,
        "nodes_falsenodeids": [2, 0, 0] * count,
    }


def regressor(count=2):
    """Stump i adds i + 1 if its feature is above 0."""
    node = helper.make_node(
        "TreeEnsembleRegressor",
        ["rows"],
        ["values"],
        n_targets=1,
        target_treeids=[tree for tree in range(count) for _ in range(2)],
        target_nodeids=[1, 2] * count,
        target_ids=[0, 0] * count,
        target_weights=[float(w) for tree in range(count) for w in (0, tree + 1)],
        **_stumps(count),
    )
    return model([node], [ROWS], [("values", TensorProto.FLOAT, [None, 1])])


def classifier(labels):
    """One stump, which gives [0.75, 0.25, 0] or [0, 0.25, 0.75], and a ZipMap."""
    named = isinstance(labels[0], str)
    kind = TensorProto.STRING if named else TensorProto.INT64
    common = {"classlabels_strings" if named else "classlabels_int64s": labels}
    nodes = [
        helper.make_node(
            "TreeEnsembleClassifier",
            ["rows"],
            ["label", "scores"],
            class_treeids=[0] * 4,
            class_nodeids=[1, 1, 2, 2],
            class_ids=[0, 1, 1, 2],
            class_weights=[0.75, 0.25, 0.25, 0.75],
            **common,
            **_stumps(1),
        ),
        helper.make_node("ZipMap", ["scores"], ["chances"], domain="ai.onnx.ml", **common),
    ]
    chances = helper.make_value_info("chances", helper.make_tensor_type_proto(0, None))
    entry = chances.type.sequence_type.elem_type.map_type
    entry.key_type, entry.value_type.tensor_type.elem_type = kind, TensorProto.FLOAT
    return model(nodes, [ROWS], [("label", kind, [None]), chances])
