"""Cells as CSV fields that a spreadsheet shows as they are."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evosift.io.cells.numbers import parse_number
from evosift.io.cells.text import FORMULA
from evosift.io.formats.blocks import cell_bytes

# Semicolons and tabs too, because some spreadsheets split at them, and a formula could follow.
NEEDS_QUOTES = '",;\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{NEEDS_QUOTES}]")
_SAFE_START = np.array([32 < letter < 128 and chr(letter) not in "=+@" for letter in range(256)])


def field(text: str) -> str:
    if FORMULA.match(text) and not parse_number(text.strip()):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_lines(columns: Sequence[pd.Series]) -> memoryview:
    lines = pc.binary_join_element_wise(*map(_fields, columns), ",", null_handling="replace")
    if len(columns) == 1:
        # An empty line would not be read as a row.
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)
    return cell_bytes(pc.binary_join_element_wise(lines, "", "\n"))[1].data


def _fields(column: pd.Series) -> Any:
    is_text = isinstance(column.dtype, pd.StringDtype) or column.dtype == pd.ArrowDtype(pa.string())
    if not is_text and column.dtype.kind not in "fiu":
        text = column.astype(str if column.dtype.kind in "bM" else object).where(column.notna(), "")
        return pa.array([field(str(cell)) for cell in text.tolist()], pa.string())
    cells = pa.array(column).cast(pa.string())
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if not is_text or _is_harmless(cells):
        return cells
    encoded = cells.dictionary_encode()
    return pa.array(map(field, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _is_harmless(cells: Any) -> bool:
    """Whether no cell needs quotes, and none but a plain negative number starts as a formula does."""
    starts, letters = cell_bytes(cells)
    text = letters.tobytes()
    if any(letter in text for letter in NEEDS_QUOTES.encode()):
        return False
    first = letters[starts[:-1][np.diff(starts) > 0]]
    negative = np.count_nonzero(first == ord("-"))
    if negative and text.translate(None, b"0123456789.") != b"-" * negative:
        return bool(pc.all(pc.match_substring_regex(cells, r"^(-?[\d.]+(e[+-]?\d+)?|\w.*|)$")).as_py())
    return bool(_SAFE_START[first].all())
