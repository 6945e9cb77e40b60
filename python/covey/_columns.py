"""Brings a dict of columns or a DataFrame into the numbers and text that a table is made of."""

import datetime
import numbers
import warnings
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64] | list[str]

# Larger integers, such as ids, would lose digits as floats.
_LARGEST_EXACT = 2**53


class DataFrame(Protocol):
    """A pandas DataFrame, for type hints that must not need pandas."""

    @property
    def columns(self) -> Any: ...


class Categories(list[Any]):
    """A column whose type says that it holds categories."""


def as_columns(table: Any) -> list[tuple[str, Values, bool]]:
    """Returns each column's name, its numbers (NaN if missing) or text ("" if missing), and
    whether its type says that it holds categories."""
    if not hasattr(table, "items") or getattr(table, "ndim", 2) != 2:
        raise TypeError(f"expected a dict of columns or a DataFrame, not {type(table).__name__}")
    return [
        (str(name), _as_values(str(name), column), _is_categorical(column))
        for name, column in table.items()
    ]


def is_array(frame: Any, targets: Any) -> bool:
    """Whether a DataFrame and its targets are all finite numbers, and so can do without coding."""
    if not hasattr(frame, "items"):
        return True
    if _is_categorical(targets) and not np.array_equal(
        targets, getattr(_bare(targets), "codes", ())
    ):
        return False
    if any(_is_categorical(column) for _, column in frame.items()):
        return False
    arrays = np.asarray(frame), np.asarray(targets)
    return all(array.dtype.kind in "fiub" and np.isfinite(array).all() for array in arrays)


def with_targets(frame: Any, targets: Any, names: list[str]) -> tuple[Any, list[str]]:
    """Returns `frame` with columns for `targets`, and their names: `names`, if there are any."""
    if hasattr(targets, "columns"):
        columns = list(targets.items())
    elif np.ndim(targets) == 2:
        columns = [(f"y_{i}", column) for i, column in enumerate(np.transpose(targets))]
    else:
        free = "y"
        while free in map(str, frame.columns):
            free += "_"
        columns = [(getattr(targets, "name", None) or free, targets)]
    if len(names) != len(columns):
        names = [str(name) for name, _ in columns]
    if taken := sorted(set(names) & set(map(str, frame.columns))):
        raise ValueError(f"the target {taken[0]!r} is also among the features; drop it from those")
    whole = frame.copy(deep=False)
    for name, (_, column) in zip(names, columns, strict=True):
        whole[name] = _bare(column)  # By position, as an array's rows go.
    return whole, names


def in_order(frame: Any, names: list[str]) -> Any:
    """Returns the columns `names` of a DataFrame, which are those that training had."""
    own = list(map(str, frame.columns))
    if not names or own == names:
        return frame
    if len(set(names)) == len(names) and set(names) <= set(own):
        return frame[[frame.columns[own.index(name)] for name in names]]
    message = f"the columns {own} are taken in their order for training's, {names}"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return frame


def as_texts(texts: Any) -> list[str]:
    """A missing text is an empty one."""
    cells = [_as_cell("texts", each) for each in texts]
    if any(not isinstance(cell, str) for cell in cells):
        raise TypeError('expected texts, not numbers; ids go by name, as in {"x": ids}')
    return [str(cell) for cell in cells]


def _bare(column: Any) -> Any:
    """A Series without its index."""
    return getattr(column, "array", column)


def _is_categorical(column: Any) -> bool:
    dtype = getattr(column, "dtype", None)
    return isinstance(column, Categories) or getattr(dtype, "name", "") == "category"


def _as_values(name: str, column: Any) -> Values:
    # A list goes value by value, since NumPy would turn a mixed one into text or its True into 1.
    array = np.asanyarray(column) if hasattr(column, "dtype") else np.array(column, dtype=object)
    if array.ndim != 1:
        found = "a single value; put it in a list" if array.ndim == 0 else f"shape {array.shape}"
        raise TypeError(f"column {name!r} must have one value for each row, but has {found}")
    kind = "O" if isinstance(array, np.ma.MaskedArray) else array.dtype.kind
    if kind == "f":
        # A float32's 0.1 is the 0.1 that a file would hold.
        return np.ascontiguousarray(array.astype(str) if array.itemsize < 8 else array, np.float64)
    if kind in "iu" and np.all(np.abs(array.astype(np.float64)) < _LARGEST_EXACT):
        return np.ascontiguousarray(array, np.float64)
    if kind == "m":
        return np.ascontiguousarray(array / np.timedelta64(1, "s"), np.float64)
    if kind == "M":
        array = array.astype("datetime64[us]")
    cells = [value if type(value) is str else _as_cell(name, value) for value in array.tolist()]
    if all(cell == "" or isinstance(cell, float) for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], np.float64)
    return [cell if isinstance(cell, str) else repr(cell).removesuffix(".0") for cell in cells]


def _as_cell(name: str, value: Any) -> float | str:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, str):
        return str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, datetime.timedelta | np.timedelta64):
        value = np.timedelta64(value) / np.timedelta64(1, "s")
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Real):
        return _as_number(value)
    return _as_text(name, value)


def _as_number(value: Any) -> float | str:
    if isinstance(value, numbers.Integral) and abs(int(value)) >= _LARGEST_EXACT:
        return str(value)
    number = float(str(value) if isinstance(value, np.floating) else value)
    return "" if np.isnan(number) else number


def _as_text(name: str, value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list | tuple | dict | set | np.ndarray | complex):
        raise TypeError(
            f"column {name!r} holds a {type(value).__name__}; expected numbers, text or dates"
        )
    return str(value)
