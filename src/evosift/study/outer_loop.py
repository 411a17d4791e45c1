"""The outer-validation loop of every study: each fold repeats everything that sees the outcome."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from evosift.parallel import map_tasks
from evosift.stats.folds import Folds, Split

Job = TypeVar("Job")


@dataclass(frozen=True)
class FoldResult:
    features: Sequence[Hashable] = ()
    predictions: dict[Any, np.ndarray] = field(default_factory=dict)
    """For the fold's held-out rows, by the name of whatever made them."""
    records: Sequence[dict[str, Any]] = ()
    """Figures that describe the fold as a whole."""
    partial: bool = False


@dataclass(frozen=True)
class FoldResults:
    predictions: dict[Any, np.ndarray]
    """For all rows, in their order. Only those that every fold made."""
    chosen: dict[Hashable, int]
    """In how many folds each column was chosen, most often first."""
    records: list[dict[str, Any]]
    partial: bool


def run_folds(
    run: Callable[[Job, tuple[int, Split]], FoldResult],
    job: Job,
    folds: Folds,
    n_jobs: int | None,
    advance: Callable[[], None],
) -> FoldResults:
    """Call `run` with each fold's number and rows, and `advance` after each."""
    results = []
    for result in map_tasks(run, job, enumerate(folds), n_jobs):
        results.append(result)
        advance()
    in_row_order = np.argsort(np.concatenate([test for _, test in folds]))
    return FoldResults(
        predictions={
            key: np.concatenate([result.predictions[key] for result in results])[in_row_order]
            for key in results[0].predictions
            if all(key in result.predictions for result in results)
        },
        chosen=dict(Counter(name for result in results for name in result.features).most_common()),
        records=[record for result in results for record in result.records],
        partial=any(result.partial for result in results),
    )
