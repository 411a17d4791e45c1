"""Short phrases for notes and messages about a table."""

from collections.abc import Iterable, Sized
from itertools import islice

import numpy as np


def quoted(value: object, longest: int = 60) -> str:
    text = str(value)
    return repr(text if len(text) <= longest else text[: longest - 3] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Iterable[object], most: int = 4) -> str:
    """The first few values, text in quotes: `'a', 'b' and 7 more`."""
    everything = values if isinstance(values, Sized) else list(values)
    shown = [
        str(value) if isinstance(value, int | np.integer) else quoted(value)
        for value in islice(everything, most)
    ]
    if len(everything) > most:
        shown.append(f"{len(everything) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def named(noun: str, values: Iterable[object]) -> str:
    """`row 3`, or `columns 'a' and 'b'`."""
    everything = list(values)
    return f"{noun}{'' if len(everything) == 1 else 's'} {listed(everything)}"
