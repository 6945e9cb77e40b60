"""Searches in rounds and grids that grow, from Python and from the real command."""

import random
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import covey
from covey import nn, search
from runs import (
    CONFIG,
    attempt,
    command,
    differing,
    files_of,
    on_ranks,
    summary_of,
    with_fault,
    write_sweep,
)
from support import BUILD, banded_images, run, small_model

# The last scale diverges.
TPE = """sampler = "tpe"
trials = 22
round_size = 5
repeats = 2
refit = true
[sweep.random]
"train.learning_rate" = { type = "log_uniform", low = 1e-6, high = 1e-2 }
"model.layers.hidden.units" = { type = "integer", low = 4, high = 20 }
"train.learning_rate_scale" = [{}, { hidden = 0.5 }, { hidden = 1e36 }]
"""


def settings_in(out):
    return [trial["settings"] for trial in summary_of(out)["trials"]]


def sets(*assignments):
    return [word for each in assignments for word in ("--set", each)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    config, out = write_sweep(folder, samples=200), folder / "run"
    config.write_text(CONFIG.split("[sweep.grid]")[0] + TPE)
    run(*command(config, out, "--workers", "1"), env=with_fault("fail", 0, out))
    assert {trial["status"] for trial in summary_of(out)["trials"]} == {"done", "pruned", "failed"}
    calls = len(Path(f"{out}.log").read_text().splitlines())
    return SimpleNamespace(config=config, out=out, files=files_of(out), calls=calls)


def changed_from(unbroken, out):
    """Timing decides which checkpoint, if any, a trial last had before it failed."""
    failed = [each["id"] for each in summary_of(out)["trials"] if each["status"] == "failed"]
    timed = {f"trials/{name}/checkpoint.safetensors" for name in failed}
    return set(differing(out, unbroken.files)) - timed


def test_three_workers_and_any_number_of_ranks_write_the_same_files(unbroken, tmp_path):
    run(*command(unbroken.config, tmp_path / "1", "--workers", "3"))
    for ranks in (2, 3):
        run(*command(unbroken.config, tmp_path / str(ranks), program=on_ranks(ranks)))
    for name in "123":
        assert changed_from(unbroken, tmp_path / name) == set()


def test_kills_in_any_round_and_in_the_refit_change_no_bit(unbroken, tmp_path):
    moments = random.Random(0)
    kills = 0
    for case, share in enumerate((0.1, 0.3, 0.5, 0.7, 0.9, 0.96)):
        out = tmp_path / str(case)
        words = command(unbroken.config, out, "--resume", "--workers", str(1 + case % 3))
        for call in (int(share * unbroken.calls), moments.randrange(1, 30)):
            status = attempt(words, env=with_fault("kill", call, out)).returncode
            assert status in (0, -signal.SIGKILL)
            kills += status != 0
        run(*words)
        assert changed_from(unbroken, out) == set()
    assert kills >= 6


def test_more_trials_go_on_from_within_a_round_to_the_same_trials_and_model(unbroken, tmp_path):
    run(*command(unbroken.config, tmp_path, *sets("sweep.trials=12")))
    run(*command(unbroken.config, tmp_path, "--resume"))
    assert settings_in(tmp_path) == settings_in(unbroken.out)
    assert covey.load(tmp_path).to_bytes() == covey.load(unbroken.out).to_bytes()


def test_more_epochs_keep_the_settings_that_were_proposed(unbroken, tmp_path):
    out = shutil.copytree(unbroken.out, tmp_path / "run")
    run(*command(unbroken.config, out, "--resume", *sets("train.epochs=6")))
    assert settings_in(out) == settings_in(unbroken.out)
    assert max(trial["epochs"] for trial in summary_of(out)["trials"]) == 6


def test_the_first_settings_are_the_random_ones_and_the_last_is_not(unbroken, tmp_path):
    run(*command(unbroken.config, tmp_path, *sets("sweep.sampler=random")))
    own, drawn = settings_in(unbroken.out)[::2], settings_in(tmp_path)[::2]
    assert own[:10] == drawn[:10]
    assert own[-1] not in drawn


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("sweep.round_size=4", "sweep.round_size was 5, and is now 4"),
        ("sweep.sampler=random", "sweep.sampler was tpe"),
        ("sweep.seed=5", "sweep.seed was 1, and is now 5"),
        ("sweep.grid.train.batch_size=[32, 8]", "sweep.grid.train.batch_size was not set"),
        ("sweep.round_size=0", "round_size"),
        ("sweep.sampler=tpr", 'did you mean "tpe"'),
        ("sweep.random={}", "needs keys in [sweep.random]"),
    ],
)
def test_a_change_to_the_sampler_is_refused_by_name(change, named, unbroken):
    refused = attempt(command(unbroken.config, unbroken.out, "--resume", "--set", change))
    assert (refused.returncode, named in refused.stderr) == (2, True), refused.stderr
    assert differing(unbroken.out, unbroken.files) == []


