"""What shards do with a user's own losses and with batch norm, in one process."""

import numpy as np
import pytest

import covey
from covey import nn

X = np.random.default_rng(0).normal(size=(64, 4))
DATA = X, np.int32(X[:, 0] > 0.5)


def linear(scope, x):
    return nn.dense(scope / "out", x, 2)


def weighted(logits, labels):
    return nn.cross_entropy(logits, labels, class_weights=[1, 9])


def objective_of(loss):
    def objective(scope, batch):
        logits = linear(scope, batch["x"])
        return covey.Objective({"y": logits}, loss(logits, batch["y"], scope))

    return {"objective": objective}


def weight_of(shards, **options):
    trial = covey.Trial(optimizer=nn.Sgd(0.1), batch_size=8, shards=shards, **options)
    return covey.fit([trial], DATA).model().weights()["out/weight"]


@pytest.mark.parametrize(
    "options",
    [
        {"model": linear, "loss": weighted},
        objective_of(lambda p, y, scope: 2 * weighted(p, y) + (scope.parameters()[0] ** 2).sum()),
        objective_of(lambda p, y, _: nn.cross_entropy(p, y) + nn.squared_error(p, p * 0)),
    ],
)
def test_a_loss_that_is_built_from_others_keeps_their_divisor(options):
    np.testing.assert_allclose(weight_of(4, **options), weight_of(1, **options), atol=1e-5)


@pytest.mark.parametrize("accumulate", [1, 4])
def test_a_function_of_a_weighted_loss_is_averaged_over_batches_as_that_loss_is(accumulate):
    losses = weighted, nn.CrossEntropy(class_weights=[1, 9])
    options = {"optimizer": nn.Sgd(0.1), "batch_size": 4, "accumulate": accumulate, "seed": 0}
    own, built_in = (
        covey.fit([covey.Trial(linear, loss=loss, **options)], DATA).model() for loss in losses
    )
    np.testing.assert_allclose(
        own.weights()["out/weight"], built_in.weights()["out/weight"], atol=1e-5
    )
    assert own.evaluate(DATA, batch_size=4)["loss"] == pytest.approx(
        built_in.evaluate(DATA)["loss"], rel=1e-5
    )


def mixed(logits, labels, _=None):
    return weighted(logits, labels) + (logits * logits).mean()


@pytest.mark.parametrize(
    "options",
    [
        objective_of(mixed),
        {"model": linear, "loss": mixed},
        {"model": linear, "loss": mixed, "mixup": 0.2},
    ],
)
def test_means_with_different_divisors_are_refused(options):
    weight_of(1, **options)
    with pytest.raises(covey.ArgumentError, match="another divisor"):
        weight_of(2, **options)


def test_batch_norm_needs_enough_rows_in_a_shard():
    def model(scope, x):
        return linear(scope, nn.batch_norm(scope / "norm", x))

    with pytest.warns(RuntimeWarning, match="norm takes its statistics of 2 samples"):
        weight_of(4, model=model)
    with pytest.raises(covey.ArgumentError, match="statistics of 1 sample;"):
        weight_of(8, model=model)
