"""Runs of the real command on a small sweep that has all kinds of state, and their files."""

import json
import os
import subprocess
import time

import numpy as np

from support import BUILD, banded_images

# Shared memory and no other transport: nothing here needs the network.
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]

CONFIG = """
seed = 1
[data]
train = "data.npz"
validation = 0.2
augment = [{ type = "random_flip" }]
[model]
layers = [
  { type = "conv2d", filters = 8, kernel = 3 },
  { type = "batch_norm", activation = "relu" },
  { type = "flatten" },
  { type = "dense", name = "hidden", units = 16, activation = "relu" },
  { type = "dropout", rate = 0.2 },
  { type = "dense", units = "outputs" },
]
[train]
epochs = 4
schedule = "cosine"
metrics = ["roc_auc", "f1"]
[sweep]
metric = "loss"
halving = { factor = 2 }
checkpoint_interval = 0.01
[sweep.grid]
"train.learning_rate" = [1e-5, 1e-4, 1e-3]
"train.batch_size" = [7, 32]
"""


def write_sweep(folder, samples=1500):
    x, y = banded_images(samples)
    np.savez(folder / "data.npz", x=x, y=y)
    (folder / "sweep.toml").write_text(CONFIG)
    return folder / "sweep.toml"


def command(config, out, *flags, program=(BUILD / "covey",)):
    return [*program, "train", config, "--out", out, *flags]


def on_ranks(count):
    return [*MPIRUN, "-n", str(count), BUILD / "covey-mpi"]


def attempt(words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def with_fault(kind, number, out):
    """The environment in which that call on the folder `out` meets a fault; see tests/faults."""
    return os.environ | {
        "LD_PRELOAD": str(BUILD / "tests" / "libcovey_faults.so"),
        "FAULT": kind,
        "FAULT_AT": str(number),
        "FAULT_FOLDER": str(out),
        "FAULT_LOG": f"{out}.log",
    }


def files_of(out):
    """All but what depends on timing: the checkpoint before the last, events, groups' order."""
    timed = ("checkpoint.previous", "events.", "checkpoint.groups")
    return {
        str(path.relative_to(out)): path.read_bytes()
        for path in out.rglob("*")
        if path.is_file() and not path.name.startswith(timed)
    }


def differing(out, expected):
    found = files_of(out)
    return sorted(name for name in found | expected if found.get(name) != expected.get(name))


def summary_of(out):
    return json.loads((out / "results.json").read_text())


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)
