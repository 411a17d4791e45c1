"""A workbook's merged ranges, of which only the first cell holds the value."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

Range = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last cell, each as a row and a column from 0."""
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def fill_merged(rows: list[list[str]], ranges: Iterable[Range], first_row: int) -> int:
    """Give every cell of a range its value, from `first_row` down. Returns the number of ranges filled."""
    filled = 0
    for (top, left), (bottom, right) in ranges:
        if not first_row <= top < len(rows) or left >= len(rows[top]) or not (value := rows[top][left]):
            continue
        if top == bottom and sum(map(bool, rows[top])) == 1:
            continue  # a heading or a footnote
        filled += 1
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [value] * len(row[left : right + 1])
    return filled


def open_document_ranges(path: Path, sheet: str) -> Iterator[Range]:
    """Calamine gives the ranges of Excel's formats only."""
    with zipfile.ZipFile(path) as book, book.open("content.xml") as content:
        is_wanted, row = False, 0
        for event, element in ElementTree.iterparse(content, ["start", "end"]):
            if event == "start" and element.tag == f"{_TABLE}table":
                is_wanted, row = element.get(f"{_TABLE}name") == sheet, 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element if is_wanted else ():
                    down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                    if down * across > 1:
                        yield (row, column), (row + down - 1, column + across - 1)
                    column += _count(cell, "columns-repeated")
                row += _count(element, "rows-repeated")
                element.clear()


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
