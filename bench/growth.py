"""How the whole command grows with streamed data, and how long it takes around a single step."""

import itertools
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import measure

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


def train(command: str, config: Path) -> tuple[float, float]:
    """Returns its seconds, and its peak memory in bytes."""
    with tempfile.TemporaryDirectory() as out:
        measured = measure([command, "train", str(config), "--out", out])
        assert json.loads(Path(out, "results.json").read_text())["best"] == "0000"
    return measured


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
