"""Cells as CSV fields that a spreadsheet shows as they are."""

import re

import pandas as pd

from evosift.data.cells.numbers import parse_number
from evosift.data.cells.text import FORMULA

# Semicolons and tabs too, because some spreadsheets split at them, and a formula could follow.
NEEDS_QUOTES = '",;\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{NEEDS_QUOTES}]")


def field(text: str) -> str:
    if FORMULA.match(text) and not parse_number(text.strip()):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def fields(column: pd.Series) -> list[str]:
    if column.dtype.kind in "fiubM":
        return [text.removesuffix(".0") for text in column.astype(str).where(column.notna(), "").tolist()]
    return [field(str(cell)) for cell in column.astype(object).where(column.notna(), "").tolist()]
