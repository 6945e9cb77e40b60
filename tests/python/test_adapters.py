"""LoRA on transformers and on other frozen models. tests/peers holds it against PEFT."""

import json
import pickle
import shutil

import numpy as np
import pytest
from checkpoints import reviews, write_bert, write_config, write_reviews

import covey
from covey import data, models, nn
from runs import attempt, command, differing, files_of
from support import BUILD, run

TEXTS = reviews(12, seed=1)[0]
GRID = """
[sweep.grid]
"model.lora.rank" = [2, 4]
"model.lora.targets" = [["query", "value"], ["layer1/hidden"]]
"""


def adapted_layers(model):
    return {name.removesuffix("/lora_a") for name in model.weights() if name.endswith("/lora_a")}


def fit_adapter(folder, labels=None, classes=2, **options):
    network = models.Pretrained(write_bert(folder / "bert"), classes=classes)
    texts, liked = reviews()
    source = data.from_columns(
        {"review": texts, "y": liked if labels is None else labels},
        text="review",
        target="y",
        tokenizer=network.tokenizer(),
    )
    trial = covey.Trial(
        network, lora=nn.Lora(rank=3), optimizer=nn.Adam(0.02), epochs=3, batch_size=8, **options
    )
    return covey.fit([trial], source).model()


def test_each_adapter_of_a_sweep_ends_with_the_bits_that_it_gets_alone(tmp_path):
    network = models.Pretrained(write_bert(tmp_path / "bert"), classes=2)
    source = data.from_texts(*reviews(), tokenizer=network.tokenizer())
    trials = [
        covey.Trial(network, lora=lora, optimizer=nn.Adam(rate), epochs=2, batch_size=size)
        for lora, rate, size in [
            (nn.Lora(), 0.01, 8),
            (nn.Lora(), 0.02, 8),
            (nn.Lora(rank=2, dropout=0.1, targets=["layer1/*"]), 0.01, 8),
            (nn.Lora(targets="output"), 0.01, 13),
        ]
    ]
    base = network.weights()
    for trial, result in zip(trials, covey.fit(trials, source), strict=True):
        weights = result.model().weights()
        np.testing.assert_equal(weights, covey.fit([trial], source, workers=1).model().weights())
        np.testing.assert_equal({name: weights[name] for name in base}, base)
        assert all(tensor.any() for name, tensor in weights.items() if name.endswith("lora_b"))


def test_a_run_folder_holds_the_base_once_and_predicts_after_it_is_moved(tmp_path):
    config = write_config(tmp_path, "lora = { alpha = 8 }", more=GRID)
    results = covey.train(config, tmp_path / "run")
    assert [len(adapted_layers(each.model())) for each in results] == [4, 1, 4, 1]
    expected = results.model().predict(TEXTS)
    assert results.model().evaluate(data.from_texts(*reviews(seed=1)))["accuracy"] > 0.9
    holders = [
        path
        for path in (tmp_path / "run").rglob("*.*")
        if path.suffix != ".json" and b"embeddings/words/weight" in path.read_bytes()
    ]
    assert [path.parent.name for path in holders] == ["base"]

    shutil.rmtree(tmp_path / "bert")
    moved = shutil.move(tmp_path / "run", tmp_path / "elsewhere")
    np.testing.assert_array_equal(covey.load(moved).predict(TEXTS), expected)
    assert covey.load_ensemble(moved, 3).predict(TEXTS).shape == (12, 2)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(covey.load(moved))).predict(TEXTS), expected
    )

    lone = shutil.copytree(min((moved / "trials").iterdir()), tmp_path / "lone")
    with pytest.raises(FileNotFoundError, match="covey convert"):
        covey.load(lone)
    run(BUILD / "covey", "convert", moved, tmp_path / "whole")
    shutil.rmtree(moved)
    np.testing.assert_array_equal(covey.load(tmp_path / "whole").predict(TEXTS), expected)


def test_a_sweep_of_adapters_resumes_to_the_same_files(tmp_path):
    config = write_config(tmp_path, "lora = true", more=GRID)
    run(*command(config, tmp_path / "whole"))
    run(*command(config, tmp_path / "parts", "--set", "train.epochs=1"))
    run(*command(config, tmp_path / "parts", "--resume"))
    # That one records how many epochs the run was begun with.
    assert differing(tmp_path / "parts", files_of(tmp_path / "whole")) == ["run.json"]


