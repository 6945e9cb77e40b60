"""Measures Covey. Timings drift on shared machines, so only ratios from one run count.

sweep     16 small models for one epoch, beside each arrangement of PyTorch and JAX
small, mlp, cnn, resnet20, lstm, encoder, long-encoder, depthwise, table, wide, unet
          a training step on 1 and 2 threads, beside PyTorch and JAX
predict   ResNet-18 on 1 and 32 images, beside ONNX Runtime and PyTorch
sizes     those steps at other widths and batch sizes, beside PyTorch
accuracy  the test accuracy of the models small, mlp and cnn in f32 and bf16, over three seeds
halving   the best score and the steps of a grid, with and without successive halving
search    TPE on three test functions and a real sweep, beside random search and Optuna
trials    the cost of a trial in sweeps of 100 and of 1,000 small ones
growth    time and memory with ten times the streamed data, and the time to the first step
csv       opening a table beside pandas, and an epoch of it beside one of arrays
tables    the recipe on eight real tables, beside LightGBM and CatBoost
unseen    the same on twelve tables that played no part in choosing the recipe
groups    a model for each of 1,000 and 10,000 groups, beside a loop of scikit-learn
photos    decoding and augmenting JPEG files on one core, beside torchvision
heads     16 heads on one frozen ResNet-18, beside one head
embed     MiniLM on 5,000 real texts, beside ONNX Runtime
lora      eight adapters on MiniLM, beside transformers with PEFT
attention the memory of a transformer block on 1,024 tokens, beside PyTorch
bag       a step of an embedding with 10,000 rows, and with 1,000,000
ranks     resnet20 on one rank and on two, beside DistributedDataParallel
latency   of single predictions while jobs train on the same pool
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from steps.compare import compare
from steps.work import OTHER_SIZES, STANDARD

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0))

# Without these, glibc hands large blocks back to the system and faults them in again at each step.
PEER_ENVIRONMENT = os.environ | dict.fromkeys(
    ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**32)
)

# PyTorch 2.13 after the same three epochs, with one seed.
PYTORCH_ACCURACY = {"small": 0.862, "mlp": 0.865, "cnn": 0.896}


@dataclass
class Run:
    seconds: float
    peak_megabytes: float
    histories: list[list[dict[str, float]]]
    summary: dict[str, Any]


def run_covey(command: str, workload: str, *changes: str) -> Run:
    """Times the whole command: reading the data, training and writing the run folder."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        config = HERE / "configs" / f"{workload}.toml"
        began = time.perf_counter()
        process = subprocess.Popen(
            [command, "train", config, "--out", folder, *(f"--set={each}" for each in changes)],
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status != 0:
            log.seek(0)
            raise SystemExit(log.read())
        histories = [
            [json.loads(line) for line in path.read_text().splitlines()]
            for path in sorted(Path(folder).glob("trials/*/metrics.jsonl"))
        ]
        summary = json.loads(Path(folder, "results.json").read_text())
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, histories, summary)


def run_peer(peer: str, arguments: list[str]) -> dict[str, float]:
    """What its script reports, and the seconds of its whole process."""
    command = [sys.executable, str(HERE / f"{peer}_sweep.py"), *arguments]
    began = time.perf_counter()
    result: dict[str, float] = json.loads(subprocess.check_output(command, env=PEER_ENVIRONMENT))
    return result | {"whole": time.perf_counter() - began}


def arrangements() -> dict[str, dict[str, list[str]]]:
    """By peer and name, the flags of its script."""
    per_core = ["--processes", str(max(n for n in (1, 2, 4, 8, 16) if n <= CORES))]
    plain = {
        "in a loop": [],
        "a process per core": per_core,
        "stacked": ["--stack", "16"],
        "a process per core, stacked": [*per_core, "--stack", "16"],
        "a process per core, stacked in fours": [*per_core, "--stack", "4"],
    }
    in_bf16 = {
        f"{name}, bf16": [*flags, "--bf16"] for name, flags in plain.items() if per_core[0] in flags
    }
    compiled = {
        f"{name}, compiled": [*flags, "--compile"] for name, flags in plain.items() if flags
    }
    return {"torch": plain | compiled | in_bf16, "jax": plain | in_bf16}


