"""The outcome in each combination of the columns that act together, and by each of them alone."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evosift.data.table import Column, Table, as_date
from evosift.outcomes.base import Outcome
from evosift.rules.amounts import Formula
from evosift.rules.expression import Compare, OneOf, Rule, Variable, columns_of, conditions, holds
from evosift.rules.model import Model, Term
from evosift.rules.printing import format_formula, format_number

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

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and highest mean, leaving aside the smallest cells, which can show anything."""
        is_used = self.weights > 0
        means = self.means[is_used & (self.rows >= min(10, np.sort(self.rows[is_used])[-2:][0]))]
        return float(means.min()), float(means.max())

    def alone(self, position: int) -> "Cells":
        """The same rows, by one axis only."""
        others = tuple(other for other in range(len(self.axes)) if other != position)
        margins = (array.sum(axis=others) for array in (self.rows, self.weights, self.sums))
        return Cells(self.measure, self.is_rate, (self.axes[position],), *margins)


def tabulate(model: Model, table: Table, outcome: Outcome, weights: np.ndarray | None) -> Cells:
    """Cross the columns and formulas of the leading term, cut where the model cuts them."""
    terms = _leading_terms(model)
    rules = _rules(terms)
    sloped = list(
        dict.fromkeys(factor.formula for term in terms for case in term.cases for factor in case.factors)
    )
    names = [name for name in columns_of(*rules) if Formula((Variable(name),)) not in sloped]
    axes = len(sloped) + len(names)
    if axes <= MOST_AXES:
        # One column has room for every cut that the model makes in it.
        tests = [
            pair for rule in (_rules(model.findings) if axes == 1 else rules) for pair in conditions(rule)
        ]
        splits = [_split_formula(formula, table, axes) for formula in sloped] + [
            _split(table.column(name), table[name], [test for at, test in tests if at == name], axes)
            for name in names
        ]
    else:
        # Too many to cross; and of columns that only act all together, fewer would show nothing.
        raised = [case.within for case in terms[0].cases if len(rules) == 1 or case.points[-1] > 0]
        holding = np.any(
            [np.zeros(table.rows, bool), *(holds(rule, table) for rule in raised if rule)], axis=0
        )
        splits = [_split_formula(formula, table, 2) for formula in sloped[:1]]
        splits.append((Axis("the leading rule", ("does not hold", "holds")), holding.astype(np.intp)))
    shape = tuple(len(axis.levels) for axis, _ in splits)
    cell = np.ravel_multi_index([codes for _, codes in splits], shape)
    weights = np.ones(table.rows) if weights is None else weights
    measure, values = outcome.summary(cell, weights)
    tallies = (
        np.bincount(cell, by, np.prod(shape)).reshape(shape) for by in (None, weights, weights * values)
    )
    return Cells(measure, outcome.is_rate, tuple(axis for axis, _ in splits), *tallies)


def is_joint(term: Term) -> bool:
    return term.standing == "established" and len(term.features) > 1


def _leading_terms(model: Model) -> list[Term]:
    """The strongest proven term of several columns; or else the strongest, with the next that adds any."""
    first, *others = sorted(model.findings, key=lambda term: (not is_joint(term), -term.evidence))
    if len(first.features) > 1:
        return [first]
    return [first, *[term for term in others if 2 <= len({*first.features, *term.features}) <= 3][:1]]


def _rules(terms: Iterable[Term]) -> list[Rule]:
    return [case.within for term in terms for case in term.cases if case.within]


def formula_column(formula: Formula, table: Table) -> Column:
    """The column that stands alone, or a number named by the formula's text."""
    if formula.column is None:
        return Column(format_formula(formula, table.columns), "number")
    return table.column(formula.column)


def _split_formula(formula: Formula, table: Table, axes: int) -> tuple[Axis, np.ndarray]:
    return _split(formula_column(formula, table), formula.values(table), None, axes)


def _split(
    column: Column, values: np.ndarray, tests: Sequence[Rule] | None, axes: int
) -> tuple[Axis, np.ndarray]:
    """Without `tests`, as for a slope, the levels hold about equally many rows."""
    is_gap, most = np.isnan(values), _MOST_LEVELS[axes]
    distinct, codes = np.unique(values[~is_gap], return_inverse=True)
    sides = None if tests is None else _sides(column, distinct, tests)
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
    if len(labels) == 1 and len(distinct) > 1:
        labels = ["not missing"]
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
        return ", ".join(names) if len(names) <= 3 else f"{len(names)} answers: {names[0]}, ..."
    ends = dict.fromkeys(value_label(column, value) for value in (values[0], values[-1]))
    return " to ".join(ends)


def value_label(column: Column, value: float) -> str:
    if column.is_text:
        return column.levels[int(value)]
    if column.kind == "date":
        return as_date(value).date().isoformat()
    if column.kind == "boolean":
        return "true" if value else "false"
    return format_number(value if abs(value) >= 1000 and value.is_integer() else float(f"{value:.4g}"))
