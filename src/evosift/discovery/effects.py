"""A model's terms refitted without shrinkage, with intervals that allow for their having been selected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from evosift.caching import cached_property
from evosift.data.dataset import Dataset
from evosift.data.table import Column, Table
from evosift.discovery.proposals import as_slopes
from evosift.discovery.tentative import tentative_discount
from evosift.outcomes.base import Outcome
from evosift.rules.effects import line_kind, line_unit
from evosift.rules.model import Effect, Fit, Model, Term
from evosift.rules.printing import format_case, format_label
from evosift.search.baseline import Lines, scaled_units
from evosift.stats.evidence import THRESHOLD
from evosift.stats.regression import Regression, Wald
from evosift.stats.scores import Estimate
from evosift.stats.selective import chi_squared, nearest_mean

_LARGEST_LOG = 700.0


@dataclass(frozen=True)
class Sample:
    """As much of a dataset as it takes to estimate effects."""

    table: Table
    outcome: Outcome
    weights: np.ndarray | None
    units: np.ndarray | None
    nuisance: np.ndarray | None
    searched_columns: int

    @classmethod
    def of(cls, dataset: Dataset, columns: Sequence[Column]) -> "Sample":
        table, weights = dataset.source.read(columns), dataset.weights
        # Copies, since effects may be asked for after the user has changed the arrays.
        outcome = dataset.outcome.take(np.arange(len(dataset)))
        weights = None if weights is None else weights.copy()
        return cls(table, outcome, weights, dataset.units, dataset.nuisance, dataset.searched_columns)


class Refit:
    """The regression of a sample's outcome on some lines, in the lines' and the outcome's own units."""

    def __init__(
        self, sample: Sample, lines: Lines, flags: np.ndarray | None = None, is_robust: bool = False
    ) -> None:
        """Yes/no `flags` count as lines before the others. Of any that repeat, the first is estimated."""
        self.lines, self.outcome = lines, sample.outcome
        features, _, self._scales = scaled_units(lines, sample.table)
        if flags is not None:
            features = np.vstack([2 * (flags - flags.mean(axis=1, keepdims=True)), features])
            self._scales = np.r_[np.full(len(flags), 0.5), self._scales]
        nuisance = features[:0] if sample.nuisance is None else as_slopes(sample.nuisance).astype(float)
        nuisance -= nuisance.mean(axis=1, keepdims=True)
        standard, _, self.scale = sample.outcome.standardised()
        self._extra = len(nuisance)
        self.regression = Regression(
            np.vstack([features, nuisance]), standard, sample.weights, sample.units, is_robust
        )

    @cached_property
    def contrasts(self) -> list[str]:
        """What each of a line's coefficients compares; "" where it has only one."""
        if self.regression.contrasts == 1:
            return [""]
        first, *others = map(format_label, self.outcome.classes or ())
        return [f"{other} against {first}" for other in others]

    def estimate(self, units: np.ndarray, contrast: int = 0) -> Wald:
        """What so many units of each line add to the total."""
        wald = self.regression.estimate(np.r_[units / self._scales, np.zeros(self._extra)], contrast)
        return Wald(wald.value * self.scale, wald.error * self.scale, wald.degrees)

    def coefficient(self, line: int, contrast: int = 0) -> tuple[Estimate, float]:
        """The usual interval and p-value, on the scale of the total."""
        wald = self.estimate(np.arange(len(self._scales)) == line, contrast)
        if not (self.regression.is_separated(line, contrast) and self.regression.can_profile):
            return Estimate(wald.value, *wald.interval), wald.p_value
        low, high, p_value = self.regression.profile(line, contrast)
        return Estimate(wald.value, low / self._scales[line], high / self._scales[line]), p_value

    def measured(self, estimate: Estimate) -> Estimate:
        """From the scale of the total to that of the outcome's `measure`."""
        ends = np.array([estimate.value, estimate.low, estimate.high])
        ends = np.exp(ends.clip(-_LARGEST_LOG, _LARGEST_LOG)) if self.outcome.has_ratios else ends
        return Estimate(*ends.tolist())


def refit_model(model: Model, sample: Sample) -> Refit:
    order = {"covariate": 0, "established": 1, "tentative": 2}
    terms = sorted(model.terms, key=lambda term: order[term.standing])
    return Refit(sample, tuple(line for term in terms for line in term.cases))


def with_effects(fit: Fit, sample: Sample, sizes: Sequence[int]) -> Fit:
    """The same fit, in which the front's models of these sizes have their effects."""
    front = (
        replace(row, effects=tuple(estimate_effects(row.model, sample)))
        if row.size in sizes and row.effects is None
        else row
        for row in fit.front
    )
    return replace(fit, front=tuple(front))


def estimate_effects(model: Model, sample: Sample) -> Iterator[Effect]:
    """In the order of the card."""
    if not model.terms or not np.ptp(sample.outcome.values):
        return
    refit = refit_model(model, sample)
    places = {id(line): place for place, line in enumerate(refit.lines)}
    for term in model.terms:
        cells = [
            (line, name, *refit.coefficient(places[id(line)], contrast))
            for line in term.cases
            if refit.regression.is_estimable[places[id(line)]]
            for contrast, name in enumerate(refit.contrasts)
        ]
        squares = ndtri(np.maximum([p_value / 2 for *_, p_value in cells], 1e-300)) ** 2
        spare = _spare(term, squares, sample.searched_columns)
        for (line, name, usual, _), square in zip(cells, squares, strict=True):
            effect = refit.measured(_widened(usual, np.sqrt(square), np.sqrt(max(square - spare, 0))))
            yield Effect(
                format_case(line, model) + (f": {name}" if name else ""),
                tuple(line.features),
                line_kind(line, model),
                line_unit(line, model),
                sample.outcome.measure,
                effect.value,
                effect.low,
                effect.high,
                term.standing,
            )


def _spare(term: Term, squares: np.ndarray, columns: int) -> float:
    """By how much a term's chi-squared could have fallen, and it still have been selected."""
    if not term.code_length or not len(squares):
        return np.inf
    bar, degrees, refitted = term.code_length + THRESHOLD, len(squares), float(squares.sum())
    if term.standing == "tentative":
        return max(refitted - chi_squared(bar - tentative_discount(np.log2(columns)), degrees), 0)
    tested = chi_squared(term.code_length + max(term.evidence, THRESHOLD), degrees)
    # The refit can be sharper than the test that selected the term, and then so is the margin.
    return (tested - chi_squared(bar, degrees)) * max(refitted / tested, 1)


def _widened(usual: Estimate, z: float, bar: float) -> Estimate:
    """The end nearer to no effect moves out in proportion."""
    stretch = (z - nearest_mean(z, bar)) / float(ndtri(0.975))
    if usual.value > 0:
        return replace(usual, low=usual.value - stretch * (usual.value - usual.low))
    return replace(usual, high=usual.value + stretch * (usual.high - usual.value))
