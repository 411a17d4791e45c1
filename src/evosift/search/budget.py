"""How much a search may do. Plans count operations, not seconds, so that a seed always gives one result."""

from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

_WORDS_A_CELL = 6000
_WIDE = 2000
"""Beyond this many columns, the budget grows with their square root."""
_FEWEST_WORDS, _MOST_WORDS = 1e8, 3e10


@dataclass(frozen=True)
class Budget:
    words: float
    """The operations on 64 rows that one scan may spend."""
    effort: float = 1.0
    deadline: float = np.inf
    n_jobs: int | None = None

    @classmethod
    def for_table(
        cls,
        rows: int,
        columns: int,
        effort: float = 1.0,
        seconds: float | None = None,
        n_jobs: int | None = None,
    ) -> "Budget":
        """Grow with the table as a forest's work does. Few rows get less: they cannot prove a long search."""
        cells = rows * min(1, rows / 1000) * min(columns, np.sqrt(_WIDE * columns))
        words = np.clip(_WORDS_A_CELL * cells, _FEWEST_WORDS, _MOST_WORDS)
        return cls(
            effort * float(words), effort, np.inf if seconds is None else monotonic() + seconds, n_jobs
        )

    @property
    def words_beyond_pairs(self) -> float:
        """Longer combinations have a lower ceiling: on many rows, a few cuts of each column show them."""
        return min(self.words, self.effort * _MOST_WORDS / 4)

    @property
    def is_spent(self) -> bool:
        return monotonic() >= self.deadline

    def share(self, fraction: float) -> "Budget":
        return replace(
            self,
            words=max(self.words * fraction, min(self.words, _FEWEST_WORDS / 4)),
            effort=self.effort * fraction,
        )
