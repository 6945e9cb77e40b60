"""Times steps of Covey and its peers. Each has a process, and they take turns on the same cores."""

import contextlib
import ctypes
import importlib
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from steps.work import ALL, HIDDEN_LAYERS, Work

CORES = sorted(os.sched_getaffinity(0))
TURN_SECONDS = 0.4
STOP = "stop"

# For each runner, the seconds of a step and the peak memory in each of its turns.
Turns = dict[str, list[tuple[float, float]]]

# ONNX Runtime cannot be held to it.
ONLY_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}

RUNNERS: dict[str, tuple[str, dict[str, bool]]] = {
    "Covey": ("in_covey", {}),
    "PyTorch": ("in_torch", {}),
    "torch.compile": ("in_torch", {"compiles": True}),
    "JAX": ("in_jax", {}),
    "ONNX Runtime": ("in_onnx_runtime", {}),
}


def peers_of(work: Work, compiles: bool, only_avx2: bool) -> list[str]:
    """Other sizes are checked against PyTorch as it comes. torch.compile does not take an LSTM."""
    if work.kind == "predict":
        return ["PyTorch"] if only_avx2 or work.precision == "bf16" else ["ONNX Runtime", "PyTorch"]
    compiled = ["torch.compile"] if compiles and work.gflop and work.kind != "lstm" else []
    return [
        "PyTorch",
        *compiled,
        *(["JAX"] if work.gflop and work.kind in HIDDEN_LAYERS else []),
    ]


def serve(runner: str, threads: int, folder: Path, pipe: Connection) -> None:
    """Answers a `Work` by preparing it, and None with the seconds of a step and the peak memory."""
    os.sched_setaffinity(0, CORES[:threads])
    name, options = RUNNERS[runner]
    if os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2":
        # Highway has no such variable. This is hwy::DisableTargets, for all that are above AVX2.
        ctypes.CDLL("libhwy.so.1")._ZN3hwy14DisableTargetsEl(ctypes.c_int64(2**9 - 1))
    module = importlib.import_module(f"steps.{name}")
    for work in iter(pipe.recv, STOP):
        if work is not None:
            step = module.make_step(work, threads, folder, **options)
            step()
            Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
        step()
        began, count = time.perf_counter(), 0
        while (taken := time.perf_counter() - began) < TURN_SECONDS:
            step()
            count += 1
        time.sleep(0.05)  # Until its threads have stopped spinning.
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        pipe.send((taken / count, int(peak) * 1024 / 1e6))


class Runner:
    def __init__(self, name: str, threads: int, folder: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, other = context.Pipe()
        self.process = context.Process(target=serve, args=(name, threads, folder, other))
        self.process.start()
        other.close()

    def stop(self) -> None:
        with contextlib.suppress(BrokenPipeError):  # One that has failed is gone already.
            self.pipe.send(STOP)
        self.process.join()

    def ask(self, work: Work | None = None) -> tuple[float, float]:
        self.pipe.send(work)
        seconds, megabytes = self.pipe.recv()
        return seconds, megabytes


def build_peak(folder: Path, machine: str) -> Path:
    """A program that prints the GFLOP/s of a core."""
    source = Path(__file__).parents[1] / "peak.cpp"
    subprocess.run(
        ["g++", "-O2", "-ffp-contract=fast", f"-march={machine}", source, "-o", folder / "peak"],
        check=True,
    )
    return folder / "peak"


def take_turns(work: Work, runners: dict[str, Runner], repeats: int) -> Turns:
    turns: Turns = {name: [] for name in runners}
    for runner in runners.values():
        runner.ask(work)
    for name in list(runners) * repeats:
        turns[name].append(runners[name].ask())
    return turns


def median_seconds(turns: Turns) -> dict[str, float]:
    return {runner: statistics.median(turn[0] for turn in each) for runner, each in turns.items()}


def speed_up(turns: Turns) -> float:
    """Covey's, over the best peer."""
    seconds = median_seconds(turns)
    own = seconds.pop("Covey")
    return min(seconds.values()) / own


def print_table(threads: int, rows: dict[str, Turns], peak: float) -> None:
    for name, turns in rows.items():
        row = f"{name:20} on {threads}   {speed_up(turns):5.2f}x"
        for runner, seconds in median_seconds(turns).items():
            row += f"   {runner} {1000 * seconds:.3f} ms"
            if gflop := ALL[name].gflop:
                row += f", {gflop / seconds / threads / peak:.0%}, {turns[runner][-1][1]:.0f} MB"
        print(row)
    mean = statistics.geometric_mean(map(speed_up, rows.values()))
    print(f"on {threads}: a geometric mean of {mean:.2f}x")


def compare(
    names: Sequence[str], repeats: int, compiles: bool, only_avx2: bool, precision: str
) -> None:
    os.environ |= ONLY_AVX2 if only_avx2 else {}
    tables: dict[int, dict[str, Turns]] = {}
    peak = 0.0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        peak_program = build_peak(folder, "haswell" if only_avx2 else "native")
        for threads in range(1, min(len(CORES), 2) + 1):
            rows = tables[threads] = {}
            runners: dict[str, Runner] = {}
            try:
                for name in names:
                    # A shared core changes its speed, so one measurement may find too little.
                    peak = max(peak, float(subprocess.check_output(peak_program)))
                    work = replace(ALL[name], precision=precision)
                    own = ["Covey", *peers_of(work, compiles, only_avx2)]
                    runners |= {
                        each: Runner(each, threads, folder) for each in own if each not in runners
                    }
                    rows[name] = take_turns(work, {each: runners[each] for each in own}, repeats)
                    print(f"timed {name} on {threads}: {speed_up(rows[name]):.2f}x", flush=True)
                    # Memory is reported for the standard workloads, so each gets new processes.
                    while work.gflop and runners:
                        runners.popitem()[1].stop()
            finally:
                for runner in runners.values():
                    runner.stop()
    print(f"{precision}: medians of {repeats} turns", end="")
    print(f", as shares of a peak of {peak:.0f} GFLOP/s a core in f32")
    for threads, rows in tables.items():
        print_table(threads, rows, peak)
