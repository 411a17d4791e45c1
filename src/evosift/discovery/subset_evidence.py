"""The term search's result as a fitness of column subsets, for a selector that has no model."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evosift.blas import one_blas_thread
from evosift.data.dataset import Dataset
from evosift.discovery.default import discover
from evosift.discovery.fitting import Request, make_prover, weigh_columns
from evosift.discovery.proposals import Proposal
from evosift.search.baseline import Baseline
from evosift.search.budget import Budget
from evosift.stats.evidence import THRESHOLD

_CONDITIONS = 30
_LEAST_BITS = 0.01


@dataclass(frozen=True)
class SubsetEvidence:
    """A subset's bits are those of the terms that it holds, less what its idle columns fall short by."""

    terms: np.ndarray
    """Terms by columns: first the model's, then single terms that could serve instead."""
    bits: np.ndarray
    in_model: int
    shortfalls: np.ndarray

    def __call__(self, population: np.ndarray) -> np.ndarray:
        is_held = (~population).astype(np.float32) @ self.terms.T == 0
        model, others = is_held[:, : self.in_model], is_held[:, self.in_model :]
        idle = (population & (model @ self.terms[: self.in_model] == 0)) @ self.shortfalls
        bits = THRESHOLD + model @ (self.bits[: self.in_model] - THRESHOLD) - idle
        alone = (
            self.bits[self.in_model :]
            - (population @ self.shortfalls)[:, None]
            + self.terms[self.in_model :] @ self.shortfalls
        )
        return np.maximum(bits, np.where(others, alone, -np.inf).max(axis=1, initial=-np.inf))

    @property
    def seeds(self) -> np.ndarray:
        """The model's columns, then those of its leading parts and of the single terms."""
        leading = self.terms[: self.in_model].cumsum(axis=0)[::-1]
        return np.vstack([leading, self.terms[self.in_model :]]) > 0


@one_blas_thread()
def subset_evidence(
    dataset: Dataset, most: int | None, max_time: float | None, rng: Generator, n_jobs: int | None
) -> SubsetEvidence:
    """Search for a model of at most `most` columns."""
    data, count = dataset.prepared(), len(dataset.table.columns)
    places = np.array([dataset.table.positions[name] for name in data.table.positions], int)
    shortfalls = np.full(count, THRESHOLD + np.log2(2 * count))
    scored: list[tuple[Proposal, float]] = []
    alternatives: list[tuple[Proposal, float]] = []
    if len(places):
        request = Request(
            max(_CONDITIONS, min(most or 0, 200)), Budget.for_table(len(data), count, 1.0, max_time, n_jobs)
        )
        prover = make_prover(data, data.table, Baseline(data.table.only([])), request, rng, lambda *_: None)
        found = discover(prover)
        shortfalls[places] = np.maximum(
            THRESHOLD - np.array(weigh_columns(prover, found).evidence), _LEAST_BITS
        )
        # Where only many small causes together are proven, their terms share that evidence.
        shared = THRESHOLD + max(found.evidence - THRESHOLD, _LEAST_BITS) / max(len(found.tentative), 1)
        chain = np.maximum(prover.chain(found.established), THRESHOLD + _LEAST_BITS).tolist()
        scored = list(zip(found.established, chain, strict=True)) or [
            (term, shared) for term in found.tentative
        ]
        alternatives = found.singles
    terms = np.zeros((len(scored) + len(alternatives), count), np.float32)
    for row, (term, _) in zip(terms, [*scored, *alternatives], strict=True):
        row[places[sorted(term.columns)]] = 1
    return SubsetEvidence(
        terms, np.array([bits for _, bits in [*scored, *alternatives]]), len(scored), shortfalls
    )
