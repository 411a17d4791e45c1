"""Putting a model's lines in the form and order in which they read best."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from evosift.data.table import Table
from evosift.rules.expression import Missing, OneOf
from evosift.rules.model import Case, Slope, Standing
from evosift.search.baseline import Lines, scaled_units
from evosift.stats.regression import are_independent


@dataclass(frozen=True)
class Draft:
    """A term without points."""

    lines: Lines
    standing: Standing
    bits: float
    code_length: float = 0.0
    is_gap: bool = False
    """Whether it only gives the gaps of a sloped column their own points."""

    @property
    def columns(self) -> list[Hashable]:
        return list(dict.fromkeys(name for line in self.lines for name in line.features))


def tidied(drafts: list[Draft], table: Table) -> list[Draft]:
    """Strongest column first, with all its lines together and its interactions after them."""
    drafts = _independent(_disjoint(drafts), table)
    rank = {
        name: place
        for place, name in enumerate(dict.fromkeys(name for draft in drafts for name in draft.columns))
    }
    return sorted(
        drafts + _gaps(drafts, table),
        key=lambda draft: (max(rank[name] for name in draft.columns), len(draft.columns)),
    )


def _gaps(drafts: list[Draft], table: Table) -> list[Draft]:
    lines = [line for draft in drafts for line in draft.lines]
    sloped = dict.fromkeys(
        line.features[0] for line in lines if isinstance(line, Slope) and len(line.features) == 1
    )
    cases = [Case(Missing(name), ()) for name in sloped if np.isnan(table[name]).any()]
    return [Draft((case,), "tentative", 0.0, is_gap=True) for case in cases if case not in lines]


def _disjoint(drafts: list[Draft]) -> list[Draft]:
    """Split sets of categories that overlap, so that a category has one line, in its earliest term."""
    sets = [rule for draft in drafts for line in draft.lines if (rule := _set_of(line))]
    taken: set[tuple[Hashable, str]] = set()
    result = []
    for draft in drafts:
        lines: list[Case | Slope] = []
        for line in draft.lines:
            if not (rule := _set_of(line)):
                lines.append(line)
                continue
            pieces: dict[tuple[bool, ...], list[str]] = {}
            for level in rule.levels:
                if (rule.column, level) not in taken:
                    taken.add((rule.column, level))
                    signature = tuple(level in other.levels for other in sets if other.column == rule.column)
                    pieces.setdefault(signature, []).append(level)
            lines += [Case(OneOf(rule.column, tuple(levels)), ()) for levels in pieces.values()]
        result += [replace(draft, lines=tuple(lines))] * bool(lines)
    return result


def _independent(drafts: list[Draft], table: Table) -> list[Draft]:
    """Drop lines that only repeat earlier ones, as a table's cells do a step on one of its columns."""
    lines = [line for draft in drafts for line in draft.lines]
    if len(lines) < 2:
        return drafts
    is_new = are_independent(scaled_units(tuple(lines), table)[0])
    spare = {id(line) for line in compress(lines, ~is_new)}
    kept = (
        replace(draft, lines=tuple(line for line in draft.lines if id(line) not in spare)) for draft in drafts
    )
    return [draft for draft in kept if draft.lines]


def _set_of(line: Case | Slope) -> OneOf | None:
    return line.rule if isinstance(line, Case) and isinstance(line.rule, OneOf) else None
