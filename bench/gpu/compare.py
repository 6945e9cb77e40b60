"""Times a workload on a GPU in Covey, PyTorch and JAX, in turn. scripts/gpu-check runs it.

A peer's time is that of its epochs after the first. Covey's is the difference between the whole
command with those epochs and without them. So neither counts starting or compiling.
"""

import argparse
import importlib
import json
import multiprocessing
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from gpu.work import RATES, WORKLOADS, Work

PEERS = {"PyTorch": "torch", "JAX": "jax"}


@dataclass
class Turn:
    seconds: float
    # With starting, compiling and the first epoch.
    whole_seconds: float
    # Of the last epoch, as a mean over the models.
    loss: float


def run_command(command: str, work: Work, data: Path, epochs: int) -> tuple[float, float]:
    """Returns the seconds and the loss."""
    settings, _ = work.path.read_text().split("[sweep.grid]")
    config = data.with_name("config.toml")
    config.write_text(
        f'[data]\ntrain = "{data.name}"\n{settings[settings.index("[model]") :]}[sweep.grid]\n'
        f'"train.learning_rate" = {RATES}\nseed = {list(range(work.seeds))}\n'
    )
    with tempfile.TemporaryDirectory() as out:
        options = ["--out", out, "--quiet", "--device", "cuda", f"--set=train.epochs={epochs}"]
        began = time.perf_counter()
        subprocess.check_output([command, "train", config, *options])
        seconds = time.perf_counter() - began
        histories = [path.read_text() for path in Path(out).glob("trials/*/metrics.jsonl")]
    last = [json.loads(history.splitlines()[-1]) for history in histories]
    if [epoch["steps"] for epoch in last] != [epochs * work.steps] * work.models:
        raise SystemExit("some of Covey's trials did not take all their steps")
    return seconds, statistics.mean(epoch["train_loss"] for epoch in last)


def covey_turn(command: str, work: Work, data: Path) -> Turn:
    first, _ = run_command(command, work, data, 1)
    whole, loss = run_command(command, work, data, 1 + work.epochs)
    return Turn(whole - first, whole, loss)


def time_epochs(package: str, work: Work, device: str) -> tuple[float, float]:
    epoch = importlib.import_module(f"gpu.in_{package}").make_epoch(work, device)
    epoch()
    began = time.perf_counter()
    losses = [epoch() for _ in range(work.epochs)]
    return time.perf_counter() - began, losses[-1]


def peer_turn(package: str, work: Work, device: str) -> Turn:
    """In a process of its own, which leaves the card empty for the next."""
    began = time.perf_counter()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        seconds, loss = process.submit(time_epochs, package, work, device).result()
    return Turn(seconds, time.perf_counter() - began, loss)


def take_turns(command: str, work: Work, peer_device: str, repeats: int) -> dict[str, list[Turn]]:
    turns: dict[str, list[Turn]] = {name: [] for name in ("Covey", *PEERS)}
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.npz")
        images, labels = work.data()
        np.savez(data, x=images, y=labels)
        run_command(command, work, data, 1)  # Fills the cache of kernels.
        for number in range(1, repeats + 1):
            turns["Covey"].append(covey_turn(command, work, data))
            for name, package in PEERS.items():
                turns[name].append(peer_turn(package, work, peer_device))
            losses = ", ".join(f"{name} {each[-1].loss:.3f}" for name, each in turns.items())
            print(f"  turn {number}, losses: {losses}", flush=True)
    return turns


def print_times(work: Work, turns: dict[str, list[Turn]]) -> None:
    medians = {}
    for name, each in turns.items():
        steps = [1000 * turn.seconds / (work.epochs * work.steps) for turn in each]
        medians[name] = statistics.median(steps)
        print(
            f"  {name:8} {medians[name]:8.4f} ms a step ({min(steps):.4f} to {max(steps):.4f})"
            f"   the whole process {statistics.median(turn.whole_seconds for turn in each):.1f} s"
        )
    best = min(PEERS, key=medians.__getitem__)
    print(f"  Covey is {medians[best] / medians['Covey']:.2f}x as fast as {best}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--rehearse", action="store_true", help="a few steps, with the peers on the CPU, untimed"
    )
    options = parser.parse_args()
    work = WORKLOADS[options.workload]
    peers = " and ".join(f"{name} {version(package)}" for name, package in PEERS.items())
    print(f"{options.workload}, beside {peers}", flush=True)
    if options.rehearse:
        few = replace(work, models=len(RATES), epochs=1, samples=max(work.batch, 128))
        take_turns(options.command, few, "cpu", 1)
    else:
        print_times(work, take_turns(options.command, work, "cuda", options.repeats))


if __name__ == "__main__":
    main()
