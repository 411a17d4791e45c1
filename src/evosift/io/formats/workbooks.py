"""Excel and OpenDocument workbooks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from evosift.errors import InputError
from evosift.io.formats.grids import Grid
from evosift.io.formats.layout import HEAD_ROWS, HeaderLayout, find_layout
from evosift.io.names import match_names, unique_names
from evosift.io.settings import ReadOptions, check_size
from evosift.wording import listed, quoted

Result = TypeVar("Result")


def open_workbook(path: Path, settings: ReadOptions, wanted: Sequence[str]) -> Grid:
    """Open the sheet that was named, or else the only one with the `wanted` columns, or with a table."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as stream:
        book = _guarded(lambda: CalamineWorkbook.from_filelike(stream))
    name = _named_sheet(book.sheet_names, settings.sheet) or _likely_sheet(book, settings, wanted)
    rows = _rows(book, name)
    layout = find_layout(rows[: HEAD_ROWS + (settings.header_row or 0)], settings.header_row)
    layout.decimal = None  # cells that are numbers say nothing about those typed as text
    notes = [f"Read the sheet {quoted(name)}."] if len(book.sheet_names) > 1 else []
    return Grid(layout, lambda grid: [grid.squared(rows[layout.skipped :], layout.skipped + 1)], True, notes)


def _guarded(call: Callable[[], Result]) -> Result:
    try:
        return call()
    except (KeyboardInterrupt, SystemExit):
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
            head = _rows(book, name, HEAD_ROWS + (settings.header_row or 0))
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


def _rows(book: Any, name: str, most: int | None = None) -> list[list[str]]:
    sheet = _guarded(lambda: book.get_sheet_by_name(name, load_merged_cells=False))
    check_size(*(last + 1 for last in sheet.end or (0, 0)))
    rows = _guarded(lambda: sheet.to_python(skip_empty_area=False, nrows=most))
    return [list(map(_written, row)) for row in rows]


def _written(cell: object) -> str:
    """A typed cell as text that reads back as the same value. Whole numbers arrive as floats."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).replace("\r", "")
