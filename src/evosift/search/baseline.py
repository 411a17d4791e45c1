"""The model that findings must beat: one rate or mean, and the covariates' own fit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evosift.caching import cached_property
from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.outcomes.base import Outcome
from evosift.rules.amounts import Formula
from evosift.rules.expression import Compare, Missing, OneOf, Variable
from evosift.rules.model import Case, Slope
from evosift.rules.scales import above, knot, straight
from evosift.stats.fitting import Fitted, fit_model
from evosift.stats.groups import RandomIntercepts

Lines = tuple[Case | Slope, ...]
"""A term's lines, before they have points."""

MAX_COVARIATE_LEVELS = 200
_ROWS_A_SEGMENT = 40
_EACH_VALUE = 0


def scaled_units(lines: Lines, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lines as features that one ridge suits, with their centres and scales.

    As Gelman advises, a yes/no line counts like a slope over two standard deviations, however rare it is.
    """
    units = np.array([line.units(table) for line in lines], float).reshape(len(lines), table.rows)
    centres = units.mean(axis=1)
    units -= centres[:, None]
    scales = np.where([isinstance(line, Case) for line in lines], 0.5, units.std(axis=1))
    scales[scales == 0] = 1
    return units / scales[:, None], centres, scales


def least_ridge(outcome: Outcome) -> float:
    """Just enough to keep coefficients finite where classes are separated."""
    return 1e-8 if outcome.has_dispersion else 0.04


def fit_design(
    design: np.ndarray,
    outcome: Outcome,
    weights: np.ndarray,
    ridge: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
    intercepts: RandomIntercepts | None = None,
) -> Fitted:
    """Fit a design whose first row is the intercept. `start` may cover only the leading rows."""
    penalties = np.maximum(ridge, np.full(len(design), least_ridge(outcome)))
    penalties[0] = 1e-8
    start = outcome.null_totals(weights)[:, None] if start is None else start
    padded = np.zeros((len(start), len(design)))
    padded[:, : start.shape[1]] = start
    return fit_model(design, outcome, weights, penalties, padded, intercepts)


@dataclass(frozen=True)
class Baseline:
    table: Table
    """The covariates."""
    terms: tuple[Lines, ...] = ()

    @classmethod
    def plain(cls, covariates: Table) -> "Baseline":
        """Text gets points for each category, and numbers a straight line."""
        return cls(covariates, sum(_plain_shapes(covariates).values(), ()))

    @classmethod
    def fitting(
        cls,
        covariates: Table,
        outcome: Outcome,
        weights: np.ndarray | None = None,
        extra: Sequence[Lines] = (),
    ) -> "Baseline":
        """Each number in turn gets the shape of lowest AIC: a line with its `extra` terms, or a curve."""
        weights = np.ones(covariates.rows) if weights is None else weights
        outcome, shapes = outcome.standardised()[0], _plain_shapes(covariates)
        for lines in extra:
            names = lines[0].features
            key = names[0] if len(names) == 1 else frozenset(names)
            shapes[key] = (*shapes.get(key, ()), lines)

        def aic(trial: dict[Hashable, tuple[Lines, ...]]) -> float:
            fitted = fit_design(cls(covariates, sum(trial.values(), ())).design, outcome, weights)
            return float(outcome.nats(fitted.objective, weights.sum()) + fitted.coefficients.size)

        for column in covariates.columns:
            if others := [_shaped(column, covariates, shape) for shape in _options(column, covariates)]:
                shapes = min([shapes, *(shapes | {column.name: shape} for shape in others)], key=aic)
        return cls(covariates, sum(shapes.values(), ()))

    @cached_property
    def design(self) -> np.ndarray:
        """Features by rows, the intercept first."""
        return np.vstack([np.ones(self.table.rows), scaled_units(sum(self.terms, ()), self.table)[0]])

    def expected(self, outcome: Outcome) -> np.ndarray:
        """Each row's fitted probabilities or number, as channels by rows."""
        return fit_design(self.design, outcome, np.ones(self.table.rows)).expected


def _plain_shapes(table: Table) -> dict[Hashable, tuple[Lines, ...]]:
    return {
        column.name: _shaped(column, table, _EACH_VALUE if column.is_text else 1) for column in table.columns
    }


def _options(column: Column, table: Table) -> list[int]:
    """The shapes besides a straight line: so many segments between quantiles, or points for each value."""
    if column.is_text:
        return []
    values = np.unique(table[column.name][~np.isnan(table[column.name])])
    options = [count for count in (2, 4, 8) if count < len(values) and count * _ROWS_A_SEGMENT <= table.rows]
    # Whole numbers may be codes, such as a site's, with no order at all.
    are_few = 2 < len(values) <= min(MAX_COVARIATE_LEVELS, table.rows / 5)
    return options + [_EACH_VALUE] * bool(are_few and np.isfinite(values).all() and not (values % 1).any())


def _shaped(column: Column, table: Table, shape: int) -> tuple[Lines, ...]:
    values = table[column.name]
    gaps = np.isnan(values)
    distinct, counts = np.unique(values[~gaps], return_counts=True)
    lines: Lines = ()
    if len(distinct) > 1 and (shape == _EACH_VALUE or (len(distinct) == 2 and column.kind != "date")):
        if len(distinct) > MAX_COVARIATE_LEVELS:
            raise InputError(
                f"covariate {column.name!r} has {len(distinct):,} different answers; "
                f"the limit is {MAX_COVARIATE_LEVELS}"
            )
        lines = tuple(
            Case(
                OneOf(column.name, (column.levels[int(value)],))
                if column.is_text
                else Compare((Variable(column.name),), "=", (value,)),
                (),
            )
            for value in np.delete(distinct, counts.argmax()).tolist()
        )
    elif amount := straight(Formula((Variable(column.name),)), table):
        known = values[~gaps].clip(amount.low, amount.high)
        places = np.quantile(known, np.arange(1, max(shape, 1)) / max(shape, 1)).tolist()
        inner = {knot(amount, known, place, float(known.std()) / 10) for place in places}
        knots = [
            amount.low,
            *sorted(place for place in inner if amount.low < place < amount.high),
            amount.high,
        ]
        segments = [above(amount, *ends) for ends in pairwise(knots)] if len(knots) > 2 else [amount]
        lines = tuple(Slope((segment,), ()) for segment in segments)
    gap = (Case(Missing(column.name), ()),) if gaps.any() and not gaps.all() else ()
    return tuple(term for term in (lines, gap) if term)
