"""The memory and the time of a training step of one transformer block on long sequences."""

import importlib
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import covey
from covey import nn

BATCH, TOKENS, HEADS = 32, 1024, 4
TARGET = 172

Step = Callable[[], object]


def in_covey(x: NDArray[np.float32]) -> Step:
    graph = covey.Graph()
    steps = graph.input("x", "f32", (None, *x.shape[1:]))
    output = nn.transformer(graph.scope("block"), steps, heads=HEADS, activation="relu", dropout=0)
    loss = covey.square(output).mean()
    update = nn.minimize(graph.scope("adam"), nn.Adam(), loss, graph.scope().parameters())
    session = covey.Session(graph)
    return lambda: session.run(inputs={steps: x}, updates=update)


def in_torch(x: NDArray[np.float32]) -> Step:
    torch = importlib.import_module("torch")
    width = x.shape[2]
    block = torch.nn.TransformerEncoderLayer(width, HEADS, 4 * width, dropout=0, batch_first=True)
    optimizer = torch.optim.Adam(block.parameters(), fused=True)

    def step() -> None:
        block(torch.from_numpy(x)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def megabytes(key: str) -> float:
    return (
        int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    )


def measure(make: Callable[[NDArray[np.float32]], Step], width: int) -> tuple[float, float]:
    """What the process's peak grows by, once a short step has loaded the code; and the seconds."""
    x = np.random.default_rng(0).standard_normal((BATCH, TOKENS, width), np.float32)
    make(x[:1, :16])()
    step = make(x)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = megabytes("VmRSS")
    step()
    grown = megabytes("VmHWM") - before
    began = time.perf_counter()
    step()
    return grown, time.perf_counter() - began


def main() -> None:
    # With these, the peer would keep all that it frees.
    del os.environ["MALLOC_MMAP_THRESHOLD_"], os.environ["MALLOC_TRIM_THRESHOLD_"]
    print(f"a step of one block with {HEADS} heads, on {BATCH} x {TOKENS:,} tokens")
    for width in (64, 256):
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            (own, seconds), (peer, theirs) = (
                pool.apply(measure, (make, width)) for make in (in_covey, in_torch)
            )
        limit = min(peer, TARGET) if width == 64 else peer
        print(
            f"  width {width:3}: Covey {own:.0f} MB, {seconds:.2f} s;"
            f" PyTorch {peer:.0f} MB, {theirs:.2f} s;"
            f" under {limit:.0f} MB is {'met' if own < limit else 'MISSED'}"
        )


if __name__ == "__main__":
    main()
