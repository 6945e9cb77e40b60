"""A step of resnet20 on one rank and on two, each of one core, beside DistributedDataParallel.

The cores of a shared machine change speed by the second, each by itself. So one pair of processes
takes short turns at every arrangement, and the two take turns at working alone.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import covey
from steps import in_covey
from steps.work import STANDARD, Step

WORK = STANDARD["resnet20"]
HALF = replace(WORK, batch=WORK.batch // 2)
TURNS_IN_REPEAT, STEPS_IN_TURN, TARGET = 6, 3, 1.7
# As between machines.
OVER_TCP = {"pml": "ob1", "btl": "self,tcp", "btl_tcp_if_include": "lo"}

# A step, and whether both processes take it at once.
Arrangements = dict[str, tuple[Step, bool]]


def with_covey(_rank: int, folder: Path) -> Arrangements:
    return {
        "whole": (in_covey.make_step(WORK, 1, folder), False),
        "one": (in_covey.make_step(WORK, 1, folder, shards=2), False),
        "two": (in_covey.make_step(WORK, 1, folder, shards=2, group=covey.ProcessGroup()), True),
        "apart": (in_covey.make_step(HALF, 1, folder), True),
    }


def with_torch(rank: int, folder: Path) -> Arrangements:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    importlib.import_module("torch.distributed").init_process_group(
        "gloo", f"file://{folder}/store", rank=rank, world_size=2
    )
    make_step = importlib.import_module("steps.in_torch").make_step
    return {
        "one": (make_step(WORK, 1, folder), False),
        "two": (make_step(HALF, 1, folder, is_distributed=True), True),
    }


def meeting(rank: int, folder: Path) -> Callable[[], None]:
    """A barrier at which the earlier process sleeps."""
    own, other = (os.open(folder / f"{each}.pipe", os.O_RDWR) for each in (rank, 1 - rank))

    def meet() -> None:
        os.write(other, b".")
        os.read(own, 1)

    return meet


def be_a_rank(framework: str, turns: int, folder: Path) -> None:
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    arrangements = {"covey": with_covey, "torch": with_torch}[framework](rank, folder)
    meet = meeting(rank, folder)
    seconds: dict[str, list[float]] = {name: [] for name in arrangements}
    for turn in range(turns):
        for name, (step, is_joint) in arrangements.items():
            takes_part = is_joint or turn % 2 == rank
            if takes_part:
                step()
            meet()
            began = time.perf_counter()
            for _ in range(STEPS_IN_TURN if takes_part else 0):
                step()
            seconds[name].append((time.perf_counter() - began) / STEPS_IN_TURN)
            meet()
    (folder / f"{rank}.json").write_text(json.dumps(seconds))


def milliseconds_of(framework: str, turns: int) -> dict[str, float]:
    """The mean of each arrangement's steps. A turn lasts until both processes are done."""
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(2):
            os.mkfifo(Path(folder, f"{rank}.pipe"))
        subprocess.run(
            [
                *launcher,
                sys.executable,
                "-Wignore",
                __file__,
                "rank",
                framework,
                str(turns),
                folder,
            ],
            env=os.environ | {f"OMPI_MCA_{key}": value for key, value in OVER_TCP.items()},
            check=True,
        )
        first, second = (json.loads(path.read_text()) for path in Path(folder).glob("*.json"))
    return {name: 1000 * statistics.mean(map(max, first[name], second[name])) for name in first}


def main(repeats: int) -> None:
    turns = TURNS_IN_REPEAT * repeats
    own, peer = milliseconds_of("covey", turns), milliseconds_of("torch", turns)
    gain = min(own["whole"], own["one"]) / own["two"]
    print(f"resnet20, batch {WORK.batch}, ms a step, as means of {turns} turns")
    print(f"  Covey     one rank {own['whole']:.0f}, or in two shards {own['one']:.0f}")
    print(f"            two ranks {own['two']:.0f}")
    print(f"            two processes of half a batch, which exchange nothing {own['apart']:.0f}")
    print(f"  PyTorch   one rank {peer['one']:.0f}")
    print(f"            two ranks {peer['two']:.0f}: {peer['one'] / peer['two']:.2f}x")
    print(
        f"  two ranks are {gain:.2f}x as fast; {TARGET}x is {'met' if gain >= TARGET else 'MISSED'}"
    )


if __name__ == "__main__":
    if sys.argv[1] == "rank":
        be_a_rank(sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
    else:
        main(int(sys.argv[2]))
