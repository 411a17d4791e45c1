"""Splitting regular text into cells with Arrow's CSV reader."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

from evosift.io.formats.blocks import Block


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


def parse(text: str, separator: str, width: int, first_row: int) -> Block | None:
    """The lines of `text` as rows, or None unless each is one whole row of `width` cells."""
    if separator == " " or not separator.isascii() or text.startswith("\ufeff") or "\0" in text:
        return None
    if '"' in text and _has_unusual_quotes(text, separator):
        return None
    names, content = list(map(str, range(width))), text.encode()
    share = min(max(len(content) // pa.cpu_count() + 1, 2**18), 2**22)
    try:
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=names, block_size=max(share, width * 2**11)),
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
    return Block(table, np.arange(first_row, first_row + len(table)), _may_be_padded(content, separator))
