"""A run of rows whose cells are still text, held by NumPy or, for speed, by Arrow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

TEXT = np.dtypes.StringDType()
# The commonest spellings of a gap, which need not slow down a column of numbers.
QUICK_GAPS = ["NA", "N/A", "NaN", "nan", "NULL", ".", "?", "#N/A"]
LONGEST_WHOLE = 1e15


class Block(Protocol):
    rows: np.ndarray  # each row's number in the file, from 1

    def take(self, kept: np.ndarray) -> "Block":
        """The rows where `kept` is true."""

    def select(self, columns: Sequence[int]) -> "Block": ...

    def row(self, place: int) -> list[str]: ...

    def equals(self, column: int, text: str) -> np.ndarray:
        """Which cells of a column are `text`, spaces aside."""

    def texts(self, column: int) -> Any:
        """A column as an array that pandas accepts."""

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        """A column's distinct cells, and each row's place among them."""

    def numbers(self, column: int, mark: str | None) -> tuple[np.ndarray, list[str]] | None:
        """A column and its spellings of a gap, if it is plainly numbers, whole or with this decimal mark."""

    def dates(self, column: int) -> np.ndarray | None:
        """A column, if it is plainly ISO dates and the block has a quick way to read them."""


@dataclass
class PlainBlock:
    cells: np.ndarray
    rows: np.ndarray

    def take(self, kept: np.ndarray) -> "PlainBlock":
        return PlainBlock(self.cells[kept], self.rows[kept])

    def select(self, columns: Sequence[int]) -> "PlainBlock":
        return PlainBlock(self.cells[:, list(columns)], self.rows)

    def row(self, place: int) -> list[str]:
        return self.cells[place].tolist()

    def equals(self, column: int, text: str) -> np.ndarray:
        return np.strings.strip(self.cells[:, column]) == text

    def texts(self, column: int) -> np.ndarray:
        return self.cells[:, column].astype(object)

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        places: dict[str, int] = {}
        codes = [places.setdefault(cell, len(places)) for cell in self.cells[:, column].tolist()]
        return list(places), np.array(codes, dtype=np.intp)

    def numbers(self, column: int, mark: str | None) -> tuple[np.ndarray, list[str]] | None:
        cells = self.cells[:, column].tolist()
        gaps = {"", *QUICK_GAPS}.intersection(cells)
        filled = "\n".join([cell for cell in cells if cell not in gaps] if gaps else cells)
        if filled.encode().translate(None, b"0123456789+-eE\n" + (mark or "").encode()):
            return None
        try:
            if gaps or mark == ",":
                cells = ["nan" if cell in gaps else cell.replace(",", ".") for cell in cells]
            values = np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            return None
        padded = any(f"\n0{digit}" in f"\n{filled}" for digit in range(10))
        return None if padded or too_long(values) else (values, list(gaps))

    def dates(self, column: int) -> None:
        return None


def too_long(values: np.ndarray) -> bool:
    """Whether a value is infinite, or may be an identifier that a float cannot hold."""
    return bool(np.fmax.reduce(np.abs(values), initial=0) >= LONGEST_WHOLE)


def plain_block(records: Sequence[Sequence[str]], width: int, first_row: int) -> PlainBlock:
    cells = np.array(records, dtype=TEXT).reshape(len(records), width)
    return PlainBlock(cells, np.arange(first_row, first_row + len(records)))


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    rows = np.concatenate([block.rows for block in blocks])
    plain = [block.cells for block in blocks if isinstance(block, PlainBlock)]
    if len(plain) == len(blocks):
        return PlainBlock(np.concatenate(plain), rows)
    from evosift.data.formats.arrow import join

    return join(blocks, rows)


def as_frame(block: Block, names: Sequence[str]) -> pd.DataFrame:
    """The cells as they were written."""
    return pd.DataFrame({name: block.texts(place) for place, name in enumerate(names)}, copy=False)
