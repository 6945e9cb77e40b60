"""Run folders that earlier versions wrote. Add one for each new format, and never change one."""

import shutil

import numpy as np
import pytest

import covey
from runs import summary_of
from support import ROOT


@pytest.mark.parametrize(
    "stored", sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda path: path.name
)
def test_a_stored_run_predicts_reports_and_goes_on(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "copy")
    expected = np.loadtxt(folder / "predictions.csv", delimiter=",", skiprows=1, usecols=(2, 3))
    predicted = covey.load(folder / "run").predict(folder / "plants.csv")
    np.testing.assert_allclose(predicted, expected, atol=1e-5)
    assert "fern" in covey.report(folder / "run").read_text()

    epochs = []
    covey.train(
        folder / "sweep.toml",
        folder / "run",
        set=["train.epochs=3"],
        resume=True,
        on_epoch=lambda trial: epochs.append(trial.epoch),
    )
    assert epochs == [3, 3]
    assert [trial["epochs"] for trial in summary_of(folder / "run")["trials"]] == [3, 3]
