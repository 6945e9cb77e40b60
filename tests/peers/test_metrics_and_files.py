"""Metrics against scikit-learn's, and files against NumPy's and safetensors'."""

import numpy as np
import pytest
import safetensors.numpy
from sklearn import metrics

import covey
from covey import nn
from support import BUILD, banded_images, run, small_model


def score(metric, outputs, targets):
    graph = covey.Graph()
    built = metric(graph.constant(outputs), graph.constant(targets))
    meter = nn.Meter(built)
    meter.add(covey.Session(graph).run(built.values))
    return meter.value()


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_of_classes_match(classes):
    random = np.random.default_rng(0)
    counts = random.multinomial(16, np.ones(classes) / classes, 500)
    shares, labels = counts / 16, (counts + random.normal(0, 2, counts.shape)).argmax(1)
    guesses, ranked = shares.argmax(1), shares[:, 1] if classes == 2 else shares
    expected = {
        nn.accuracy: metrics.accuracy_score(labels, guesses),
        nn.balanced_accuracy: metrics.balanced_accuracy_score(labels, guesses),
        nn.f1: metrics.f1_score(labels, guesses, average="binary" if classes == 2 else "macro"),
        nn.roc_auc: metrics.roc_auc_score(labels, ranked, multi_class="ovr"),
        nn.average_precision: metrics.average_precision_score(labels, ranked),
    }
    for metric, wanted in expected.items():
        assert score(metric, shares, labels) == pytest.approx(wanted, abs=1e-9)


def test_top_k_and_metrics_of_numbers_match():
    outputs, targets = np.random.default_rng(0).normal(size=(2, 200, 6))
    labels = (outputs + targets).argmax(1)
    top_two = score(lambda a, b: nn.top_k_accuracy(a, b, 2), outputs, labels)
    assert top_two == metrics.top_k_accuracy_score(labels, outputs, k=2)
    for ours, theirs in [(nn.mae, metrics.mean_absolute_error), (nn.r2, metrics.r2_score)]:
        assert score(ours, outputs, targets) == pytest.approx(theirs(targets, outputs), rel=1e-6)
    assert score(nn.rmse, outputs, targets) ** 2 == pytest.approx(
        metrics.mean_squared_error(targets, outputs), rel=1e-6
    )


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_what_numpy_saves_is_read(save, tmp_path):
    values = np.arange(24).reshape(4, 3, 2)
    arrays = {
        t: values.astype(t)
        for t in ("f2", "f4", ">f8", "i1", ">i2", "i4", "i8", "u2", "u4", "u8", "?")
    }
    arrays["column-major"] = np.asfortranarray(values)
    save(tmp_path / "a.npz", **arrays)
    np.testing.assert_equal(covey.data.open(tmp_path / "a.npz").read(0, 4), arrays)


def test_weights_and_predictions_are_read_by_their_own_libraries(tmp_path):
    x, y = banded_images()
    model = covey.fit([covey.Trial(small_model)], (x, y))[0].model()
    model.save(tmp_path)
    weights = safetensors.numpy.load_file(tmp_path / "weights.safetensors")
    np.testing.assert_equal(weights, model.weights())

    np.save(tmp_path / "x.npy", x)
    run(BUILD / "covey", "predict", ".", "x.npy", "--out", "p.npy", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "p.npy"), model.predict(x))

    weights["out/weight"] *= 0
    weights["out/bias"] = np.log(np.float32([1, 2, 5]))
    safetensors.numpy.save_file(weights, tmp_path / "weights.safetensors", {"by": "a test"})
    np.testing.assert_allclose(covey.load(tmp_path).predict(x[:1]), [[1 / 8, 2 / 8, 5 / 8]], 1e-6)
