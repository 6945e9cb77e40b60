"""Covey's TPE beside random search and Optuna's TPE: the best of 60 trials, over ten seeds.

Both TPEs propose eight settings at a time, and are otherwise left at their defaults. Covey's
samplers run through `fit`, so a test function is a trial whose loss is that function's value.
Optuna's settings for the real sweep are trained by `fit` too, on the same split.
"""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import optuna
from scipy.stats import mannwhitneyu
from sklearn.datasets import load_digits

import covey
from covey import nn, search

TRIALS = 60
ROUND_SIZE = 8
SEEDS = range(10)

Settings = dict[str, Any]


@dataclass
class Problem:
    name: str
    space: Settings
    trial_of: Callable[[Settings], covey.Trial]
    data: Any
    validation: float | None = None

    def fit(self, trials: list[covey.Trial] | covey.Search) -> list[float]:
        """Each trial's loss, or NaN if it failed."""
        results = covey.fit(
            trials, self.data, validation=self.validation, metric="loss", progress=False
        )
        return [
            math.nan if each.status == covey.Status.failed else each.metrics[results.metric]
            for each in results
        ]


def branin(x: list[float]) -> float:
    bowl = x[1] - 5.1 * x[0] ** 2 / (4 * math.pi**2) + 5 * x[0] / math.pi - 6
    return bowl**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10


def hartmann(x: list[float]) -> float:
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    distances = (np.array(steepness) * (np.array(x) - 1e-4 * np.array(centres)) ** 2).sum(axis=1)
    return -float(np.dot([1, 1.2, 3, 3.2], np.exp(-distances)))


def rosenbrock(x: list[float]) -> float:
    return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(x))


def problem_of(
    function: Callable[[list[float]], float], ranges: list[tuple[float, float]], least: float
) -> Problem:
    """Its loss is how far the function is above its `least` value."""
    space = {f"x{index}": search.Uniform(*each) for index, each in enumerate(ranges)}

    def trial_of(settings: Settings) -> covey.Trial:
        excess = function([settings[key] for key in space]) - least

        def objective(scope: covey.Scope, inputs: dict[str, covey.Value]) -> covey.Objective:
            output = nn.dense(scope / "unused", inputs["x"], 1)
            return covey.Objective({"output": output}, covey.mean(output) * 0 + excess)

        return covey.Trial(objective=objective)

    return Problem(
        f"{function.__name__}, {len(ranges)} keys", space, trial_of, {"x": np.ones((1, 1))}
    )


def digits() -> Problem:
    space = {
        "rate": search.LogUniform(1e-5, 1),
        "units": search.Integer(4, 128),
        "dropout": search.Uniform(0, 0.8),
        "optimizer": ["Adam", "Sgd", "RmsProp"],
        "activation": ["relu", "tanh", "sigmoid"],
        "batch_size": [16, 64, 256],
    }

    def trial_of(settings: Settings) -> covey.Trial:
        def model(scope: covey.Scope, x: covey.Value) -> covey.Value:
            x = nn.dense(scope / "hidden", x, settings["units"], activation=settings["activation"])
            return nn.dense(scope / "out", nn.dropout(scope / "drop", x, settings["dropout"]), 10)

        optimizer = getattr(nn, settings["optimizer"])(settings["rate"])
        return covey.Trial(model, optimizer=optimizer, batch_size=settings["batch_size"], epochs=10)

    x, y = load_digits(return_X_y=True)
    return Problem("digits, 6 keys", space, trial_of, (x / 16, y), 0.3)


def by_covey(problem: Problem, sampler: str, seed: int) -> float:
    trials = covey.Search(
        problem.space, problem.trial_of, TRIALS, sampler=sampler, round_size=ROUND_SIZE, seed=seed
    )
    return float(np.nanmin(problem.fit(trials)))


def for_optuna(values: Any) -> optuna.distributions.BaseDistribution:
    if isinstance(values, list):
        return optuna.distributions.CategoricalDistribution(values)
    if isinstance(values, search.Integer):
        return optuna.distributions.IntDistribution(values.low, values.high)
    is_log = isinstance(values, search.LogUniform)
    return optuna.distributions.FloatDistribution(values.low, values.high, log=is_log)


def by_optuna(problem: Problem, seed: int, **options: Any) -> float:
    space = {key: for_optuna(values) for key, values in problem.space.items()}
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, **options))
    for first in range(0, TRIALS, ROUND_SIZE):
        asked = [study.ask(space) for _ in range(min(ROUND_SIZE, TRIALS - first))]
        losses = problem.fit([problem.trial_of(each.params) for each in asked])
        for each, loss in zip(asked, losses, strict=True):
            study.tell(each, math.inf if math.isnan(loss) else loss)
    return study.best_value


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print(f"the best loss of {TRIALS} trials, over {len(SEEDS)} seeds; Optuna {optuna.__version__}")
    print("p is that of a two-sided Mann-Whitney test against Covey's TPE")
    for problem in (
        problem_of(branin, [(-5, 10), (0, 15)], 0.397887),
        problem_of(hartmann, [(0, 1)] * 6, -3.32237),
        problem_of(rosenbrock, [(-5, 10)] * 4, 0),
        digits(),
    ):
        own = [by_covey(problem, "tpe", seed) for seed in SEEDS]
        print(problem.name)
        for name, losses in {
            "Covey's TPE": own,
            "random search": [by_covey(problem, "random", seed) for seed in SEEDS],
            "Optuna's TPE": [by_optuna(problem, seed) for seed in SEEDS],
            "  8 random first": [
                by_optuna(problem, seed, n_startup_trials=ROUND_SIZE) for seed in SEEDS
            ],
        }.items():
            print(
                f"  {name:17} median {statistics.median(losses):<9.3g}"
                f" from {min(losses):<9.3g} to {max(losses):<9.3g}",
                "" if losses is own else f"p {mannwhitneyu(own, losses).pvalue:.2g}",
                flush=True,
            )


if __name__ == "__main__":
    main()
