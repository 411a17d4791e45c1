"""What linkage can pass off as an interaction: one variant nearby, typed or not, that the members tag."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from evosift.caching import cached_property
from evosift.data.cohort.panel import Panel
from evosift.data.linkage import SURELY_LINKED
from evosift.io.genotypes import MISSING, Genotypes
from evosift.scans.variants.regression import CovariateModel, Submodel

NEAR = 1_000_000
"""In base pairs."""
NOTABLE = 10.8
"""Chi-squared at p = 0.001."""
MOST_CANDIDATES, MOST_RIVALS = 100, 3
FLANK = 6
"""Variants on either side."""
UNPLACED = "0"
_EM_STEPS = 50


@dataclass(frozen=True)
class Neighbourhood:
    genotypes: Genotypes
    panel: Panel
    regression: CovariateModel
    strength: np.ndarray
    """Each variant's chi-squared alone."""

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Chromosome numbers and positions. Variants without a place are all near one another."""
        variants = self.genotypes.variants
        if "position" not in variants:
            return np.zeros(len(variants), int), np.zeros(len(variants), int)
        chromosomes = variants["chromosome"]
        return pd.factorize(chromosomes)[0], variants["position"].to_numpy() * (
            chromosomes != UNPLACED
        ).to_numpy()

    @cached_property
    def _notable(self) -> np.ndarray:
        strong = np.flatnonzero(self.strength > NOTABLE)
        return strong[np.argsort(-self.strength[strong], kind="stable")]

    def _are_near(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        chromosomes, positions = self._places
        return (chromosomes[one] == chromosomes[other]) & (np.abs(positions[one] - positions[other]) <= NEAR)

    def rivals(self, members: np.ndarray, calls: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Strong single variants, near the members and linked to them, that add to their own effects."""
        others = self._notable[~np.isin(self._notable, members)]
        near = [others[self._are_near(others, member)][:MOST_CANDIDATES] for member in members]
        candidates = np.unique(np.concatenate(near))
        rows = np.flatnonzero((calls != MISSING).all(axis=0))
        if not len(candidates) or not len(rows):
            return candidates[:0]
        doses = self._adjusted(self._doses(candidates))
        in_cell = indicators(cells[rows])
        sums, sizes = doses.take(rows, axis=1) @ in_cell.T.astype(np.float32), in_cell.sum(axis=1)
        between = (sums**2 / sizes).sum(axis=1) - sums.sum(axis=1) ** 2 / len(rows)
        is_linked = (
            between > (SURELY_LINKED + len(sizes)) * np.einsum("ij,ij->i", doses, doses) / doses.shape[1]
        )
        if not is_linked.any():
            return candidates[:0]
        base = self.regression.baselines[-1]
        model = Submodel.unfitted(base.outcome.take(rows), np.ones(len(rows)), base.totals[:, rows])
        model = model.adding(np.vstack([base.basis[:, rows], *map(indicators, calls[:, rows])]))
        candidates, filled, chosen = candidates[is_linked], doses[is_linked][:, rows].astype(float), []
        for _ in range(MOST_RIVALS):
            scores = model.scores(filled).max(axis=0)
            if scores.max() < NOTABLE:
                break
            chosen.append(scores.argmax())
            model = model.adding(filled[chosen[-1:]])
        return candidates[chosen]

    def haplotypes(self, members: np.ndarray, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """For members in linkage, a person's expected copies of each haplotype, and whether it is two."""
        pairs = map(list, combinations(range(len(members)), 2))
        linked = np.unique([pair for pair in pairs if self._share_a_block(members[pair])])
        if not len(linked):
            return None
        called = (calls[linked] != MISSING).all(axis=0)
        digits = 3 ** np.arange(len(linked))
        cells = np.where(called, digits @ calls[linked], 0)
        # A haplotype adds to a cell's digits, so a person's cell is the sum of their two.
        parts = (np.arange(2 ** len(linked))[:, None] >> np.arange(len(linked)) & 1) @ digits
        copies = _expected_copies(parts, np.bincount(cells[called], minlength=3 ** len(linked)))
        return copies[:, cells], 1.0 * (cells == 2 * parts[:, None])

    def _share_a_block(self, pair: np.ndarray) -> bool:
        """Whether two variants are near, and linked to each other or both to one beside them."""
        if not self._are_near(*pair):
            return False
        flanks = np.unique((pair[:, None] + np.arange(-FLANK, FLANK + 1)).clip(0, len(self.strength) - 1))
        flanks = flanks[self._are_near(flanks, pair[0]) | self._are_near(flanks, pair[1])]
        raw, own = self._doses(flanks), np.searchsorted(flanks, pair)
        doses = self._adjusted(raw)
        pooled = _correlations(doses, own)
        linked = doses.shape[1] * np.minimum(pooled**2, _correlations(raw, own) ** 2) > NOTABLE
        if not linked.all(axis=0).any():
            return False
        # Sampling by class also correlates variants that interact. Linkage is the same in every class.
        alike = [
            _correlations(doses[:, rows], own) * np.sign(pooled) > abs(pooled) / 3 for rows in self._classes
        ]
        is_firm = linked & (np.average(alike, axis=0, weights=list(map(len, self._classes))) > 0.9)
        is_firm[[0, 1], own] = False
        return bool(is_firm.any())

    @cached_property
    def _classes(self) -> list[np.ndarray]:
        outcome = self.regression.scales[0]
        codes = outcome.values if outcome.is_categorical else np.zeros(len(outcome.values), int)
        return list(map(np.flatnonzero, indicators(codes)))

    @cached_property
    def _design(self) -> np.ndarray:
        return self.regression.design.astype(np.float32)

    def _doses(self, variants: np.ndarray) -> np.ndarray:
        slots = self.panel.layout.slot_of
        return np.vstack([block.take(slots, axis=1) for _, block in self.panel.standardised(variants)])

    def _adjusted(self, doses: np.ndarray) -> np.ndarray:
        """Less what the covariates explain, since ancestry correlates all variants."""
        return doses - doses @ self._design.T / doses.shape[1] @ self._design


def indicators(codes: np.ndarray) -> np.ndarray:
    """A row for each small whole number that occurs."""
    return 1.0 * (codes == np.flatnonzero(np.bincount(codes))[:, None])


def _correlations(doses: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Of the rows `own` with all rows."""
    doses = doses - doses.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", doses, doses)) + 1e-9
    return doses[own] @ doses.T / lengths[own, None] / lengths


def _expected_copies(parts: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Haplotypes by cells, with their frequencies fitted by EM under Hardy-Weinberg equilibrium."""
    makes = 1.0 * ((parts[:, None] + parts)[..., None] == np.arange(len(people)))
    frequencies = np.ones(len(parts))
    for _ in range(_EM_STEPS):
        chances = frequencies[:, None] * (frequencies @ makes)
        copies = 2 * chances / chances.sum(axis=0)
        frequencies = copies @ people + 1e-9
    return copies
