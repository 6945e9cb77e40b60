"""A run folder's files, as TensorBoard, safetensors and pandas read them."""

import json

import numpy as np
import pandas
import pytest
from safetensors import safe_open
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

import covey
from runs import summary_of, write_sweep


def test_tensorboard_loads_each_epoch_once_also_after_a_cut_and_a_resume(tmp_path):
    config, out = write_sweep(tmp_path), tmp_path / "run"
    covey.train(config, out)
    events = next((out / "trials" / summary_of(out)["best"]).glob("events.*"))
    events.write_bytes(events.read_bytes()[:-5])
    with pytest.warns(RuntimeWarning, match="cosine"):
        covey.train(config, out, resume=True, set=["train.epochs=6"])

    board = EventMultiplexer().AddRunsFromDirectory(str(out)).Reload()
    assert sorted(board.Runs()) == [f"trials/{index:04}" for index in range(6)]
    for name, tags in board.Runs().items():
        lines = [json.loads(line) for line in (out / name / "metrics.jsonl").read_text().split()]
        assert set(tags["scalars"]) == set(lines[0]) - {"epoch", "steps"}
        for tag in tags["scalars"]:
            found = [(event.step, event.value) for event in board.Scalars(name, tag)]
            assert found == [(line["epoch"], float(np.float32(line[tag]))) for line in lines]


def test_a_checkpoint_is_plain_safetensors_and_the_table_plain_csv(tmp_path):
    results = covey.train(write_sweep(tmp_path), tmp_path / "run")
    with safe_open(tmp_path / "run/trials/0000/checkpoint.safetensors", "np") as checkpoint:
        assert checkpoint.metadata()["covey_checkpoint_format"] == "1"
        assert checkpoint.get_tensor("variables/optimizer_0/step") == results[0].history[-1].steps
        assert checkpoint.get_tensor("variables/batch_norm_0/moving_mean").shape == (8,)
        moment = checkpoint.get_tensor("variables/optimizer_0/hidden/weight/second_moment")
        assert moment.shape == results[0].model().weights()["hidden/weight"].shape
    table = pandas.read_csv(tmp_path / "run" / "results.csv")
    for column in ("train.learning_rate", "validation_roc_auc", "best_epoch"):
        assert list(table[column]) == pytest.approx(list(results.to_pandas()[column]))
