"""A run of rows whose cells are still text, held by Arrow."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evosift.io.cells.text import GAP_SPELLINGS, GAPS, TypedNumber

_PROBE = 32
_TALL, _RUN, _THREADED_CELLS = 5000, 64, 100_000
_LONGEST_WHOLE = 1e15
_GAP_TEXTS = pa.array([*GAP_SPELLINGS, *GAPS])
_TO_FLOAT = pc.CastOptions.safe(pa.float64())


class ParsedNumbers(NamedTuple):
    values: np.ndarray
    gaps: list[str]  # as they were spelled
    mark: str | None


@dataclass
class Block:
    table: Any  # columns of strings, in which an empty cell is null
    rows: np.ndarray  # each row's number in the file, from 1
    may_be_padded: bool = True  # false if no cell starts with a zero and another digit
    typed: np.ndarray | None = None  # for a workbook, rows by columns: whether a cell is held as a number

    def take(self, kept: np.ndarray) -> "Block":
        typed = None if self.typed is None else self.typed[kept]
        return Block(self.table.filter(pa.array(kept)), self.rows[kept], self.may_be_padded, typed)

    def select(self, columns: Sequence[int]) -> "Block":
        typed = None if self.typed is None else self.typed[:, columns]
        return Block(self.table.select(columns), self.rows, self.may_be_padded, typed)

    def tail(self, column: int, count: int) -> list[str]:
        return [cell or "" for cell in self.table.column(column)[-count:].to_pylist()]

    def equals(self, column: int, text: str) -> np.ndarray:
        same = pc.equal(pc.utf8_trim_whitespace(self.table.column(column)), text)
        return np.array(same.fill_null(not text).to_numpy(), dtype=bool)

    def texts(self, column: int) -> Any:
        return pd.arrays.ArrowExtensionArray(self.table.column(column))

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        encoded = self.table.column(column).dictionary_encode(null_encoding="encode").combine_chunks()
        cells, codes = [cell or "" for cell in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()
        if self.typed is None:
            return cells, codes
        codes, pairs = pd.factorize(2 * codes + self.typed[:, column])
        return [TypedNumber(cells[pair // 2]) if pair % 2 else cells[pair // 2] for pair in pairs], codes

    def numbers(self, columns: Sequence[int], mark: str | None) -> list[ParsedNumbers | None]:
        def convert(run: Sequence[int]) -> list[ParsedNumbers | None]:
            return self._together(run, mark) or [self._numbers(column, mark) for column in run]

        size = 1 if len(self.rows) >= _TALL else _RUN
        runs = [columns[first : first + size] for first in range(0, len(columns), size)]
        if len(self.rows) * len(columns) < _THREADED_CELLS:
            return list(chain.from_iterable(map(convert, runs)))
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(chain.from_iterable(pool.map(convert, runs)))

    def _together(self, columns: Sequence[int], mark: str | None) -> list[ParsedNumbers | None]:
        """Short columns in one conversion, if all are plain numbers."""
        if self.typed is not None or self.may_be_padded or len(columns) < _RUN or not len(self.rows):
            return []
        cells = pa.chunked_array(
            [pa.concat_arrays([chunk for column in columns for chunk in self.table.column(column).chunks])]
        )
        if (values := _floats(cells, mark)) is None or too_long(values):
            return []
        return [ParsedNumbers(column, [], mark) for column in values.reshape(len(columns), -1).copy()]

    def _numbers(self, column: int, mark: str | None) -> ParsedNumbers | None:
        cells, gaps = self.table.column(column), []
        if self.typed is not None and (typed := self.typed[:, column].sum()):
            if typed < len(cells) - cells.null_count:
                return None
            mark = "."
        if (values := _floats(cells, mark)) is None:
            # A column of answers shows itself in its first cells.
            first = cells[:_PROBE]
            if _floats(pc.if_else(pc.is_in(first, _GAP_TEXTS), None, first), mark) is None:
                return None
            is_gap = pc.is_in(cells, _GAP_TEXTS)
            gaps = cells.filter(is_gap).unique().to_pylist()
            if not gaps or (values := _floats(pc.if_else(is_gap, None, cells), mark)) is None:
                return None
        if too_long(values) or (self.may_be_padded and _has_leading_zero(cells.combine_chunks())):
            return None
        return ParsedNumbers(values, gaps, mark)

    def dates(self, column: int) -> np.ndarray | None:
        cells = self.table.column(column)
        try:
            if not cells[:_PROBE].cast(pa.timestamp("us")).null_count < min(_PROBE, len(cells)):
                return None
            dates = cells.cast(pa.timestamp("us")).to_numpy()
        except pa.ArrowInvalid:
            return None
        return None if (dates < np.datetime64("0001-01-01")).any() else dates


def _floats(cells: Any, mark: str | None) -> np.ndarray | None:
    if mark != "." and any(ord(".") in cell_bytes(chunk)[1] for chunk in cells.chunks if len(chunk)):
        return None
    # A cast that fails is slow, so the first cells try it first.
    if len(cells) >= _TALL and _floats(cells[:_PROBE], mark) is None:
        return None
    try:
        values = (pc.replace_substring(cells, ",", ".") if mark == "," else cells).cast(options=_TO_FLOAT)
    except pa.ArrowInvalid:
        return None
    values = values.to_numpy()
    return values if np.count_nonzero(np.isnan(values)) == cells.null_count else None


def cell_bytes(chunk: Any) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts, and the letters of all the cells."""
    _, offsets, letters = chunk.buffers()
    starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return starts - starts[0], np.frombuffer(letters or b"", np.uint8)[starts[0] : starts[-1]]


def _has_leading_zero(chunk: Any) -> bool:
    starts, letters = cell_bytes(chunk)
    starts = starts[:-1][np.diff(starts) > 1]
    return bool(((letters[starts] == ord("0")) & (letters[starts + 1] - np.uint8(ord("0")) < 10)).any())


def too_long(values: np.ndarray) -> bool:
    """Whether a value is infinite, or may be an identifier that a float cannot hold."""
    return bool(max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) >= _LONGEST_WHOLE)


def block_of(records: Sequence[Sequence[str]], width: int, first_row: int) -> Block:
    """Records of equal length, which were split into cells elsewhere."""
    columns = zip(*records, strict=True) if records else [()] * width
    arrays = [pa.array([cell or None for cell in cells], pa.string()) for cells in columns]
    return Block(pa.table(arrays, list(map(str, range(width)))), first_row + np.arange(len(records)))


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    rows, padded = np.concatenate([block.rows for block in blocks]), any(b.may_be_padded for b in blocks)
    return Block(pa.concat_tables(block.table for block in blocks), rows, padded)


def as_frame(block: Block, names: Sequence[str]) -> pd.DataFrame:
    """The cells as they were written."""
    return pd.DataFrame({name: block.texts(place) for place, name in enumerate(names)}, copy=False)