def test_each_group_keeps_only_its_adapters_and_its_head(tmp_path):
    table = write_reviews(tmp_path / "reviews.csv", 240, shop=["a", "a", "a", "a", "b", "b"])
    table.write_text(
        table.read_text().replace("no,b", "YES,b").replace("yes,b", "no,b").replace("YES", "yes")
    )
    covey.train(
        write_config(tmp_path, "lora = { rank = 2 }", 'per = "shop"'),
        tmp_path / "run",
        set=["train.epochs=6"],
    )
    model = covey.load(tmp_path / "run")
    assert model.evaluate(table)["accuracy"] > 0.9
    own, common = model.for_group("b").weights(), model.common().weights()
    changed = {name for name in own if (own[name] != common[name]).any()}
    assert changed == {name for name in own if "lora" in name or "classifier" in name}
    (groups,) = (tmp_path / "run").rglob("groups-*.bin")
    assert groups.stat().st_size < 2 * sum(own[name].nbytes for name in changed) + 1000
    run(BUILD / "covey", "convert", tmp_path / "run", tmp_path / "b", "--group", "b", "--peft")
    np.testing.assert_allclose(
        covey.load(tmp_path / "b").predict(TEXTS), model.for_group("b").predict(TEXTS), atol=1e-6
    )


def test_merging_changes_the_weights_and_not_the_predictions(tmp_path):
    model = fit_adapter(tmp_path)
    merged = model.merge_adapters()
    assert adapted_layers(merged) == set()
    weights, layer = model.weights(), "layer0/attention/query"
    change = weights[f"{layer}/lora_a"] @ weights[f"{layer}/lora_b"] * 16 / 3
    np.testing.assert_allclose(
        merged.weights()[f"{layer}/weight"], weights[f"{layer}/weight"] + change, atol=1e-6
    )
    np.testing.assert_allclose(merged.predict(TEXTS), model.predict(TEXTS), atol=1e-5)
    model.save(tmp_path / "model")
    run(BUILD / "covey", "convert", tmp_path / "model", tmp_path / "merged", "--merge")
    np.testing.assert_array_equal(
        covey.load(tmp_path / "merged").predict(TEXTS), merged.predict(TEXTS)
    )
    assert (
        "has no adapters"
        in attempt(
            [BUILD / "covey", "convert", tmp_path / "merged", tmp_path / "x", "--merge"]
        ).stderr
    )


@pytest.mark.parametrize("task", ["classes", "one logit", "numbers"])
def test_pefts_folder_is_read_back_with_the_same_predictions(task, tmp_path):
    options = {
        "classes": {},
        "one logit": {"classes": 1, "loss": nn.BinaryCrossEntropy()},
        "numbers": {"classes": 1, "labels": np.arange(96) % 2 * 30 + 100.5},
    }
    model = fit_adapter(tmp_path, **options[task])
    models.write_peft(tmp_path / "adapter", model)
    back = covey.load(tmp_path / "adapter")
    assert back.classes == {"classes": ["no", "yes"], "one logit": [], "numbers": []}[task]
    np.testing.assert_allclose(
        back.predict(TEXTS)[:, -1], model.predict(TEXTS)[:, -1], rtol=1e-5, atol=1e-6
    )


def test_an_adapter_from_pefts_folder_is_trained_further(tmp_path):
    first = fit_adapter(tmp_path)
    models.write_peft(tmp_path / "adapter", first)
    config = write_config(tmp_path)
    before = first.weights()
    for freeze, part in (("false", ("lora", "classifier")), ("true", ("classifier",))):
        changes = ["model.weights=adapter", f"model.freeze={freeze}"]
        after = covey.train(config, tmp_path / freeze, set=changes).model().weights()
        assert {name for name in before if (before[name] != after[name]).any()} == {
            name for name in before if any(each in name for each in part)
        }
    with pytest.raises(covey.ArgumentError, match="have adapters already"):
        covey.train(config, tmp_path / "twice", set=["model.weights=adapter", "model.lora=true"])


@pytest.mark.parametrize(
    "change",
    [
        {"use_dora": True},
        {"bias": "all"},
        {"rank_pattern": {"query": 2}},
        {"peft_type": "IA3"},
        {"init_lora_weights": "pissa"},
        {"novel": 1},
    ],
    ids=str,
)
def test_an_adapters_setting_that_is_not_implemented_is_named(change, tmp_path):
    models.write_peft(tmp_path / "adapter", fit_adapter(tmp_path))
    path = tmp_path / "adapter" / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(covey.DataError, match=f"does not implement {next(iter(change))} ="):
        covey.load(tmp_path / "adapter")


