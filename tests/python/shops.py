"""A table whose shops each follow a line of their own, and have names that are no file's."""

import numpy as np
import pandas as pd

from covey import nn

SLOPES = {"NA": 3, "../../up": -2, "middle": 0.5, '<b>"é", 7': 0}


def line(scope, x):
    return nn.dense(scope / "out", x, 1)


def shop_table(seed=0, rows=120, slopes=SLOPES):
    random = np.random.default_rng(seed)
    shops = random.permutation([*np.repeat(list(slopes), rows), *["tiny"] * 5])
    table = pd.DataFrame(random.normal(size=(len(shops), 2)), columns=["price", "weather"])
    sold = table.price * [slopes.get(shop, 1) for shop in shops] + 2 * table.weather
    return table.assign(shop=shops, sold=sold + random.normal(0, 0.1, len(shops)))
