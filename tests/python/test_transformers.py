"""Transformers from their folders. tests/peers holds real ones against transformers itself."""

import json
import pickle
import shutil

import numpy as np
import pytest
from checkpoints import (
    LONGEST,
    TOKENS,
    WIDTH,
    bert_tensors,
    reviews,
    write_bert,
    write_config,
    write_reviews,
)

import covey
from covey import data, models, nn
from runs import attempt
from support import BUILD, run

TEXTS = reviews(12)[0]
DENSE = 'layers = [{ type = "dense", units = "outputs" }]'


def write_json(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))


def add_modules(folder, *kinds, **pooling):
    modules = [{"path": kind, "type": f"sentence_transformers.models.{kind}"} for kind in kinds]
    write_json(folder / "modules.json", modules)
    write_json(folder / "Pooling" / "config.json", pooling)


def test_a_tokenizer_encodes_cuts_and_pickles(tmp_path):
    tokenizer = covey.text.Tokenizer(write_bert(tmp_path / "bert"))
    ids = tokenizer.encode("The FILMS: good")
    tokens = ["[CLS]", "the", "film", "##s", "[UNK]", "good", "[SEP]"]
    assert [tokenizer.id_to_token(each) for each in ids] == tokens
    short = pickle.loads(pickle.dumps(tokenizer.with_max_length(4)))
    assert short.encode("The FILMS: good") == [*ids[:3], ids[-1]]
    assert short != tokenizer == covey.text.Tokenizer.from_json(tokenizer.to_json())
    assert len(tokenizer) == len(TOKENS)


@pytest.mark.parametrize("part", ["normalizer", "pre_tokenizer", "post_processor", "model"])
def test_a_tokenizers_unknown_step_is_named(part, tmp_path):
    document = json.loads(covey.text.Tokenizer(write_bert(tmp_path / "bert")).to_json())
    document[part]["type"] = "Novel"
    with pytest.raises(covey.DataError, match="Novel"):
        covey.text.Tokenizer.from_json(json.dumps(document))


def test_a_text_gets_the_same_bits_alone_as_beside_a_long_one(tmp_path):
    model = covey.load(write_bert(tmp_path / "bert"))
    together = model.predict([*TEXTS, "good " * 30, ""])
    assert together.shape == (14, WIDTH)
    for text, row in zip(TEXTS, together, strict=False):
        np.testing.assert_array_equal(model.predict([text])[0], row)


def test_a_checkpoints_classifier_predicts_with_its_labels(tmp_path):
    folder = write_bert(tmp_path / "bert", labels=["sad", "calm", "glad"])
    model = covey.load(folder)
    assert model.classes == ["sad", "calm", "glad"]
    tensors = bert_tensors(3)
    pooled = models.Pretrained(folder, end_with="pool").model().predict(TEXTS)
    scores = np.exp(pooled @ tensors["classifier.weight"].T + tensors["classifier.bias"])
    expected = scores / scores.sum(1, keepdims=True)
    np.testing.assert_allclose(model.predict(TEXTS), expected, atol=1e-5)

    table = write_reviews(tmp_path / "reviews.csv", 12)
    np.testing.assert_allclose(
        model.predict(data.open(table, text="review"))["y"], expected, atol=1e-5
    )
    lines = run(BUILD / "covey", "predict", folder, table, "--set", "data.text=review").splitlines()
    assert lines[0].endswith("class,probability_sad,probability_calm,probability_glad")
    assert [line.split(",")[1] for line in lines[1:]] == [
        model.classes[i] for i in expected.argmax(1)
    ]

    model.save(tmp_path / "saved")
    shutil.rmtree(folder)
    np.testing.assert_array_equal(
        covey.load(tmp_path / "saved").predict(TEXTS), model.predict(TEXTS)
    )


def test_shards_and_old_names_give_the_same_network(tmp_path):
    folder = write_bert(tmp_path / "bert")
    expected = covey.load(folder).predict(TEXTS)
    (folder / "model.safetensors").unlink()
    files = {}
    for number, (name, tensor) in enumerate(bert_tensors(0).items()):
        old = "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        files.setdefault(f"model-{number % 3}.safetensors", {})[old] = tensor
    for name, tensors in files.items():
        covey.write_weights(folder / name, tensors)
    places = {tensor: name for name, tensors in files.items() for tensor in tensors}
    write_json(folder / "model.safetensors.index.json", {"weight_map": places})
    np.testing.assert_array_equal(covey.load(folder).predict(TEXTS), expected)
    (folder / "model-1.safetensors").unlink()
    with pytest.raises(FileNotFoundError, match=r"model-1\.safetensors"):
        covey.load(folder)


