"""The winner, trained again on all the data, against a plain trial of that data."""

import numpy as np
import pandas as pd
import pytest

import covey
from covey import nn
from runs import attempt, command, summary_of, write_sweep
from support import banded_images, run, small_model

X, Y = banded_images(150)
QUIET = {"progress": False}


def trial(rate, epochs=4, **more):
    return covey.Trial(small_model, optimizer=nn.Adam(rate), epochs=epochs, **more)


def assert_same(model, expected):
    np.testing.assert_array_equal(model.predict(X), expected.predict(X))


def plain(one, count=120):
    result = covey.fit([one], (X[:count], Y[:count]), metric="loss", **QUIET).best()
    assert result.best_epoch == one.epochs
    return result.model()


@pytest.mark.parametrize("is_share", [True, False])
def test_it_is_the_winning_trial_on_all_data_and_takes_the_test(is_share, tmp_path):
    count, validation = (120, 0.25) if is_share else (90, (X[90:120], Y[90:120]))
    results = covey.fit(
        [trial(1e-6), trial(1e-3)],
        (X[:count], Y[:count]),
        validation=validation,
        test=(X[120:], Y[120:]),
        metric="loss",
        refit=True,
        out=tmp_path,
        **QUIET,
    )
    expected = plain(trial(1e-3, results.best().best_epoch))
    assert_same(results.model(), expected)
    assert_same(covey.load(tmp_path), expected)
    assert [refit.index for refit in results.refits] == [1]
    assert results.test["test_loss"] == expected.evaluate((X[120:], Y[120:]))["loss"]
    assert summary_of(tmp_path)["format"] == 2
    assert "trained again on all the data" in (tmp_path / "report.html").read_text()


def test_it_stops_at_the_best_epoch_of_the_whole_schedule():
    # The highest loss is that of the first epoch.
    cosine = trial(1e-3, 5, schedule=nn.CosineSchedule())
    options = {"validation": 0.25, "metric": "loss", "goal": "maximize", "refit": True}
    results = covey.fit([cosine], (X[:120], Y[:120]), **options, **QUIET)
    assert results.best().best_epoch == 1
    assert_same(results.model(), plain(trial(1e-3, 1, schedule=nn.CosineSchedule(steps=5 * 4))))


def test_it_keeps_its_last_epoch_and_callbacks_know_the_trial():
    seen = []

    def on_epoch(control):
        if "validation_loss" not in control.metrics:
            seen.append(control.index)
            control.learning_rate = 1

    options = {"validation": 0.25, "metric": "loss", "refit": True, "on_epoch": on_epoch}
    (refit,) = covey.fit([trial(1e-6, 2), trial(1e-3, 2)], (X, Y), **options, **QUIET).refits
    first, last = (epoch.metrics["train_loss"] for epoch in refit.history)
    assert (seen, refit.best_epoch, last > first) == ([1, 1], 2, True)


def test_folds_become_one_model_and_repeats_are_averaged():
    options = {"folds": 3, "repeats": 2, "metric": "loss", "refit": True}
    results = covey.fit([trial(1e-3, 3)], (X[:120], Y[:120]), **options, **QUIET)
    assert {each.best_epoch for each in results} == {3}
    expected = [plain(trial(1e-3, 3, seed=seed)) for seed in (0, 1)]
    assert_same(results.model(), covey.Model.average(expected))


def test_a_mix_keeps_its_shares_and_folds_their_mean_epochs(tmp_path):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(300, 3)), columns=["a", "b", "c"])
    table["y"] = table.a * table.b + generator.normal(size=300)
    results = covey.train_table(table, "y", tmp_path, set=["sweep.refit=true"], **QUIET)
    groups = [group for group in results.groups if group.share > 0]
    assert len(groups) > 1
    for group, refit in zip(groups, results.refits, strict=True):
        epochs = np.mean([results[index].best_epoch for index in group.trials])
        assert (refit.index, len(refit.history)) == (group.trials[0], int(epochs + 0.5))
    mean = sum(
        group.share * refit.model().predict(table)
        for group, refit in zip(groups, results.refits, strict=True)
    )
    np.testing.assert_allclose(covey.load(tmp_path).predict(table), mean, atol=1e-5)


def test_a_refit_that_is_stopped_or_fails_gives_no_other_model_and_resumes(tmp_path):
    def run_with(on_step):
        options = {"validation": 0.25, "metric": "loss", "refit": True, "resume": True}
        data = (X[:120], Y[:120])
        return covey.fit([trial(1e-3)], data, out=tmp_path, on_step=on_step, **options, **QUIET)

    def fail_in_refit(control):
        if control.steps == 14:  # The search has only 12.
            raise OSError("out of luck")

    with pytest.warns(RuntimeWarning, match="refit of trial 0000 failed"):
        failed = run_with(fail_in_refit)
    with pytest.raises(OSError, match="out of luck"):
        failed.model()
    with pytest.raises(covey.DataError, match="refit failed"):
        covey.load(tmp_path)

    def interrupt(note):
        if note.startswith("refit"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        covey.fit(
            [trial(1e-3)],
            (X[:120], Y[:120]),
            **{"validation": 0.25, "metric": "loss", "refit": True, "resume": True},
            out=tmp_path,
            on_note=interrupt,
        )
    with pytest.raises(covey.DataError, match="refit has not finished"):
        covey.load(tmp_path)
    assert_same(run_with(None).model(), plain(trial(1e-3)))


def test_a_finished_run_gains_a_refit_which_follows_its_winner(tmp_path):
    config, out = write_sweep(tmp_path, samples=120), tmp_path / "run"
    refit = ["--set", "sweep.refit=true", "--set", "sweep.halving=false"]
    run(*command(config, out, *refit[2:], "--set", "sweep.trials=2"))
    before = covey.load(out).to_bytes()
    assert "refitted" in run(*command(config, out, *refit, "--set", "sweep.trials=2", "--resume"))
    assert covey.load(out).to_bytes() != before
    run(*command(config, out, *refit, "--resume"))
    run(*command(config, tmp_path / "fresh", *refit))
    assert int(summary_of(out)["refit"][0]["of"]) >= 2
    assert covey.load(out).to_bytes() == covey.load(tmp_path / "fresh").to_bytes()


def test_a_file_of_validation_rows_joins_a_table(tmp_path):
    rows = [f"{row % 7}.5,{'ab'[row % 2]},{row % 7 * 3 + row % 2}.25\n" for row in range(100)]
    (tmp_path / "train.csv").write_text("n,kind,y\n" + "".join(rows[:60]))
    (tmp_path / "held.csv").write_text("n,kind,y\n" + "".join(rows[60:]))
    (tmp_path / "table.toml").write_text("""
        data = { train = "train.csv", validation = "held.csv", target = "y" }
        model.layers = [{ type = "dense", units = 1 }]
        train = { epochs = 30, batch_size = 10, learning_rate = 0.05 }
        sweep = { refit = true, metric = "validation_rmse" }""")
    results = covey.train(tmp_path / "table.toml", tmp_path / "run", **QUIET)
    assert results.refits[0].history[-1].steps == 10 * results.best().best_epoch
    assert covey.load(tmp_path / "run").evaluate(tmp_path / "held.csv")["rmse"] < 0.1


def test_without_validation_it_is_refused_before_anything_is_written(tmp_path):
    keys = ["--set", "sweep.refit=true", "--set", "data.validation=0"]
    refused = attempt(command(write_sweep(tmp_path, samples=30), tmp_path / "run", *keys))
    assert (refused.returncode, "refit needs validation" in refused.stderr) == (2, True)
    assert not (tmp_path / "run").exists()
