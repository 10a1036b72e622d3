"""One runtime with one workload, in a process that loads no more than those need."""

import pickle
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from decoding import decode

NEW_TOKENS = 32
ROUND_SECONDS = 0.4
# Idle threads spin for a while, which must not count against the other runtime.
SETTLING_SECONDS = 0.2


@dataclass(frozen=True)
class Workload:
    title: str
    model: Path
    feeds: Mapping[str, Any]
    prompt: Sequence[int] = ()
    quantised: bool = False

    def runs(self, session: Any, paged: bool) -> Iterator[Any]:
        """Does it once, and gives the first output of each run."""
        if not self.prompt:
            yield session.run(None, self.feeds)[0]
            return
        cache = None
        if paged:
            import caper

            cache = caper.KvCache()
        for _, logits in islice(decode(session, self.prompt, cache), NEW_TOKENS):
            yield logits


def open_session(runtime: str, model: Path, threads: int) -> Any:
    if runtime == "caper":
        import caper

        return caper.InferenceSession(model, speed="fast", precision="float32", threads=threads)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def peak_bytes() -> int:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def serve() -> None:
    """Answers its orders with the last output, and each later request with a round's figures."""
    runtime, workload, threads = pickle.load(sys.stdin.buffer)
    session = open_session(runtime, workload.model, threads)

    def work() -> Any:
        last = None
        for output in workload.runs(session, paged=runtime == "caper"):
            last = output
        return last

    def answer(value: object) -> None:
        time.sleep(SETTLING_SECONDS)
        pickle.dump(value, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    answer(work())
    while sys.stdin.buffer.read(1):
        times: list[float] = []
        while sum(times) < ROUND_SECONDS:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        answer((median(times), peak_bytes()))


if __name__ == "__main__":
    serve()
