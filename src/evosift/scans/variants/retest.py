"""A hit tested again in a full regression: with the covariates refitted, neighbours and relatives."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from evosift.caching import cached_property
from evosift.io.chromosomes import AUTOSOME, chromosome_kinds
from evosift.io.genotypes import MISSING, Genotypes
from evosift.kernels.interaction_tests import small_cell_inflation
from evosift.scans.variants.neighbours import Neighbourhood, indicators
from evosift.scans.variants.regression import CovariateModel, Submodel
from evosift.stats.evidence import log_chi2_tail
from evosift.stats.saddlepoint import ResidualLaw, saddlepoint_z
from evosift.stats.score_test import ChannelTest, Sampling

RARE_CELL = 5
"""Below this expected count of a class in a cell, chi-squared's tail is not trusted."""
SEPARATED = 4.0
"""In log-odds."""


@dataclass(frozen=True)
class Patterns:
    """The people of one test, merged where nothing in it tells them apart."""

    rows: np.ndarray
    pattern_of: np.ndarray
    """For each of `rows`."""
    examples: np.ndarray
    """A person with each pattern."""
    counts: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, keys: np.ndarray | None) -> "Patterns":
        if keys is None:
            return cls(rows, np.arange(len(rows)), rows, np.ones(len(rows)))
        counts, examples = np.bincount(keys[rows]), np.empty(keys.max() + 1, int)
        examples[keys[rows]] = rows
        seen = counts > 0
        return cls(rows, (seen.cumsum() - 1)[keys[rows]], examples[: len(seen)][seen], 1.0 * counts[seen])


@dataclass(frozen=True)
class Verdict:
    log_p: float
    chi_squared: float
    df: int
    people: Patterns
    cells: np.ndarray
    """Each person's cell. The last member's level is its last digit in base three."""
    null: Submodel | None
    """The model that the hit added least to."""
    rivals: np.ndarray
    has_haplotypes: bool


