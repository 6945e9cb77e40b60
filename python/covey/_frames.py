"""Results as pandas tables."""

from typing import Any

import covey


def _labels(result: covey.TrialResult) -> dict[str, Any]:
    parts = {"repeat": result.repeat, "fold": result.fold}
    return {"trial": result.index, **result.settings} | {
        name: number for name, number in parts.items() if number is not None
    }


def to_pandas(results: covey.Results, history: bool) -> Any:
    """Returns a row for each trial, best first, or for each epoch of each trial."""
    import pandas  # noqa: PLC0415 - Covey does not need it for anything else.

    if history:
        return pandas.DataFrame(
            _labels(result) | {"epoch": epoch.epoch, "steps": epoch.steps} | epoch.metrics
            for result in results
            for epoch in result.history
        )
    return pandas.DataFrame(
        _labels(result)
        | result.metrics
        | {"best_epoch": result.best_epoch, "status": result.status.name, "error": result.error}
        for result in map(results.__getitem__, results.ranking)
    ).set_index("trial")
