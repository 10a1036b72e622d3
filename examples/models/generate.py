"""Continues a text with distilgpt2, whose keys and values are kept in pages."""

from itertools import islice

import caper
import command
import sources
from decoding import decode
from tokenizer import Tokenizer

MODEL = "distilbert/distilgpt2"
PROMPT = "When the train finally reached the city, the passengers"


def main() -> None:
    parser = command.parser(__doc__, MODEL)
    parser.add_argument("prompt", nargs="?", default=PROMPT)
    parser.add_argument("--tokens", type=command.positive, default=32, help="the most to add (32)")
    arguments = parser.parse_args()

    path = sources.exported(arguments.model, "export_gpt2")
    config, tokenizer = (
        sources.read_config(arguments.model),
        Tokenizer(arguments.model),
    )
    tokens = tokenizer.encode(arguments.prompt) or [config["bos_token_id"]]
    given = len(tokens)
    if given + arguments.tokens > config["n_positions"]:
        raise ValueError(
            f"the prompt's {given} tokens and {arguments.tokens} more pass the model's limit of "
            f"{config['n_positions']}"
        )

    session, cache = command.open_session(path, arguments), caper.KvCache()
    reports, shown = [], ""
    for token, _ in islice(decode(session, tokens[:], cache), arguments.tokens):
        reports.append(session.last_report)
        if token == config["eos_token_id"]:
            break
        tokens.append(token)
        # A token may end inside a character.
        text = tokenizer.decode(tokens).rstrip("\N{REPLACEMENT CHARACTER}")
        print(text.removeprefix(shown), end="", flush=True)
        shown = text
    print(tokenizer.decode(tokens).removeprefix(shown))

    command.print_card(session, arguments)
    print(f"The cache holds {cache.length} tokens in {cache.pages} pages.")
    command.print_latency(f"the {given}-token prompt", reports[:1])
    if reports[1:]:
        command.print_latency("each later token", reports[1:])


if __name__ == "__main__":
    command.run(main)
