"""The spellings by which a new row can give a column's answers, or a gap."""

import math
import re
from collections.abc import Callable, Sequence

from evosift.io.cells.text import GAP_SPELLINGS, genotypes


def category_codes(levels: Sequence[str], key: Callable[[str], str]) -> dict[str, float]:
    """Each accepted spelling with its level's place, or NaN for a gap. No two spellings share a `key`.

    A level's own spelling comes first. Then `GA` stands for the genotype `AG`, and `2.0` for the code `2`.
    """
    spellings: list[tuple[str, float]] = [(level, place) for place, level in enumerate(levels)]
    if genotypes(levels):
        spellings += [(level[::-1], place) for place, level in enumerate(levels)]
    spellings += [(f"{level}.0", place) for place, level in enumerate(levels) if _is_whole(level)]
    spellings += [(gap, math.nan) for gap in GAP_SPELLINGS]
    first: dict[str, tuple[str, float]] = {}
    for spelling, code in spellings:
        first.setdefault(key(spelling), (spelling, code))
    return dict(first.values())


def _is_whole(level: str) -> bool:
    return re.fullmatch(r"0|-?[1-9][0-9]*", level) is not None
