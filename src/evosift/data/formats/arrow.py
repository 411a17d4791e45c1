"""The quick way through regular text, used when pyarrow is installed. It declines whatever is unusual."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from evosift.data.formats.blocks import QUICK_GAPS, Block, Numbers, PlainBlock, too_long
from evosift.data.formats.fields import NEEDS_QUOTES, field, fields

_PROBE = 32
_TALL = 5000
_TO_FLOAT = pc.CastOptions.safe(pa.float64())
_SAFE_START = np.array([32 < letter < 128 and chr(letter) not in "=+@" for letter in range(256)])


@dataclass
class ArrowBlock:
    table: Any  # columns of strings, in which an empty cell is null
    rows: np.ndarray
    may_be_padded: bool = True  # false if no cell starts with a zero and another digit

    def take(self, kept: np.ndarray) -> "ArrowBlock":
        return ArrowBlock(self.table.filter(pa.array(kept)), self.rows[kept], self.may_be_padded)

    def select(self, columns: Sequence[int]) -> "ArrowBlock":
        return ArrowBlock(self.table.select(columns), self.rows, self.may_be_padded)

    def tail(self, column: int, count: int) -> list[str]:
        return [cell or "" for cell in self.table.column(column)[-count:].to_pylist()]

    def equals(self, column: int, text: str) -> np.ndarray:
        same = pc.equal(pc.utf8_trim_whitespace(self.table.column(column)), text)
        return np.array(same.fill_null(not text).to_numpy(), dtype=bool)

    def texts(self, column: int) -> Any:
        return pd.arrays.ArrowExtensionArray(self.table.column(column))

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        encoded = self.table.column(column).dictionary_encode(null_encoding="encode").combine_chunks()
        return [cell or "" for cell in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()

    def numbers(self, columns: Sequence[int], mark: str | None) -> list[Numbers | None]:
        convert = partial(self._numbers, mark=mark)
        if len(self.rows) < _TALL:
            return list(map(convert, columns))
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(convert, columns))

    def _numbers(self, column: int, mark: str | None) -> Numbers | None:
        cells, gaps = self.table.column(column), []
        if (values := _floats(cells, mark)) is None:
            is_gap = pc.is_in(cells, pa.array(QUICK_GAPS))
            gaps = cells.filter(is_gap).unique().to_pylist()
            if not gaps or (values := _floats(pc.if_else(is_gap, None, cells), mark)) is None:
                return None
        if too_long(values) or (self.may_be_padded and _has_leading_zero(cells.combine_chunks())):
            return None
        return Numbers(values, gaps)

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
    if mark != "." and any(ord(".") in _bytes(chunk)[1] for chunk in cells.chunks if len(chunk)):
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


def _bytes(chunk: Any) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts, and the letters of all the cells."""
    _, offsets, letters = chunk.buffers()
    starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return starts - starts[0], np.frombuffer(letters or b"", np.uint8)[starts[0] : starts[-1]]


def _has_leading_zero(chunk: Any) -> bool:
    starts, letters = _bytes(chunk)
    starts = starts[:-1][np.diff(starts) > 1]
    return bool(((letters[starts] == ord("0")) & (letters[starts + 1] - np.uint8(ord("0")) < 10)).any())


def _may_be_padded(content: bytes, separator: str) -> bool:
    """One look at the whole text, which usually spares a look at each column."""
    letters = np.frombuffer(content, np.uint8)
    for start in range(0, len(letters), 2**18):
        part = letters[start : start + 2**18 + 2]
        before, zero, digit = part[:-2], part[1:-1] == ord("0"), part[2:] - np.uint8(ord("0")) < 10
        if (((before == ord(separator)) | (before <= ord('"'))) & zero & digit).any():
            return True
    return content.startswith(b"0") and content[1:2].isdigit()


def _has_unusual_quotes(text: str, separator: str) -> bool:
    """Quotes after spaces, which Arrow would keep, or one that is still open at the end."""
    is_open = text.count('"', text.rfind("\n", 0, -1) + 1) % 2 == 1
    return is_open or any(start + ' "' in text for start in (separator, "\n", " ")) or text.startswith(' "')


def parse(text: str, separator: str, width: int, first_row: int) -> ArrowBlock | None:
    """The lines of `text` as rows, or None unless each is one whole row of `width` cells."""
    if separator == " " or not separator.isascii() or text.startswith("\ufeff") or "\0" in text:
        return None
    if '"' in text and _has_unusual_quotes(text, separator):
        return None
    names, content = list(map(str, range(width))), text.encode()
    try:
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=names, block_size=max(2**22, width * 2**11)),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values='"' in text),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in text and len(table) != text.count("\n") + (not text.endswith("\n")):
        return None
    return ArrowBlock(table, np.arange(first_row, first_row + len(table)), _may_be_padded(content, separator))


def join(blocks: Sequence[Block], rows: np.ndarray) -> ArrowBlock:
    names = next(block.table.column_names for block in blocks if isinstance(block, ArrowBlock))
    tables = []
    for block in blocks:
        if isinstance(block, PlainBlock):
            columns = [
                pa.array([cell or None for cell in block.cells(place)], pa.string())
                for place in range(len(names))
            ]
            tables.append(pa.table(columns, names=names))
        elif isinstance(block, ArrowBlock):
            tables.append(block.table)
    padded = any(not isinstance(block, ArrowBlock) or block.may_be_padded for block in blocks)
    return ArrowBlock(pa.concat_tables(tables), rows, padded)


def csv_lines(columns: Sequence[pd.Series]) -> memoryview:
    lines = pc.binary_join_element_wise(*map(_fields, columns), ",", null_handling="replace")
    return _bytes(pc.binary_join_element_wise(lines, "", "\n"))[1].data


def _fields(column: pd.Series) -> Any:
    is_text = isinstance(column.dtype, pd.StringDtype) or column.dtype == pd.ArrowDtype(pa.string())
    if not is_text and column.dtype.kind not in "fiu":
        return pa.array(fields(column), pa.string())
    cells = pa.array(column).cast(pa.string())
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if not is_text or _is_harmless(cells):
        return cells
    encoded = cells.dictionary_encode()
    return pa.array(map(field, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _is_harmless(cells: Any) -> bool:
    """Whether no cell needs quotes, and none but a plain negative number starts as a formula does."""
    starts, letters = _bytes(cells)
    text = letters.tobytes()
    if any(letter in text for letter in NEEDS_QUOTES.encode()):
        return False
    first = letters[starts[:-1][np.diff(starts) > 0]]
    negative = np.count_nonzero(first == ord("-"))
    if negative and text.translate(None, b"0123456789.") != b"-" * negative:
        return bool(pc.all(pc.match_substring_regex(cells, r"^(-?[\d.]+(e[+-]?\d+)?|\w.*|)$")).as_py())
    return bool(_SAFE_START[first].all())
