"""How the whole command grows with streamed data, and how long it takes around a single step."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from covey import data

COUNTS = (32, 100_000, 1_000_000)

CONFIG = """
[data]
train = "{count}.tfrecord"
{validation}
[model]
layers = [
  {{ type = "flatten" }},
  {{ type = "dense", units = 128, activation = "relu" }},
  {{ type = "dense", units = 10 }},
]
[train]
epochs = 2
"""

# From a small process, since a child's peak memory starts at that of its parent.
MEASURE = """
import os, sys
print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)
"""


def train(command: str, config: Path) -> tuple[float, float]:
    """Returns its seconds, and its peak memory in bytes."""
    with tempfile.TemporaryDirectory() as out:
        arguments = [command, "train", config, "--out", out]
        began = time.perf_counter()
        lines = subprocess.check_output(
            [sys.executable, "-S", "-c", MEASURE, *arguments], stderr=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - began
        assert json.loads(Path(out, "results.json").read_text())["best"] == "0000"
    return seconds, 1024 * float(lines.splitlines()[-1])


def main(command: str, repeats: int) -> None:
    random = np.random.default_rng(0)
    images = data.from_arrays(
        random.integers(0, 256, (1000, 28, 28), np.uint8), random.integers(0, 10, 1000)
    )
    cases = list(itertools.product(("", "validation = 0.1"), COUNTS))
    runs: dict[tuple[str, int], list[tuple[float, float]]] = {case: [] for case in cases}
    with tempfile.TemporaryDirectory() as folder:
        for count in COUNTS:
            data.pack(images.repeat(1000).take(count), Path(folder, f"{count}.tfrecord"))
        config = Path(folder, "config.toml")
        for validation, count in cases * repeats:
            config.write_text(CONFIG.format(count=count, validation=validation))
            runs[validation, count].append(train(command, config))
    print(f"two epochs of a TFRecord file, as medians of {repeats} runs in turn")
    for (validation, count), each in runs.items():
        seconds, peak = map(statistics.median, zip(*each, strict=True))
        print(f"  {count:9,} records   {seconds:6.3f} s   {peak / 1e6:.1f} MB   {validation}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
