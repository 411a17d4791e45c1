"""The held-out check of a treatment's modifiers: did the rows predicted to respond more do so?"""

from dataclasses import dataclass

import numpy as np

from evosift.data.arms import Arms
from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.discovery.arm_effects import ArmComparison
from evosift.discovery.effects import Refit, Sample
from evosift.rules.model import Fit, Model
from evosift.rules.treatment import ArmEffect
from evosift.search.baseline import Baseline
from evosift.stats.scores import Estimate

GAINS = ("gains",)
"""Their key among a fold's predictions."""


@dataclass(frozen=True)
class GainCheck:
    """An arm's effect in the held-out rows where it was predicted to be below average, and above."""

    lower: ArmEffect
    higher: ArmEffect
    gap: Estimate
    """The second over the first; for differences, less the first."""
    p_value: float


def predicted_gains(model: Model, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Rows by arms by contrasts: what each arm adds to the control's total, less its mean over the rows."""
    arms, channels = dataset.arms, dataset.outcome.channels
    assert arms
    gains = np.zeros((len(rows), len(arms.labels) - 1, max(channels - 1, 1)))
    # A fold that lacks a class has other contrasts, and so predicts nothing.
    if len(model.intercept) == channels and model.terms:
        table = dataset.source.take(rows).read(model.columns)
        control, *others = (
            _totals(model, table, arms, code) for code in arms.codes(table.column(arms.column))
        )
        added = np.stack(others, axis=1) - control[:, None]
        gains = added[..., 1:] - added[..., :1] if channels > 1 else added
    return (gains - gains.mean(axis=0)).round(9)


def check_gains(fit: Fit, dataset: Dataset, gains: np.ndarray | None) -> GainCheck | None:
    """For the arm whose predicted effect varies most. None if no fold's effect varied."""
    if gains is None:
        return None
    comparison = _comparison(fit, dataset)
    arm, contrast = np.unravel_index(gains.std(axis=0).argmax(), gains.shape[1:])
    sides = np.array([gains[:, arm, contrast] < 0, gains[:, arm, contrast] > 0])
    label, treated = comparison.arms.labels[arm + 1], comparison.arms.members(comparison.sample.table)[1:]
    halves = [[effect for effect in side if effect.arm == label] for side in comparison.within(sides)]
    if not all(halves):
        return None
    rest = ~sides.any(axis=0)
    flags = [*(treated & sides[1]), *sides, *treated, *(treated & rest)]
    refit = Refit(comparison.sample, comparison.adjusters, np.array(flags))
    gap, p_value = refit.coefficient(int(arm), int(contrast))
    return GainCheck(halves[0][contrast], halves[1][contrast], refit.measured(gap), p_value)


def _comparison(fit: Fit, dataset: Dataset) -> ArmComparison:
    """Adjusted as the overall effect is."""
    assert fit.treatment
    assert dataset.arms
    model, confounders = fit.model, fit.treatment.confounders
    others = dataset.table.only(name for name in confounders if name in dataset.table.positions)
    terms = [term for term in model.terms if confounders or term.standing == "covariate"]
    lines = tuple(line for term in terms if dataset.arms.column not in term.features for line in term.cases)
    sample = Sample.of(dataset, list(dict.fromkeys([*model.columns, *others.columns])))
    return ArmComparison(sample, dataset.arms, sum(Baseline.plain(others).terms, lines))


def _totals(model: Model, table: Table, arms: Arms, code: float) -> np.ndarray:
    values = table.values.copy()
    values[table.positions[arms.column]] = code
    return model.scores(Table(table.columns, values))
