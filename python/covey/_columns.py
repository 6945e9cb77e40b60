"""Brings a dict of columns or a DataFrame into the numbers and text that a table is made of."""

import datetime
import numbers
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


def as_columns(table: Any) -> list[tuple[str, Values]]:
    """Returns each column's name, and its numbers (NaN if missing) or its text ("" if missing)."""
    if not hasattr(table, "items") or getattr(table, "ndim", 2) != 2:
        raise TypeError(f"expected a dict of columns or a DataFrame, not {type(table).__name__}")
    return [(str(name), _as_values(str(name), column)) for name, column in table.items()]


def as_texts(texts: Any) -> list[str]:
    """A missing text is an empty one."""
    cells = [_as_cell("texts", each) for each in texts]
    if any(not isinstance(cell, str) for cell in cells):
        raise TypeError('expected texts, not numbers; ids go by name, as in {"x": ids}')
    return [str(cell) for cell in cells]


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
    cells = [_as_cell(name, value) for value in array.tolist()]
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
