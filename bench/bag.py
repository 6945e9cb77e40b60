"""A training step of a bag of words, with a small embedding and with a large one."""

import itertools
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

import covey
from covey import nn

BATCH, WORDS, UNITS, STEPS = 32, 12, 64, 2000
SIZES, TARGET = (10_000, 1_000_000), 2


def make_step(rows: int, optimizer: nn.Sgd | nn.Adam) -> Callable[[], object]:
    graph = covey.Graph()
    ids, labels = graph.input("x", "i32", (None, WORDS)), graph.input("y", "i32", (None,))
    mean = nn.embedding(graph.scope("embed"), ids, rows, UNITS).mean(axis=1)
    loss = nn.cross_entropy(nn.dense(graph.scope("out"), mean, 10), labels)
    update = nn.minimize(graph.scope("step"), optimizer, loss, graph.scope().parameters())
    session = covey.Session(graph, threads=1)
    random = np.random.default_rng(0)
    y = random.integers(0, 10, BATCH, np.int32)
    batches = itertools.cycle(random.integers(0, rows, (STEPS, BATCH, WORDS), np.int32))
    return lambda: session.run(inputs={ids: next(batches), labels: y}, updates=update)


def microseconds_of(step: Callable[[], object]) -> float:
    began = time.perf_counter()
    for _ in range(STEPS):
        step()
    return (time.perf_counter() - began) / STEPS * 1e6


def main(repeats: int) -> None:
    print(f"a step on {BATCH * WORDS} random ids, on one thread; medians of {repeats} in turn")
    for name, optimizer in (("SGD", nn.Sgd(0.1)), ("lazy Adam", nn.Adam(lazy=True))):
        steps = [make_step(rows, optimizer) for rows in SIZES]
        turns = [[microseconds_of(step) for step in steps] for _ in range(repeats + 1)]
        small, large = map(statistics.median, zip(*turns[1:], strict=True))
        print(
            f"  {name:10} {SIZES[0]:,} rows {small:.0f} us, {SIZES[1]:,} rows {large:.0f} us:"
            f" {large / small:.2f}x; {TARGET}x is {'met' if large / small <= TARGET else 'MISSED'}"
        )


if __name__ == "__main__":
    main(int(sys.argv[2]))
