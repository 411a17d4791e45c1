"""The model that findings must beat: one rate or mean, and the covariates' own fit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.rules.amounts import Amount, Formula
from evosift.rules.expression import Compare, Missing, OneOf, Rule, Variable, holds
from evosift.search.points import Fitted, fit_points, log_loss
from evosift.search.response import Response

MAX_COVARIATE_LEVELS = 200
_INTERCEPT_RIDGE, _SLIGHT_RIDGE = 1e-8, 0.01
_ROWS_A_SEGMENT = 40
_EACH_VALUE = 0


@dataclass(frozen=True)
class Baseline:
    table: Table
    """The covariates."""
    cases: tuple[tuple[Rule, ...], ...] = ()
    """For each covariate that needs them, one rule for each answer but the commonest, and one for gaps."""
    slopes: tuple[Amount, ...] = ()
    strata: np.ndarray | None = None
    """Gives each stratum its own rate. For weighing evidence only: a prediction cannot know the stratum."""
    design: np.ndarray = field(init=False)
    """Terms by rows: the intercept, the cases, then each slope as a share of its range."""

    def __post_init__(self) -> None:
        truths = [holds(rule, self.table) for rules in self.cases for rule in rules]
        shares = [slope.units(self.table) / (slope.high - slope.low) for slope in self.slopes]
        strata = (
            [] if self.strata is None else [self.strata == number for number in np.unique(self.strata)[1:]]
        )
        design = np.array([np.ones(self.table.rows), *truths, *shares, *strata], float)
        object.__setattr__(self, "design", design)

    @classmethod
    def fitting(cls, covariates: Table, outcome: Response) -> "Baseline":
        """Text gets points for each answer. Numbers get, in turn, the shape with the lowest AIC."""
        shapes: dict[Hashable, int] = {
            column.name: _EACH_VALUE if column.is_text else 1 for column in covariates.columns
        }
        best = cls._shaped(covariates, shapes)
        for name in [name for name, shape in shapes.items() if shape != _EACH_VALUE]:
            lowest, values = best._aic(outcome), np.unique(covariates[name][~np.isnan(covariates[name])])
            options = [
                count
                for count in (2, 4, 8)
                if count < len(values) and count * _ROWS_A_SEGMENT <= covariates.rows
            ]
            # Whole numbers may be codes, such as a site's, with no order at all.
            if (
                2 < len(values) <= min(MAX_COVARIATE_LEVELS, covariates.rows / 5)
                and (values == values.round()).all()
            ):
                options += [_EACH_VALUE] * bool(np.isfinite(values).all())
            for shape in options:
                trial = cls._shaped(covariates, shapes | {name: shape})
                if (aic := trial._aic(outcome)) < lowest:
                    best, lowest, shapes[name] = trial, aic, shape
        return best

    @classmethod
    def _shaped(cls, covariates: Table, shapes: dict[Hashable, int]) -> "Baseline":
        """A shape is a number of straight segments between quantiles, or points for each value."""
        cases = [
            _cases(column, covariates[column.name], shapes[column.name]) for column in covariates.columns
        ]
        slopes = [slope for name, shape in shapes.items() for slope in _slopes(name, covariates[name], shape)]
        return cls(covariates, tuple(filter(None, cases)), tuple(slopes))

    @property
    def ridge(self) -> np.ndarray:
        return np.array([_INTERCEPT_RIDGE, *[_SLIGHT_RIDGE] * (len(self.design) - 1)])

    @property
    def has_covariates(self) -> bool:
        return len(self.design) > 1

    def design_with(self, terms: Sequence[Any]) -> np.ndarray:
        return np.vstack([self.design, *(term.truths for term in terms)])

    def penalties_with(self, terms: Sequence[Any], ridge: float) -> np.ndarray:
        """The penalty on each row of that design. A rule that won a search is shrunk only to stay finite."""
        shrinkage = [
            ridge if term.is_grown or term.is_table else _SLIGHT_RIDGE for term in terms for _ in term.rules
        ]
        return np.concatenate([self.ridge, shrinkage])

    def expected(self, outcome: Response, terms: Sequence[Any] = ()) -> np.ndarray:
        """Each row's fitted probabilities or number, as channels by rows."""
        return self._fit(outcome, terms).expected[0]

    def _fit(self, outcome: Response, terms: Sequence[Any] = ()) -> Fitted:
        penalties = self.penalties_with(terms, _SLIGHT_RIDGE)
        return fit_points(self.design_with(terms)[None], outcome, outcome.weights[None], penalties[None])

    def _aic(self, outcome: Response) -> float:
        fitted = self._fit(outcome)
        return float(log_loss(fitted.objective, outcome.weights.sum(), outcome)[0] + fitted.points.size)


def _cases(column: Column, values: np.ndarray, shape: int) -> tuple[Rule, ...]:
    gaps = np.isnan(values)
    rules: list[Rule] = []
    if shape == _EACH_VALUE and not gaps.all():
        distinct, counts = np.unique(values[~gaps], return_counts=True)
        if len(distinct) > MAX_COVARIATE_LEVELS:
            raise InputError(
                f"covariate {column.name!r} has {len(distinct):,} different answers; "
                f"the limit is {MAX_COVARIATE_LEVELS}"
            )
        rules += [
            OneOf(column.name, (column.levels[int(value)],))
            if column.is_text
            else Compare((Variable(column.name),), "=", (value,))
            for value in np.delete(distinct, counts.argmax()).tolist()
        ]
    return (*rules, *([Missing(column.name)] if gaps.any() and not gaps.all() else []))


def _slopes(name: Hashable, values: np.ndarray, shape: int) -> list[Amount]:
    values = values[np.isfinite(values)]
    if shape == _EACH_VALUE or not len(values):
        return []
    knots = np.unique(np.quantile(values, np.linspace(0, 1, shape + 1), method="nearest"))
    return [Amount(Formula((Variable(name),)), low, high, low, low) for low, high in pairwise(knots.tolist())]
