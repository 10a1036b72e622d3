"""The copy and the walk of workloads.cpp, from Python. Arguments: copy BYTES | walk NODES"""

import faulthandler
import json
import sys
import time
from typing import Any

import numpy as np

import caper


def perform(afu: caper.Context, job: Any) -> Any:
    start = time.perf_counter()
    finished = afu.submit(job).wait()
    print(json.dumps({"seconds": time.perf_counter() - start}))
    return finished


def copy(card: caper.Card, afu: caper.Context, size: int) -> bool:
    source = card.array(np.arange(0, size, 8), np.uint64)
    destination = card.allocate(len(source), np.uint64)
    destination.fill(1)
    job = np.zeros((), caper.job_dtype([("from", "u8"), ("to", "u8"), ("length", "u8")]))
    job["from"], job["to"], job["length"] = afu.address(source), afu.address(destination), size
    perform(afu, job)
    return bool((source == destination).all())


def walk(card: caper.Card, afu: caper.Context, count: int) -> bool:
    nodes = card.allocate((count, 4), np.uint64)
    order = np.random.default_rng(1).permutation(count)
    addresses = afu.address(nodes) + 32 * order
    nodes[order[:-1], 0] = addresses[1:]
    nodes[:, 1] = np.arange(count)
    arguments = [(name, "u8") for name in ("head", "next_offset", "value_offset", "value_size")]
    job = np.zeros((), caper.job_dtype(arguments, [("count", "u8"), ("sum", "u8")]))
    job["head"], job["value_offset"], job["value_size"] = addresses[0], 8, 8
    return bool(perform(afu, job)["sum"] == count * (count - 1) // 2)


def main() -> None:
    workload = {"copy": copy, "walk": walk}[sys.argv[1]]
    card = caper.Card()
    with card.attach() as afu:
        faulthandler.enable()
        if not workload(card, afu, int(sys.argv[2])):
            sys.exit("wrong result")


if __name__ == "__main__":
    main()
