"""Each model column's fitted effect along its values, adjusted for the model's other terms."""

from dataclasses import dataclass

import numpy as np

from evosift.data.table import Column, Table
from evosift.discovery.effects import Refit, Sample, refit_model
from evosift.rules.model import Model
from evosift.stats.curves import calibration_bins

_GRID, _FEW_VALUES = 80, 12
_PARTNER_ROWS = 200
_MOST_CONTRASTS = 5


@dataclass(frozen=True)
class EffectCurve:
    """The unshrunk effect of each of `values` against `reference`, in the outcome's `measure`."""

    column: Column
    measure: str
    contrast: str
    """Which two of several classes are compared; otherwise ""."""
    values: np.ndarray
    """As a `Table` holds them. Gaps are not among them."""
    reference: float
    """The median, or the commonest answer."""
    fitted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """The usual 95% band, point by point. It takes the curve's shape as given."""
    observed: np.ndarray
    """The data, with the other terms removed: a column each of values, effects and numbers of rows."""
    is_discrete: bool
    """Whether `values` are all the column has, rather than a grid."""
    is_averaged: bool
    """Whether the effect depends on other columns, and is the average over their values."""
    is_covariate: bool


def trace_effects(model: Model, sample: Sample) -> tuple[EffectCurve, ...]:
    """The findings' columns in the order of the card, then the covariates."""
    if not model.terms:
        return ()
    refit = refit_model(model, sample)
    names = dict.fromkeys([*model.features, *(name for term in model.terms for name in term.features)])
    columns = [sample.table.column(name) for name in names]
    return tuple(
        curve
        for column in columns
        for curve in _curves(refit, sample.table, column, column.name not in model.features)
    )


def _curves(refit: Refit, table: Table, column: Column, is_covariate: bool) -> list[EffectCurve]:
    is_known = np.isfinite(table[column.name])
    seen = table[column.name][is_known]
    values, cells, counts = np.unique(seen, return_inverse=True, return_counts=True)
    if len(values) < 2:
        return []
    reference = np.quantile(seen, 0.5, method="lower")
    reference = values[counts.argmax()] if column.kind == "category" or len(values) == 2 else reference
    if not (is_discrete := column.is_text or len(values) <= _FEW_VALUES):
        shares = np.linspace(0, 1, _GRID)
        values = np.union1d(np.quantile(seen, shares, method="nearest"), values[0] + np.ptp(values) * shares)
        values, cells = (
            np.union1d(values, reference),
            np.unique(calibration_bins(seen), return_inverse=True)[1],
        )
    units = _mean_units(refit, table, column, values)
    units -= units[np.searchsorted(values, reference)]
    residuals, curvatures = (part[:, is_known] for part in refit.regression.derivatives())
    is_averaged = any(column.name in line.features and len(line.features) > 1 for line in refit.lines)
    measured, curves = np.exp if refit.outcome.has_ratios else np.asarray, []
    for contrast, name in enumerate(refit.contrasts[:_MOST_CONTRASTS]):
        walds = [refit.estimate(row, contrast) for row in units]
        fitted, low, high = np.array([(wald.value, *wald.interval) for wald in walds]).T
        # Partial residuals: each bin's fitted effect, plus one Newton step toward its own rows.
        weights, sizes = curvatures[contrast], np.bincount(cells)
        working = weights * np.interp(seen, values, fitted) + refit.scale * residuals[contrast]
        effects = np.bincount(cells, working) / np.bincount(cells, weights)
        with np.errstate(over="ignore"):
            observed = np.column_stack([np.bincount(cells, seen) / sizes, measured(effects), sizes])
            band = measured(fitted), measured(low), measured(high)
        flags = bool(is_discrete), is_averaged, is_covariate
        curves.append(
            EffectCurve(
                column, refit.outcome.measure, name, values, float(reference), *band, observed, *flags
            )
        )
    return curves


def _mean_units(refit: Refit, table: Table, column: Column, values: np.ndarray) -> np.ndarray:
    """Values by lines: each line's mean units if every row had that value (partial dependence)."""
    units = np.zeros((len(values), len(refit.lines)))
    for place, line in enumerate(refit.lines):
        if column.name in line.features:
            own = table.only(line.features)
            partners = min(table.rows, _PARTNER_ROWS) if len(line.features) > 1 else 1
            cells = np.tile(own.values[:, np.linspace(0, table.rows - 1, partners).astype(int)], len(values))
            cells[own.positions[column.name]] = np.repeat(values, partners)
            units[:, place] = line.units(Table(own.columns, cells)).reshape(len(values), -1).mean(axis=1)
    return units
