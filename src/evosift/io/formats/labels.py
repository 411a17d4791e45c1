"""Value labels, as SPSS, Stata and SAS attach them to a variable's codes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.io.cells.notation import Expected
from evosift.io.cells.text import GAPS_AMONG_NUMBERS, as_text, folded, value_key

_MOST_UNLABELLED = 20


@dataclass(frozen=True)
class ValueLabels:
    texts: dict[Any, str]
    measure: str | None

    def gap_codes(self, missing: Sequence[str], as_numbers: bool) -> list[Any]:
        """The codes that `missing` names, by code or by label. On a scale, `Refused` is no point either."""
        keys = set(map(value_key, missing))
        return [
            code
            for code, text in self.texts.items()
            if {value_key(as_text(code)), value_key(text)} & keys
            or (as_numbers and folded(text) in GAPS_AMONG_NUMBERS - {"none", "-", "--", ".", "..", ""})
        ]

    def are_answers(self, values: pd.Series, expected: Expected) -> bool:
        """Whether the labels replace the codes. If not, they only annotate a measurement or a scale."""
        if expected.answers:
            return bool({*map(folded, expected.answers)} & {*map(folded, self.texts.values())})
        if expected.kind in ("number", "date"):
            return False
        seen = set(values.dropna()) - {""}
        covered = len(seen & self.texts.keys())
        if self.measure == "scale" or not covered:
            return False
        if self.measure not in ("nominal", "ordinal") and covered < len(seen):
            return False
        if values.dtype.kind not in "fiu":
            return True
        points = sorted(seen - set(self.gap_codes((), as_numbers=True)))
        return len(seen) - covered <= _MOST_UNLABELLED and not self._mark_a_scale(points)

    def _mark_a_scale(self, points: list[float]) -> bool:
        """Named ends, between which many points have no label of their own."""
        texts = [self.texts.get(point, "") for point in points]
        uses = Counter(texts)
        is_named = [bool(text) and uses[text] == 1 for text in texts]
        if self.measure == "ordinal" and any(text and uses[text] > 1 for text in texts):
            return True
        inner = is_named[1:-1]
        return len(inner) > 1 and is_named[0] and is_named[-1] and sum(inner) <= len(inner) / 2

    def applied(self, values: pd.Series) -> pd.Series:
        codes, seen = pd.factorize(values.mask(values == ""), sort=True)
        texts = [self.texts.get(value) or as_text(value) for value in seen]
        places, answers = pd.factorize(np.array(texts, dtype=object))
        is_ordered = self.measure == "ordinal"
        return pd.Series(
            pd.Categorical.from_codes(np.append(places, -1)[codes], pd.Index(answers), is_ordered)
        )
