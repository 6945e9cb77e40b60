"""Accumulation, averaged weights, mixup, functions of the user's, and models of sessions."""

import json
import pickle

import numpy as np
import pytest

import covey
from covey import data, nn
from runs import attempt, command, differing, files_of, summary_of, with_fault, write_sweep
from support import run

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(50, 4)).astype("f4")
LABELS = X[:, :3].argmax(1)


def network(scope, x):
    return nn.dense(scope / "out", nn.dense(scope / "hidden", x, 8, activation="tanh"), 3)


def fit(trials, train=(X, LABELS), **options):
    return covey.fit(trials, train, progress=False, **options)


def last_weights(trial, **options):
    """Of the last epoch, since the loss falls in each."""
    (result,) = fit([trial], metric="loss", **options)
    assert result.best_epoch == trial.epochs
    return result.model().weights()


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name in found:
        np.testing.assert_allclose(found[name], expected[name], atol=2e-6, err_msg=name)


@pytest.mark.parametrize("weights", [[], [1, 5, 0.2]])
@pytest.mark.parametrize("average", [0, 0.7])
def test_accumulated_batches_train_as_one_large_batch_does(weights, average):
    """50 rows make steps of 21, 21 and 8, and the last has batches of 7 and 1."""
    shared = {
        "loss": nn.CrossEntropy(class_weights=weights),
        "optimizer": nn.Sgd(0.1, 0.9, weight_decay=0.01),
        "schedule": nn.CosineSchedule(),
        "clip_norm": 0.5,
        "average_weights": average,
        "epochs": 3,
    }
    small = last_weights(covey.Trial(network, batch_size=7, accumulate=3, **shared))
    assert_close(small, last_weights(covey.Trial(network, batch_size=21, **shared)))


def test_the_model_is_the_moving_average_of_the_weights_after_each_step():
    def normalised(scope, x):
        return nn.dense(scope / "out", nn.batch_norm(scope / "norm", x), 3)

    def trial(epochs, decay=0):
        return covey.Trial(
            normalised, optimizer=nn.Sgd(0.3), batch_size=50, epochs=epochs, average_weights=decay
        )

    steps = [last_weights(trial(epochs)) for epochs in (1, 2, 3, 4)]
    shares = 0.6 ** np.arange(4)[::-1]
    expected = {name: np.average([each[name] for each in steps], 0, shares) for name in steps[0]}
    assert_close(last_weights(trial(4, 0.6)), expected)

    (result,) = fit([trial(4, 0.6)], validation=(X, LABELS))
    assert result.metrics["validation_loss"] == pytest.approx(
        result.model().evaluate((X, LABELS))["loss"]
    )


@pytest.mark.parametrize("alpha", [0.05, 0.4, 3])
def test_mixup_blends_inputs_and_losses_by_a_share_from_the_beta_distribution(alpha):
    batches = []

    def unchanged(scope, x):
        x = covey.watch(x, batches.append) if scope.is_training else x
        return x + 0 * nn.dense(scope / "idle", x, 3)

    trial = covey.Trial(unchanged, mixup=alpha, epochs=2000, batch_size=3)
    (result,) = fit([trial], (np.eye(3, dtype="f4"), np.arange(3)))
    blends = np.array(batches)
    shares = blends.max(2)
    np.testing.assert_allclose(blends.sum(1), 1, atol=1e-6)
    levels = np.linspace(0.1, 0.9, 9)
    drawn = RANDOM.beta(alpha, alpha, 100_000)
    expected = np.quantile(np.maximum(drawn, 1 - drawn), levels)
    np.testing.assert_allclose(np.quantile(shares[:, 0], levels), expected, atol=0.03)
    # Each input is its own blend of labels.
    losses = -(blends * (blends - np.log(np.exp(blends).sum(2, keepdims=True)))).sum(2).mean(1)
    np.testing.assert_allclose(
        [each.metrics["train_loss"] for each in result.history], losses, 1e-5
    )
    np.testing.assert_array_equal(result.model().predict(np.eye(3)).argmax(1), [0, 1, 2])


