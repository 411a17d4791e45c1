"""Excel and OpenDocument workbooks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evosift.errors import InputError
from evosift.io.cells.text import TypedNumber
from evosift.io.formats.blocks import Block
from evosift.io.formats.grids import Grid
from evosift.io.formats.layout import HEAD_ROWS, HeaderLayout, find_layout
from evosift.io.formats.merges import Range, fill_merged, open_document_ranges
from evosift.io.names import match_names, unique_names
from evosift.io.settings import ReadOptions, check_size
from evosift.wording import counted, listed, quoted

Result = TypeVar("Result")


def open_workbook(path: Path, settings: ReadOptions, wanted: Sequence[str]) -> Grid:
    """Open the sheet that was named, or else the only one with the `wanted` columns, or with a table."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as stream:
        book = _guarded(lambda: CalamineWorkbook.from_filelike(stream))
    name = _named_sheet(book.sheet_names, settings.sheet) or _likely_sheet(book, settings, wanted)
    rows, ranges = _guarded(lambda: _whole_sheet(book, path, name))
    layout = find_layout(rows[: HEAD_ROWS + (settings.header_row or 0)], settings.header_row)
    notes = [f"Read the sheet {quoted(name)}."] if len(book.sheet_names) > 1 else []
    if filled := fill_merged(rows, ranges, layout.skipped):
        notes.append(f"Every cell of {counted(filled, 'merged range')} was given the range's value.")

    def blocks(grid: Grid) -> list[Block]:
        body = rows[layout.skipped :]
        block = grid.squared(body, layout.skipped + 1)
        typed = np.array([[isinstance(cell, TypedNumber) for cell in row] for row in body], bool)
        return [replace(block, typed=typed.reshape(len(body), grid.width))]

    return Grid(layout, blocks, (settings.decimal_mark or layout.decimal) == ".", notes)


def _whole_sheet(book: Any, path: Path, name: str) -> tuple[list[list[str]], list[Range]]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, ranges = (
            book.get_sheet_by_name(name, load_merged_cells=False),
            open_document_ranges(path, name),
        )
    return _rows(sheet), list(ranges)


def _guarded(call: Callable[[], Result]) -> Result:
    try:
        return call()
    except (KeyboardInterrupt, SystemExit, InputError):
        raise
    except BaseException as error:  # a panic in the reader's Rust code is not an Exception
        raise InputError(f"the file cannot be read as a workbook: {error}") from error


def _named_sheet(names: list[str], sheet: str | int | None) -> str | None:
    if sheet is None:
        return names[0] if len(names) == 1 else None
    [place] = match_names([str(sheet)], names)
    if place is None and str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        place = int(sheet) - 1
    if place is None:
        raise InputError(f"there is no sheet {quoted(sheet)}; the sheets are {listed(names, 20)}")
    return names[place]


def _likely_sheet(book: Any, settings: ReadOptions, wanted: Sequence[str]) -> str:
    layouts: dict[str, HeaderLayout] = {}
    for name in book.sheet_names:
        try:
            sheet = _guarded(partial(book.get_sheet_by_name, name, load_merged_cells=False))
            head = _rows(sheet, HEAD_ROWS + (settings.header_row or 0))
            layout = find_layout(head, settings.header_row)
        except InputError:
            continue
        if len(head) > layout.skipped and len(layout.header) > 1:
            layouts[name] = layout
    fitting = [
        name for name in layouts if None not in match_names(wanted, unique_names(layouts[name].header))
    ]
    if len(choices := fitting or list(layouts)) == 1:
        return choices[0]
    what = f"has {listed(wanted)}" if wanted else "holds a table"
    raise InputError(
        f"{'more than one' if fitting else 'no'} sheet {what}; "
        f"choose with `sheet=` among {listed(fitting or book.sheet_names, 20)}"
    )


def _rows(sheet: Any, most: int | None = None) -> list[list[str]]:
    check_size(*(last + 1 for last in sheet.end or (0, 0)))
    rows = _guarded(lambda: sheet.to_python(skip_empty_area=False, nrows=most))
    for column in {place for row in rows for place, cell in enumerate(row) if isinstance(cell, time)}:
        for row in rows:
            row[column] = _unwrapped(row[column])
    return [list(map(_written, row)) for row in rows]


def _unwrapped(cell: object) -> object:
    """Among times, one of 24 hours or more arrives as a date early in 1900."""
    if not isinstance(cell, date) or cell.year != 1900:
        return cell
    return datetime.fromisoformat(cell.isoformat()) - datetime(1899, 12, 31)


def _written(cell: object) -> str:
    """A typed cell as text that reads back as the same value. Whole numbers arrive as floats."""
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        return TypedNumber(repr(cell).removesuffix(".0"))
    return str(cell).replace("\r", "")
