"""A hit in the outcome's own terms: its table of genotypes, and the effect of its most striking cell."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from evosift.outcomes.base import Outcome
from evosift.outcomes.multiclass import of_classes
from evosift.scans.variants.neighbours import indicators
from evosift.scans.variants.regression import Submodel
from evosift.scans.variants.retest import Verdict

COLUMNS = ("cell", "measure", "effect", "effect_low", "effect_high", "genotype_table")
_Z = float(ndtri(0.975))


def describe(verdict: Verdict, outcome: Outcome, order: int) -> dict[str, Any]:
    """`outcome` is as the user gave it, not as it was tested."""
    cells, rows = verdict.cells, verdict.people.rows
    names = {
        cell: "/".join(np.base_repr(cell, 3).zfill(order))
        for cell in np.flatnonzero(np.bincount(cells[rows])).tolist()
    }
    values = outcome.values[rows] if outcome.is_categorical else outcome.take(rows).summary(cells[rows])[1]
    table = "; ".join(
        f"{name}: {_summary(outcome, values[cells[rows] == cell])}" for cell, name in names.items()
    )
    if verdict.null is None or not verdict.df:
        return dict(zip(COLUMNS, ("", "", np.nan, np.nan, np.nan, table), strict=True))
    null, in_cell = verdict.null, indicators(cells[verdict.people.examples])
    scores = null.scores(in_cell)
    # Where several cells are one contrast, their scores tie but for rounding, and the first is named.
    channel, place = np.argwhere(scores >= scores.max() * (1 - 1e-6))[0]
    feature, measure = in_cell[[place]], outcome.measure
    if outcome.has_dispersion:
        each = verdict.people.pattern_of
        null, feature = (
            _refitted(outcome.take(rows), np.ones(len(rows)), null.basis[:, each]),
            feature[:, each],
        )
    elif outcome.classes and not outcome.has_link:
        code = np.unique(outcome.values)[channel if len(scores) > 1 else -1]
        measure = f"odds ratio for {str(outcome.classes[code])!r}"
        if len(scores) > 1:
            is_class = 1 * (outcome.values[verdict.people.examples] == code)
            null = _refitted(of_classes(outcome.name, is_class, (False, True)), null.counts, null.basis)
    interval = _interval(null, feature)
    effects = np.exp(interval.clip(-700, 700)) if outcome.has_ratios else interval
    return dict(zip(COLUMNS, (list(names.values())[place], measure, *effects, table), strict=True))


def _summary(outcome: Outcome, values: np.ndarray) -> str:
    if outcome.classes is None:
        return f"{values.mean():.4g} in {len(values)}"
    counts = np.bincount(values, minlength=len(outcome.classes))
    return f"{counts[1]} of {len(values)}" if len(counts) == 2 else "+".join(map(str, counts))


def _refitted(outcome: Outcome, counts: np.ndarray, basis: np.ndarray) -> Submodel:
    return Submodel.unfitted(outcome, counts, np.zeros((1, len(counts)))).adding(basis)


def _interval(null: Submodel, feature: np.ndarray) -> np.ndarray:
    """A feature's coefficient beside the null model's, and the ends of Wald's 95% interval."""
    full = null.adding(feature)
    [new], weights = replace(full, basis=null.basis).beyond(feature, 0), full.derivatives[1][0] * full.counts
    information = new**2 @ weights + 1e-300
    effect = full.totals[0] @ (new * weights) / information
    if full.outcome.has_link:
        hessian = full.outcome.information(np.vstack([null.basis, feature]), full.totals, full.counts)
        information = 1 / np.linalg.inv(hessian + 1e-9 * np.eye(len(hessian)))[-1, -1]
    dispersion = full.outcome.dispersion(full.loss, max(full.counts.sum() - len(full.basis), 1))
    return effect + _Z * np.sqrt(dispersion / information) * np.array([0, -1, 1])
