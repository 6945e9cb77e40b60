"""Run folders that releases wrote. Add some for each new format, and never change one."""

import io
import shutil

import pandas as pd
import pytest

import covey
from runs import summary_of
from support import BUILD, ROOT, run

STORED = ROOT / "tests" / "stored"

# Each finished run, with the data that its predictions.csv is of.
FINISHED = {
    "format_1": "plants.csv",
    "format_1_forecast": "sales.csv",
    "format_1_images": "pictures",
    "format_1_skipping": "pictures/a/0.png",
    "format_1_text": "reviews.csv",
    "format_1_untidy": "shops.csv",
    "format_2": "shops.csv",
    "format_2_groups": "sales.csv",
    "format_2_mix": "orders.csv",
    "format_2_refit": "sales.csv",
}
# Its grid cannot change.
WITH_TPE = "format_2_refit"
INTERRUPTED = "format_1_interrupted"


def check_predictions(folder, data):
    found = pd.read_csv(io.StringIO(run(BUILD / "covey", "predict", "run", data, cwd=folder)))
    expected = pd.read_csv(folder / "predictions.csv")
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5, atol=1e-5)


def test_every_stored_run_is_tested():
    assert {path.name for path in STORED.iterdir()} == {*FINISHED, INTERRUPTED}


@pytest.mark.parametrize("name", FINISHED)
def test_a_stored_run_predicts_reports_and_goes_on(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "copy")
    check_predictions(folder, FINISHED[name])
    page = covey.report(folder / "run").read_text()
    assert all(word in page for word in ["0000", *covey.load(folder / "run").classes])

    epochs = []
    covey.train(
        folder / "sweep.toml",
        folder / "run",
        set=["train.epochs=3"],
        resume=True,
        on_epoch=lambda trial: epochs.append(trial.epoch),
    )
    assert set(epochs) == {3}
    assert [trial["epochs"] for trial in summary_of(folder / "run")["trials"]] == epochs


@pytest.mark.parametrize("name", [name for name in FINISHED if name != WITH_TPE])
def test_a_stored_run_gains_a_grid_and_keeps_its_trials(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "copy")
    count = len(summary_of(folder / "run")["trials"])
    trained = set()
    covey.train(
        folder / "sweep.toml",
        folder / "run",
        set=["sweep.grid.train.clip_value=[0.5, 0]"],
        resume=True,
        on_epoch=lambda trial: trained.add(trial.index),
    )
    assert trained == set(range(count, 2 * count))


def test_a_run_that_was_stopped_within_an_epoch_ends_as_its_release_ended_it(tmp_path):
    folder = shutil.copytree(STORED / INTERRUPTED, tmp_path / "copy")
    steps = []
    covey.train(
        folder / "sweep.toml",
        folder / "run",
        resume=True,
        on_step=lambda trial: steps.append(trial.steps),
    )
    assert steps == [12, 13, 14, 15, 16]
    check_predictions(folder, "houses.csv")
