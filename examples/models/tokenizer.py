"""A model's tokenizer.json, with the `tokenizers` package from before its version 1 or after."""

import json
from collections.abc import Sequence
from typing import Any

import tokenizers

import sources


class Tokenizer:
    """It neither pads nor truncates, whatever the file says."""

    def __init__(self, model: str) -> None:
        path = sources.fetch(model, "tokenizer.json")
        # The package raises plain exceptions.
        try:
            settings = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
            loaded: Any = tokenizers.Tokenizer.from_str(json.dumps(settings))
            self._ready = loaded.compile() if hasattr(loaded, "compile") else loaded
        except Exception as error:
            raise ValueError(f"can't read {path}: {error}") from error

    def encode(self, text: str) -> list[int]:
        return list(self._ready.encode(text).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._ready.decode(list(tokens)))
