"""What each workload on a GPU is, for every framework."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CLASSES = 10
RATES = [3e-4, 6e-4, 1e-3, 2e-3]

# Trains every model for one more epoch, waits for that, and returns the mean loss.
Epoch = Callable[[], float]


@dataclass(frozen=True)
class Work:
    # The name of a file in bench/configs, which has the layers and the batch size.
    config: str
    models: int
    # Those that are timed. One more comes first.
    epochs: int
    # Near Fashion-MNIST's 60,000, but with no short batch.
    samples: int = 57_600

    @property
    def path(self) -> Path:
        return Path(__file__).parents[1] / "configs" / f"{self.config}.toml"

    @property
    def layers(self) -> list[dict[str, Any]]:
        return list(tomllib.loads(self.path.read_text())["model"]["layers"])

    @property
    def batch(self) -> int:
        return int(tomllib.loads(self.path.read_text())["train"]["batch_size"])

    @property
    def steps(self) -> int:
        return self.samples // self.batch

    @property
    def seeds(self) -> int:
        """Each rate has this many models, which are neighbours."""
        return self.models // len(RATES)

    def data(self) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
        """Noisy copies of ten images. A fifth of the labels are random, so gradients last."""
        random = np.random.default_rng(0)
        kinds, others = random.integers(0, CLASSES, (2, self.samples), np.int32)
        images = random.integers(0, 64, (CLASSES, 28, 28), np.uint8)[kinds]
        images += random.integers(0, 192, images.shape, np.uint8)
        return images, np.where(random.random(self.samples) < 0.2, others, kinds)

    def first_weights(self) -> list[NDArray[np.float32]]:
        """The weight and the bias of each layer in turn, stacked; a window is HWIO."""
        random = np.random.default_rng(1)
        side, channels, weights = 28, 1, []
        for layer in self.layers:
            if layer["type"] == "max_pool":
                side //= layer["kernel"]
            elif layer["type"] == "flatten":
                side, channels = 1, side * side * channels
            elif layer["type"] in ("conv2d", "dense"):
                window = [layer["kernel"]] * 2 if layer["type"] == "conv2d" else []
                outputs = layer.get("filters") or layer["units"]
                limit = np.sqrt(6 / (np.prod(window) * (channels + outputs)))
                shape = (self.models, *window, channels, outputs)
                weights += [random.uniform(-limit, limit, shape), np.zeros((self.models, outputs))]
                channels = outputs
        return [each.astype(np.float32) for each in weights]


WORKLOADS = {
    "sweep-256": Work("sweep", models=256, epochs=6),
    "sweep-16": Work("sweep", models=16, epochs=40),
    "cnn-16": Work("cnn", models=16, epochs=2),
}
