"""covey-mpi under the real mpirun, on this machine."""

import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from runs import (
    MPIRUN,
    attempt,
    command,
    differing,
    files_of,
    on_ranks,
    wait_until,
    with_fault,
    write_sweep,
)
from support import BUILD, run

DIVERGING = ["--set", "sweep.grid.train.learning_rate=[1e-5, 1e30, 1e-4, 1e-3]"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    config = write_sweep(folder, samples=6000)
    table = run(*command(config, folder / "run", *DIVERGING))
    assert all(word in table for word in ("failed", "pruned"))
    return SimpleNamespace(config=config, files=files_of(folder / "run"), table=table)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_any_number_of_ranks_writes_the_folder_of_one_process(ranks, alone, tmp_path):
    table = run(*command(alone.config, tmp_path, *DIVERGING, program=on_ranks(ranks)))
    assert differing(tmp_path, alone.files) == []
    assert table.splitlines()[:-1] == alone.table.splitlines()[:-1]


def ranks_of(launcher):
    threads = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    return sorted(int(child) for path in threads for child in path.read_text().split())


@pytest.mark.parametrize(("victim", "ranks"), [(0, 2), (2, 1)])
def test_after_a_rank_dies_any_number_of_ranks_finishes(victim, ranks, alone, tmp_path):
    words = command(alone.config, tmp_path, *DIVERGING, program=on_ranks(3))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as launcher:
        wait_until(lambda: list(tmp_path.glob("trials/*/checkpoint.safetensors")))
        os.kill(ranks_of(launcher)[victim], signal.SIGKILL)
    assert launcher.returncode != 0
    assert differing(tmp_path, alone.files) != []
    run(*command(alone.config, tmp_path, *DIVERGING, "--resume", program=on_ranks(ranks)))
    assert differing(tmp_path, alone.files) == []


def test_a_signal_to_one_rank_saves_all(alone, tmp_path):
    endless = ["--set", "train.epochs=100000", "--set", "sweep.halving=false"]
    words = command(alone.config, tmp_path, *endless, program=on_ranks(2))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as launcher:
        wait_until(lambda: len(list(tmp_path.glob("trials/*/checkpoint.safetensors"))) == 6)
        os.kill(ranks_of(launcher)[1], signal.SIGTERM)
        said = launcher.communicate()[1].decode()
    assert launcher.returncode == 130
    assert said.count("mpirun -n 2 ") == 1


def test_one_ranks_full_disk_ends_all_with_one_message(alone, tmp_path):
    out = tmp_path / "run"
    fault = with_fault("full", 12, out)
    exports = [f"{name}={fault[name]}" for name in fault if name.startswith(("FAULT", "LD_PRE"))]
    own = command(alone.config, out, *DIVERGING, program=[BUILD / "covey-mpi"])
    broken = attempt([*MPIRUN, "-n", "1", *own, ":", "-n", "1", "env", *exports, *own])
    assert broken.returncode == 1
    assert broken.stderr.count("No space left") == 1
    assert not list(out.rglob("*.tmp"))
    run(*command(alone.config, out, *DIVERGING, "--resume"))
    assert differing(out, alone.files) == []


def test_a_mistake_is_reported_once_and_ranks_must_agree(alone, tmp_path):
    refused = attempt(command(alone.config, tmp_path, "--set", "sed=1", program=on_ranks(3)))
    assert (refused.returncode, refused.stderr.count("unknown key")) == (2, 1)
    own = command(alone.config, tmp_path, program=[BUILD / "covey-mpi"])
    split = attempt([*MPIRUN, "-n", "1", *own, ":", "-n", "1", *own, "--set", "seed=2"])
    assert (split.returncode, "do not all see the same" in split.stderr) == (2, True)
    assert not list(tmp_path.iterdir())
