"""Table evidence: a subset's fitness is the evidence of its contingency table, less the cost of naming it."""

import numpy as np

from evosift.data.binning import Binned
from evosift.kernels.table_evidence import table_log_marginals
from evosift.parallel import map_here
from evosift.stats.evidence import CountEvidence, subset_bits

TABLE_CATEGORIES = 6
"""The levels that a column of unordered answers keeps in a table. Ordered columns keep three."""
_MAX_CELLS = 4096
_TASK_CELLS = 2**20


class TableEvidence:
    def __init__(
        self,
        binned: Binned,
        labels: np.ndarray,
        row_weight: float,
        searched_columns: int,
        n_jobs: int | None = None,
    ) -> None:
        coarse = binned.coarse(TABLE_CATEGORIES)
        gap = coarse.max(axis=1, initial=-1) + 1
        self.levels = np.where(coarse < 0, gap[:, None], coarse).astype(np.uint8)
        """Columns by rows. A gap is one more level."""
        self.has_gaps = binned.gaps > 0
        self.radices = gap.astype(np.int64) + self.has_gaps
        self._labels, self._n_jobs = labels.astype(np.uint32), n_jobs
        self.evidence = CountEvidence(labels, row_weight)
        self._naming = subset_bits(searched_columns, np.arange(len(coarse) + 1))

    def __call__(self, population: np.ndarray) -> np.ndarray:
        """Bits for each row of Booleans; NaN for an empty one."""
        return self.of_indices(as_indices(population))

    def of_indices(self, subsets: np.ndarray) -> np.ndarray:
        """Bits for each row of column indices, padded with -1."""
        marginals = np.empty((len(subsets), 2))
        lookup, subsets = self.evidence.lookup, np.ascontiguousarray(subsets, np.int64)
        data, step = (self.levels, self.radices, self._labels, lookup), _TASK_CELLS // len(self._labels) + 1
        parts = [slice(first, first + step) for first in range(0, len(subsets), step)]
        map_here(
            lambda part: table_log_marginals(subsets[part], *data, _MAX_CELLS, marginals[part]),
            parts,
            self._n_jobs,
        )
        sizes = (subsets >= 0).sum(axis=1)
        return np.where(sizes > 0, self.evidence.of_marginals(marginals) - self._naming[sizes], np.nan)


def as_indices(population: np.ndarray) -> np.ndarray:
    """Rows of Booleans as rows of indices, padded with -1."""
    sizes = population.sum(axis=1)
    indices = np.full((len(population), sizes.max(initial=1)), -1)
    indices[np.arange(indices.shape[1]) < sizes[:, None]] = np.nonzero(population)[1]
    return indices