def test_each_proposal_is_crossed_with_the_grid_and_equal_configs_count_once(tmp_path):
    config = write_sweep(tmp_path, samples=60)
    keys = sets(
        "sweep.sampler=tpe",
        "sweep.trials=100",
        "sweep.round_size=3",
        "train.learning_rate=0.01",
        "sweep.random.train.optimizer=['adam', {type='adam', beta1=0.9}, 'sgd']",
        "sweep.random.seed={type='integer', low=1, high=4}",
    )
    run(*command(config, tmp_path / "run", *keys))
    assert [each["train.batch_size"] for each in settings_in(tmp_path / "run")] == [7, 32] * 8
    files = files_of(tmp_path / "run")
    run(*command(config, tmp_path / "run", *keys, "--resume"))
    assert differing(tmp_path / "run", files) == []


def test_a_value_that_only_a_later_round_could_reach_is_refused_at_once(tmp_path):
    keys = sets(
        "sweep.sampler=tpe",
        "sweep.trials=12",
        "sweep.random.model.layers.hidden.units={type='integer', low=0, high=500}",
    )
    refused = attempt(command(write_sweep(tmp_path, samples=30), tmp_path / "run", *keys))
    assert (refused.returncode, "units" in refused.stderr) == (2, True)
    assert not (tmp_path / "run").exists()


def rate_trial(settings):
    return covey.Trial(small_model, optimizer=nn.Adam(settings["rate"]), epochs=3)


def rate_search(trials=16, trial_of=rate_trial):
    space = {"rate": search.LogUniform(1e-8, 1e-2)}
    return covey.Search(space, trial_of, trials, sampler="tpe", round_size=4)


@pytest.mark.parametrize("metric", ["loss", "accuracy"])
def test_fit_moves_towards_better_scores_over_folds_with_halving(metric):
    options = {"folds": 2, "halving": True, "progress": False}
    results = covey.fit(rate_search(), banded_images(), metric=metric, **options)
    rates = [trial.settings["rate"] for trial in results if trial.fold == 0]
    assert len(set(rates)) == 16
    assert sum(rate > 1e-4 for rate in rates[8:]) >= 6
    assert [group.status.name for group in results.groups].count("done") == 8


def test_a_failed_trial_that_succeeds_on_resuming_changes_no_later_round(tmp_path):
    def on_epoch(trial):
        if trial.index in (1, 9):
            raise OSError("out of luck")

    options = {"validation": 0.3, "out": tmp_path, "resume": True, "progress": False}
    first = covey.fit(rate_search(), banded_images(), on_epoch=on_epoch, **options)
    again = covey.fit(rate_search(), banded_images(), **options)
    assert [trial.index for trial in first if trial.status.name == "failed"] == [1, 9]
    assert {trial.status.name for trial in again} == {"done"}
    assert [trial.settings for trial in again] == [trial.settings for trial in first]


