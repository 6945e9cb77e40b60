"""A U-Net that tells the pixels of discs from those of squares, which takes their surroundings."""

import numpy as np

import covey
from covey import Scope, Value, nn


def block(scope: Scope, x: Value, filters: int) -> Value:
    for step in "12":
        x = nn.conv2d(scope / f"conv{step}", x, filters)
        x = nn.group_norm(scope / f"norm{step}", x, 4, activation="relu")
    return x


def unet(scope: Scope, x: Value) -> Value:
    skips = []
    for filters in (8, 16):
        skips.append(block(scope / f"down{filters}", x, filters))
        x = covey.max_pool(skips[-1])
    x = block(scope / "bottom", x, 32)
    for skip in reversed(skips):
        x = covey.concat([covey.resize(x, skip.sizes[1:3]), skip], axis=-1)
        x = block(scope / f"up{skip.sizes[-1]}", x, skip.sizes[-1])
    return nn.conv2d(scope / "out", x, 3, 1)


random = np.random.default_rng(0)
rows, columns = abs(np.indices((32, 32))[:, None, None] - random.uniform(4, 28, (2, 2, 600, 1, 1)))
masks = np.where(np.maximum(rows[0], columns[0]) < 4.5, 2, np.hypot(rows[1], columns[1]) < 5)
images = ((masks > 0) + random.normal(0, 0.2, masks.shape))[..., None]

trial = covey.Trial(
    unet,
    optimizer=nn.Adam(0.01),
    schedule=nn.OneCycleSchedule(),
    average_weights=0.9,
    batch_size=8,
    epochs=10,
)
best = covey.fit([trial], (images, masks), validation=0.2, metric="iou").best()
print(f"IoU on new pictures: {best.metrics['validation_iou']:.3f}")