def sweep(command: str, repeats: int) -> None:
    print(f"sweep, on {CORES} cores, beside PyTorch {version('torch')} and JAX {version('jax')}")
    fastest = {}
    for peer, ways in arrangements().items():
        first = {}
        for name, flags in ways.items():
            result = run_peer(peer, flags)
            first[name] = result["training"]
            print(
                f"  {peer:5} {name:48} {first[name]:6.2f} s   loss {result['loss']:.3f}", flush=True
            )
        for name in sorted(first, key=first.__getitem__)[:2]:
            fastest[peer, name] = ways[name]

    ours: dict[str, list[Run]] = {"f32": [], "bf16": []}
    theirs: dict[tuple[str, str], list[dict[str, float]]] = {way: [] for way in fastest}
    for _ in range(repeats):
        for precision, runs in ours.items():
            runs.append(run_covey(command, "sweep", f"train.precision={precision}"))
        for way, flags in fastest.items():
            theirs[way].append(run_peer(way[0], flags))
    print(f"medians of {repeats} runs in turn")
    medians = []
    for (peer, name), results in theirs.items():
        training, whole = (
            statistics.median(each[key] for each in results) for key in ("training", "whole")
        )
        medians.append((training, whole))
        print(f"  {peer:5} {name:48} {training:6.2f} s   its whole process {whole:.2f} s")
    training, whole = min(medians)
    for precision, runs in ours.items():
        seconds = statistics.median(run.seconds for run in runs)
        loss = statistics.mean(history[-1]["train_loss"] for history in runs[0].histories)
        peak = max(run.peak_megabytes for run in runs)
        print(f"  Covey in {precision}: {seconds:.2f} s, loss {loss:.3f}, {peak:.0f} MB", end="")
        print(f"; {training / seconds:.2f}x the best training time", end="")
        print(f", and {whole / seconds:.2f}x its whole process")


def accuracy(command: str, _repeats: int) -> None:
    print("test accuracy after the third epoch")
    for (name, expected), precision in itertools.product(PYTORCH_ACCURACY.items(), ("f32", "bf16")):
        run = run_covey(command, name, f"train.precision={precision}")
        scores = [history[-1]["validation_accuracy"] for history in run.histories]
        print(
            f"  {name:6} {precision:4} {statistics.mean(scores):.4f}"
            f", from {min(scores):.4f} to {max(scores):.4f}"
            f"   PyTorch {expected}   {len(scores)} seeds in {run.seconds:.1f} s",
            flush=True,
        )


def halving(command: str, _repeats: int) -> None:
    print("the winner of 27 settings")
    for seed in (0, 1, 2):
        for name, is_on in (("the full grid", "false"), ("halving", "true")):
            run = run_covey(command, "halving", f"seed={seed}", f"sweep.halving={is_on}")
            best = run.summary["trials"][int(run.summary["best"])]
            print(
                f"  seed {seed}, {name:14} trial {best['id']}"
                f"   validation {best['metrics']['validation_accuracy']:.4f}"
                f"   test {run.summary['test']['test_accuracy']:.4f}"
                f"   {sum(trial['steps'] for trial in run.summary['trials']):7,} steps"
                f" in {run.seconds:.1f} s",
                flush=True,
            )


def trials(command: str, repeats: int) -> None:
    print(f"the whole command over its trials, as medians of {repeats} runs in turn")
    runs: dict[int, list[Run]] = {100: [], 1000: []}
    for _ in range(repeats):
        for count, earlier in runs.items():
            earlier.append(run_covey(command, "trials", f"sweep.trials={count}"))
    for count, each in runs.items():
        cost = statistics.median(run.seconds for run in each) / count
        peak = max(run.peak_megabytes for run in each)
        print(f"  {count:5,} trials   {1000 * cost:.1f} ms a trial   {peak:.0f} MB")


def run_script(name: str, command: str, repeats: int, arguments: Sequence[str] = ()) -> None:
    """Runs a benchmark that uses the Python package, which lies beside the command."""
    package = {"PYTHONPATH": str(Path(command).parent / "python")}
    subprocess.run(
        [sys.executable, HERE / f"{name}.py", command, str(repeats), *arguments],
        env=PEER_ENVIRONMENT | package,
        check=True,
    )


def steps(kinds: list[str], options: argparse.Namespace) -> None:
    names = [each for each in STANDARD if each.split()[0] in kinds]
    names += OTHER_SIZES if "sizes" in kinds else []
    os.environ |= PEER_ENVIRONMENT
    sys.path.append(str(Path(options.command).parent / "python"))
    compare(names, options.repeats, not options.eager, options.avx2, options.precision)


def main() -> None:
    step_names = [*(name for name in STANDARD if " " not in name), "sizes"]
    workloads = {"sweep": sweep, "accuracy": accuracy, "halving": halving, "trials": trials}
    workloads |= {
        name: partial(run_script, name)
        for name in ("photos", "heads", "latency", "growth", "search")
    }
    workloads |= {
        name: partial(run_script, name)
        for name in ("groups", "embed", "lora", "attention", "bag", "ranks")
    }
    workloads["csv"] = partial(run_script, "opening")
    workloads["tables"] = partial(run_script, "tables", arguments=["eight"])
    workloads["unseen"] = partial(run_script, "tables", arguments=["unseen"])
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", help=argparse.SUPPRESS)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="by default, all")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--eager", action="store_true", help="time steps without torch.compile")
    parser.add_argument("--avx2", action="store_true", help="time steps without AVX-512")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32", help="of steps")
    options = parser.parse_args()
    names = [*step_names, *workloads]
    if unknown := set(options.workloads) - set(names):
        parser.error(f"no workload is named {unknown.pop()}; choose from {', '.join(names)}")
    chosen = options.workloads or names
    if kinds := [name for name in chosen if name in step_names]:
        steps(kinds, options)
    for name in chosen:
        if name in workloads:
            workloads[name](options.command, options.repeats)


if __name__ == "__main__":
    main()
