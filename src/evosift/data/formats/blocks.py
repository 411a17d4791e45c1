"""A run of rows whose cells are still text, held by Python or, for speed, by Arrow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

# The commonest spellings of a gap, which need not slow down a column of numbers.
QUICK_GAPS = ["NA", "N/A", "NaN", "nan", "NULL", ".", "?", "#N/A"]
_LONGEST_WHOLE = 1e15
_END = "\r"  # no cell holds one, because line ends are made "\n" on reading
_PADDED = re.compile(_END + "0[0-9]")


class Numbers(NamedTuple):
    values: np.ndarray
    gaps: list[str]  # as they were spelled


class Block(Protocol):
    rows: np.ndarray  # each row's number in the file, from 1

    def take(self, kept: np.ndarray) -> "Block":
        """The rows where `kept` is true."""

    def select(self, columns: Sequence[int]) -> "Block": ...

    def equals(self, column: int, text: str) -> np.ndarray:
        """Which cells of a column are `text`, spaces aside."""

    def tail(self, column: int, count: int) -> list[str]: ...

    def texts(self, column: int) -> Any:
        """A column as an array that pandas accepts."""

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        """A column's distinct cells, and each row's place among them."""

    def numbers(self, columns: Sequence[int], mark: str | None) -> list[Numbers | None]:
        """Each column that is plainly numbers, whole or with this decimal mark."""

    def dates(self, column: int) -> np.ndarray | None:
        """A column, if it is plainly ISO dates and the block has a quick way to read them."""


@dataclass
class PlainBlock:
    columns: list[str]  # each column's cells run together, which takes a tenth of the memory of a list
    rows: np.ndarray

    def cells(self, column: int) -> list[str]:
        return self.columns[column].split(_END)[:-1]

    def take(self, kept: np.ndarray) -> "PlainBlock":
        wanted = kept.tolist()
        columns = [_packed(list(compress(text.split(_END), wanted))) for text in self.columns]
        return PlainBlock(columns, self.rows[kept])

    def select(self, columns: Sequence[int]) -> "PlainBlock":
        return PlainBlock([self.columns[column] for column in columns], self.rows)

    def equals(self, column: int, text: str) -> np.ndarray:
        return np.array([cell.strip() == text for cell in self.cells(column)], dtype=bool)

    def tail(self, column: int, count: int) -> list[str]:
        return self.columns[column].rsplit(_END, count + 1)[-count - 1 : -1]

    def texts(self, column: int) -> np.ndarray:
        return np.array(self.cells(column), dtype=object)

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        cells = self.cells(column)
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))

    def numbers(self, columns: Sequence[int], mark: str | None) -> list[Numbers | None]:
        return [_numbers(self.columns[column], mark) for column in columns]

    def dates(self, column: int) -> None:
        return None


def _packed(cells: Sequence[str]) -> str:
    return _END.join(cells) + _END if cells else ""


def _numbers(text: str, mark: str | None) -> Numbers | None:
    letters = f"0123456789+-eE{_END}{mark or ''}".encode()
    gaps: set[str] = set()
    cells = text.split(_END)[:-1]
    if text.encode().translate(None, letters) or "" in cells or "." in cells:
        gaps = {"", *QUICK_GAPS}.intersection(cells)
        if "".join([cell for cell in cells if cell not in gaps]).encode().translate(None, letters):
            return None
    if gaps or mark == ",":
        cells = ["nan" if cell in gaps else cell.replace(",", ".") for cell in cells]
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
    return None if _PADDED.search(_END + text) or too_long(values) else Numbers(values, list(gaps))


def too_long(values: np.ndarray) -> bool:
    """Whether a value is infinite, or may be an identifier that a float cannot hold."""
    return bool(max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) >= _LONGEST_WHOLE)


def plain_block(records: Sequence[Sequence[str]], width: int, first_row: int) -> PlainBlock:
    columns = list(map(_packed, zip(*records, strict=True))) if records else [""] * width
    return PlainBlock(columns, np.arange(first_row, first_row + len(records)))


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    rows = np.concatenate([block.rows for block in blocks])
    plain = [block.columns for block in blocks if isinstance(block, PlainBlock)]
    if len(plain) == len(blocks):
        return PlainBlock(list(map("".join, zip(*plain, strict=True))), rows)
    from evosift.data.formats.arrow import join

    return join(blocks, rows)


def as_frame(block: Block, names: Sequence[str]) -> pd.DataFrame:
    """The cells as they were written."""
    return pd.DataFrame({name: block.texts(place) for place, name in enumerate(names)}, copy=False)
