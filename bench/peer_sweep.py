"""What the peers' scripts for the workload "sweep" share.

Each prints JSON with the mean loss, and the seconds that training took. Importing, reading the data
and compiling are not timed.
"""

import argparse
import gzip
import itertools
import json
import multiprocessing
import os
import time
import tomllib
from collections.abc import Callable
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CONFIG = tomllib.loads((Path(__file__).parent / "configs" / "sweep.toml").read_text())
GRID = CONFIG["sweep"]["grid"]
TRIALS = list(itertools.product(GRID["train.learning_rate"], GRID["seed"]))
BATCH = CONFIG["train"]["batch_size"]
_, HIDDEN, DROPOUT, CLASSES = (
    layer.get("units", layer.get("rate")) for layer in CONFIG["model"]["layers"]
)

# The rates and seeds of models that train as one.
Stack = list[tuple[float, int]]
# It gives what trains the stacks, which returns the sum of their models' mean losses.
Prepare = Callable[[list[Stack], argparse.Namespace], Callable[[], float]]


def read_data() -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Returns batches of images and of labels, scaled and shuffled once for all models."""
    path = CONFIG["data"]["train"]
    with gzip.open(path) as file:
        images = np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)
    with gzip.open(path.replace("images-idx3", "labels-idx1")) as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)
    order = np.random.default_rng(0).permutation(len(labels)).reshape(-1, BATCH)
    return images[order] / np.float32(255), labels[order].astype(np.int32)


def work(
    prepare: Prepare,
    options: argparse.Namespace,
    part: int,
    start: Barrier,
    results: "Queue[tuple[float, float]]",
) -> None:
    """Trains this process's share of the trials, on its share of the cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[part :: options.processes])
    share = -(-len(TRIALS) // options.processes)
    trials = TRIALS[part * share : (part + 1) * share]
    stacks = [trials[i : i + options.stack] for i in range(0, len(trials), options.stack)]
    train = prepare(stacks, options)
    start.wait()
    began = time.perf_counter()
    loss = train()
    results.put((time.perf_counter() - began, loss))


def main(prepare: Prepare) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=1, help="which share the cores evenly")
    parser.add_argument("--stack", type=int, default=1, help="models that train as one")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--bf16", action="store_true", help="multiply in bf16")
    options = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    start, results = context.Barrier(options.processes), context.Queue()
    workers = [
        context.Process(target=work, args=(prepare, options, part, start, results))
        for part in range(options.processes)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode != 0:
            raise SystemExit("a peer's process failed")
    training, losses = zip(*(results.get() for _ in workers), strict=True)
    print(json.dumps({"training": max(training), "loss": sum(losses) / len(TRIALS)}))
