"""Turns what `data.generate` is given into an iterator."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import covey


def iterator_of(
    given: Iterable[Any] | Callable[..., Iterable[Any]], stop: covey.StopSource
) -> Iterator[Any]:
    """Calls a function, with `stop` if it has a parameter of that name."""
    if isinstance(given, Iterable):
        return iter(given)
    return iter(given(stop=stop) if "stop" in inspect.signature(given).parameters else given())
