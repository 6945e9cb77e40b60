"""What one step of each workload is, for every framework."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

CLASSES, HEADS, GROUPS = 10, 4, 8
TOKENS, VOCABULARY, EMBEDDING = 50, 10_000, 128

Step = Callable[[], object]


@dataclass(frozen=True)
class Work:
    kind: str
    batch: int
    # Of the hidden layers, or the channels of the first convolution.
    width: int
    # A step's arithmetic as direct products, if the workload is a standard one.
    gflop: float = 0
    precision: str = "f32"

    def batches(self) -> list[tuple[NDArray[np.generic], NDArray[np.int32]]]:
        """Random inputs have no zeros to skip. Several batches keep gradients from vanishing."""
        random = np.random.default_rng(0)
        shapes = {
            "cnn": (28, 28, 1),
            "resnet20": (32, 32, 3),
            "predict": (224, 224, 3),
            "encoder": (128, self.width),
            "long-encoder": (1024, self.width),
            "depthwise": (28, 28, self.width),
            "table": (40,),
            "unet": (28, 28, 1),
        }
        shape = (self.batch, *shapes.get(self.kind, (784,)))
        return [
            (
                random.integers(1, VOCABULARY, (self.batch, TOKENS), np.int32)
                if self.kind == "lstm"
                else random.random(shape, np.float32),
                random.integers(0, CLASSES, self.batch, np.int32),
            )
            for _ in range(1 if self.kind == "predict" else 7)
        ]


# Of the dense networks, which are those that JAX runs too.
HIDDEN_LAYERS = {"small": 1, "mlp": 2, "table": 3, "wide": 3}

STANDARD = {
    "small": Work("small", 32, 128, 0.013),
    "mlp": Work("mlp", 128, 800, 0.82),
    "cnn": Work("cnn", 128, 32, 8.6),
    "resnet20": Work("resnet20", 128, 16, 31),
    "lstm": Work("lstm", 64, 256, 7.5),
    "encoder": Work("encoder", 16, 256, 20.9),
    "long-encoder": Work("long-encoder", 2, 256, 32.2),
    "depthwise": Work("depthwise", 32, 48, 9.1),
    "table": Work("table", 256, 256, 0.215),
    "wide": Work("wide", 256, 1024, 4.06),
    "unet": Work("unet", 32, 32, 16.7),
    "predict": Work("predict", 1, 64, 3.63),
    "predict 32": Work("predict", 32, 64, 116),
}

OTHER_SIZES = {
    f"{name}, {key} {value}": replace(STANDARD[name], gflop=0, **{key: value})
    for name, key, values in (
        ("mlp", "width", (100, 1000)),
        ("mlp", "batch", (1, 50, 500)),
        ("cnn", "width", (24,)),
        ("cnn", "batch", (1, 50, 500)),
        ("resnet20", "width", (24,)),
        ("resnet20", "batch", (1, 50, 500)),
        ("lstm", "width", (100, 1000)),
        ("lstm", "batch", (1, 50, 500)),
        ("encoder", "width", (96,)),
        ("depthwise", "width", (20,)),
        ("table", "batch", (50,)),
        ("unet", "width", (24,)),
    )
    for value in values
}

ALL = STANDARD | OTHER_SIZES
