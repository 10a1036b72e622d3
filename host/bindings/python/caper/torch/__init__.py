"""PyTorch's `torch.compile(model, backend="caper")`. docs/libraries/pytorch.md is the manual."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd

from caper._errors import InputError
from caper._session_options import SessionOptions
from caper.torch._decompositions import DECOMPOSITIONS
from caper.torch._partition import partition
from caper.torch._recording import Recording, record

__all__ = ["Recording", "backend", "record"]


def backend(
    module: torch.fx.GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Any:
    """What the name "caper" stands for. `options` are the keywords of an InferenceSession."""
    if mode is not None:
        raise InputError(f"Caper has no mode {mode!r}: choose its card with options=")
    chosen = SessionOptions(options or {})
    if chosen.keywords["precision"] == "int8":
        raise InputError(
            "the precision int8 needs weights that never change, and PyTorch's are used in place: "
            "export the model to ONNX for that"
        )

    # AOTAutograd gives graphs without mutation, whose weights are inputs, forward and backward.
    def compile_graph(graph: torch.fx.GraphModule, _: object) -> Callable[[list[Any]], Any]:
        run = partition(graph, chosen)

        def boxed(arguments: list[Any]) -> Any:
            return run(*arguments)

        boxed._boxed_call = True  # type: ignore[attr-defined]
        return boxed

    return aot_autograd(fw_compiler=compile_graph, decompositions=DECOMPOSITIONS)(module, inputs)
