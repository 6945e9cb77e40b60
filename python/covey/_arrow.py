"""Takes in anything with the Arrow C stream interface, as of pyarrow, Polars or DuckDB."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import nanoarrow
import nanoarrow.iterator
import numpy as np
from numpy.typing import NDArray

from covey._columns import Categories

_INTEGERS = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_NUMBERS = {nanoarrow.Type[name] for name in (*_INTEGERS, "FLOAT", "DOUBLE")}


class Frame:
    """Named columns, with as much of a pandas DataFrame's interface as `_columns` uses."""

    def __init__(self, items: Iterable[tuple[str, Any]]) -> None:
        self._items = list(items)

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._items]

    def items(self) -> Iterator[tuple[str, Any]]:
        return iter(self._items)

    def copy(self, deep: bool) -> "Frame":
        return Frame(self._items)

    def __setitem__(self, name: str, column: Any) -> None:
        self._items.append((name, column))

    def __getitem__(self, names: list[str]) -> "Frame":
        by_name = dict(self._items)
        return Frame((name, by_name[name]) for name in names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.column_stack([column for _, column in self._items])


def as_frame(table: Any) -> Any:
    """Returns a dict or a pandas DataFrame as it is, and reads a stream."""
    if hasattr(table, "items") or not hasattr(table, "__arrow_c_stream__"):
        return table
    rows = nanoarrow.Array(table)
    if rows.schema.type != nanoarrow.Type.STRUCT:
        raise TypeError(f"expected a table, but this {type(table).__name__} is one column")
    columns = [(column.schema.name, column) for column in rows.iter_children()]
    if unusable := [name for name, column in columns if not _has_cells(column.schema)]:
        message = f"left out the columns {unusable}, which hold lists, records or bytes"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    # Of nanoseconds, which Python's dates lack.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nanoarrow.iterator.LossyConversionWarning)
        return Frame((name, _values_of(column)) for name, column in columns if name not in unusable)


def _has_cells(schema: nanoarrow.Schema) -> bool:
    return schema.n_fields == 0 and "BINARY" not in schema.type.name


def _values_of(column: nanoarrow.Array) -> Any:
    kind = column.schema.type
    if kind == nanoarrow.Type.NULL:
        return np.full(len(column), np.nan)
    if kind in _NUMBERS:
        is_valid, buffer = column.to_pysequence(handle_nulls=nanoarrow.nulls_separate())
        numbers = np.asarray(buffer)
        if is_valid is None:
            return numbers
        # As objects, large integers keep their digits.
        holder = numbers if numbers.dtype.kind == "f" else numbers.astype(object)
        return np.where(np.asarray(is_valid, bool), holder, np.nan)
    values = column.to_pylist()
    if kind == nanoarrow.Type.INTERVAL_MONTH_DAY_NANO:
        return [span and _seconds_in(*span) for span in values]
    return Categories(values) if kind == nanoarrow.Type.DICTIONARY else values


def _seconds_in(months: int, days: int, nanoseconds: int) -> float:
    return (months * 365.2425 / 12 + days) * 86_400 + nanoseconds / 1e9