def test_the_settings_are_swept_in_a_config_and_resume_to_the_same_bits(tmp_path):
    config = write_sweep(tmp_path, 300)
    grid = '"train.accumulate" = [1, 3]\n"train.average_weights" = [0, 0.9]\n'
    grid += '"train.mixup" = [0, 0.2]\n'
    text = config.read_text().split('"train.learning_rate"')[0].replace('"cosine"', '"one_cycle"')
    config.write_text(text.replace("halving = { factor = 2 }", "").replace("0.01", "0.001") + grid)
    whole = tmp_path / "whole"
    run(*command(config, whole), env=with_fault("fail", 0, whole))
    assert len({json.dumps(each["metrics"]) for each in summary_of(whole)["trials"]}) == 8
    calls = len((tmp_path / "whole.log").read_text().splitlines())
    for share in (0.2, 0.4, 0.6):
        out = tmp_path / str(share)
        words = command(config, out, "--resume")
        attempt(words, env=with_fault("kill", int(share * calls), out))
        run(*words)
        assert differing(out, files_of(whole)) == []
    config.write_text(config.read_text().replace("[1, 3]", "[1, 2]"))
    assert "accumulate was 3, and is now 2" in attempt(command(config, whole, "--resume")).stderr


def test_a_trial_that_is_stopped_within_a_step_resumes_to_the_same_bits(tmp_path):
    trial = covey.Trial(
        network, batch_size=4, epochs=3, accumulate=5, average_weights=0.8, mixup=0.3
    )
    stop = covey.StopSource()

    def halt(control):
        if control.steps == 15:
            stop.request_stop()

    (stopped,) = fit([trial], out=tmp_path, on_step=halt, stop=stop)
    assert len(stopped.history) == 1
    (resumed,), (unbroken,) = fit([trial], out=tmp_path, resume=True), fit([trial])
    assert resumed.model().to_bytes() == unbroken.model().to_bytes()


def test_each_group_accumulates_over_its_own_rows_and_averages_from_the_common_model():
    x = RANDOM.normal(size=230)
    shop = np.where(np.arange(230) < 90, "a", "b")
    columns = {"x": x, "shop": shop.tolist(), "y": np.where(shop == "a", x, 3 * x)}
    source = data.from_columns(columns, target="y", per="shop")

    def trained(**settings):
        def line(scope, x):
            return nn.dense(scope / "out", x, 1)

        trial = covey.Trial(
            line, optimizer=nn.Sgd(0.05), epochs=4, schedule=nn.CosineSchedule(), **settings
        )
        return fit([trial], source, validation=0.2).model()

    small = trained(batch_size=5, accumulate=3, average_weights=1e-9)
    large = trained(batch_size=15)
    for name in "ab":
        assert_close(small.for_group(name).weights(), large.for_group(name).weights())
    assert {each.status for each in small.groups()} == {covey.GroupStatus.own}


def brier(probabilities, labels):
    return ((probabilities - covey.one_hot(labels, 3)) ** 2).sum(1)


def test_a_function_is_a_metric_that_ranks_trials_and_stays_with_the_model():
    functions = {"hits": nn.accuracy, "top": lambda probabilities, _: probabilities.max(1).mean()}
    trials = [
        covey.Trial(
            network,
            optimizer=nn.Adam(rate),
            batch_size=16,
            metrics=["f1", brier],
            metric_functions=functions,
        )
        for rate in (1e-3, 1e-1)
    ]
    results = fit(trials, validation=(X, LABELS), metric="brier", goal="minimize")
    model = pickle.loads(pickle.dumps(results.model()))
    probabilities = model.predict(X)
    scores = model.evaluate((X, LABELS))
    assert scores["brier"] == pytest.approx(
        ((probabilities - np.eye(3)[LABELS]) ** 2).sum(1).mean()
    )
    assert scores["brier"] == pytest.approx(results[1].metrics["validation_brier"])
    assert scores["top"] == pytest.approx(probabilities.max(1).mean())
    assert scores["hits"] == scores["accuracy"]
    assert fit(trials, metric="hits").best().index == 1
    with pytest.raises(covey.ArgumentError, match="to rank by brier, give the goal"):
        fit(trials, metric="brier")
    with pytest.raises(TypeError, match="no name of its own"):
        covey.Trial(network, metrics=[lambda a, _: a])


