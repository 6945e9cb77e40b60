"""Codings, weights, labels, quantiles, mixes and their ONNX files, against other libraries."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.calibration import calibration_curve
from sklearn.inspection import permutation_importance

import covey
from covey import data, models, nn
from networks import ReadBack

QUICK = ["train.epochs=6", "sweep.folds=3"]
pytestmark = pytest.mark.filterwarnings("ignore:.*categories that training")


def make_frame(count=600, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": random.lognormal(0, 1, count),
            "noise": random.normal(size=count),
            "kind": random.choice(list("abcdef"), count, p=[0.4, 0.3, 0.2, 0.094, 0.003, 0.003]),
            "shop": [f"s{number}" for number in random.integers(0, 120, count)],
            "day": pd.to_datetime(random.integers(-30_000, 50_000, count), unit="D"),
            "open": random.random(count) < 0.5,
        }
    )
    signal = np.log(frame["size"]) + (frame.kind == "a") + random.normal(0, 0.5, count)
    frame.loc[random.random(count) < 0.1, ["noise", "day"]] = None
    return frame, signal


def linear(outputs):
    return lambda scope, x: nn.dense(scope / "out", x, outputs)


def coded(values, **options):
    return data.from_columns({"a": values}, **options).read(0, len(values))["x"]


# A span of 64, and for many rows also the error of the sample that the spans come from.
@pytest.mark.parametrize(("count", "bound"), [(5000, 1 / 63), (150_000, 1 / 63 + 0.004)])
def test_ranks_are_scipys_even_beside_a_huge_outlier(count, bound):
    values = np.append(np.random.default_rng(0).lognormal(0, 2, count), 1e30)
    shares = coded(values, numbers="rank")[:, 0] / 12**0.5 + 0.5
    np.testing.assert_allclose(shares, rankdata(values) / len(values), atol=bound)


def test_bins_rise_between_numpys_quantiles():
    values = np.random.default_rng(0).lognormal(size=801)
    edges = np.quantile(values, np.linspace(0, 1, 9))
    expected = np.clip((values[:, None] - edges[:-1]) / np.diff(edges), 0, 1) - 0.5
    np.testing.assert_allclose(coded(values, numbers=data.BinnedNumbers(8)), expected, atol=1e-5)


def test_calendar_parts_are_pandas():
    times = pd.to_datetime(np.random.default_rng(0).integers(-3e9, 5e9, 500), unit="s")
    angle = 2 * np.pi * (times - times.normalize()).total_seconds() / 86_400
    expected = [np.eye(12)[times.month - 1], np.eye(7)[times.day_of_week], (times.day - 16) / 9]
    expected = np.column_stack([*expected, np.sin(angle), np.cos(angle)])
    np.testing.assert_allclose(coded(times, calendar=True)[:, 1:], expected, atol=1e-5)


@pytest.mark.parametrize("loss", [nn.CrossEntropy(), nn.BinaryCrossEntropy()], ids=repr)
def test_weighted_scores_of_classes_are_scikit_learns(loss):
    frame, signal = make_frame()
    y, w = signal > 0.8, np.random.default_rng(1).integers(0, 9, len(frame)) ** 2
    table = data.from_columns(frame.assign(y=y, w=w), target="y", weight="w")
    names = ["roc_auc", "average_precision", "f1", "balanced_accuracy"]
    outputs = 2 if isinstance(loss, nn.CrossEntropy) else 1
    trial = covey.Trial(
        linear(outputs), loss=loss, optimizer=nn.Adam(0.02), epochs=3, metrics=names
    )
    model = covey.fit([trial], table).model()
    p = model.predict(frame)[:, 1].astype(float)
    assert model.evaluate(table) == pytest.approx(
        {
            "loss": metrics.log_loss(y, p, sample_weight=w),
            "accuracy": metrics.accuracy_score(y, p > 0.5, sample_weight=w),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p > 0.5, sample_weight=w),
            "f1": metrics.f1_score(y, p > 0.5, sample_weight=w),
            "roc_auc": metrics.roc_auc_score(y, p, sample_weight=w),
            "average_precision": metrics.average_precision_score(y, p, sample_weight=w),
        },
        rel=1e-5,
    )


def test_weighted_regression_finds_the_weighted_least_squares_with_small_batches():
    random = np.random.default_rng(0)
    x, is_heavy = random.normal(size=4000), np.arange(4000) % 100 == 0
    y, w = x + 5 * is_heavy, np.where(is_heavy, 1000, 1)
    table = data.from_columns({"x": x, "y": y, "w": w}, target="y", weight="w")
    trial = covey.Trial(
        linear(1),
        optimizer=nn.Sgd(0.01),
        batch_size=16,
        epochs=30,
        metrics=["mae", "r2"],
        schedule=nn.CosineSchedule(),
    )
    model = covey.fit([trial], table, metric="train_mae", goal="minimize").model()
    p = model.predict({"x": x})["y"][:, 0]
    assert p.mean() == pytest.approx(np.polyfit(x, y, 1, w=w**0.5)[1], abs=0.5)
    scores = model.evaluate(table)
    assert [scores["rmse"], scores["mae"], scores["r2"]] == pytest.approx(
        [
            score(y, p, sample_weight=w)
            for score in (
                metrics.root_mean_squared_error,
                metrics.mean_absolute_error,
                metrics.r2_score,
            )
        ],
        rel=1e-4,
    )


def test_quantiles_follow_the_noise_and_their_coverage_is_measured(tmp_path):
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, 8000)
    frame = pd.DataFrame({"x": x, "y": 100 + 20 * x + random.normal(size=len(x)) * (1 + 9 * x)})
    results = covey.train_table(frame[:4000], "y", tmp_path, set=[*QUICK, "train.loss=quantile"])
    model, new = covey.load(tmp_path), frame[4000:]
    p = model.predict(new)
    assert model.quantiles == [0.1, 0.5, 0.9]
    assert (np.diff(p) >= 0).all()
    truth = 100 + 20 * x[4000:, None] + norm.ppf(model.quantiles) * (1 + 9 * x[4000:, None])
    assert np.abs(p - truth).mean() < 0.7
    covered = ((p[:, 0] <= new.y) & (new.y <= p[:, 2])).mean()
    assert model.evaluate(new)["coverage"] == pytest.approx(covered, abs=1e-3)
    assert [covered, results.mix_scores["validation_coverage"]] == pytest.approx(
        [0.8] * 2, abs=0.03
    )
    below = json.loads((tmp_path / "diagnostics.json").read_text())["quantiles"]
    assert [each["below"] for each in below] == pytest.approx(model.quantiles, abs=0.03)


def test_the_quantile_loss_is_scikit_learns():
    random = np.random.default_rng(0)
    outputs, y = random.normal(size=(50, 2)), random.normal(size=(50, 1))
    graph = covey.Graph()
    loss = nn.quantile_loss(graph.constant(outputs), graph.constant(y), quantiles=[0.2, 0.7])
    expected = [
        metrics.mean_pinball_loss(y, own, alpha=q)
        for own, q in zip(outputs.T, (0.2, 0.7), strict=True)
    ]
    assert covey.Session(graph).run(loss) == pytest.approx(np.mean(expected))


def test_embedded_categories_are_rows_of_one_weight_after_the_numbers():
    frame, signal = make_frame()
    table = data.from_columns(frame.assign(y=signal), target="y", embed_above=3)

    def network(scope, x):
        x = nn.embed_categories(scope / "rows", x, table.category_count, 3)
        return nn.dense(scope / "out", x, 1)

    model = covey.fit([covey.Trial(network)], table).model()
    samples = table.read(0, table.size)
    rows = model.weights()["rows/weight"][samples["categories"]].reshape(-1, 6)
    np.testing.assert_array_equal(
        model.end_with("rows").predict(frame), np.hstack([samples["x"], rows])
    )
    with pytest.warns(RuntimeWarning, match="never reads the table's embedded columns"):
        covey.fit([covey.Trial(linear(1))], table)


def test_yes_no_targets_are_labels():
    frame, signal = make_frame()
    labels = pd.DataFrame({"big": np.where(signal > 1, "yes", "no"), "small": (signal < 0) * 1})
    model = covey.train_table(frame.join(labels), ["big", "small"], set=QUICK).model()
    p, y = model.predict(frame).astype(float), np.column_stack([signal > 1, signal < 0])
    scores = model.evaluate(frame.join(labels))
    assert scores["loss"] == pytest.approx(metrics.log_loss(y.ravel(), p.ravel()), rel=1e-4)
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, p, average="micro"))
    assert scores["roc_auc"] > 0.85


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    frame, signal = make_frame()
    out = tmp_path_factory.mktemp("run")
    frame = frame.assign(y=np.where(signal > 0.8, "up", "down"))
    return frame, out, covey.train_table(frame, "y", out, set=QUICK)


def test_held_out_predictions_give_the_mixs_scores_and_the_curves(run):
    frame, out, results = run
    held_out = pd.read_csv(out / "held_out.csv")
    assert list(held_out.row) == list(frame.index)
    assert list(held_out.actual) == list(frame.y)
    y, p = frame.y == "up", held_out.probability_up
    np.testing.assert_allclose(results.held_out()["prediction"][:, 1], p, rtol=1e-6)
    assert results.mix_scores["validation_loss"] == pytest.approx(metrics.log_loss(y, p), rel=1e-5)
    (curves,) = json.loads((out / "diagnostics.json").read_text())["classes"]
    assert curves["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, p))
    alarms, recalls, _ = metrics.roc_curve(y, p, drop_intermediate=False)
    points = np.column_stack([alarms, recalls])
    assert max(np.abs(points - point).sum(1).min() for point in curves["roc"]) < 2e-5
    actual, predicted = calibration_curve(y, p, n_bins=10, strategy="quantile")
    assert [each["actual"] for each in curves["calibration"]] == pytest.approx(actual)
    assert [each["predicted"] for each in curves["calibration"]] == pytest.approx(predicted)
    row = next(each for each in curves["thresholds"] if each["threshold"] == 0.3)
    expected = metrics.precision_recall_fscore_support(y, p >= 0.3, average="binary")[:3]
    assert (row["precision"], row["recall"], row["f1"]) == pytest.approx(expected)


def test_importance_is_scikit_learns_on_the_raw_columns(run):
    class Fitted(BaseEstimator):
        def fit(self):
            raise AssertionError

    frame, signal = make_frame(2000, seed=1)
    y, model = np.where(signal > 0.8, "up", "down"), covey.load(run[1])
    expected = permutation_importance(
        Fitted(),
        frame,
        y,
        n_repeats=2,
        random_state=0,
        scoring=lambda _, rows, y: -metrics.log_loss(y == "up", model.predict(rows)[:, 1]),
    )
    found = model.explain(frame.assign(y=y))
    assert list(found)[:2] == ["size", "kind"]
    assert found == pytest.approx(
        dict(zip(frame, expected.importances_mean, strict=True)), rel=0.15, abs=0.01
    )


def onnx_input(frame, metadata):
    """As docs/onnx.md says."""
    names, embedded = json.loads(metadata["columns"]), json.loads(metadata.get("categories", "{}"))
    cells = []
    for entry in names:
        name, _, category = entry.partition("=")
        column = frame[name]
        if name in embedded:
            cells.append(pd.Index(embedded[name]).get_indexer(column))
        elif category == "*":
            cells.append(~(name + "=" + column).isin(names))
        elif category:
            cells.append(column == category)
        else:
            cells.append((column - pd.Timestamp(0)).dt.days if name == "day" else column)
    return np.column_stack(cells).astype(np.float32)


def test_a_mix_exports_to_onnx_with_its_codings(run, tmp_path):
    trials = list(run[2])
    new, _ = make_frame(400, seed=2)
    new.loc[0, ["kind", "shop", "size"]] = "unseen", "unseen", 1e20
    for model in (
        covey.load(run[1]),
        covey.Model.mix([each.model() for each in trials], range(1, len(trials) + 1)),
    ):
        models.write_onnx(tmp_path / "mix.onnx", model)
        session = ReadBack(tmp_path / "mix.onnx")
        (found,) = session.run(
            None, {"x": onnx_input(new, session.get_modelmeta().custom_metadata_map)}
        )
        with pytest.warns(RuntimeWarning):
            np.testing.assert_allclose(found, model.predict(new), atol=1e-5)


def test_folds_of_text_export_with_one_vocabulary(tmp_path):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(0, 300, 5)) for _ in range(90)]
    source = data.from_texts(texts, ["a", "b", "c"] * 30)

    def bag(scope, x):
        words = nn.embedding(scope / "words", x, source.vocabulary().size, 4)
        return nn.dense(
            scope / "out",
            nn.masked_average_pool(scope / "mean", words, covey.sequence_length(x)),
            3,
        )

    model = covey.fit([covey.Trial(bag, optimizer=nn.Adam(0.1))], source, folds=3).model()
    models.write_onnx(tmp_path / "text.onnx", model)
    session = ReadBack(tmp_path / "text.onnx")
    words = json.loads(session.get_modelmeta().custom_metadata_map["vocabulary"])
    ids = [
        [
            words.index(word) if word in words else source.vocabulary().unknown_id
            for word in text.split()
        ]
        for text in texts
    ]
    np.testing.assert_allclose(
        session.run(None, {"x": np.int32(ids)})[0], model.predict(texts), atol=1e-6
    )
