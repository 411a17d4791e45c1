"""The spellings by which a new row can give a column's answers, or a gap."""

import math
from collections.abc import Callable, Sequence

from evosift.io.cells.notation import Notation
from evosift.io.cells.text import GAP_SPELLINGS, TRUTHS, genotypes


def category_codes(levels: Sequence[str], key: Callable[[str], str], notation: Notation) -> dict[str, float]:
    """Each accepted spelling with its level's place, or NaN for a gap. No two spellings share a `key`.

    A level's own spelling comes first. Then a code stands for its label, `GA` for the genotype `AG`, and
    `1` or `true` for `yes`.
    """
    spellings: list[tuple[str, float]] = [(level, place) for place, level in enumerate(levels)]
    spellings += [(gap, math.nan) for gap in notation.missing]
    spellings += [(code, levels.index(label)) for code, label in notation.codes if label in levels]
    if genotypes(levels):
        spellings += [(level[::-1], place) for place, level in enumerate(levels)]
    truths = {TRUTHS.get(level.lower()): place for place, level in enumerate(levels)}
    # Alone, `F` could be a sex, and `N` a region.
    is_plain = len(levels) == 2 or len("".join(levels)) > 1
    if None not in truths and len(truths) == len(levels) and is_plain and not notation.codes:
        spellings += [(word, truths[truth]) for word, truth in TRUTHS.items() if truth in truths]
    spellings += [(gap, math.nan) for gap in GAP_SPELLINGS]
    first: dict[str, tuple[str, float]] = {}
    for spelling, code in spellings:
        first.setdefault(key(spelling), (spelling, code))
    return dict(first.values())
