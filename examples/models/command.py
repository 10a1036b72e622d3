"""What the three commands share: the card's options, the latency, and how they fail."""

import argparse
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import caper


def parser(about: str | None, model: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=about)
    add = made.add_argument
    add("--model", default=model, help="a name on Hugging Face, or a folder (%(default)s)")
    add("--afu", default="tensor", help="tensor, tensor-rtl or a module's path (%(default)s)")
    add("--speed", choices=["fast", "timed"], default="fast", help="of a C++ AFU (%(default)s)")
    add("--profile", default="capi1", help="a built-in profile, or a file (%(default)s)")
    add("--precision", choices=["float32", "bfloat16"], help="(float32 if the AFU has it)")
    add("--threads", type=positive, help="of the host, for the arithmetic (all cores)")
    return made


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def open_session(path: Path, arguments: argparse.Namespace) -> caper.InferenceSession:
    names = ("afu", "speed", "profile", "precision", "threads")
    return caper.InferenceSession(path, **{name: getattr(arguments, name) for name in names})


def print_card(session: caper.InferenceSession, arguments: argparse.Namespace) -> None:
    layers = session.last_report.layers
    on_host = sum(layer.place == "host" for layer in layers)
    print(
        f"\n{arguments.afu} on {arguments.profile} in {session.precision} ran "
        f"{len(layers) - on_host} layers, and the host {on_host}."
    )


def print_latency(what: str, reports: Sequence[caper.Report]) -> None:
    """The mean of the reports."""
    modelled = sum(report.seconds for report in reports) / len(reports)
    cycles = sum(report.cycles for report in reports) // len(reports)
    host = sum(report.host_seconds for report in reports) / len(reports)
    print(
        f"Modelled latency of {what}: {modelled * 1e3:.3f} ms ({cycles:,} cycles), without "
        f"{reports[0].host_layers} layers on the host ({host * 1e3:.3f} ms of wall-clock time)."
    )


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except (caper.Error, OSError, ValueError) as error:
        sys.exit(f"{Path(sys.argv[0]).stem}: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
