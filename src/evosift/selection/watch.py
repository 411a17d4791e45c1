"""Records each generation of a search, reports it, and decides when to stop."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evosift.search.loop import State, stop_after
from evosift.selection.ledger import Ledger

Record = dict[str, Any]


@dataclass
class Watch:
    """A stopping rule for `evolve`. A `callback` that returns true stops the search."""

    ledger: Ledger
    generations: int
    patience: int | None
    callback: Callable[[Record], Any] | None = None
    progress: Callable[[int, int], None] | None = None
    history: list[Record] = field(default_factory=list)
    interrupted: bool = False

    def __call__(self, state: State) -> bool:
        self.record(state.generation, state.scores)
        return self.interrupted or stop_after(self.generations, patience=self.patience)(state)

    def record(self, generation: int, scores: np.ndarray) -> None:
        best, valid = self.ledger.best, scores[np.isfinite(scores)]
        record = {
            "generation": generation,
            "best_score": best.score if best else np.nan,
            "mean_score": float(valid.mean()) if len(valid) else np.nan,
            "size": best.size if best else 0,
            "evaluations": len(self.ledger),
        }
        self.history.append(record)
        if self.progress:
            self.progress(generation, self.generations)
        self.interrupted = bool(self.callback and self.callback(dict(record))) or self.ledger.out_of_time
