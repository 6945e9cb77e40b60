"""Measures Covey. Timings drift on shared machines, so only ratios from one run count.

sweep     16 small models for one epoch, beside each arrangement of PyTorch
small, mlp, cnn, resnet20, lstm, encoder, long-encoder, depthwise, table, wide, unet
          a training step on 1 and 2 threads, beside PyTorch and JAX
predict   ResNet-18 on 1 and 32 images, beside ONNX Runtime and PyTorch
sizes     those steps at other widths and batch sizes, beside PyTorch
accuracy  the test accuracy of the models small, mlp and cnn, as a mean over three seeds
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


def run_pytorch(arguments: list[str]) -> dict[str, float]:
    command = [sys.executable, str(HERE / "torch_sweep.py"), *arguments]
    result: dict[str, float] = json.loads(subprocess.check_output(command, env=PEER_ENVIRONMENT))
    return result


def pytorch_arrangements() -> dict[str, list[str]]:
    per_core = ["--processes", str(max(n for n in (1, 2, 4, 8, 16) if n <= CORES))]
    eager = {
        "in a loop": [],
        "a process per core": per_core,
        "stacked": ["--stack", "16"],
        "a process per core, stacked": [*per_core, "--stack", "16"],
        "a process per core, stacked in fours": [*per_core, "--stack", "4"],
    }
    compiled = {
        f"{name}, compiled": [*flags, "--compile"] for name, flags in eager.items() if flags
    }
    return eager | compiled


def sweep(command: str, repeats: int) -> None:
    print(f"sweep, on {CORES} cores, beside PyTorch {version('torch')}")
    arrangements = pytorch_arrangements()
    first = {}
    for name, flags in arrangements.items():
        result = run_pytorch(flags)
        first[name] = result["training"]
        print(
            f"  PyTorch, {name:48} {result['training']:6.2f} s   loss {result['loss']:.3f}",
            flush=True,
        )

    fastest = sorted(first, key=first.__getitem__)[:2]
    ours: list[Run] = []
    theirs: dict[str, list[dict[str, float]]] = {name: [] for name in fastest}
    for _ in range(repeats):
        ours.append(run_covey(command, "sweep"))
        for name in fastest:
            theirs[name].append(run_pytorch(arrangements[name]))
    training = {
        name: statistics.median(run["training"] for run in theirs[name]) for name in fastest
    }
    best = min(fastest, key=training.__getitem__)
    reading = statistics.median(run["reading"] for run in theirs[best])
    seconds = statistics.median(run.seconds for run in ours)
    loss = statistics.mean(history[-1]["train_loss"] for history in ours[0].histories)
    print(f"medians of {repeats} runs in turn")
    peak = max(run.peak_megabytes for run in ours)
    print(f"  PyTorch, {best:48} {training[best]:6.2f} s   and {reading:.2f} s to read the data")
    print(f"  {'Covey, the whole command':57} {seconds:6.2f} s   loss {loss:.3f}, {peak:.0f} MB")
    print(f"  Covey is {(training[best] + reading) / seconds:.2f}x as fast", end="")
    print(f", or {training[best] / seconds:.2f}x if PyTorch's reading is not counted")


def accuracy(command: str, _repeats: int) -> None:
    print("test accuracy after the third epoch")
    for name, expected in PYTORCH_ACCURACY.items():
        run = run_covey(command, name)
        scores = [history[-1]["validation_accuracy"] for history in run.histories]
        print(
            f"  {name:6} {statistics.mean(scores):.4f}, from {min(scores):.4f} to {max(scores):.4f}"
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


def steps(name: str, options: argparse.Namespace) -> None:
    names = (
        OTHER_SIZES if name == "sizes" else [each for each in STANDARD if each.split()[0] == name]
    )
    os.environ |= PEER_ENVIRONMENT
    sys.path.append(str(Path(options.command).parent / "python"))
    compare(names, options.repeats, not options.eager, options.avx2)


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
    options = parser.parse_args()
    names = [*step_names, *workloads]
    if unknown := set(options.workloads) - set(names):
        parser.error(f"no workload is named {unknown.pop()}; choose from {', '.join(names)}")
    for name in options.workloads or names:
        if name in step_names:
            steps(name, options)
        else:
            workloads[name](options.command, options.repeats)


if __name__ == "__main__":
    main()
