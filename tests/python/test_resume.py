"""The real command, killed, interrupted and starved of disk, and then resumed."""

import json
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import covey
from runs import (
    attempt,
    command,
    differing,
    files_of,
    summary_of,
    wait_until,
    with_fault,
    write_sweep,
)
from support import run

LONG = ["--set", "train.epochs=100000", "--set", "sweep.halving=false"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    config, out = write_sweep(folder), folder / "run"
    began = time.monotonic()
    run(*command(config, out), env=with_fault("fail", 0, out))
    calls = len(Path(f"{out}.log").read_text().splitlines())
    assert {trial["status"] for trial in summary_of(out)["trials"]} == {"done", "pruned"}
    return SimpleNamespace(
        config=config, out=out, files=files_of(out), calls=calls, seconds=time.monotonic() - began
    )


def start(words):
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_kill_at_any_of_50_moments_changes_no_bit(unbroken, tmp_path):
    """Half of the moments are times, and half are calls within saves. Resumed runs die too."""
    moments = random.Random(0)
    kills = 0
    while kills < 50:
        out = tmp_path / str(kills)
        words = command(unbroken.config, out, "--resume", "--workers", str(1 + kills % 3))
        for share in (moments.uniform(0, 0.8), moments.uniform(0, 0.3)):
            if kills % 2:
                fault = with_fault("kill", 1 + int(share * unbroken.calls), out)
                status = attempt(words, env=fault).returncode
            else:
                process = start(words)
                time.sleep(share * unbroken.seconds)
                process.kill()
                status = process.wait()
                process.communicate()
            assert status in (0, -signal.SIGKILL)
            kills += status != 0
        done = attempt(words)
        assert done.returncode == 0, done.stderr
        assert "damaged" not in done.stderr
        assert differing(out, unbroken.files) == []
        shutil.rmtree(out)


def assert_whole(out):
    for path in out.rglob("*"):
        assert path.suffix != ".tmp"
        if path.suffix == ".json":
            json.loads(path.read_text())
        if path.name == "model.json":
            covey.load(path.parent)


@pytest.mark.parametrize("kind", ["fail", "full", "kill"])
def test_a_fault_at_each_step_of_a_save_loses_nothing(kind, tmp_path):
    """A finished trial gets one more epoch, so that every file has an earlier one to lose."""
    config = write_sweep(tmp_path, samples=60)
    flags = ["--resume", "--set", "sweep.trials=1", "--set", "sweep.checkpoint_interval=100"]
    before, after, out = (tmp_path / name for name in ("before", "after", "run"))
    run(*command(config, before, *flags))
    shutil.copytree(before, after)
    flags += ["--set", "train.epochs=5", "--set", "sweep.metric=loss"]
    run(*command(config, after, *flags), env=with_fault("fail", 0, after))
    expected = files_of(after)
    struck = set()
    for number in range(1, len(Path(f"{after}.log").read_text().splitlines()) + 1):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(before, out)
        log = Path(f"{out}.log")
        log.write_text("")
        broken = attempt(command(config, out, *flags), env=with_fault(kind, number, out))
        for line in log.read_text().splitlines()[number - 1 : number]:
            call, path = line.split(" ", 1)
            struck.add((call, re.sub(r"\.\d+\.tmp$", "", Path(path).name)))
            if kind == "kill":
                assert broken.returncode == -signal.SIGKILL
            elif call != "fsync_folder":  # Some file systems cannot, and the rename stands.
                assert broken.returncode == 1, line
                assert re.search(rf"{out}.*: cannot .*No space left", broken.stderr)
                assert_whole(out)
        assert list(out.glob("trials/0000/checkpoint*.safetensors"))
        covey.load(out / "trials" / "0000")
        resumed = attempt(command(config, out, *flags))
        assert resumed.returncode == 0, resumed.stderr
        assert "damaged" not in resumed.stderr
        assert differing(out, expected) == []
    for name in ("checkpoint.safetensors", "metrics.jsonl", "results.json", "run.json"):
        assert {(call, name) for call in ("open", "write", "fsync", "rename")} <= struck
    assert ("rename", "checkpoint.previous.safetensors") in struck


def test_a_full_disk_at_any_moment_of_a_new_run_leaves_it_resumable(unbroken, tmp_path):
    for number in [*range(1, 10), *random.Random(0).sample(range(10, unbroken.calls // 2), 8)]:
        out = tmp_path / f"run{number}_"
        words = command(unbroken.config, out, "--resume")
        broken = attempt(words, env=with_fault("full", number, out))
        assert (broken.returncode, str(out) in broken.stderr) == (1, True)
        assert_whole(out)
        run(*words)
        assert differing(out, unbroken.files) == []


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_prints_the_command_that_resumes(sent, tmp_path):
    config = write_sweep(tmp_path, samples=20_000)
    flags = ["--set", "sweep.checkpoint_interval='1 h'", "--set", "sweep.trials=2"]
    run(*command(config, tmp_path / "whole", *flags))
    out = tmp_path / "it's cut"
    process = start(command(config, out, *flags))
    wait_until(lambda: list(out.glob("trials/*/metrics.jsonl")))
    process.send_signal(sent)
    said = process.communicate()[1]
    assert process.returncode == 130
    assert len(list(out.glob("trials/*/checkpoint.safetensors"))) == 2
    run("sh", "-c", said.splitlines()[-1])
    assert differing(out, files_of(tmp_path / "whole")) == []


def test_a_second_signal_exits_at_once(unbroken, tmp_path):
    process = start(command(unbroken.config, tmp_path, *LONG))
    wait_until(lambda: list(tmp_path.glob("trials/*/metrics.jsonl")))
    for sent in (signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
        process.send_signal(sent)
    assert "to go on" not in process.communicate()[1]
    assert process.returncode == 130


def test_a_folder_is_refused_while_its_run_lives_and_not_after(unbroken, tmp_path):
    words = command(unbroken.config, tmp_path, *LONG, "--quiet")
    process = start(words)
    try:
        wait_until((tmp_path / "results.json").exists)
        for flags in ([], ["--resume"]):
            second = attempt([*words, *flags])
            assert (second.returncode, "in use by another run" in second.stderr) == (2, True)
        assert covey.report(tmp_path).read_text().startswith("<!")
    finally:
        process.kill()
        process.communicate()
    assert "already holds a run" in attempt(words).stderr
    again = attempt([*words, "--resume", "--set", "sweep.time_limit=0.01"])
    assert "time limit is reached" in again.stderr


@pytest.mark.parametrize("damage", ["flip", "cut", "empty", "swap", "both"])
def test_a_damaged_checkpoint_is_reported_and_the_one_before_is_used(damage, unbroken, tmp_path):
    out = shutil.copytree(unbroken.out, tmp_path / "run")
    winner = summary_of(out)["best"]
    latest = out / "trials" / winner / "checkpoint.safetensors"
    sound = latest.read_bytes()
    other = next(path for path in out.glob("trials/*/checkpoint.safetensors") if path != latest)
    latest.write_bytes(
        {
            "flip": sound[:-99] + bytes([sound[-99] ^ 1]) + sound[-98:],
            "cut": sound[:-1],
            "swap": other.read_bytes(),
        }.get(damage, b"")
    )
    if damage == "both":
        latest.with_name("checkpoint.previous.safetensors").write_bytes(sound[:300])
    resumed = attempt(command(unbroken.config, out, "--resume"))
    assert f"{latest}: " in resumed.stderr
    assert "the one before it is used" in resumed.stderr
    assert ("starts again" in resumed.stderr) == (damage == "both")
    assert (f"trial {winner} epoch 1 " in resumed.stderr) == (damage == "both")
    assert differing(out, unbroken.files) == []


def test_resuming_a_finished_run_trains_nothing_and_mends_its_other_files(unbroken, tmp_path):
    out = shutil.copytree(unbroken.out, tmp_path / "run")
    for name in ("results.json", "trials/0001/metrics.jsonl", "trials/0004/weights.safetensors"):
        (out / name).write_text("damage")
    assert "samples/s" not in attempt(command(unbroken.config, out, "--resume")).stderr
    assert differing(out, unbroken.files) == []


def test_more_epochs_extend_a_run_and_its_schedule_keeps_its_length(unbroken, tmp_path):
    out = shutil.copytree(unbroken.out, tmp_path / "run")
    run(*command(unbroken.config, out, "--resume", "--set", "train.epochs=7"))
    fixed = ["--set", "train.epochs=7", "--set", "train.schedule.epochs=4"]
    run(*command(unbroken.config, tmp_path / "fresh", *fixed))
    assert [trial["epochs"] for trial in summary_of(out)["trials"]].count(7) == 1
    changed = differing(out, files_of(tmp_path / "fresh"))
    assert {Path(name).name for name in changed} == {"config.toml", "run.json"}


def test_more_trials_extend_a_run_to_the_same_winner(unbroken, tmp_path):
    run(*command(unbroken.config, tmp_path, "--set", "sweep.trials=3"))
    limits = ["--set", "sweep.memory_limit=1GB", "--set", "train.memory_limit=1GB"]
    run(*command(unbroken.config, tmp_path, "--resume", *limits))
    for key in ("best", "confusion"):
        assert summary_of(tmp_path)[key] == summary_of(unbroken.out)[key]
    assert covey.load(tmp_path).to_bytes() == covey.load(unbroken.out).to_bytes()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("seed=2", "seed was 1, and is now 2"),
        ("train.epochs=3", "epochs was 4, and is now 3"),
        ("model.layers.hidden.units=17", "model.layers.hidden.units was 16, and is now 17"),
        ("train.optimizer=sgd", "train.optimizer."),
        ("data.validation=0.3", "data.validation was 0.2"),
        ("data.augment=[]", "data.augment was"),
        ("sweep.halving.factor=3", "halving was"),
        ("sweep.goal=maximize", "goal was minimize"),
        ("sweep.grid.train.batch_size=[7, 16]", "train.batch_size was 32, and is now 16"),
        ("sweep.grid.train.batch_size=[32]", "no longer has trial 0000, with train.batch_size = 7"),
        ("sweep.repeats=2", "repeats was 1, and is now 2"),
    ],
)
def test_any_other_change_is_refused_by_name(change, named, unbroken):
    refused = attempt(command(unbroken.config, unbroken.out, "--resume", "--set", change))
    assert refused.returncode == 2
    assert named in refused.stderr
    assert differing(unbroken.out, unbroken.files) == []


def test_the_data_may_move_but_not_change_and_predicting_needs_none(unbroken, tmp_path):
    moved = shutil.copytree(unbroken.config.parent, tmp_path / "moved")
    words = command(moved / "sweep.toml", moved / "run", "--resume")
    run(*words)
    arrays = dict(np.load(moved / "data.npz"))
    arrays["x"][777, 3, 3] ^= 1
    np.savez(moved / "data.npz", **arrays)
    assert re.search("the (training|validation) data was .* checksum", attempt(words).stderr)
    (moved / "data.npz").unlink()
    assert covey.load(moved / "run").predict(arrays["x"]).shape == (1500, 3)


def test_each_trials_config_trains_it_alone_to_the_same_bits(unbroken, tmp_path):
    for trial in sorted(unbroken.out.glob("trials/*")):
        run(*command(trial / "config.toml", tmp_path / trial.name))
        alone = tmp_path / trial.name / "trials" / "0000"
        for name in ("weights.safetensors", "metrics.jsonl", "config.toml"):
            assert (alone / name).read_bytes() == (trial / name).read_bytes()
