"""A treatment's relative and absolute effects, in all rows and by subgroup."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from evosift.data.arms import Arms
from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.discovery.catalogue import Catalogue
from evosift.discovery.default import Discovery
from evosift.discovery.effects import Refit, Sample
from evosift.discovery.proposals import Terms
from evosift.discovery.trial import Trial
from evosift.errors import InputError
from evosift.outcomes.base import Outcome
from evosift.outcomes.numeric import NumericOutcome
from evosift.rules.expression import And, Compare, Rule, holds
from evosift.rules.model import Case
from evosift.rules.printing import format_rule
from evosift.rules.simplify import negate
from evosift.rules.treatment import ArmEffect, Subgroup, Treatment
from evosift.search.baseline import Baseline, Lines
from evosift.stats.evidence import THRESHOLD
from evosift.stats.selective import chi_squared
from evosift.wording import listed

_PROGNOSTIC_SHOWN, _MOST_ANSWERS = 3, 8
_POWER = 0.8
_LEAST_OVERLAP = 0.05


@dataclass(frozen=True)
class ArmComparison:
    sample: Sample
    arms: Arms
    adjusters: Lines

    def overall(self) -> tuple[ArmEffect, ...]:
        return self.within(np.ones((1, self.sample.table.rows), bool))[0]

    def within(self, subgroups: np.ndarray) -> list[tuple[ArmEffect, ...]]:
        """For each of some subgroups that share no row. An arm with nobody to compare is left out."""
        sample, members = self.sample, self.arms.members(self.sample.table)
        cells = subgroups[:, None] & members
        sizes = cells.sum(axis=2)
        weights = np.ones(sample.table.rows) if sample.weights is None else sample.weights
        pairs = [(at, arm) for at, arm in np.argwhere(sizes).tolist() if arm and sizes[at, 0]]
        flags = np.array([*subgroups, *(cells[pair] for pair in pairs)])
        relative = Refit(sample, self.adjusters, flags)
        effects: list[list[ArmEffect]] = [[] for _ in subgroups]
        for contrast, name in enumerate(relative.contrasts):
            summary, values = _summary(sample.outcome, contrast, cells, weights)
            plain = replace(sample, outcome=NumericOutcome(summary, values.astype(float)))
            # Shares and counts vary with their means, so that least squares needs the sandwich variance.
            absolute = Refit(plain, self.adjusters, flags, is_robust=sample.outcome.has_ratios)
            for place, (at, arm) in enumerate(pairs, len(subgroups)):
                means = [
                    float(np.average(values[rows], weights=weights[rows])) for rows in cells[at, [0, arm]]
                ]
                estimate, p_value = relative.coefficient(place, contrast)
                difference = absolute.coefficient(place)[0]
                effects[at].append(
                    ArmEffect(
                        arm=self.arms.labels[arm],
                        contrast=name,
                        measure=sample.outcome.measure,
                        **vars(relative.measured(estimate)),
                        p_value=p_value,
                        rows=int(sizes[at, [0, arm]].sum()),
                        summary=summary,
                        control_mean=means[0],
                        arm_mean=means[1],
                        difference=difference.value,
                        difference_low=difference.low,
                        difference_high=difference.high,
                    )
                )
        return list(map(tuple, effects))


def _summary(
    outcome: Outcome, contrast: int, cells: np.ndarray, weights: np.ndarray
) -> tuple[str, np.ndarray]:
    """Numbers whose mean in each of the cells is its absolute figure, and what that is called."""
    if outcome.classes and outcome.channels > 1:
        return f"share with {outcome.name} = {outcome.classes[contrast + 1]}", outcome.values == contrast + 1
    cells = cells.reshape(-1, len(weights))
    return outcome.summary(np.unique(np.arange(1, len(cells) + 1) @ cells, return_inverse=True)[1], weights)


def describe_trial(
    dataset: Dataset, table: Table, baseline: Baseline, trial: Trial, found: Discovery
) -> Treatment:
    """`found` has the prognostic terms alone.

    Where the arms differ, whatever predicts the arm or the outcome is adjusted for (double selection).
    """
    assert dataset.arms
    sample = Sample(table, dataset.outcome, dataset.weights, dataset.units, dataset.nuisance, 0)
    covariates = tuple(
        line for term in baseline.terms for line in term if dataset.arms.column not in line.features
    )
    terms = (*trial.confounders, *found.terms) if trial.confounders else ()
    comparison = ArmComparison(sample, dataset.arms, sum((term.lines for term in terms), covariates))
    if trial.confounders and trial.overlap < _LEAST_OVERLAP:
        raise InputError(
            f"the arm in {dataset.arms.column!r} can be told from {listed(_names(trial.confounders[:1]))}, "
            "so no like rows were treated differently. If that only describes the treatment, drop the "
            "column from X; if it names sites or clusters that were assigned whole, name it with `groups=`"
        )
    effects, shapes = comparison.overall(), tuple(modifier.shape for modifier in trial.modifiers)
    best = trial.modifiers[0] if trial.modifiers else trial.unproven
    subgroups = []
    for names, is_modifier, rules in _partitions(trial, found):
        truths = np.array([holds(rule, comparison.sample.table) for rule in rules])
        subgroups += [
            Subgroup(_label(rule, table), names, is_modifier, own)
            for rule, own in zip(rules, comparison.within(truths), strict=True)
            if own
        ]
    return Treatment(
        column=comparison.arms.column,
        control=comparison.arms.labels[0],
        effects=effects,
        modifiers=_names(shapes),
        evidence=best.bits if best else np.nan,
        detectable=_detectable(effects, trial.search.column_bits) if trial.search and best else np.nan,
        subgroups=tuple(subgroups),
        confounders=_names(trial.unbalanced),
        crude=replace(comparison, adjusters=covariates).overall() if trial.confounders else (),
    )


def _label(rule: Rule, table: Table) -> str:
    """A range names its column once, to fit a forest plot."""
    match rule:
        case And((Compare(left, ">=") as low, Compare(same, "<" | "<=") as high)) if left == same:
            start = format_rule(low, table.columns).rpartition(" >= ")[2]
            return f"{start} <= {format_rule(high, table.columns)}"
    return format_rule(rule, table.columns)


def _names(terms: Terms) -> tuple[Hashable, ...]:
    return tuple(dict.fromkeys(name for term in terms for line in term.lines for name in line.features))


def _partitions(trial: Trial, found: Discovery) -> Iterator[tuple[tuple[Hashable, ...], bool, list[Rule]]]:
    """By each modifier; or, if there is none, by the columns that best predict the outcome."""
    if not trial.search:
        return
    catalogue, shapes = trial.search.catalogue, [modifier.shape for modifier in trial.modifiers]
    for names in dict.fromkeys(_names((shape,)) for shape in shapes):
        own = [shape for shape in shapes if _names((shape,)) == names]
        rules = [line.rule for line in own[0].lines if isinstance(line, Case)]
        if len(own) == len(rules) == len(own[0].lines):
            yield names, True, [rules[0], negate(rules[0], catalogue.table)]
        else:
            yield names, True, _levels(catalogue, names[0])
    if not shapes:
        for name in _names(tuple(term for term in found.established if len(term.columns) == 1))[
            :_PROGNOSTIC_SHOWN
        ]:
            yield (name,), False, _levels(catalogue, name)


def _levels(catalogue: Catalogue, name: Hashable) -> list[Rule]:
    """A column's thirds or its commonest answers, and its gaps."""
    return catalogue.conditions.level_rules(catalogue.table.positions[name], _MOST_ANSWERS)


def _detectable(effects: Sequence[ArmEffect], column_bits: float) -> float:
    """For a yes/no column. The difference of two halves' effects has twice the overall standard error."""
    is_ratio = effects[0].measure != "difference"
    width = min(np.log(one.high / one.low) if is_ratio else one.high - one.low for one in effects)
    z = np.sqrt(chi_squared(column_bits + THRESHOLD, len(effects)) - len(effects) + 1) + ndtri(_POWER)
    size = z * width / ndtri(0.975)
    return float(np.exp(min(size, 700)) if is_ratio else size)