def test_pefts_folder_is_refused_or_warned_of_where_it_would_predict_otherwise(tmp_path):
    other = models.Pretrained(write_bert(tmp_path / "other"), classes=2).weights()
    other = {name: 2 * tensor for name, tensor in other.items()} | {
        "classifier/weight": np.zeros((16, 2), "f4"),
        "classifier/bias": np.zeros(2, "f4"),
    }
    with pytest.raises(covey.ArgumentError, match="PEFT would predict otherwise"):
        models.write_peft(tmp_path / "adapter", fit_adapter(tmp_path, start_from=other))
    layers = 'lora = true\nlayers = [{ type = "dense", name = "classifier", units = "outputs" }]'
    model = covey.train(write_config(tmp_path, layers), tmp_path / "run").model()
    with pytest.warns(RuntimeWarning, match="leaves out, classifier/weight"):
        models.write_peft(tmp_path / "adapter", model)


def test_any_frozen_model_takes_adapters():
    def model(scope, x):
        return nn.dense(scope / "out", nn.dense(scope / "hidden", x, 16, activation="relu"), 1)

    x = np.random.default_rng(0).normal(size=(200, 4)).astype("f4")
    options = {"optimizer": nn.Adam(0.02), "epochs": 20}
    base = covey.fit([covey.Trial(model, **options)], (x, x[:, 0])).model()
    lora = nn.Lora(rank=2, alpha=2, targets=["hidden", "out"])
    assert pickle.loads(pickle.dumps(lora)).targets == lora.targets
    tuned = covey.fit(
        [covey.Trial(model, start_from=base, freeze="*", lora=lora, **options)], (x, x[:, 1])
    ).model()
    assert adapted_layers(tuned) == {"hidden", "out"}
    np.testing.assert_equal(
        {name: tuned.weights()[name] for name in base.weights()}, base.weights()
    )
    assert tuned.merge_adapters().evaluate((x, x[:, 1]))["rmse"] < 0.3
    with pytest.raises(covey.ArgumentError, match="the model has none"):
        covey.fit([covey.Trial(model, lora=lora)], (x, x[:, 1]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ('lora = { targets = ["qurey"] }', "qurey"),
        ("lora = { rank = 0 }", "rank"),
        ("lora = { ranks = 2 }", "ranks"),
        ("lora = true\nfreeze = false", "leave freeze = false out"),
    ],
)
def test_a_slip_in_lora_is_named(model, message, tmp_path):
    with pytest.raises(covey.ArgumentError, match=message):
        covey.train(write_config(tmp_path, model), tmp_path / "run")


def test_a_head_for_numbers_keeps_its_units_when_it_is_trained_further(tmp_path):
    prices = np.arange(96) % 2 * 30 + 100.5
    first = fit_adapter(tmp_path, prices, classes=1)
    models.write_peft(tmp_path / "adapter", first)
    again = covey.Trial(models.Pretrained(tmp_path / "adapter"), optimizer=nn.Sgd(1e-12))
    source = data.from_columns(
        {"review": reviews()[0], "y": 3 * prices},
        text="review",
        target="y",
        tokenizer=first.tokenizer(),
    )
    np.testing.assert_allclose(
        covey.fit([again], source).model().predict(TEXTS), first.predict(TEXTS), rtol=1e-4
    )


def test_adapters_are_not_started_from_under_another_alpha(tmp_path):
    first = fit_adapter(tmp_path)
    network = models.Pretrained(tmp_path / "bert", classes=2)
    source = data.from_texts(*reviews(), tokenizer=network.tokenizer())
    with pytest.raises(covey.ArgumentError, match="an alpha of 16, not 4"):
        covey.fit([covey.Trial(network, start_from=first, lora=nn.Lora(3, alpha=4))], source)


def test_pefts_folder_is_warned_of_where_the_base_says_otherwise(tmp_path):
    write_bert(tmp_path / "bert", labels=["yes", "no"])
    model = covey.train(
        write_config(tmp_path, "lora = true", "max_length = 30"), tmp_path / "run"
    ).model()
    with pytest.warns(RuntimeWarning) as caught:
        models.write_peft(tmp_path / "adapter", model)
    assert [
        "calls them yes, no" in str(caught[0].message),
        "30 tokens" in str(caught[1].message),
    ] == [True, True]
