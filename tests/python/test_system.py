"""What surrounds a run: cores, signals, files that are written or that change, and the terminal."""

import gzip
import os
import pty
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import covey
from covey import data, nn
from support import BUILD, banded_images, run, script

COVEY = BUILD / "covey"
CONFIG = """
[data]
train = "a.csv"
target = "y"
[model]
layers = [{ type = "dense", units = "outputs" }]
"""


@pytest.fixture
def trained(tmp_path):
    classes = ("no", "y\x1b[2Jes")
    rows = "".join(f"{n % 7}.50000000000000,{classes[n % 2]}\n" for n in range(40))
    (tmp_path / "a.csv").write_text("a,y\n" + rows)
    (tmp_path / "c.toml").write_text(CONFIG)
    run(COVEY, "train", "c.toml", "--out", "run", cwd=tmp_path)
    return tmp_path


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
@pytest.mark.parametrize("setting", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}])
def test_openmp_pins_no_worker(setting, tmp_path):
    code = """
        pool = covey.Pool()
        seen = set()
        covey.fit([covey.Trial(small_model, seed=seed) for seed in range(4)], banded_images(),
                  pool=pool, on_epoch=lambda _: seen.add(len(os.sched_getaffinity(0))))
        print(len(os.sched_getaffinity(0)), pool.workers, *seen)
    """
    # As PyTorch, or another library of the same program, would load it.
    printed = run(
        *script(tmp_path, code), env=os.environ | setting | {"LD_PRELOAD": "libgomp.so.1"}
    )
    cores = len(os.sched_getaffinity(0))
    assert printed.split() == ["1", str(covey.Pool().workers), str(cores)]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_nor_does_the_copy_of_openmp_that_a_wheel_loaded_first(tmp_path):
    copy = shutil.copy(run("g++", "-print-file-name=libgomp.so").strip(), tmp_path / "libgomp-1.so")
    run(Path(sys.executable).with_name("patchelf"), "--set-soname", "libgomp-1.so", copy)
    code = f"import ctypes; ctypes.CDLL('{copy}'); import covey; print(covey.Pool().workers)"
    printed = run(sys.executable, "-c", code, env=os.environ | {"OMP_PROC_BIND": "true"})
    assert int(printed) == covey.Pool().workers


def test_an_output_keeps_its_link_and_its_mode(trained):
    expected = run(COVEY, "predict", "run", "a.csv", cwd=trained)
    (trained / "kept").mkdir()
    (trained / "link.csv").symlink_to("kept/real.csv")
    for mode in [None, 0o600]:
        if mode:
            (trained / "kept/real.csv").chmod(mode)
        run(COVEY, "predict", "run", "a.csv", "--out", "link.csv", cwd=trained)
        assert (trained / "link.csv").is_symlink()
        assert (trained / "kept/real.csv").read_text() == expected
    assert stat.S_IMODE((trained / "kept/real.csv").stat().st_mode) == 0o600


def test_an_output_may_be_a_pipe(trained):
    expected = run(COVEY, "predict", "run", "a.csv", cwd=trained)
    os.mkfifo(trained / "pipe.csv")
    received = []
    reader = threading.Thread(
        target=lambda: received.append((trained / "pipe.csv").read_text()), daemon=True
    )
    reader.start()
    run(COVEY, "predict", "run", "a.csv", "--out", "pipe.csv", cwd=trained)
    reader.join(30)
    assert received == [expected]
    assert (trained / "pipe.csv").is_fifo()
    assert run(COVEY, "predict", "run", "a.csv", "--out", "/dev/stdout", cwd=trained) == expected


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", "run", "a.csv"],
        ["inspect", "a.csv", "--set", "data.target=y"],
        ["inspect", "y\x1b[2Jes.csv"],
    ],
)
def test_no_escape_code_of_the_users_reaches_a_terminal(arguments, trained):
    screen, terminal = pty.openpty()
    subprocess.run([COVEY, *arguments], cwd=trained, stdout=terminal, stderr=terminal, check=False)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"y\\x1b[2Jes" in shown
    assert b"\x1b" not in shown


