"""Trains six networks at once on Fashion-MNIST, and saves and tests the best."""

from functools import partial
from pathlib import Path

import covey
from covey import nn

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def mlp(scope: covey.Scope, x: covey.Value, units: int) -> covey.Value:
    x = nn.dense(scope / "hidden", covey.flatten(x), units, activation="relu")
    x = nn.dropout(scope / "drop", x, rate=0.2)
    return nn.dense(scope / "out", x, 10)


trials = [
    covey.Trial(
        partial(mlp, units=units),
        optimizer=nn.Adam(learning_rate=rate),
        epochs=2,
        settings={"units": units, "learning_rate": rate},
    )
    for units in (64, 128)
    for rate in (3e-4, 1e-3, 3e-3)
]
results = covey.fit(trials, FOLDER / "train-images-idx3-ubyte.gz", validation=0.1)
print(results)

results.best().model().save("best-model")
scores = covey.load("best-model").evaluate(FOLDER / "t10k-images-idx3-ubyte.gz")
print("test accuracy:", scores["accuracy"])
