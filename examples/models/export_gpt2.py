"""GPT-2 models, such as distilgpt2, from safetensors to ONNX.

The graph takes the past keys and values, and gives the logits of the last token only.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from builder import Builder

# The settings that would change the formula, with the values that this one is written for.
ASSUMED = {
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


class Gpt2:
    def __init__(self, graph: Builder, config: dict[str, Any]) -> None:
        self.graph = graph
        self.config = config
        self.heads: int = config["n_head"]
        self.width: int = config["n_embd"] // self.heads

    def normalise(self, name: str, x: str) -> str:
        scale, bias = self.graph.weight(f"{name}.weight"), self.graph.weight(f"{name}.bias")
        epsilon = self.config["layer_norm_epsilon"]
        return self.graph.apply(name, "LayerNormalization", x, scale, bias, epsilon=epsilon)

    def linear(self, name: str, x: str) -> str:
        product = self.graph.apply(name, "MatMul", x, self.graph.weight(f"{name}.weight"))
        return self.graph.apply(name, "Add", product, self.graph.weight(f"{name}.bias"))

    def gelu(self, name: str, x: str) -> str:
        apply, real = self.graph.apply, self.graph.real
        half = apply(name, "Mul", x, real(0.5))
        cubic = apply(name, "Mul", apply(name, "Pow", x, real(3.0)), real(0.044715))
        angle = apply(name, "Mul", apply(name, "Add", x, cubic), real(math.sqrt(2 / math.pi)))
        return apply(name, "Mul", half, apply(name, "Add", apply(name, "Tanh", angle), real(1.0)))

    def causal_mask(self, ids: str, past: str) -> str:
        """[tokens, past + tokens], to add to the scores."""
        apply, integers, real = self.graph.apply, self.graph.integers, self.graph.real
        known = apply("mask", "Gather", apply("mask", "Shape", past), integers(2))
        new = apply("mask", "Gather", apply("mask", "Shape", ids), integers(1))
        total = apply("mask", "Add", known, new)
        keys = apply("mask", "Range", integers(0), total, integers(1))
        queries = apply("mask", "Range", known, total, integers(1))
        seen = apply(
            "mask", "LessOrEqual", keys, apply("mask", "Unsqueeze", queries, integers([1]))
        )
        return apply("mask", "Where", seen, real(0.0), real(float(np.finfo(np.float32).min)))

    def split_heads(self, name: str, x: str) -> str:
        x = self.graph.apply(
            name, "Reshape", x, self.graph.integers([0, 0, self.heads, self.width])
        )
        return self.graph.apply(name, "Transpose", x, perm=[0, 2, 1, 3])

    def append(self, layer: int, kind: str, new: str) -> str:
        past, present = f"past_key_values.{layer}.{kind}", f"present.{layer}.{kind}"
        return self.graph.apply(f"h.{layer}.attn", "Concat", past, new, axis=-2, output=present)

    def attend(self, layer: int, x: str, mask: str) -> str:
        name, apply, hidden = f"h.{layer}.attn", self.graph.apply, self.config["n_embd"]
        parts = [f"{name}/{part}" for part in ("query", "key", "value")]
        joined = self.linear(f"{name}.c_attn", x)
        sizes = self.graph.integers([hidden] * 3)
        self.graph.apply_many(name, "Split", [joined, sizes], parts, {"axis": 2})
        query, key, value = (self.split_heads(name, part) for part in parts)
        key, value = self.append(layer, "key", key), self.append(layer, "value", value)

        scores = apply(name, "MatMul", query, apply(name, "Transpose", key, perm=[0, 1, 3, 2]))
        scores = apply(name, "Div", scores, self.graph.real(math.sqrt(self.width)))
        weights = apply(name, "Softmax", apply(name, "Add", scores, mask), axis=-1)
        x = apply(name, "Transpose", apply(name, "MatMul", weights, value), perm=[0, 2, 1, 3])
        x = apply(name, "Reshape", x, self.graph.integers([0, 0, hidden]))
        return self.linear(f"{name}.c_proj", x)

    def block(self, layer: int, x: str, mask: str) -> str:
        name = f"h.{layer}"
        y = self.attend(layer, self.normalise(f"{name}.ln_1", x), mask)
        x = self.graph.apply(name, "Add", y, x)
        y = self.linear(f"{name}.mlp.c_fc", self.normalise(f"{name}.ln_2", x))
        y = self.linear(f"{name}.mlp.c_proj", self.gelu(f"{name}.mlp.act", y))
        return self.graph.apply(name, "Add", x, y)

    def build(self) -> None:
        graph, layers = self.graph, range(self.config["n_layer"])
        ids = graph.input("input_ids", TensorProto.INT64, ["batch", "tokens"])
        positions = graph.input("position_ids", TensorProto.INT64, ["batch", "tokens"])
        graph.output("logits", ["batch", 1, self.config["vocab_size"]])
        for part in (f"{layer}.{kind}" for layer in layers for kind in ("key", "value")):
            shape: list[int | str] = ["batch", self.heads, "past", self.width]
            graph.input(f"past_key_values.{part}", TensorProto.FLOAT, shape)
            graph.output(f"present.{part}", ["batch", self.heads, "total", self.width])

        words = graph.apply("wte", "Gather", graph.weight("wte.weight"), ids)
        places = graph.apply("wpe", "Gather", graph.weight("wpe.weight"), positions)
        x = graph.apply("embed", "Add", words, places)
        mask = self.causal_mask(ids, "past_key_values.0.key")
        for layer in layers:
            x = self.block(layer, x, mask)
        last = [graph.integers([bound]) for bound in (-1, np.iinfo(np.int64).max, 1)]
        x = self.normalise("ln_f", graph.apply("last", "Slice", x, *last))
        head = graph.apply("lm_head", "Transpose", graph.weight("wte.weight"), perm=[1, 0])
        graph.apply("lm_head", "MatMul", x, head, output="logits")


def export(checkpoint: Path, config: dict[str, Any], path: Path) -> None:
    if config.get("model_type") != "gpt2":
        raise ValueError(f"{checkpoint.parent} is not a GPT-2 model")
    for setting, value in ASSUMED.items():
        if config.get(setting, value) != value:
            raise ValueError(f"{checkpoint.parent} has {setting} = {config[setting]}, not {value}")
    graph = Builder(checkpoint, optional_prefix="transformer.")
    Gpt2(graph, config).build()
    graph.save(path)
