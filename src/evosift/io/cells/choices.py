"""Several answers in one cell, such as `Cough;Fever;Rash`, as a yes/no column for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.wording import quoted

MOST_OPTIONS = 50
_LIST_MARKS = ";|,"
_SEPARATORS = _LIST_MARKS + "+/ "
_JOINT = ": "
_SAMPLE = 2000


@dataclass(frozen=True)
class Choice:
    question: str
    """The column that holds the answers."""
    separator: str
    option: str
    others: tuple[str, ...] = ()
    """The options of the question's other columns."""

    @property
    def name(self) -> str:
        return self.question + _JOINT + self.option

    @classmethod
    def named(cls, name: str, question: str, cells: pd.Series) -> "Choice":
        """For a model that saw only the yes/no column, under its `name`."""
        text = "".join(map(str, cells.dropna().unique()))
        option = name.removeprefix(question + _JOINT)
        marks = _SEPARATORS if option.islower() or option.isdigit() else _SEPARATORS.rstrip()
        separator = next((mark for mark in marks if mark in text and mark not in option), ";")
        return cls(question, separator, option)

    def ticked(self, cells: Any) -> np.ndarray:
        """A gap ticks nothing."""
        codes, answers = pd.factorize(pd.Series(cells))
        texts = [str(answer).removesuffix(".0") for answer in answers]
        wanted = squeezed(self.option, self.separator)
        self._require_options(texts)
        return np.array([*(wanted in _parts(text, self.separator) for text in texts), False])[codes]

    def _require_options(self, texts: Sequence[str]) -> None:
        known = {squeezed(option, self.separator) for option in (self.option, *self.others)}
        strange = [text for text in texts if text.strip() and not known & set(_parts(text, self.separator))]
        for text in strange if self.others else ():
            is_rejoined = any(set(_parts(text, mark)) <= known for mark in _SEPARATORS)
            if is_rejoined or len(strange) == len(texts) > 2:
                raise InputError(
                    f"column {quoted(self.question)} had answers such as {quoted(self.option)} in training, "
                    f"separated by {quoted(self.separator)}, but has {quoted(text)} here"
                )


def question_of(name: object, present: Sequence[object]) -> str | None:
    """The column that a yes/no column of this name would have been split from."""
    fitting = (other for other in present if isinstance(other, str) and str(name).startswith(other + _JOINT))
    return max(fitting, key=len, default=None)


def find_choices(question: str, cells: Any) -> tuple[list[Choice], int]:
    """A choice for each of the commonest options, if the cells are lists; and the number of rarer ones."""
    sample = [text for text in pd.Series(cells[:_SAMPLE]).unique() if isinstance(text, str)]
    separator = next((mark for mark in _SEPARATORS if _are_lists(sample, mark)), None)
    if separator is None:
        return [], 0
    rows: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for text, count in pd.Series(cells).value_counts().items():
        for part in filter(None, map(str.strip, text.split(separator))):
            rows[spellings.setdefault(squeezed(part, separator), part)] += count
    options = sorted(sorted(rows, key=lambda option: (-rows[option], option))[:MOST_OPTIONS])
    choices = [Choice(question, separator, one, tuple(o for o in options if o != one)) for one in options]
    return choices, len(rows) - len(options)


def squeezed(text: str, separator: str) -> str:
    """Options match whatever their case and spaces."""
    return text.lower() if separator == " " else text.lower().replace(" ", "")


def _parts(text: str, separator: str) -> list[str]:
    return [part for part in squeezed(text, separator).split(separator) if part]


def _are_lists(answers: Sequence[str], separator: str) -> bool:
    """In `Lyon, FR` or `Yes, often` each part keeps its place. Options recur, both first and later."""
    if sum(separator in text for text in answers) < 2:
        return False
    lists = [parts for text in answers if (parts := _parts(text, separator))]
    uses = Counter(part for parts in lists for part in set(parts))
    movable = {parts[0] for parts in lists} & {part for parts in lists for part in parts[1:]}
    common = sum(count for count in uses.values() if count > 1)
    if len(movable) < max(2, min(len(uses), MOST_OPTIONS) / 5) or common < 0.7 * uses.total():
        return False
    # The words of short phrases, and the parts of `A/G`, also recur. They seldom stand alone.
    alone = sum(len(parts) == 1 for parts in lists)
    return separator in _LIST_MARKS or (alone >= len(uses) / 2 and len(lists) >= 2 * len(uses))
