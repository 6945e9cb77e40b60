"""A step of resnet20 on one rank and on two, each of one core, beside DistributedDataParallel.

The cores of a shared machine change speed by the second, each by itself. So one pair of processes
takes short turns at every arrangement, and the two take turns at working alone. A host may even put
two virtual cores on one real one, so a probe before and after each turn tells whether each process
had a whole core.
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import covey
from steps import in_covey
from steps.work import STANDARD, Step

WORK = STANDARD["resnet20"]
HALF = replace(WORK, batch=WORK.batch // 2)
TURNS_IN_REPEAT, STEPS_IN_TURN, TARGET = 6, 3, 1.7
# Of the probe's best speed. Two threads on one core get half.
WHOLE_CORE = 0.8
# As between machines.
OVER_TCP = {"pml": "ob1", "btl": "self,tcp", "btl_tcp_if_include": "lo"}

ONE, IN_SHARDS, TWO = "one rank", "one rank, in two shards", "two ranks"
# A step, and whether both processes take it at once.
Arrangements = dict[str, tuple[Step, bool]]


def with_covey(_rank: int, folder: Path) -> Arrangements:
    return {
        ONE: (in_covey.make_step(WORK, 1, folder), False),
        IN_SHARDS: (in_covey.make_step(WORK, 1, folder, shards=2), False),
        TWO: (in_covey.make_step(WORK, 1, folder, shards=2, group=covey.ProcessGroup()), True),
        "two that exchange nothing": (in_covey.make_step(HALF, 1, folder), True),
    }


def with_torch(rank: int, folder: Path) -> Arrangements:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    importlib.import_module("torch.distributed").init_process_group(
        "gloo", f"file://{folder}/store", rank=rank, world_size=2
    )
    make_step = importlib.import_module("steps.in_torch").make_step
    return {
        ONE: (make_step(WORK, 1, folder), False),
        TWO: (make_step(HALF, 1, folder, is_distributed=True), True),
    }


def meeting(rank: int, folder: Path) -> Callable[[], None]:
    """A barrier at which the earlier process sleeps."""
    own, other = (os.open(folder / f"{each}.pipe", os.O_RDWR) for each in (rank, 1 - rank))

    def meet() -> None:
        os.write(other, b".")
        os.read(own, 1)

    return meet


def probe() -> float:
    """The seconds of some arithmetic within the cache."""
    square = np.ones((192, 192), np.float32)
    began = time.perf_counter()
    for _ in range(50):
        square @ square
    return time.perf_counter() - began


def take_turn(step: Step) -> tuple[float, float, float]:
    """The seconds of a step, and of the probes before and after."""
    step()
    before = probe()
    began = time.perf_counter()
    for _ in range(STEPS_IN_TURN):
        step()
    return (time.perf_counter() - began) / STEPS_IN_TURN, before, probe()


def be_a_rank(framework: str, turns: int, folder: Path) -> None:
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    arrangements = {"covey": with_covey, "torch": with_torch}[framework](rank, folder)
    meet = meeting(rank, folder)
    seconds = np.full((len(arrangements), turns, 3), np.nan)
    for turn in range(turns):
        for place, (step, is_joint) in enumerate(arrangements.values()):
            if is_joint or turn % 2 == rank:
                seconds[place, turn] = take_turn(step)
            meet()
    np.savez(folder / f"{rank}.npz", names=list(arrangements), seconds=seconds)


def measure(framework: str, turns: int) -> tuple[dict[str, float], dict[str, float]]:
    """Prints and returns each arrangement's mean step: in all turns, and on whole cores."""
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
    settings = {f"OMPI_MCA_{key}": value for key, value in OVER_TCP.items()}
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(2):
            os.mkfifo(Path(folder, f"{rank}.pipe"))
        program = [sys.executable, "-Wignore", __file__, "rank", framework, str(turns), folder]
        environment = os.environ | settings | {"OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([*launcher, *program], env=environment, check=True)
        first, second = (dict(np.load(path)) for path in Path(folder).glob("*.npz"))
    slower = np.fmax(first["seconds"], second["seconds"])
    is_whole = slower[..., 1:].max(axis=-1) * WHOLE_CORE <= slower[..., 1:].min()
    always, on_whole_cores = {}, {}
    for name, steps, counts in zip(first["names"], slower[..., 0], is_whole, strict=True):
        always[name] = 1000 * steps.mean()
        on_whole_cores[name] = 1000 * steps[counts].mean() if counts.any() else np.nan
        print(
            f"  {framework}, {name:<26} {always[name]:4.0f}; "
            f"in the {counts.sum()} turns on whole cores {on_whole_cores[name]:4.0f}"
        )
    return always, on_whole_cores


def main(repeats: int) -> None:
    turns = TURNS_IN_REPEAT * repeats
    print(f"resnet20, batch {WORK.batch}, ms a step, as means of {turns} turns")
    results = measure("covey", turns), measure("torch", turns)
    for which, own, peer in zip(("in all turns", "on whole cores"), *results, strict=True):
        gain = min(own[ONE], own[IN_SHARDS]) / own[TWO]
        print(
            f"  {which}, two ranks are {gain:.2f}x as fast, "
            f"and PyTorch's {peer[ONE] / peer[TWO]:.2f}x; "
            f"{TARGET}x is {'met' if gain >= TARGET else 'MISSED'}"
        )


if __name__ == "__main__":
    if sys.argv[1] == "rank":
        be_a_rank(sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
    else:
        main(int(sys.argv[2]))