def test_a_loss_for_each_sample_goes_with_weights_of_samples():
    columns = {"x": X[:, 0], "y": X[:, 1], "w": RANDOM.uniform(0, 3, 50)}
    source = data.from_columns(columns, target="y", weight="w")

    def trained(loss):
        trial = covey.Trial(lambda scope, x: nn.dense(scope / "out", x, 1), loss=loss)
        return last_weights(trial, train=source)

    own = trained(lambda outputs, targets: nn.sample_losses(nn.HuberLoss(0.5), outputs, targets))
    assert_close(own, trained(nn.HuberLoss(0.5)))
    with pytest.raises(covey.ArgumentError, match="give a loss for each sample"):
        trained(nn.huber_loss)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": lambda outputs, targets: ((outputs - targets) ** 2).mean()},
        {"metric_functions": {"off": lambda outputs, targets: abs(outputs[:, 0] - targets)}},
    ],
)
def test_a_function_that_pairs_each_output_with_every_target_is_refused(settings):
    trial = covey.Trial(lambda scope, x: nn.dense(scope / "out", x, 1), **settings)
    with pytest.raises(covey.ShapeError, match="pairs each output with every sample's target"):
        fit([trial], (X, X[:, 0]))


def test_a_function_is_a_schedule():
    def trained(schedule):
        return last_weights(covey.Trial(network, batch_size=10, epochs=2, schedule=schedule))

    halved = trained(lambda step: 1 if step < 4 else 0.5 if step < 8 else 0.25)
    assert_close(halved, trained(nn.StepSchedule(steps=4, factor=0.5)))
    with pytest.raises(covey.ArgumentError, match="gives the factor -1 for step 3"):
        trained(lambda step: 2 - step)
    with pytest.raises(TypeError, match="must return a number"):
        trained(str)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"accumulate": 0}, "accumulate"),
        ({"average_weights": 1}, "average_weights"),
        ({"mixup": 0.2}, '"x" holds integers'),
    ],
)
def test_a_setting_that_cannot_work_is_refused(settings, words):
    with pytest.raises(covey.ArgumentError, match=words):
        fit([covey.Trial(network, **settings)], (np.eye(3, dtype=int), np.arange(3)))


def regularised(scope, x):
    x = nn.batch_norm(scope / "norm", nn.dense(scope / "hidden", x, 8), activation="relu")
    return nn.dense(scope / "out", nn.dropout(scope / "drop", x, 0.2), 3)


def test_a_custom_loop_ends_in_a_model_that_saves_predicts_and_exports(tmp_path):
    graph = covey.Graph()
    root = graph.scope()
    x, y = graph.input("x", "f32", (None, 4)), graph.input("y", "i32", (None,))
    training = graph.input("training", "boolean", ())
    logits = regularised(root.training(training), x)
    update = nn.minimize(
        root / "adam", nn.Adam(0.05), nn.cross_entropy(logits, y), root.parameters()
    )
    session = covey.Session(graph)
    for _ in range(30):
        session.run([], {x: X, y: LABELS, training: True}, updates=update)
    expected = session.run(logits.softmax(), {x: X, training: False})

    metrics = {"accuracy": nn.accuracy(logits, y)}
    made = covey.Model.from_session(
        session, logits.softmax(), classes=["a", "b", "c"], metrics=metrics
    )
    session.run([], {x: X, y: LABELS, training: True}, updates=update)
    made.save(tmp_path)
    model = covey.load(tmp_path)
    np.testing.assert_array_equal(model.predict(X), expected)
    assert model.evaluate((X, LABELS)) == {"accuracy": (expected.argmax(1) == LABELS).mean()}
    assert (model.classes, len(model.weights())) == (["a", "b", "c"], 8)
    assert model.end_with("norm").predict(X).shape == (50, 8)
    covey.models.write_onnx(tmp_path / "model.onnx", model)
    imported = covey.models.Onnx(tmp_path / "model.onnx")(root / "again", x)
    np.testing.assert_allclose(session.run(imported, {x: X}), expected, atol=1e-6)

    with pytest.raises(covey.ArgumentError, match="does not know their scale"):
        model.predict(np.ones((1, 4), "u1"))
    with pytest.raises(covey.ArgumentError, match="norm was built for training"):
        covey.Model.from_session(session, regularised(root.reusing().training(), x))
    with pytest.raises(covey.ShapeError, match="not a row for each sample"):
        covey.Model.from_session(session, {"mean": logits.mean()})
    with pytest.raises(covey.ShapeError, match='"fixed" has shape'):
        covey.Model.from_session(session, graph.input("fixed", "f32", (2, 4)) * 2)
