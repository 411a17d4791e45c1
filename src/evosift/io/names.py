"""Column names: tidied, told apart, and found again from what the user types."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from evosift.errors import InputError, require_columns
from evosift.io.cells.text import folded, tidy
from evosift.wording import listed


def unique_names(header: Iterable[object]) -> list[str]:
    """A blank name becomes `column 3`; a second `a` becomes `a (2)`."""
    given = [tidy(str(cell)) for cell in header]
    taken = set(given)
    copies: dict[str, int] = {}
    names = []
    for place, cell in enumerate(given, start=1):
        name = base = cell or f"column {place}"
        if base in copies or (not cell and base in taken):
            while name in taken:
                copies[base] = copies.get(base, 1) + 1
                name = f"{base} ({copies[base]})"
        copies.setdefault(base, 1)
        taken.add(name)
        names.append(name)
    return names


def repeated_names(header: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(map(tidy, header)).items() if name and count > 1]


def name_key(name: Hashable) -> str:
    return folded(tidy(str(name))).replace("_", " ")


def match_names(wanted: Iterable[Hashable], present: Sequence[Hashable]) -> list[int | None]:
    """The place of each wanted name: as spelled, or else the only one that differs in case or spaces."""
    exact = {name: place for place, name in enumerate(present)}
    wanted = list(wanted)
    loose: dict[str, int | None] = {}
    if any(name not in exact for name in wanted):
        for place, name in enumerate(present):
            key = name_key(name)
            loose[key] = None if key in loose else place
    return [exact[name] if name in exact else loose.get(name_key(name)) for name in wanted]


def separated(wanted: Iterable[Hashable], present: Sequence[Hashable]) -> list[Hashable]:
    """`a,b` names two columns, unless a column has that very name."""
    wanted = list(wanted)
    return [
        part
        for name, place in zip(wanted, match_names(wanted, present), strict=True)
        for part in (name.split(",") if place is None and isinstance(name, str) else [name])
    ]


def find_columns(wanted: Iterable[Hashable], present: Sequence[Hashable]) -> list[int]:
    """As `match_names`, but an absent name is refused with a suggestion."""
    wanted = list(wanted)
    places = match_names(wanted, present)
    require_columns((name for name, place in zip(wanted, places, strict=True) if place is None), present)
    return [place for place in places if place is not None]


def refuse_repeated(name: Hashable, repeated: Sequence[Hashable]) -> None:
    if name in repeated:
        raise InputError(f"more than one column is named {listed([name])}; rename one of them in the file")
