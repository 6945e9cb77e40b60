"""Results as pandas tables."""

from typing import Any

import covey


def to_pandas(results: covey.Results, history: bool) -> Any:
    """Returns a row for each trial, best first, or for each epoch of each trial."""
    import pandas  # noqa: PLC0415 - Covey does not need it for anything else.

    if history:
        return pandas.DataFrame(
            {"trial": result.index, **result.settings, "epoch": epoch.epoch, "steps": epoch.steps}
            | epoch.metrics
            for result in results
            for epoch in result.history
        )
    return pandas.DataFrame(
        {"trial": result.index, **result.settings, **result.metrics}
        | {"best_epoch": result.best_epoch, "status": result.status.name, "error": result.error}
        for result in map(results.__getitem__, results.ranking())
    ).set_index("trial")
