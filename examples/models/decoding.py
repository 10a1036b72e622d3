"""Greedy decoding, on Caper's session or on ONNX Runtime's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def decode(
    session: Any, prompt: Sequence[int], cache: object = None
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Each next token with its logits, for as long as they are asked for.

    With an empty caper.KvCache the past stays in its pages. Otherwise each run is fed the last's.
    """
    past = {
        port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
        for port in session.get_inputs()
        if port.name.startswith("past_key_values.")
    }
    outputs = ["logits", *(name.replace("past_key_values", "present") for name in past)]
    tokens, known = list(prompt), 0
    while True:
        feeds = {
            "input_ids": np.array([tokens], np.int64),
            "position_ids": np.arange(known, known + len(tokens), dtype=np.int64)[None],
        }
        if cache is None:
            logits, *present = session.run(outputs, feeds | past)
            past = dict(zip(past, present, strict=True))
        else:
            [logits] = session.run(["logits"], feeds, cache=cache)
        known += len(tokens)
        tokens = [int(logits[0, -1].argmax())]
        yield tokens[0], logits[0, -1]
