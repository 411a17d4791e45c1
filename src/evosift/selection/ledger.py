"""Every individual scored so far. None is scored twice, and a hopeless one not on every fold."""

from collections import deque
from dataclasses import dataclass
from time import monotonic

import numpy as np

from evosift.selection.folds import FoldScorer

_SLOW_CHUNK = 32


@dataclass(frozen=True)
class Entry:
    """An individual that was scored on every fold."""

    individual: np.ndarray
    size: int
    folds: np.ndarray
    score: float


class Ledger:
    """A memoised fitness over masks or weights: the mean score across folds, NaN where any fold fails.

    An individual is dropped once its first folds trail the best one of its size or less by `leeway` standard
    errors. It gets an estimate, which steers the search but can never win. Nor can one that has fewer than
    `smallest` columns.
    """

    def __init__(
        self, scorer: FoldScorer, *, leeway: float = np.inf, deadline: float = np.inf, smallest: int = 1
    ) -> None:
        self.scorer, self._leeway, self._smallest = scorer, leeway, smallest
        self.leaders: dict[int, Entry] = {}
        """The best entry of each size."""
        self.best: Entry | None = None
        self._scores: dict[bytes, float] = {}
        self._dropped: set[bytes] = set()
        self._spreads: deque[float] = deque(maxlen=64)
        self._deadline = deadline

    def __len__(self) -> int:
        return len(self._scores)

    @property
    def is_late(self) -> bool:
        return monotonic() >= self._deadline

    @property
    def out_of_time(self) -> bool:
        """Whether to stop. There is always time to find one answer."""
        return self.best is not None and self.is_late

    def __call__(self, population: np.ndarray, *, in_full: bool = False) -> np.ndarray:
        packed = np.packbits(population, axis=1) if population.dtype == bool else population
        keys = [row.tobytes() for row in packed]
        distinct = {keys[row]: row for row in np.flatnonzero(population.any(axis=1)).tolist()}
        rows = [
            row
            for key, row in distinct.items()
            if key not in self._scores or (in_full and key in self._dropped)
        ]
        while rows and not self.out_of_time:
            # Slow scorers start with small chunks, so that a rival and an answer exist early.
            count = max(self.scorer.batch, min(len(self), _SLOW_CHUNK))
            chunk, rows = rows[:count], rows[count:]
            self._race(population[chunk], [keys[row] for row in chunk], not in_full)
        return np.array([self._scores.get(key, np.nan) for key in keys])

    def front(self) -> list[Entry]:
        """The entries that beat every smaller one, smallest first."""
        front: list[Entry] = []
        for size in sorted(self.leaders):
            if not front or self.leaders[size].score > front[-1].score:
                front.append(self.leaders[size])
        return front

    def judged_by(self, scorer: FoldScorer, entries: list[Entry]) -> "Ledger":
        """This ledger if the scorer is its own, or else a new one of `entries`, scored in their order."""
        if scorer is self.scorer:
            return self
        judged = Ledger(scorer, deadline=self._deadline)
        if entries:
            judged(np.array([entry.individual for entry in entries]))
        return judged

    def _race(self, population: np.ndarray, keys: list[bytes], racing: bool) -> None:
        folds, rivals = self.scorer.folds, self._rivals(np.count_nonzero(population, axis=1))
        spread = np.median(self._spreads) if racing and len(self._spreads) >= 3 else np.inf
        table, estimates = np.full((len(population), folds), np.nan), np.full(len(population), np.nan)
        running = np.arange(len(population))
        for done in range(1, folds + 1):
            if self.out_of_time:
                return
            scores = self.scorer(population[running], done - 1)
            table[running, done - 1] = scores
            running = running[np.isfinite(scores)]
            if done < folds and spread < np.inf:
                lead = (table[running, :done] - rivals[running, :done]).mean(axis=1)
                hopeless = lead < -self._leeway * spread * np.sqrt(1 / done - 1 / folds)
                estimates[running[hopeless]] = rivals[running[hopeless]].mean(axis=1) + lead[hopeless]
                running = running[~hopeless]
            if not len(running):
                break
        self._dropped.difference_update(keys)
        self._dropped.update(keys[row] for row in np.flatnonzero(~np.isnan(estimates)))
        estimates[running] = table[running].mean(axis=1)
        # Scores that differ only by the order of a sum must tie.
        estimates = np.array([float(f"{score:.12g}") for score in estimates.tolist()])
        self._scores.update(zip(keys, estimates.tolist(), strict=True))
        if self._leeway < np.inf and folds > 1:
            spreads = (table[running] - rivals[running]).std(axis=1, ddof=1)
            self._spreads.extend(spreads[spreads > 1e-12 * np.abs(estimates[running])])
        self._promote(population[running], table[running], estimates[running].tolist())

    def _promote(self, population: np.ndarray, table: np.ndarray, scores: list[float]) -> None:
        sizes = np.count_nonzero(population, axis=1).tolist()
        for row, (size, score) in enumerate(zip(sizes, scores, strict=True)):
            if size >= self._smallest and (size not in self.leaders or score > self.leaders[size].score):
                self.leaders[size] = Entry(population[row].copy(), size, table[row].copy(), score)
                if self.best is None or score > self.best.score:
                    self.best = self.leaders[size]

    def _rivals(self, sizes: np.ndarray) -> np.ndarray:
        """The fold scores of the best entry no larger than each size, or NaN where there is none."""
        front = self.front()
        table = np.array([np.full(self.scorer.folds, np.nan), *(entry.folds for entry in front)])
        return table[np.searchsorted([entry.size for entry in front], sizes, side="right")]
