"""Tidying text, and the answers that a column of text holds."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

GAP_SPELLINGS = (
    *("", "NA", "N/A", "NaN", "NULL", ".", "?", "<NA>", "\\N", "NaT"),
    *("#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"),
)
"""What counts as a gap in any column and in any case: in files, at prediction and in the exports."""
GAPS = frozenset(map(str.lower, GAP_SPELLINGS))
# These words are gaps only among numbers and dates. Among text they can be answers.
GAPS_AMONG_NUMBERS = GAPS | {
    *("none", "-", "--", "---", "\u2013", "\u2014", "..", "...", "n.a.", "k.a.", "missing", "unknown", "unk"),
    *("pending", "refused", "declined", "don't know", "prefer not to say", "no answer", "no data"),
    *(
        f"not {word}"
        for word in ("applicable", "available", "done", "known", "measured", "recorded", "tested")
    ),
}
TRUTHS = dict.fromkeys(["true", "yes", "y", "t", "1"], True) | dict.fromkeys(
    ["false", "no", "n", "f", "0"], False
)
DECIMAL = r"[+-]?([0-9]{1,15}\.?|[0-9]{0,15}\.[0-9]+)"
"""A code that is matched by its value. A float could not tell longer ones apart."""
_DECIMAL = re.compile(DECIMAL)
_WORDS = {"Nan", "Nat", "NAT", "nat", "Na"}  # names, and sodium

FORMULA = re.compile(r"\s*[=+\-@].", re.DOTALL)
_INVISIBLE = dict.fromkeys([0, 0x1A, 0x200B, 0xFEFF])
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--") | {
    letter + 0xFEE0: letter for letter in range(ord("!"), ord("~") + 1)
}
_ALLELES = re.compile(r"([ACGT])[/|: ]?([ACGT])")


class TypedNumber(str):
    """The text of a cell that its format holds as a number, so that there is nothing to guess."""


def spelled(cell: Any) -> str:
    is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool | np.timedelta64)
    return TypedNumber(as_text(cell)) if is_number else str(cell)


def decimal_value(text: str) -> float | None:
    return float(text) + 0.0 if _DECIMAL.fullmatch(text.strip(" ")) else None


def value_key(text: str) -> str:
    """The same for `7`, `007` and `7.0`, and for `Yes` and `yes `."""
    value = decimal_value(text)
    return text.strip(" ").lower() if value is None else repr(value)


_BARE = re.compile(r"[-.\w]*", re.ASCII)


def tidy(text: str) -> str:
    """Single spaces, composed accents, and no apostrophe left from guarding a cell against spreadsheets."""
    if isinstance(text, TypedNumber) or _BARE.fullmatch(text):
        return text
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(unguarded(text.lstrip()).split())


def folded(text: str) -> str:
    """What is left of tidy text without its case, curly quotes and wide letters."""
    return (text if text.isascii() else text.translate(_TYPOGRAPHY)).casefold()


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text, 1) else text


def as_known(cells: Sequence[str], known: Sequence[str]) -> list[str]:
    """Tidy cells, except that one which is a known answer, case and spaces aside, is spelled as that is."""
    if not known:
        return list(map(tidy, cells))
    exact = set(known)
    tidied = {tidy(answer): answer for answer in known}
    loose = {folded(text): answer for text, answer in tidied.items()}
    if len(loose) < len(tidied):
        loose = {}
    texts = (cell if cell in exact else tidy(cell) for cell in cells)
    return [text if text in exact else tidied.get(text, loose.get(folded(text), text)) for text in texts]


def is_gap_among_answers(text: str) -> bool:
    return text.lower() in GAPS and text not in _WORDS


def na_is_a_code(cells: Sequence[str]) -> bool:
    """Whether `NA` stands among codes like itself, as North America does beside `EU` and `APAC`."""
    answers = [cell for cell in cells if not is_gap_among_answers(cell)]
    return (
        len(answers) >= 2
        and all(text.isalpha() and text.isupper() and 2 <= len(text) <= 5 for text in answers)
        and any(len(text) == 2 and text != "NO" for text in answers)
        and not all(_ALLELES.fullmatch(text) for text in answers)
    )


def genotypes(answers: Sequence[str]) -> list[str] | None:
    """The answers with their two letters in order, if they are the genotypes of one variant.

    `AT` and `GA` are also places, so the column must have just two bases, or else both orders of a pair
    beside a doubled letter.
    """
    pairs = []
    for text in answers:
        if not (match := _ALLELES.fullmatch(text.upper())):
            return None
        pairs.append(match.groups())
    bases = {base for pair in pairs for base in pair}
    doubled = any(first == second for first, second in pairs)
    mirrored = any(first != second and (second, first) in pairs for first, second in pairs)
    if len(bases) > 2 and not (doubled and mirrored):
        return None
    joint = answers[0][1:-1] if answers else ""
    return [joint.join(sorted(pair)) for pair in pairs]


def usual_spellings(answers: Sequence[str], counts: np.ndarray) -> list[str]:
    """For each answer, the commonest spelling among those that differ from it only in case or typography."""
    keys = list(map(folded, answers))
    if len(set(keys)) == len(set(answers)) or _case_is_the_code(answers):
        return list(answers)
    totals: dict[str, int] = defaultdict(int)
    for text, count in zip(answers, counts.tolist(), strict=True):
        totals[text] += count
    best = {folded(text): text for text in sorted(totals, key=lambda text: (totals[text], text.istitle()))}
    return [best[key] for key in keys]


def _case_is_the_code(answers: Sequence[str]) -> bool:
    """Mendel's `AA`, `Aa` and `aa` are three genotypes."""
    distinct = set(answers)
    letter = answers[0][:1].lower()
    upper = letter.upper()
    return upper + letter in distinct and {text.lower() for text in distinct} == {letter * 2}


def as_text(cell: Any) -> str:
    """An answer's spelling. The code 2 is the same answer whether or not gaps made its column float."""
    return str(int(cell)) if isinstance(cell, float | np.floating) and cell.is_integer() else str(cell)
