"""The outcome in each combination of the columns that act together, and by each of them alone."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from evosift.data.table import Column, Table, as_date
from evosift.rules.expression import Compare, OneOf, Rule, Variable, conditions, holds
from evosift.rules.model import Model, Term
from evosift.rules.printing import format_number
from evosift.study.outcome import Outcome

MOST_AXES = 4
# The most levels on an axis, by the number of axes, so that cells keep enough rows to read.
_MOST_LEVELS = {1: 5, 2: 5, 3: 4, 4: 3}


@dataclass(frozen=True)
class Axis:
    name: Hashable
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Cells:
    """Arrays have one dimension for each axis."""

    measure: str
    """What is averaged: the share of one class, or the numeric outcome."""
    is_rate: bool
    axes: tuple[Axis, ...]
    rows: np.ndarray
    weights: np.ndarray
    sums: np.ndarray

    @property
    def overall(self) -> float:
        return float(self.sums.sum() / self.weights.sum())

    @property
    def means(self) -> np.ndarray:
        """NaN for an empty cell."""
        return self.sums / np.where(self.weights > 0, self.weights, np.nan)

    def alone(self, position: int) -> "Cells":
        """The same rows, by one axis only."""
        others = tuple(other for other in range(len(self.axes)) if other != position)
        margins = (array.sum(axis=others) for array in (self.rows, self.weights, self.sums))
        return Cells(self.measure, self.is_rate, (self.axes[position],), *margins)


def tabulate(model: Model, table: Table, outcome: Outcome, weights: np.ndarray | None) -> Cells:
    """Cross the columns of the leading term, cut where the model cuts them."""
    terms = _leading_terms(model)
    rules = [case.rule for term in terms for case in term.cases]
    names = list(dict.fromkeys(name for term in terms for name in term.features))
    if len(names) <= MOST_AXES:
        tests = [pair for rule in rules for pair in conditions(rule)]
        splits = [
            _split(table.column(name), table[name], [test for at, test in tests if at == name], len(names))
            for name in names
        ]
    else:
        # Too many to cross; and of columns that only act all together, fewer would show nothing.
        raised = [case.rule for case in terms[0].cases if len(rules) == 1 or case.points[-1] > 0]
        holding = np.any([np.zeros(table.rows, bool), *(holds(rule, table) for rule in raised)], axis=0)
        splits = [(Axis("the leading rule", ("does not hold", "holds")), holding.astype(np.intp))]
    shape = tuple(len(axis.levels) for axis, _ in splits)
    cell = np.ravel_multi_index([codes for _, codes in splits], shape)
    measure, values = _measure(model, terms[0], outcome)
    weights = np.ones(table.rows) if weights is None else weights
    tallies = (
        np.bincount(cell, by, np.prod(shape)).reshape(shape) for by in (None, weights, weights * values)
    )
    return Cells(measure, outcome.classes is not None, tuple(axis for axis, _ in splits), *tallies)


def _leading_terms(model: Model) -> list[Term]:
    """The strongest term; if that has one column, with the next that adds one or two more."""
    first, *others = sorted(model.findings, key=lambda term: -term.evidence)
    if len(first.features) > 1:
        return [first]
    return [first, *[term for term in others if 2 <= len({*first.features, *term.features}) <= 3][:1]]


def _measure(model: Model, term: Term, outcome: Outcome) -> tuple[str, np.ndarray]:
    if model.classes is None or outcome.classes is None:
        return f"mean {outcome.name}", outcome.values
    moved = np.abs([case.points for case in term.cases]).max(axis=0)
    label = model.classes[1 if len(moved) == 1 else moved.argmax()]
    return f"share with {outcome.name} = {label}", outcome.values == outcome.classes.index(label)


def _split(column: Column, values: np.ndarray, tests: Sequence[Rule], axes: int) -> tuple[Axis, np.ndarray]:
    is_gap, most = np.isnan(values), _MOST_LEVELS[axes]
    distinct, codes = np.unique(values[~is_gap], return_inverse=True)
    sides = _sides(column, distinct, tests)
    if sides is None and len(distinct) > most:
        middles = np.cumsum(np.bincount(codes)) - np.bincount(codes) / 2
        sides = (middles * most // len(codes))[:, None]
    elif sides is None or len(distinct) <= 3:
        sides = distinct[:, None]
    if column.kind == "category":
        level = np.unique(sides, axis=0, return_inverse=True)[1].ravel()
    else:
        level = np.cumsum(np.diff(sides, axis=0, prepend=sides[:1]).any(axis=1))
    labels = [_label(column, distinct[level == at]) for at in range(level.max() + 1)]
    level_of_row = np.full(len(values), len(labels))
    level_of_row[~is_gap] = level[codes]
    return Axis(column.name, (*labels, *(["missing"] if is_gap.any() else []))), level_of_row


def _sides(column: Column, distinct: np.ndarray, tests: Sequence[Rule]) -> np.ndarray | None:
    """How each value fares in each test; None if the column is added to or compared with another."""
    alone = Table((column,), distinct[None])
    sides = [np.zeros(len(distinct), bool)]
    for test in dict.fromkeys(tests):
        match test:
            case OneOf() | Compare((Variable(),), _, (float() | int(),)):
                sides.append(holds(test, alone))
            case Compare():
                return None
    return np.column_stack(sides).astype(int)


def _label(column: Column, values: np.ndarray) -> str:
    if column.kind == "category":
        names = [column.levels[int(value)] for value in values]
        return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
    ends = dict.fromkeys(_value(column, value) for value in (values[0], values[-1]))
    return " to ".join(ends)


def _value(column: Column, value: float) -> str:
    if column.is_text:
        return column.levels[int(value)]
    if column.kind == "date":
        return as_date(value).date().isoformat()
    if column.kind == "boolean":
        return "true" if value else "false"
    return format_number(value if abs(value) >= 1000 and value.is_integer() else float(f"{value:.4g}"))
