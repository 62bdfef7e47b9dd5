"""Excel and OpenDocument workbooks."""

from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.sheet import Column, Sheet, check_title, is_data
from implicitce.interactions.limits import MAX_TITLE_LINES
from implicitce.interactions.roles import Roles, listed

_EXACT_BELOW = 1e15  # a spreadsheet keeps fifteen digits


def read_workbook(path: str, roles: Roles) -> Sheet:
    try:
        with CalamineWorkbook.from_path(path) as book:
            title, cells = _choose_sheet(book, path, roles)
    except CalamineError as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}") from error
    name, rows = f"{path}, sheet {title!r}", [list(map(_text, row)) for row in cells]
    start = roles.best_header(rows[: MAX_TITLE_LINES + 1])
    header = rows[start]
    roles.assign(header, name)
    check_title(rows[:start], header, name)
    kept = [number for number in range(start + 1, len(rows)) if is_data(rows[number], header)]
    columns = [
        Column(
            heading,
            pa.chunked_array([[rows[number][place] for number in kept]], pa.string()),
            np.array([not _is_exact(cells[number][place]) for number in kept], bool),
        )
        for place, heading in enumerate(header)
    ]
    format = f"workbook, sheet {title!r}"
    return Sheet.of(name, format, columns, roles, lambda row: f"{name}, row {kept[row] + 1}")


def _choose_sheet(book: CalamineWorkbook, path: str, roles: Roles) -> tuple[str, list[list[Any]]]:
    """The one that is asked for, or else the only one with the right header."""
    asked = roles.layout.sheet
    if asked and asked not in book.sheet_names:
        raise InputError(f"{path}: has no sheet {asked!r}, only {listed(book.sheet_names)}")
    sheets = {
        title: rows
        for title in ([asked] if asked else book.sheet_names)
        if (rows := book.get_sheet_by_name(title).to_python(skip_empty_area=False))
    }
    if not sheets:
        raise InputError(f"{path}: the file is empty")
    fitting = [
        title
        for title, rows in sheets.items()
        if any(roles.is_header(list(map(_text, row))) for row in rows[: MAX_TITLE_LINES + 1])
    ]
    if len(fitting) > 1:
        raise InputError(f"{path}: sheets {listed(fitting)} all fit; choose with the setting sheet")
    title = next(iter(fitting or sheets))
    return title, sheets[title]


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _is_exact(cell: Any) -> bool:
    """A fraction, a long number or a date is what the spreadsheet made of an id."""
    is_whole = type(cell) in (int, float) and cell == int(cell) and abs(cell) < _EXACT_BELOW
    return is_whole or isinstance(cell, str)
