"""Reads Parquet and Excel files, with the libraries that the package's extras install."""

import warnings
from pathlib import Path
from typing import Any

from covey._arrow import Frame, as_frame
from covey._columns import Values, as_columns


def read_columns(path: Path, kind: str) -> list[tuple[str, Values, bool]] | str:
    """Returns what `as_columns` does, or else why the file cannot be read."""
    try:
        return as_columns(_read_parquet(path) if kind == "parquet" else _read_sheet(path))
    except ImportError as error:
        remedy = f"pip install '.[{kind}]' in Covey's folder gets that"
        return f"this is a table in {kind.title()}'s format, which needs {error.name}; {remedy}"
    except Exception as error:  # Each library has its own for a damaged file.
        return f"it cannot be read: {error}"


def _read_parquet(path: Path) -> Any:
    from pyarrow import parquet  # noqa: PLC0415 - It is an extra.

    table = parquet.read_table(path) if path.is_dir() else parquet.ParquetFile(path).read()
    # An index that pandas has stored without a name is no column of the user's.
    index = [name for name in table.column_names if name.startswith("__index_level_")]
    return as_frame(table.drop_columns(index))


def _read_sheet(path: Path) -> Frame:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum  # noqa: PLC0415 - It is an extra.

    workbook = CalamineWorkbook.from_path(path)
    shown = [each for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    sheets = {each.name: workbook.get_sheet_by_name(each.name) for each in shown}
    names = [name for name, sheet in sheets.items() if sheet.height > 0]
    if not names:
        raise ValueError("all its sheets are empty")
    if len(names) > 1:
        _warn(f"{path}: of its {len(names)} sheets, the first is read, {names[0]!r}")
    rows = [row for row in sheets[names[0]].to_python() if _filled(row) > 0]
    # A header's first cell may be empty, above the rows' names.
    counts = [_filled(row[1:]) for row in rows]
    enough = 0.8 * max(counts)
    first = next(index for index, count in enumerate(counts) if count >= enough)
    if first > 0:
        _warn(f"{path}: the sparse rows above its header are skipped")
    header = [
        str(name).removesuffix(".0") if isinstance(name, float) else str(name)
        for name in rows[first]
    ]
    return Frame(
        (name, [row[index] for row in rows[first + 1 :]]) for index, name in enumerate(header)
    )


def _filled(row: list[Any]) -> int:
    return sum(cell != "" for cell in row)


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=1)
