"""The recipe for tables, through the command."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest

import covey
from runs import attempt
from support import BUILD, run

QUICK = ["--set", "train.epochs=4"]


def houses(count=300):
    random = np.random.default_rng(0)
    area, town = random.lognormal(4, 0.5, count), random.choice(["a", "b", "c"], count)
    price = area * np.where(town == "a", 3000, 1500) * random.lognormal(0, 0.1, count)
    return pd.DataFrame({"area": area, "town": town, "age": random.random(count), "price": price})


def train(folder, frame, *flags, out="run"):
    frame.to_csv(folder / "houses.csv", index=False)
    return attempt(
        [BUILD / "covey", "train", "houses.csv", "--target", "price", "--out", out, *flags],
        cwd=folder,
    )


def model_in(out):
    return covey.load(out).to_bytes()


def test_it_trains_explains_and_predicts(tmp_path):
    done = train(tmp_path, houses())
    assert done.stdout.split()[2:6] == [
        "name",
        "validation_rmse",
        "validation_mae",
        "validation_r2",
    ]
    summary = json.loads((tmp_path / "run" / "results.json").read_text())
    assert summary["mix"]["scores"]["validation_r2"] > 0.9
    assert sum(summary["mix"]["shares"].values()) == pytest.approx(1)
    explained = json.loads(
        run(BUILD / "covey", "explain", "run", "houses.csv", "--json", cwd=tmp_path)
    )
    assert list(explained["importance"]) == ["area", "town", "age"]
    rows = run(BUILD / "covey", "predict", "run", "houses.csv", cwd=tmp_path).splitlines()
    assert rows[0] == "row,price"
    assert np.corrcoef([float(row.split(",")[1]) for row in rows[1:]], houses().price)[0, 1] > 0.95


def test_every_way_of_asking_for_it_gives_the_same_model(tmp_path):
    train(tmp_path, houses(), *QUICK)
    expected = model_in(tmp_path / "run")
    train(tmp_path, houses(), *QUICK, "--workers", "1", out="alone")
    covey.train(tmp_path / "run" / "config.toml", tmp_path / "written")
    (tmp_path / "short.toml").write_text(
        'data = { train = "houses.csv", target = "price" }\n'
        'model.recipe = "table"\ntrain.epochs = 4'
    )
    covey.train(tmp_path / "short.toml", tmp_path / "short")
    for out in ("alone", "written", "short"):
        assert model_in(tmp_path / out) == expected
    assert covey.train_table(houses(), "price", set="train.epochs=4").model().to_bytes() == expected


def test_test_data_changes_nothing_but_the_scores(tmp_path):
    houses(350)[300:].to_csv(tmp_path / "new.csv", index=False)
    train(tmp_path, houses(), *QUICK)
    assert (
        "The winner has test_"
        in train(tmp_path, houses(), *QUICK, "--set", "data.test=new.csv", out="tested").stdout
    )
    assert model_in(tmp_path / "tested") == model_in(tmp_path / "run")


def test_it_resumes_after_its_time_limit_by_the_config_that_it_kept(tmp_path):
    train(tmp_path, houses(), "--set", "train.epochs=12", out="whole")
    stopped = train(
        tmp_path, houses(), "--set", "train.epochs=12", "--set", "sweep.time_limit=0.001"
    )
    assert "the time limit is reached" in stopped.stderr
    assert train(tmp_path, houses(), "--resume").returncode == 0
    assert model_in(tmp_path / "run") == model_in(tmp_path / "whole")
    assert (
        "time_limit" not in tomllib.loads((tmp_path / "run" / "config.toml").read_text())["sweep"]
    )


def test_a_change_reaches_every_setting_and_one_that_reaches_none_is_warned_of(tmp_path):
    train(tmp_path, houses(), *QUICK, "--set", "model.layers.hidden_1.units=7")
    firsts = [
        covey.load(trial).weights()["hidden_1/bias"] for trial in tmp_path.glob("run/trials/*")
    ]
    assert {bias.shape for bias in firsts} == {(7,)}
    config = tmp_path / "run" / "config.toml"
    config.write_text(config.read_text().replace("[train]", "[train]\nlearning_rate = 1e-9"))
    with pytest.warns(RuntimeWarning, match="train.learning_rate has no effect"):
        covey.train(config, tmp_path / "edited")
    own = 'model.layers=[{ type = "dense", units = "outputs" }]'
    assert train(tmp_path, houses(), *QUICK, "--set", own, out="own").returncode == 0


def test_a_mix_is_not_surprised_by_what_any_of_its_folds_saw(tmp_path):
    train(tmp_path, houses().assign(street=[*"vwxyz", *["main"] * 295]), *QUICK)
    assert (
        "never saw"
        not in attempt([BUILD / "covey", "predict", "run", "houses.csv"], cwd=tmp_path).stderr
    )


def test_a_config_in_its_way_is_not_overwritten(tmp_path):
    (tmp_path / "config.toml").write_text("mine")
    assert "never overwritten" in train(tmp_path, houses(), out=".").stderr
    assert (tmp_path / "config.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        (lambda frame: frame[:20], 0, "with only 20 rows"),
        (lambda frame: frame[:5], 2, "needs 10 or more"),
        (lambda frame: frame.assign(price="high"), 2, 'is "high" in every row'),
        (lambda frame: frame.assign(price=2.5), 2, "is 2.5 in every row"),
        (lambda frame: frame.assign(price=["odd"] + ["usual"] * 299), 2, "only one class has two"),
        (lambda frame: frame.assign(price=["odd", "a"] + ["a", "b"] * 149), 0, 'as "odd" (1 row)'),
        (lambda frame: frame.assign(price=(frame.age * 15).round()), 0, "taken for amounts"),
        (lambda frame: frame.assign(price=(frame.age * 4).round()), 0, "taken for classes"),
        (
            lambda frame: frame.assign(price=[f"p{i}" for i in range(300)]),
            2,
            "alone in their class",
        ),
        (lambda frame: frame.assign(price=frame.price.mask(frame.age < 0.1)), 0, "skipped"),
        (lambda frame: frame.assign(tax=np.log(frame.price)), 0, 'column "tax" gives the target'),
        (lambda frame: frame.rename(columns={"price": "prize"}), 2, 'did you mean "prize"'),
    ],
)
def test_an_awkward_table_gets_a_model_or_a_reason(tmp_path, change, status, said):
    done = train(tmp_path, change(houses()), *QUICK, "--quiet")
    assert (done.returncode, said in done.stderr) == (status, True), done.stderr
    if status == 0:
        assert np.isfinite(covey.load(tmp_path / "run").predict(change(houses()))).all()
    else:
        assert not (tmp_path / "run").exists()


def test_a_folder_is_not_taken_for_a_config(tmp_path):
    done = attempt([BUILD / "covey", "train", tmp_path, "--out", tmp_path / "run"])
    assert (done.returncode, "name it as data.train" in done.stderr) == (2, True)


def test_a_table_without_a_target_is_not_taken_for_a_config(tmp_path):
    houses().to_csv(tmp_path / "houses.csv")
    assert (
        "needs --target"
        in attempt(
            [BUILD / "covey", "train", tmp_path / "houses.csv", "--out", tmp_path / "run"]
        ).stderr
    )
