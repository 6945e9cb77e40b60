"""The parts of comparing and showing values that are easier to say in Python."""

import numbers
import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import covey


class Incomparable:
    """What == gives where elements cannot be compared. It has a truth, and no other use."""

    def __init__(self, truth: bool, message: str) -> None:
        self._truth = truth
        self._message = message

    def __bool__(self) -> bool:
        return self._truth

    def __eq__(self, other: object) -> bool:
        return self._truth == other

    def __hash__(self) -> int:
        return hash(self._truth)

    def __repr__(self) -> str:
        return repr(self._truth)

    def __getattr__(self, name: str) -> NoReturn:
        raise covey.ShapeError(self._message)


def holds_numbers(value: Any) -> bool:
    """Returns whether `value` is a number, or an array of them."""
    return isinstance(value, numbers.Real) or (
        isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub"
    )


def show(name: str, array: NDArray[Any]) -> None:
    """Prints what `covey.show` has been given in a run."""
    print(f"{name}: {array.dtype} {array.shape}\n{array}", file=sys.stderr)
