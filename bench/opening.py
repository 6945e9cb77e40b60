"""Times opening a CSV file beside pandas, and an epoch of it beside one of the same arrays."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import covey
from covey import data, nn

SIZES = ((100_000, 20), (1_000_000, 20), (100_000, 200))
MOST_EPOCH_RATIO = 1.2

# Each in a process of its own, for its memory. Covey's also codes the rows, as training would.
OPENERS = {
    "Covey": ("from covey import data", "data.open(path, target='y').read(0, 1)"),
    "pandas": ("import pandas", "pandas.read_csv(path)"),
}
MEASURE = """
import json, sys, time, numpy
{}
def peak():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
path, before, began = sys.argv[1], peak(), time.perf_counter()
{}
print(json.dumps([time.perf_counter() - began, (peak() - before) * 1024 / 1e6]))
"""


def write_table(path: Path, rows: int, columns: int) -> None:
    """Numbers with six decimals, the last column of which is the target."""
    values = np.random.default_rng(0).normal(size=(rows, columns))
    names = [*(f"x{index}" for index in range(columns - 1)), "y"]
    np.savetxt(path, values, "%.6f", ",", header=",".join(names), comments="")


def time_opening(path: Path, repeats: int) -> None:
    runs: dict[str, list[list[float]]] = {name: [] for name in OPENERS}
    for name in list(OPENERS) * repeats:
        command = [sys.executable, "-c", MEASURE.format(*OPENERS[name]), str(path)]
        runs[name].append(json.loads(subprocess.check_output(command)))
    seconds = {}
    for name, each in runs.items():
        seconds[name], megabytes = map(statistics.median, zip(*each, strict=True))
        print(f"  opening, {name:10} {seconds[name]:6.3f} s   {megabytes:4.0f} MB")
    ratio = seconds["Covey"] / seconds["pandas"]
    print(f"  {ratio:.2f}x pandas' time; 1x is {'met' if ratio <= 1 else 'MISSED'}")


def network(scope: covey.Scope, x: covey.Value) -> covey.Value:
    return nn.dense(scope / "out", nn.dense(scope / "hidden", x, 64, activation="relu"), 1)


def time_epoch(source: data.Source) -> float:
    """The median of five after the first."""
    ends = []
    trial = covey.Trial(network, batch_size=256, epochs=6)
    covey.fit([trial], source, progress=False, on_epoch=lambda _: ends.append(time.perf_counter()))
    return float(np.median(np.diff(ends)))


def time_epochs(path: Path, repeats: int) -> None:
    table = data.open(path, target="y")
    sources = {
        "arrays": data.from_arrays(table.read(0, table.size)),
        "the file": table,
        "a frame": data.from_columns(pd.read_csv(path), target="y"),
    }
    runs: dict[str, list[float]] = {name: [] for name in sources}
    for name in list(sources) * repeats:
        runs[name].append(time_epoch(sources[name]))
    seconds = {name: statistics.median(each) for name, each in runs.items()}
    for name, taken in seconds.items():
        print(f"  an epoch, {name:9} {taken:6.3f} s   {taken / seconds['arrays']:.2f}x")
    is_met = max(seconds.values()) <= MOST_EPOCH_RATIO * seconds["arrays"]
    print(
        f"  {MOST_EPOCH_RATIO}x the time of arrays is {'met' if is_met else 'MISSED'}", flush=True
    )


def main(repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, columns in SIZES:
            write_table(path, rows, columns)
            print(f"{rows:,} x {columns} numbers, as medians of {repeats} runs in turn")
            time_opening(path, repeats)
            time_epochs(path, repeats)


if __name__ == "__main__":
    main(int(sys.argv[2]))