def test_sentence_transformers_files_decide_the_pooling(tmp_path):
    folder = write_bert(tmp_path / "bert")
    steps = models.Pretrained(folder, end_with="layer1").model().predict(TEXTS[:1])[0]
    steps = steps[steps.any(1)]
    add_modules(folder, "Transformer", "Pooling", "Normalize", pooling_mode=["max", "mean"])
    both = np.concatenate([steps.max(0), steps.mean(0)])
    np.testing.assert_allclose(
        covey.load(folder).predict(TEXTS)[0], both / np.linalg.norm(both), atol=1e-6
    )
    add_modules(folder, "Transformer", "Pooling", pooling_mode_lasttoken=True)
    with pytest.raises(covey.DataError, match="pooling_mode_lasttoken"):
        covey.load(folder)
    add_modules(folder, "Transformer", "Pooling", "Dense")
    with pytest.raises(covey.DataError, match='module "Dense"'):
        covey.load(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, 'model_type "gpt2"'),
        ({"hidden_act": "mish"}, 'hidden_act = "mish"'),
        ({"is_decoder": True}, "is_decoder = true"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"num_attention_heads": 0}, "num_attention_heads = 0"),
        ({"num_attention_heads": 3}, "3 heads"),
        ({"num_hidden_layers": 1}, r"encoder\.layer\.1"),
        ({"num_hidden_layers": 3}, r"encoder\.layer\.2"),
        ({"intermediate_size": 8}, r"intermediate\.dense\.weight has shape"),
        ({"architectures": ["BertForTokenClassification"]}, "head of BertForTokenClassification"),
    ],
)
def test_what_is_not_implemented_or_does_not_fit_is_named(changes, message, tmp_path):
    with pytest.raises(covey.DataError, match=message):
        models.Pretrained(write_bert(tmp_path / "bert", **changes))


def test_a_missing_download_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    snapshot = write_bert(tmp_path / "models--owner--tiny" / "snapshots" / "1")
    with pytest.raises(FileNotFoundError, match="hf download owner/tiny"):
        covey.load("owner/tiny")
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs" / "main").write_text("1")
    assert covey.load("owner/tiny").predict(TEXTS).shape == (12, WIDTH)
    (snapshot / "vocab.txt").unlink()
    with pytest.raises(FileNotFoundError, match="only in part"):
        covey.load("owner/tiny")


def test_cut_texts_are_counted_and_long_ids_refused(tmp_path):
    network = models.Pretrained(write_bert(tmp_path / "bert"))
    with pytest.warns(RuntimeWarning, match=f"2 of 3 texts cut to {LONGEST} tokens"):
        network.model().predict(["good " * 39, "good " * 38, "bad " * 99])
    with pytest.raises(covey.DataError, match="embeddings/positions"):
        network.model().predict({"x": np.full((1, LONGEST + 1), 5)})
    with pytest.raises(covey.ArgumentError, match=f"at most {LONGEST} tokens"):
        covey.train(write_config(tmp_path, data="max_length = 41"), tmp_path / "run")


def test_a_text_that_is_taken_for_a_path_is_told_so(tmp_path):
    with pytest.raises(FileNotFoundError, match="put a text in a list"):
        models.Pretrained(write_bert(tmp_path / "bert")).model().predict("a good film")


def test_a_transformer_needs_its_own_tokenizer(tmp_path):
    network = models.Pretrained(write_bert(tmp_path / "bert"), classes=2)
    with pytest.raises(covey.ArgumentError, match="its own tokenizer"):
        covey.fit([covey.Trial(network)], data.from_texts(*reviews()))
    with pytest.raises(covey.ArgumentError, match="classifier is new"):
        network.model()


@pytest.mark.parametrize(
    ("model", "changed"),
    [
        ("", {"embeddings", "layer0", "layer1", "pool"}),
        ("freeze = true", set()),
        ('freeze = ["embeddings", "layer0"]', {"layer1", "pool"}),
        (f"freeze = true\n{DENSE}", set()),
        (
            'end_with = "layer0"\n'
            'layers = [{ type = "masked_average_pool" }, { type = "dense", units = "outputs" }]',
            {"embeddings", "layer0"},
        ),
    ],
)
def test_a_config_trains_what_it_does_not_freeze(model, changed, tmp_path):
    covey.train(write_config(tmp_path, model), tmp_path / "run")
    before = models.Pretrained(tmp_path / "bert").weights()
    shutil.rmtree(tmp_path / "bert")
    trained = covey.load(tmp_path / "run")
    after = trained.weights()
    assert {
        name.split("/")[0]
        for name in before
        if name in after and (before[name] != after[name]).any()
    } == changed
    assert trained.evaluate(data.from_texts(*reviews(seed=1)))["accuracy"] > (
        0.9 if changed else 0.6
    )