def test_a_search_that_stops_between_rounds_is_unfinished():
    stop = covey.StopSource()
    totals = set()

    def on_progress(progress):
        totals.add(progress.trials)
        if progress.done == 4:
            stop.request_stop()

    results = covey.fit(
        rate_search(), banded_images(), stop=stop, on_progress=on_progress, progress=False
    )
    assert [trial.status.name for trial in results] == ["done"] * 4 + ["unfinished"] * 4
    assert totals == {16}


def test_a_search_that_makes_no_sense_is_refused():
    data = banded_images()
    with pytest.raises(ValueError, match="trials"):
        covey.fit(rate_search(0), data)
    with pytest.raises(ValueError, match="one key or more"):
        covey.fit(covey.Search({}, rate_trial, 3), data)
    with pytest.raises(TypeError, match="Trial"):
        covey.fit(rate_search(trial_of=lambda settings: settings), data)


def weights_by_setting(out):
    return {
        str(sorted(trial["settings"].items())): (
            out / "trials" / trial["id"] / "weights.safetensors"
        ).read_bytes()
        for trial in summary_of(out)["trials"]
    }


@pytest.mark.parametrize(
    ("key", "before", "after"),
    [
        ("train.batch_size", "[7, 32]", "[5, 32, 16, 7]"),
        ("train.epochs", "[1, 3]", "[1, 2, 3]"),
        ("data.train", "['data.npz', 'other.npz']", "['third.npz', 'data.npz', 'other.npz']"),
        ("train.clip_norm", None, "[0.1, 0]"),
    ],
)
def test_a_grid_gains_values_and_keeps_its_trials(key, before, after, tmp_path):
    for name, samples in (("other", 50), ("third", 70)):
        write_sweep(tmp_path, samples)
        (tmp_path / "data.npz").rename(tmp_path / f"{name}.npz")
    config, out = write_sweep(tmp_path, samples=60), tmp_path / "run"
    usual = sets("sweep.halving=false", "sweep.folds=2")
    run(*command(config, out, *usual, *(sets(f"sweep.grid.{key}={before}") if before else [])))
    stamps = {path: path.stat().st_mtime_ns for path in out.glob("trials/*/*.safetensors")}
    grown = [*usual, *sets(f"sweep.grid.{key}={after}")]
    run(*command(config, out, *grown, "--resume"))
    assert "samples/s" not in attempt(command(config, out, *grown, "--resume")).stderr
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    run(*command(config, tmp_path / "fresh", *grown))
    assert weights_by_setting(out) == weights_by_setting(tmp_path / "fresh")
    assert covey.load(out).to_bytes() == covey.load(tmp_path / "fresh").to_bytes()


def test_the_report_of_real_runs_has_what_differs_and_what_mattered(tmp_path):
    config = write_sweep(tmp_path, samples=150)
    # No gradient is large enough to be clipped.
    grid = sets("sweep.grid={'train.clip_norm'=[1e8, 1e9], 'train.learning_rate'=[0, 1e-4, 1e-3]}")
    for name, rate in (("a", 0.2), ("b", 0.4)):
        run(*command(config, tmp_path / name, *grid, *sets(f"model.layers.dropout_0.rate={rate}")))
    run(BUILD / "covey", "report", "a", "b", cwd=tmp_path)
    page = (tmp_path / "comparison.html").read_text()
    assert "model.layers.dropout_0.rate</th><td>0.2</td><td>0.4</td>" in page
    assert "train.schedule.type" not in page
    own = (tmp_path / "a" / "report.html").read_text().split("mattered most")[1]
    assert own.index("train.learning_rate") < own.index("train.clip_norm")
    assert covey.report([tmp_path / "a"], tmp_path / "a.html").read_text().endswith(own)
    with pytest.raises(ValueError, match="must end in"):
        covey.report([tmp_path / "a", tmp_path / "b"], tmp_path / "a" / "run.json")