def test_a_hangup_saves_the_run(trained):
    arguments = [COVEY, "train", "c.toml", "--out", "long", "--set", "train.epochs=1000000"]
    with subprocess.Popen(
        arguments,
        cwd=trained,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        next(line for line in process.stderr if "epoch" in line)
        process.send_signal(signal.SIGHUP)
        assert "every trial is saved" in process.stderr.read()
    assert process.returncode == 130
    assert covey.load(trained / "long/trials/0000").classes[0] == "no"


@pytest.mark.parametrize("name", ["set.tfrecord", "set.csv"])
def test_a_file_that_changes_under_a_source_is_an_error(name, tmp_path):
    data.pack(banded_images(), tmp_path / "set.tfrecord")
    (tmp_path / "set.csv").write_text("text\n" + f"{' ' * 100_000}a word\n" * 90)
    source = data.open(tmp_path / name, text="text" if "csv" in name else ())
    source.read(0, 1)
    os.utime(tmp_path / name, (0, time.time() + 5))
    with pytest.raises(covey.DataError, match="has changed since it was opened"):
        source.read(1, 1)


def test_one_of_many_shards_that_changes_is_an_error(tmp_path):
    for n in range(6):
        data.pack(banded_images(3), tmp_path / f"{n}.tfrecord")
    source = data.open(tmp_path)
    os.utime(tmp_path / "0.tfrecord", (0, time.time() + 5))
    with pytest.raises(covey.DataError, match="has changed since"):
        source.read(0, 1)


def test_an_error_in_a_function_of_the_users_names_the_record(tmp_path):
    def halve(sample):
        if sample["y"] == 57:
            raise KeyError("odd one")
        return sample

    data.pack((np.ones((80, 2), "f4"), np.arange(80)), tmp_path / "a.tfrecord")
    source = data.open(tmp_path / "a.tfrecord")
    for step in (lambda: source.map(halve).read(0, 80), lambda: source.filter(halve)):
        with pytest.raises(KeyError) as caught:
            step()
        (note,) = caught.value.__notes__
        assert "a.tfrecord: record 57" in note


def test_what_is_read_before_the_first_step_does_not_grow_with_the_epochs():
    def reads_before_first_step(epochs):
        reads, counts = [], []

        def get(index):
            reads.append(index)
            return np.full(2, index % 7, "f4"), index % 2

        def stop(trial):
            counts.append(len(reads))
            trial.stop = True

        trial = covey.Trial(lambda scope, x: nn.dense(scope / "out", x, 2), epochs=epochs)
        covey.fit([trial], data.from_function(2000, get), progress=False, on_step=stop)
        return counts[0]

    assert reads_before_first_step(1) == reads_before_first_step(1000)


def test_a_last_batch_of_one_row_spoils_no_statistics():
    def network(scope, x):
        return nn.batch_norm(scope / "norm", x, decay=0.5)

    x = np.random.default_rng(0).normal(size=(129, 1)).astype("f4")
    x[-1] = 4
    steps = []
    results = covey.fit(
        [covey.Trial(network, batch_size=64)], (x, x), shuffle=False, on_step=steps.append
    )
    means = [part.mean() for part in np.split(x, [64, 97])]
    expected = means[0] / 8 + means[1] / 4 + means[2] / 2
    assert len(steps) == 3
    np.testing.assert_allclose(results.model().weights()["norm/moving_mean"], expected, atol=1e-6)


def test_predictions_keep_to_the_batches_of_training_where_samples_are_large():
    sizes = []
    spy = covey.CustomOp("spy", lambda x: (sizes.append(len(x)), x)[1], lambda _x, _y, slope: slope)

    def network(width):
        return lambda s, x: nn.dense(s / "out", spy(nn.dense(s / "wide", x, width)), 3)

    x, y = np.ones((200, 1), "f4"), np.arange(200) % 3
    for width, expected in [(8, 128), (1_000_000, 4)]:
        trial = covey.Trial(network(width), batch_size=4)
        saved = covey.fit([trial], (x[:4], y[:4]), progress=False).model().to_bytes()
        sizes.clear()
        covey.Model.from_bytes(saved, custom_ops=[spy]).predict(x[: expected + 1])
        assert sizes == [expected, 1]


def test_predictions_keep_to_the_few_rows_that_a_frozen_trunk_took():
    sizes = []
    spy = covey.CustomOp("spy", lambda x: (sizes.append(len(x)), x)[1], lambda _x, _y, slope: slope)

    def network(scope, x):
        features = covey.mean(nn.dense(scope / "base", x, 1_000_000), [1], keep_dims=True)
        return nn.dense(scope / "out", spy(features), 3)

    x, y = np.ones((64, 1), "f4"), np.arange(64) % 3
    base = {"base/weight": np.ones((1, 1_000_000), "f4"), "base/bias": np.ones(1_000_000, "f4")}
    weights = covey.Weights(base, ignore="out")
    trial = covey.Trial(network, batch_size=64, start_from=weights, freeze="base")
    model = covey.fit([trial], (x, y), progress=False).model()
    sizes.clear()
    model.predict(x)
    assert max(sizes) < 10


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"PAR1\x15\x04\x15", "Parquet"),
        (b'{"a": 1, "b": 2}\n{"a": 2, "b": 3}\n', "JSON"),
        (gzip.compress(b'[{"a": 1}]', mtime=0), "JSON"),
        (b'\xef\xbb\xbf[\r\n  { "a" : 1 }]', "JSON"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "Git LFS"),
    ],
)
def test_a_foreign_format_is_named(start, name, tmp_path):
    (tmp_path / "a.csv").write_bytes(start)
    with pytest.raises(covey.DataError, match=f"this is .*{name}"):
        data.open(tmp_path / "a.csv")