@dataclass(frozen=True)
class Retester:
    genotypes: Genotypes
    regression: CovariateModel
    neighbours: Neighbourhood | None
    """None for columns that are not variants."""
    male: np.ndarray | None

    def test(self, members: np.ndarray, with_neighbours: bool = True) -> Verdict:
        """Hold the hit to the split and the scale on which it adds least."""
        calls = self.genotypes.counts(members)
        cells = _cells(calls)
        rivals, haplotypes = members[:0], None
        if self.neighbours is not None and with_neighbours:
            rivals = self.neighbours.rivals(members, calls, cells)
            haplotypes = self.neighbours.haplotypes(members, calls)
        others = self.genotypes.counts(rivals)
        people = self._patterns(np.vstack([calls, others]))
        tests: list[tuple[float, float, int, Submodel | None]] = []
        if len(at := people.examples):
            given = [self.regression.design[:, at], *map(indicators, others[:, at])]
            if self.male is not None and self._is_sex_linked[members].any():
                # Such a member stands in for sex, and one copy in a male need not act as two.
                given += [self.male[at] * indicators(member) for member in calls[:, at]]
            for null in self._nulls(people, calls[:, at], given, haplotypes):
                full = null.adding(indicators(cells[at]))
                tests.append((*self._compare(null, full, people, cells[at]), null))
        log_p, statistic, df, model = max(tests, key=lambda test: test[0], default=(0.0, 0.0, 0, None))
        return Verdict(log_p, statistic, df, people, cells, model, rivals, haplotypes is not None)

    def _nulls(
        self,
        people: Patterns,
        calls: np.ndarray,
        given: list[np.ndarray],
        haplotypes: tuple[np.ndarray, np.ndarray] | None,
    ) -> Iterator[Submodel]:
        """For each scale and split, the model in which one member and the rest have separate effects."""
        at = people.examples
        for baseline, last in product(self.regression.baselines, range(3 if len(calls) == 3 else 1)):
            head = _cells(np.delete(calls, last, axis=0))
            start = Submodel.unfitted(baseline.outcome.take(at), people.counts, baseline.totals[:, at])
            null = start.adding(np.vstack([*given, indicators(head), indicators(calls[last])]))
            if haplotypes is not None:
                copies, twice = (part[:, at] for part in haplotypes)
                null = null.adding(copies)
                # The untyped variant may be dominant or recessive.
                null = null.adding(twice[[null.scores(twice).max(axis=0).argmax()]])
            yield null

    @cached_property
    def _is_sex_linked(self) -> np.ndarray:
        return chromosome_kinds(self.genotypes.variants) != AUTOSOME

    @cached_property
    def _alike(self) -> np.ndarray | None:
        """A number shared by people with the same class and covariates; None if few share one."""
        outcome, covariates = self.regression.scales[0], self.regression.covariates
        if outcome.has_link or not outcome.is_categorical:
            return None
        columns = [outcome.values, *covariates, *([] if self.male is None else [self.male])]
        distinct, numbers = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        return numbers if len(distinct) < len(numbers) / 20 else None

    def _patterns(self, calls: np.ndarray) -> Patterns:
        rows = np.flatnonzero((calls != MISSING).all(axis=0))
        if self._alike is None:
            return Patterns.of(rows, None)
        return Patterns.of(rows, self._alike * 3 ** len(calls) + _cells(calls))

    def _compare(
        self, null: Submodel, full: Submodel, people: Patterns, cells: np.ndarray
    ) -> tuple[float, float, int]:
        """The log p, chi-squared and degrees of freedom: of the likelihood ratio, or else of a score test."""
        outcome, rank, spare = (
            null.outcome,
            len(full.basis) - len(null.basis),
            len(people.rows) - len(full.basis),
        )
        if not rank or (outcome.has_dispersion and spare < 1):
            return 0.0, 0.0, 0
        is_rare = False
        if outcome.has_link:
            statistic = _score_test(null, full)
        elif outcome.has_dispersion:
            # Bartlett's factor makes the F test's likelihood ratio follow chi-squared closely.
            before, after = (outcome.dispersion(model.loss, len(people.rows)) for model in (null, full))
            statistic = (spare + rank / 2 - 1) * np.log(before / after)
        else:
            chances = null.expected if outcome.channels > 1 else np.vstack([1 - null.expected, null.expected])
            expected = (indicators(cells) * people.counts) @ chances.T
            statistic = 2 * (null.loss - full.loss) / small_cell_inflation(expected, expected.sum(axis=1))
            is_rare = outcome.channels == 1 and expected.min() < RARE_CELL
        if is_rare:
            statistic = min(statistic, _saddlepoint(null, full, people))
        if len(self.regression.relatives.pairs):
            contrast = [
                null.beyond(change, channel) for channel, change in enumerate(_interaction(null, full))
            ]
            by_person = np.zeros((len(contrast), len(self.genotypes)))
            by_person[:, people.rows] = (contrast * np.sqrt(null.derivatives[1]))[:, people.pattern_of]
            statistic /= self.regression.inflation(by_person)
        statistic, df = max(float(statistic), 0.0), rank * max(outcome.channels - 1, 1)
        return float(log_chi2_tail(np.array([statistic]), np.array([df]))[0]), statistic, df


def _cells(calls: np.ndarray) -> np.ndarray:
    return 3 ** np.arange(len(calls))[::-1] @ calls


def _interaction(null: Submodel, full: Submodel) -> np.ndarray:
    """What the full model adds. A cell of one class has no finite effect, and gets a large one."""
    if null.outcome.has_dispersion:
        return full.totals - null.totals
    lowest, highest = np.minimum(null.totals, 0) - SEPARATED, np.maximum(null.totals, 0) + SEPARATED
    return full.totals.clip(lowest, highest) - null.totals


def _score_test(null: Submodel, full: Submodel) -> float:
    """The rule search's own test, which holds for sparse cells and overdispersed counts."""
    outcome, ([residuals], [law]) = null.outcome, null.outcome.null_residuals(null.expected)
    [variances] = outcome.variances(null.expected, None)
    sampling = Sampling(null.counts, is_overdispersed=outcome.is_overdispersed)
    test = ChannelTest(null.basis, residuals, variances, law, sampling, outcome.has_free_scale)
    return test.test(full.basis[len(null.basis) :])[0]


def _saddlepoint(null: Submodel, full: Submodel, people: Patterns) -> float:
    """The chi-squared that has the true tail of the score for the fitted interaction."""
    ([residuals], [variances]), [contrast] = null.derivatives, _interaction(null, full)
    z = contrast @ (residuals * people.counts) / np.sqrt(contrast**2 @ (variances * people.counts) + 1e-300)
    law = ResidualLaw.bernoulli(null.expected[0, people.pattern_of])
    return saddlepoint_z(contrast[people.pattern_of], float(z), law) ** 2
