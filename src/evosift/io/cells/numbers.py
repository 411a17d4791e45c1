"""Numbers as people write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from evosift.io.cells.text import TypedNumber

_SPACES = " '\u2019"
_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_WRITTEN = re.compile(
    r"(?P<sign>[+-]?) ?(?P<currency>[$€£¥₹]?) ?(?P<late_sign>-?)"
    rf"(?P<digits>[.,]?\d[\d.,{_SPACES}]*?)(?P<power>[eE][+-]?\d+)? ?(?P<unit>[%$€£¥₹]?)(?P<last_sign>-?)",
    re.ASCII,
)
# The digits of a number under each decimal mark, with thousands in the Western or the Indian way.
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+|[1-9]\d?(?:,\d\d)+{other}\d{{3}})"
        rf"(?:{re.escape(mark)}\d*)?"
    )
    for mark, other in [(".", ","), (",", r"\.")]
}
_WITHOUT_THOUSANDS = {
    ".": str.maketrans("", "", "," + _SPACES),
    ",": str.maketrans(",", ".", "." + _SPACES),
}
_CODE = re.compile(r"0\d+|\d{16,}", re.ASCII)
_LIST = re.compile(r"\d{1,2}(?:, ?\d{1,2}){2,}")


class Number(NamedTuple):
    """A cell's value under each decimal mark; None where it cannot be read with that mark."""

    point: float | None
    comma: float | None
    unit: str = ""
    is_limit: bool = False

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        return "." if self.comma is None else "," if self.point is None else None

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and self.point != self.comma

    def value(self, mark: str | None) -> float | None:
        return self.comma if (self.mark or mark) == "," else self.point


def parse_number(text: str) -> Number | None:
    if isinstance(text, TypedNumber):
        return Number(float(text), float(text))
    if len(text) > 64:
        return None
    if _PLAIN.fullmatch(text) and text[-4:-3] != ".":
        value = float(text)
        return Number(value, None if "." in text else value) if math.isfinite(value) else None
    if not text.isascii():
        # Wide digits are digits, but a raised 2 is not.
        wide = (unicodedata.normalize("NFKC", letter) if letter > "\uff00" else letter for letter in text)
        text = "".join(wide).replace("\u2212", "-").replace("\u2013", "-")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    if not (match := _WRITTEN.fullmatch(text)):
        return None
    sign = match["sign"] + match["late_sign"] + match["last_sign"]
    power = match["power"] or ""
    if len(sign) > 1 or (power and match["unit"] == "%"):
        return None
    if match["unit"] == "%":
        power = "e-2"
    point, comma = (
        float(sign + match["digits"].translate(_WITHOUT_THOUSANDS[mark]) + power)
        if _DIGITS[mark].fullmatch(match["digits"])
        else None
        for mark in ".,"
    )
    if point is comma or math.isinf(point or comma or 0):
        return None
    return Number(point, comma, match["currency"] or match["unit"])


def proven_marks(numbers: Iterable[Number | None]) -> set[str]:
    return {mark for number in numbers if number and (mark := number.mark)}


def is_code(text: str) -> bool:
    """Digits that a number would not keep: a leading zero, or more than fifteen of them."""
    return _CODE.fullmatch(text) is not None


def is_list(text: str) -> bool:
    """Several ticked boxes, such as `1,3,4`, which show that `1,3` beside them is no fraction."""
    return _LIST.fullmatch(text) is not None
