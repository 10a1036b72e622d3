"""Finds the sentences nearest in meaning to a query, with all-MiniLM-L6-v2."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import command
import sources
from tokenizer import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
ONNX_FILE = "onnx/model.onnx"
MOST_TOKENS = 256
BATCH = 32
QUERY = "How do I make bread?"
SENTENCES = (
    "Knead the dough, let it rise, and bake it in a hot oven.",
    "The train to the coast leaves at nine.",
    "A cache keeps recently used data close to the processor.",
    "Our cat sleeps on the windowsill all afternoon.",
    "Interest rates rose for the third month in a row.",
    "The goalkeeper saved a penalty in the last minute.",
    "Water the tomatoes early in the morning.",
    "Jupiter is the largest planet in the solar system.",
)


def encode(tokenizer: Tokenizer, sentences: Sequence[str]) -> dict[str, NDArray[np.int64]]:
    """One batch, padded to its longest sentence."""
    encoded = [tokenizer.encode(sentence) for sentence in sentences]
    shape = len(encoded), min(max(map(len, encoded)), MOST_TOKENS)
    ids, mask, types = (np.zeros(shape, np.int64) for _ in range(3))
    for row, (*words, end) in enumerate(encoded):
        kept = [*words[: MOST_TOKENS - 1], end]
        ids[row, : len(kept)] = kept
        mask[row, : len(kept)] = 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}


def embed(session: Any, feeds: dict[str, NDArray[np.int64]]) -> NDArray[np.float64]:
    """The mean of each sentence's tokens, at length 1. The session may be ONNX Runtime's."""
    [tokens] = session.run(["last_hidden_state"], feeds)
    sums: NDArray[np.float64] = (tokens * feeds["attention_mask"][..., None]).sum(axis=1)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return sums


def main() -> None:
    parser = command.parser(__doc__, MODEL)
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("sentences", nargs="*", help="to search (a few samples)")
    parser.add_argument("--file", type=Path, help="more of them, one to a line")
    parser.add_argument("--top", type=command.positive, default=3, help="how many to print (3)")
    arguments = parser.parse_intermixed_args()
    sentences = list(arguments.sentences)
    if arguments.file:
        sentences += filter(str.strip, arguments.file.read_text(encoding="utf-8").splitlines())
        if not sentences:
            raise ValueError(f"{arguments.file} has no sentences")
    sentences = sentences or list(SENTENCES)

    tokenizer = Tokenizer(arguments.model)
    session = command.open_session(sources.fetch(arguments.model, ONNX_FILE), arguments)
    batches = (sentences[at:][:BATCH] for at in range(0, len(sentences), BATCH))
    known = np.concatenate([embed(session, encode(tokenizer, batch)) for batch in batches])
    scores = known @ embed(session, encode(tokenizer, [arguments.query]))[0]

    print(arguments.query)
    for index in np.argsort(-scores, kind="stable")[: arguments.top]:
        print(f"{scores[index]:7.3f}  {sentences[index]}")
    command.print_card(session, arguments)
    command.print_latency("the query", [session.last_report])


if __name__ == "__main__":
    command.run(main)
