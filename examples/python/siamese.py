"""A Siamese network that tells whether two Fashion-MNIST images show the same kind of thing."""

from pathlib import Path

import numpy as np

import covey
from covey import nn

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def pairs(name: str) -> dict[str, np.ndarray]:
    """Each image with another: in turn, one of its own class and one at random."""
    source = covey.data.open(FOLDER / name)
    samples = source.read(0, len(source))
    by_class = np.argsort(samples["y"], kind="stable")
    partners = np.roll(by_class, 1)
    partners[::2] = np.random.default_rng(0).permutation(len(source))[::2]
    same = samples["y"][by_class] == samples["y"][partners]
    return {
        "left": samples["x"][by_class],
        "right": samples["x"][partners],
        "same": same.astype(int),
    }


def tower(scope: covey.Scope, x: covey.Value) -> covey.Value:
    x = nn.dense(scope / "hidden", covey.flatten(x), 128, activation="relu")
    return nn.dense(scope / "embedding", nn.dropout(scope / "drop", x, 0.1), 32)


def siamese(scope: covey.Scope, batch: dict[str, covey.Value]) -> covey.Objective:
    left = tower(scope / "tower", batch["left"])
    right = tower((scope / "tower").reusing(), batch["right"])  # the same weights, another mask
    logits = nn.dense(scope / "verdict", abs(left - right), 2)
    return covey.Objective(
        outputs={"same": covey.softmax(logits), "embedding": left},
        loss=nn.cross_entropy(logits, batch["same"]),
        metrics={"accuracy": nn.accuracy(logits, batch["same"])},
    )


trial = covey.Trial(objective=siamese, batch_size=64, epochs=3)
model = covey.fit([trial], pairs("train-images-idx3-ubyte.gz")).best().model()
print(model.summary())
print("test accuracy:", model.evaluate(pairs("t10k-images-idx3-ubyte.gz"))["accuracy"])