def test_gzip_members_may_start_anywhere_and_be_followed_by_zeros(tmp_path):
    def member(text):
        with (
            (tmp_path / "member").open("wb") as file,
            gzip.GzipFile("n" * 40, "wb", 0, file) as own,
        ):
            own.write(text.encode())
        return (tmp_path / "member").read_bytes()

    overhead = len(member("x" * 250_000)) - 250_000
    for short in range(1, 60, 3):
        # The first member ends just before the reader's buffer of 256 KiB does.
        padding = " " * (262_144 - short - overhead - len("a\n1.5\n"))
        members = [
            member(f"a\n1.5{padding}\n"),
            member("2.5\n"),
            bytes(700),
            member("3.5\n"),
            bytes(9),
        ]
        (tmp_path / "a.csv.gz").write_bytes(b"".join(members))
        assert data.open(tmp_path / "a.csv.gz").size == 3


def test_a_folder_of_shards_is_one_split_without_its_indices(tmp_path):
    for name in ["set-train-0.tfrecord", "set-train-1.tfrecord"]:
        data.pack(banded_images(30), tmp_path / name)
        (tmp_path / f"{name}.idx").write_text("0 200\n200 200\n")
    assert data.open(tmp_path).size == data.open(tmp_path / "set-train*").size == 60
    data.pack(banded_images(30), tmp_path / "set-test-0.tfrecord")
    with pytest.raises(covey.DataError, match=r"several splits, test and train.*set-train\*"):
        data.open(tmp_path)
    data.pack(banded_images(30), tmp_path / "more-train.tfrecord")
    with pytest.raises(covey.DataError, match=r"/\*train\*"):
        data.open(tmp_path)


def test_an_array_that_refuses_dlpack_goes_through_numpy():
    class Refusing:
        def __dlpack__(self, **_):
            raise BufferError("it has a null")

        def __array__(self, dtype=None, copy=None):
            return np.ones((3, 2), "f4")

    assert data.from_arrays(Refusing(), [0, 1, 0]).size == 3


def test_the_hubs_cache_is_found_through_variables(tmp_path, monkeypatch):
    folder = tmp_path / "deep/hub/models--some--net"
    (folder / "refs").mkdir(parents=True)
    (folder / "refs/main").write_text("abc")
    (folder / "snapshots/abc").mkdir(parents=True)
    (folder / "snapshots/abc/config.json").write_text("{}")
    covey.write_weights(folder / "snapshots/abc/model.safetensors", {"w": np.ones(1)})
    for name in ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    monkeypatch.setenv("PART", "de")
    monkeypatch.setenv("HF_HOME", "$SCRATCH/${PART}ep")
    with pytest.raises(covey.DataError, match="not the weights of"):
        covey.models.Pretrained("some/net")
