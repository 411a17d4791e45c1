"""The points that a model gives along each column or formula in which it has a slope or a step."""

from dataclasses import dataclass

import numpy as np

from evosift.data.table import Column, Table
from evosift.rules.amounts import Formula
from evosift.rules.expression import Variable, columns_of, holds
from evosift.rules.model import Case, Model, Slope
from evosift.rules.printing import format_rule
from evosift.study.cells import formula_column, value_label

_GRID = 400
_MOST_CURVES = 5


@dataclass(frozen=True)
class Shape:
    column: Column
    """For a formula, a number named by its text."""
    values: np.ndarray
    curves: dict[str, np.ndarray]
    """The points at each value, less their mean over the rows. A lone curve has no name."""
    deciles: np.ndarray


def trace_shapes(model: Model, table: Table) -> tuple[Shape, ...]:
    """In the order of the card. A rule of several columns has no shape along one of them."""
    cases = [case for term in model.findings for case in term.cases]
    formulas: list[Formula] = []
    for case in cases:
        formulas += [factor.formula for factor in case.factors]
        if not case.factors and len(case.features) == 1 and table.column(case.features[0]).kind != "category":
            formulas.append(Formula((Variable(case.features[0]),)))
    shapes = (_Tracer(model, table, formula).shape(cases) for formula in dict.fromkeys(formulas))
    return tuple(filter(None, shapes))


class _Tracer:
    def __init__(self, model: Model, table: Table, formula: Formula) -> None:
        self.model, self.table, self.formula = model, table, formula
        self.column = formula_column(formula, table)
        self.seen = _finite(formula.values(table))

    def shape(self, cases: list[Case | Slope]) -> Shape | None:
        distinct = np.unique(self.seen)
        # A yes/no line needs no picture.
        if len(distinct) < (2 if any(map(self._is_factor, cases)) else 3):
            return None
        values = distinct if len(distinct) <= 12 else np.linspace(distinct[0], distinct[-1], _GRID)
        curves = self._curves(cases, values)
        if not any(np.ptp(curve) for curve in curves.values()):
            return None
        means = {name: curve.mean() for name, curve in self._curves(cases, self.seen).items()}
        centred = {name: curve - means[name] for name, curve in curves.items()}
        deciles = np.quantile(self.seen, np.linspace(0.1, 0.9, 9), method="nearest")
        return Shape(self.column, values, centred, deciles)

    def _curves(self, cases: list[Case | Slope], values: np.ndarray) -> dict[str, np.ndarray]:
        """One for each class; or, with one total, for each setting of a column that alters the slope."""
        alone = np.zeros((len(values), len(self.model.intercept)))
        changes: dict[str, np.ndarray] = {}
        for case in cases:
            if self._is_factor(case) or (not case.factors and case.features == [self.formula.column]):
                for setting, units in self._units(case, values).items():
                    if setting:
                        changes[setting] = changes.get(setting, 0) + units * case.points[0]
                    else:
                        alone += np.outer(units, case.points)
        if alone.shape[1] > 1:
            moved = np.sort(np.argsort(-np.ptp(alone, axis=0), kind="stable")[:_MOST_CURVES])
            return {str((self.model.classes or ())[place]): alone[:, place] for place in moved}
        curves = {name: alone[:, 0] + change for name, change in list(changes.items())[: _MOST_CURVES - 1]}
        conditions = [
            holds(case.within, self.table) for case in cases if case.within and self._is_factor(case)
        ]
        if not curves or (
            any(name.startswith("if ") for name in curves) and not np.any(conditions, axis=0).all()
        ):
            curves["otherwise" if curves else ""] = alone[:, 0]
        return curves

    def _is_factor(self, case: Case | Slope) -> bool:
        return any(factor.formula == self.formula for factor in case.factors)

    def _units(self, case: Case | Slope, values: np.ndarray) -> dict[str, np.ndarray]:
        """By the setting of the line's other columns, which is "" if it has none."""
        units, settings = np.ones(len(values)), {"": 1.0}
        for factor in case.factors:
            if factor.formula == self.formula:
                units = units * factor.units_at(values)
                continue
            other = formula_column(factor.formula, self.table)
            ends = np.quantile(_finite(factor.formula.values(self.table)), [0.1, 0.9], method="nearest")
            names = [f"at {other.name} = {value_label(other, end)}" for end in ends]
            settings = dict(zip(names, factor.units_at(ends), strict=True))
        if case.within and columns_of(case.within) == [self.formula.column]:
            units = units * holds(case.within, Table((self.column,), values[None]))
        elif case.within:
            rule = format_rule(case.within, self.model.columns)
            settings = {f"if {rule} {name}".strip(): times for name, times in settings.items()}
        return {name: times * units for name, times in settings.items()}


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]
