"""Search, halving, folds, callbacks, ensembles and run folders from Python, and the live table."""

import csv
import os
import pickle
import pty
import re
import subprocess
import sys

import numpy as np
import pytest

import covey
from covey import nn, search
from runs import attempt, command, summary_of, write_sweep
from support import banded_images, run, script, small_model


def trials_of(settings, epochs=4):
    return [
        covey.Trial(small_model, optimizer=nn.Adam(each["rate"]), epochs=epochs, settings=each)
        for each in settings
    ]


def test_search_keeps_the_types_of_its_values():
    assert search.grid({"a": [True, "x", 1.5, 1.5], "b": [2]}) == [
        {"a": value, "b": 2} for value in (True, "x", 1.5)
    ]
    space = {"rate": search.LogUniform(1e-4, 1), "size": search.Integer(1, 9), "kind": ["a", "b"]}
    draws = search.random(space, 20, seed=3)
    assert {tuple(map(type, each.values())) for each in draws} == {(str, float, int)}
    assert draws[:5] == search.random(space, 5, seed=3) != search.random(space, 5)


def test_halving_over_folds_gives_an_average_that_is_tested_saved_and_pickled(tmp_path):
    x, y = banded_images(150)
    results = covey.fit(
        trials_of(search.grid({"rate": [0.0, 1e-5, 1e-3]})),
        (x[:120], y[:120]),
        test=(x[120:], y[120:]),
        metric="loss",
        folds=3,
        halving=True,
        out=tmp_path,
    )
    assert [group.status.name for group in results.groups] == ["done", "pruned", "pruned"]
    winner = results.groups[0]
    table = results.to_pandas()
    losses = table[table.rate == 1e-3].validation_loss
    assert sorted(table[table.rate == 1e-3].fold) == [0, 1, 2]
    assert winner.mean["validation_loss"] == pytest.approx(losses.mean())
    assert winner.deviation["validation_loss"] == pytest.approx(losses.std())

    mean = np.mean([results[index].model().predict(x[120:]) for index in winner.trials], axis=0)
    for model in (results.model(), covey.load(tmp_path), covey.load_ensemble(tmp_path, 3)):
        np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(x[120:]), mean, 1e-5)
    loss = -np.log(mean[np.arange(30), y[120:]]).mean()
    assert results.test["test_loss"] == pytest.approx(loss, rel=1e-4)
    counts = np.zeros((3, 3), int)
    np.add.at(counts, (y[120:], mean.argmax(axis=1)), 1)
    assert summary_of(tmp_path)["confusion"]["counts"] == counts.tolist()

    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert [int(row["id"]) for row in rows] == results.ranking
    assert float(rows[0]["mean_validation_loss"]) == winner.mean["validation_loss"]


def test_callbacks_steer_a_trial_and_an_exception_fails_it_alone():
    kept = []

    def on_epoch(trial):
        kept.append(trial)
        trial.learning_rate /= 2
        trial.stop = trial.epoch == 3
        assert trial.index == 0, "not this one"

    results = covey.fit(trials_of([{"rate": 0.5**9}] * 2), banded_images(), on_epoch=on_epoch)
    assert [each.learning_rate for each in kept if each.index == 0] == [0.5**10, 0.5**11, 0.5**12]
    assert (results[0].status.name, len(results[0].history)) == ("done", 3)
    with pytest.raises(AssertionError, match="not this one"):
        results[1].model()


def test_ctrl_c_saves_and_resuming_gives_the_same_bits(tmp_path):
    def interrupt(progress):
        if progress.samples > 0:
            raise KeyboardInterrupt

    trials, data = trials_of([{"rate": 1e-3}, {"rate": 1e-4}], epochs=20), banded_images(3000)
    with pytest.raises(KeyboardInterrupt):
        covey.fit(trials, data, out=tmp_path, on_progress=interrupt)
    assert summary_of(tmp_path)["best"] is None
    seen = []
    resumed = covey.fit(trials, data, out=tmp_path, resume=True, on_progress=seen.append)
    assert 0 < seen[0].samples < seen[-1].samples == 2 * 20 * 3000
    assert resumed.model().to_bytes() == covey.fit(trials, data).model().to_bytes()

    (tmp_path / "trials" / "0001" / "checkpoint.safetensors").write_text("damage")
    with pytest.warns(RuntimeWarning, match="checkpoint is damaged"):
        covey.fit(trials, data, out=tmp_path, resume=True)


@pytest.mark.parametrize("out", ["None", "sys.argv[2]"])
def test_memory_does_not_grow_with_the_trials_that_wait(out, tmp_path):
    """Each has 2.4 MB of weights, so 56 more would hold 130 MB, and with Adam's state 400 MB."""
    words = script(
        tmp_path,
        f"""
        def wide(scope, x):
            return nn.dense(scope / "out", nn.dense(scope / "wide", covey.flatten(x), 4000), 3)

        trials = [covey.Trial(wide, seed=seed, epochs=2) for seed in range(int(sys.argv[1]))]
        options = dict(halving=True, memory_limit=40_000_000, out={out})
        results = covey.fit(trials, banded_images(8), **options)
        assert all(each.model().predict(banded_images(2)[0]).shape == (2, 3) for each in results)
        print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        """,
    )
    few, many = (int(run(*words, count, tmp_path / count)) / 1000 for count in ("8", "64"))
    assert many < few + 65


def in_terminal(words, **variables):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "80", "LINES": "24"} | variables
    process = subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | environment
    )
    os.close(theirs)
    shown = b""
    try:
        while more := os.read(ours, 65536):
            shown += more
    except OSError:  # How Linux says that the other side has closed.
        os.close(ours)
    assert process.wait() == 0
    return shown.decode()


def test_a_terminal_gets_a_live_table_and_a_pipe_plain_lines(tmp_path):
    config = write_sweep(tmp_path, samples=20_000)
    heading = "trial  progress    epoch  loss "
    shown = in_terminal(command(config, tmp_path / "a"))
    assert "\x1b[1m" + heading in shown
    # Which trials and epochs are caught depends on the machine, so this holds for any table.
    tables = re.findall(r"\x1b\[1m(.*?)\r\x1b\[(\d+)A\x1b\[J", shown, re.DOTALL)
    assert len(tables) == shown.count(heading)
    for table, lines_erased in tables:
        assert table.count("\n") == int(lines_erased)
        assert re.search(r"\n000\d +[#.]{10} +\d/4 +([\d.e+-]+ +){2}[\d,]+ +(\d+s|-)", table)
    plain = in_terminal(command(config, tmp_path / "b", "--set", "sweep.trials=2"), NO_COLOR="1")
    assert heading in plain
    assert "\x1b[1m" not in plain
    assert in_terminal(command(config, tmp_path / "c", "--set", "sweep.trials=1", "--quiet")) == ""
    code = f"import covey; covey.train({str(config)!r}, {str(tmp_path / 'd')!r})"
    assert heading in in_terminal([sys.executable, "-c", code])

    piped = attempt(command(config, tmp_path / "e", "--set", "sweep.trials=2")).stderr
    assert "trial 0001 pruned after epoch 1\n" in piped
    assert not set(piped) & {"\x1b", "\r"}