@pytest.mark.parametrize("model", ["freeze = true", f"freeze = true\n{DENSE}"])
def test_a_tables_other_columns_join_the_text(model, tmp_path):
    table = write_reviews(tmp_path / "reviews.csv", stars=[1, 5, 2, 4])
    table.write_text(
        table.read_text()
        .replace("good", "bad")
        .replace("fine", "dull")
        .replace("great", "poor")
        .replace("fast", "slow")
    )
    config = write_config(tmp_path, model)
    covey.train(config, tmp_path / "run", set=["train.learning_rate=0.05"])
    assert covey.load(tmp_path / "run").evaluate(table)["accuracy"] > 0.95


def test_a_trained_classifier_is_put_in_the_order_of_the_datas_classes(tmp_path):
    expected = covey.load(write_bert(tmp_path / "bert", labels=["YES", "NO"])).predict(TEXTS)
    covey.train(write_config(tmp_path), tmp_path / "run", set=["train.learning_rate=1e-12"])
    np.testing.assert_allclose(
        covey.load(tmp_path / "run").predict(TEXTS), expected[:, ::-1], atol=1e-5
    )


def test_heads_on_one_frozen_transformer_get_the_bits_that_they_get_alone(tmp_path):
    network = models.Pretrained(write_bert(tmp_path / "bert"))
    source = data.from_texts(*reviews(), tokenizer=network.tokenizer())

    def model(scope, ids):
        return nn.dense(scope / "head", network((scope / "bert").frozen(), ids), 2)

    trials = [covey.Trial(model, epochs=2, batch_size=size) for size in (5, 32)]
    for trial, result in zip(trials, covey.fit(trials, source), strict=True):
        alone = covey.fit([trial], source).model().weights()
        np.testing.assert_equal(result.model().weights(), alone)


def test_a_table_without_a_text_column_is_told_to_name_one(tmp_path):
    config = write_config(tmp_path)
    config.write_text(config.read_text().replace('text = "review"', 'ignore = "review"'))
    write_reviews(tmp_path / "reviews.csv", stars=[1, 5])
    assert (
        "name a table's column as text"
        in attempt([BUILD / "covey", "train", config, "--out", tmp_path / "run"]).stderr
    )


def test_labels_in_another_order_are_matched_by_their_columns(tmp_path):
    folder = write_bert(tmp_path / "bert", ["b", "a"], problem_type="multi_label_classification")
    network = models.Pretrained(folder)
    columns = {"review": TEXTS, "a": [0, 1] * 6, "b": [0, 0, 1] * 4}
    source = data.from_columns(
        columns, text="review", target=["a", "b"], tokenizer=network.tokenizer()
    )
    model = covey.fit([covey.Trial(network, optimizer=nn.Sgd(1e-12))], source).model()
    np.testing.assert_allclose(
        model.predict(TEXTS), network.model().predict(TEXTS)[:, ::-1], atol=1e-5
    )


def test_pairs_of_texts_are_refused_and_a_missing_column_is_explained(tmp_path):
    words = [
        BUILD / "covey",
        "predict",
        write_bert(tmp_path / "bert"),
        write_reviews(tmp_path / "reviews.csv"),
    ]
    assert "--set data.text=COLUMN" in attempt(words).stderr
    assert "pairs of texts" in attempt([*words, "--set", 'data.text=["review", "liked"]']).stderr
    assert "layer1/hidden" in run(BUILD / "covey", "inspect", tmp_path / "bert")


def test_a_run_is_not_resumed_on_a_transformer_with_other_settings(tmp_path):
    config = write_config(tmp_path, "freeze = true")
    covey.train(config, tmp_path / "run")
    path = tmp_path / "bert" / "config.json"
    write_json(path, json.loads(path.read_text()) | {"num_attention_heads": 4})
    with pytest.raises(covey.ArgumentError, match="the weights to start from"):
        covey.train(config, tmp_path / "run", resume=True)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_frozen_encoder_runs_once_for_all_trials_and_epochs(family, tmp_path):
    folder = write_bert(tmp_path / "bert", model_type=family)
    encoder = models.Pretrained(folder)
    texts, labels = reviews(24)
    # The longest that the positions allow, which padding makes longer than their table.
    texts[0] = "good " * (LONGEST - 4)
    source = data.from_texts(texts, labels, tokenizer=encoder.tokenizer())

    def model(scope, ids):
        return nn.dense(scope / "out", encoder((scope / "base").frozen(), ids), 2)

    def calls(trials, epochs):
        profiler = covey.Profiler()
        creator = covey.adapt_session(covey.new_session(), profiler)
        heads = [covey.Trial(model, seed=seed, epochs=epochs) for seed in range(trials)]
        covey.fit(heads, source, session_creator=creator, progress=False, workers=1)
        return sum(each.calls for each in profiler.times() if "layer1" in each.layer)

    assert calls(3, 4) == calls(1, 1) > 0
