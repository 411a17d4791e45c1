"""Short phrases for notes, messages and labels. Importing this loads nothing heavy."""

from collections.abc import Iterable, Sized
from itertools import islice
from numbers import Real


def quoted(value: object, longest: int = 60) -> str:
    text = str(value)
    return repr(text if len(text) <= longest else text[: longest - 3] + "...")


def printable(text: str) -> str:
    """One line, with spaces in place of control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Iterable[object], word: str = "and") -> str:
    """`a, b and c`."""
    *first, last = [str(name) for name in names] or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def listed(values: Iterable[object], most: int = 4) -> str:
    """The first few values, text in quotes: `'a', 'b' and 7 more`."""
    everything = values if isinstance(values, Sized) else list(values)
    shown = [str(value) if isinstance(value, Real) else quoted(value) for value in islice(everything, most)]
    if len(everything) > most:
        shown.append(f"{len(everything) - most:,} more")
    return joined(shown)


def named(noun: str, values: Iterable[object]) -> str:
    """`row 3`, or `columns 'a' and 'b'`."""
    everything = list(values)
    return f"{noun}{'' if len(everything) == 1 else 's'} {listed(everything)}"
