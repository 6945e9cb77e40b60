"""bf16 in trials, configs and models. tests/backend has its arithmetic."""

import numpy as np
import pytest

import covey
from runs import attempt, command, differing, files_of, write_sweep
from support import BUILD, banded_images, run, small_model

pytestmark = pytest.mark.filterwarnings("ignore:.*bf16 is emulated")
DATA = banded_images()


def weights_of(trials, **options):
    results = covey.fit(trials, DATA, progress=False, **options)
    return [each.model().weights()["out/weight"] for each in results]


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_trial_has_its_own_bits_beside_those_of_the_other_precision(is_frozen):
    base = covey.fit([covey.Trial(small_model)], DATA).model()
    options = {"start_from": base, "freeze": "conv"} if is_frozen else {}
    trials = [covey.Trial(small_model, precision=each, **options) for each in ("f32", "bf16")]
    together = weights_of(trials, workers=2)
    for trial, weight in zip(trials, together, strict=True):
        np.testing.assert_array_equal(weights_of([trial], workers=1)[0], weight)
    assert not np.array_equal(*together)
    np.testing.assert_allclose(*together, atol=5e-3)


def test_a_config_resumes_to_the_same_bits_and_not_in_another_precision(tmp_path):
    config = write_sweep(tmp_path, 200)
    flags = [
        "--set=train.precision=bf16",
        "--set=train.schedule=constant",
        "--set=sweep.halving=false",
    ]
    run(*command(config, tmp_path / "whole", *flags, "--set=train.epochs=2"))
    run(*command(config, tmp_path / "cut", *flags, "--set=train.epochs=1"))
    refusal = attempt(command(config, tmp_path / "cut", *flags[1:], "--resume"))
    assert "train.precision" in refusal.stderr
    run(*command(config, tmp_path / "cut", *flags, "--set=train.epochs=2", "--resume"))
    assert not [
        name
        for name in differing(tmp_path / "cut", files_of(tmp_path / "whole"))
        if "safetensors" in str(name)
    ]


def test_a_model_predicts_in_the_precision_that_is_asked_for(tmp_path):
    model = covey.fit([covey.Trial(small_model, precision="bf16")], DATA).model()
    exact, rough = model.predict(DATA[0]), model.predict(DATA[0], precision="bf16")
    assert 0 < abs(exact - rough).max() < 0.01
    np.testing.assert_array_equal(model.predict(DATA[0][:3], precision="bf16"), rough[:3])
    np.testing.assert_array_equal(model.predict(DATA[0]), exact)

    model.save(tmp_path / "model")
    np.savez(tmp_path / "data.npz", x=DATA[0], y=DATA[1])
    words = [BUILD / "covey", "predict", tmp_path / "model", tmp_path / "data.npz"]
    assert run(*words) != run(*words, "--precision", "bf16")
    assert "bf16" in attempt([*words, "--precision", "f16"]).stderr


def test_a_session_for_a_trial_has_the_trials_precision():
    trial = covey.Trial(small_model, precision="bf16")
    np.testing.assert_array_equal(
        weights_of([trial], session_creator=covey.Session), weights_of([trial])
    )
    with pytest.raises(covey.Error, match="gave a session in f32"):
        covey.fit([trial], DATA, session_creator=lambda graph, **_: covey.Session(graph)).model()
    with pytest.raises(covey.ArgumentError, match="its own precision"):
        covey.fit([trial], DATA, session_creator=covey.new_session(precision="bf16"))
    with pytest.raises(covey.ArgumentError, match="bf16"):
        covey.Session(covey.Graph(), precision="half")
