"""`scan`: test every pair or triple of columns for what it adds to its parts."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from math import comb, inf
from numbers import Integral
from os import PathLike
from time import monotonic
from typing import Any

import pandas as pd

from evosift.blas import one_blas_thread
from evosift.data.cohort.panel import Panel
from evosift.errors import InputError
from evosift.outcomes.kinds import Task
from evosift.parallel import count_workers
from evosift.scans.driver import seconds_per_test, sweep
from evosift.scans.tiling import NOUNS
from evosift.scans.variants.inputs import prepare
from evosift.scans.variants.results import Results
from evosift.scans.variants.tiles import TILE_WORK, VariantScan

MOST_RESULTS = 100_000
MOST_TESTS = 10**16


class PartialScanWarning(UserWarning):
    """A scan was stopped before it had tested every combination."""


def scan(
    X: Any,
    y: Any = None,
    order: int = 2,
    top: int = 100,
    *,
    covariates: Any = None,
    task: Task = "auto",
    time: Any = None,
    event: Any = None,
    exposure: Any = None,
    levels: Sequence[Hashable] | None = None,
    n_jobs: int | None = -1,
    max_time: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
    announce: Callable[[int, float], None] | None = None,
) -> pd.DataFrame:
    """Rank all pairs or triples of columns by what they add to their members' separate effects.

    Parameters
    ----------
    X
        Genotypes from `read_genotypes`, or any table. A column with more than three values is reduced to
        three levels. Each combination is tested on the rows in which none of its members has a gap.
    y
        The outcome. Genotypes that were read with a target bring their own.
    order : {2, 3}
        Pairs or triples. A triple must add to each of its pairs, too.
    top
        How many findings to return.
    covariates
        A table to adjust for, or names of columns of X. Genotypes bring their own, and are also
        adjusted for ancestry, sex and relatives.
    task, time, event, exposure, levels
        The kind of outcome, as for `find`.
    n_jobs
        Threads; -1 is all cores. Inside `with evosift.cluster(...)`, the cluster is used instead.
    max_time
        Stop after this many seconds, with a partial result. Ctrl-C does the same.
    checkpoint
        A file that records progress. Running the same scan again carries on from it.
    progress
        Called with the combinations done and their total.
    announce
        Called before a long scan with the combinations to test and an estimate of the seconds.

    Returns
    -------
    pandas.DataFrame
        Best first: `feature_1`, `feature_2`..., `evidence` in bits after paying for all the tests (above 4.3
        is a finding), the unadjusted `p_value` of `chi_squared` on `df`, the `rows` used, and each member's
        position and `stand_ins`. Genotypes add the neighbours that the test was `conditioned_on`, the
        `effect` of one `cell`, and the `genotype_table`. A scan that stopped early has a column `partial`.
        `attrs` holds `tests`, `tested`, `partial`, `interrupted`, `inflation`, `qq` and `notes`.
    """
    _check_settings(order, top, n_jobs, max_time)
    deadline = monotonic() + (inf if max_time is None else max_time)
    given = prepare(X, y, covariates, n_jobs, task, time=time, event=event, exposure=exposure, levels=levels)
    genotypes, outcome = given.genotypes, given.outcome
    columns = genotypes.shape[1]
    if columns < order:
        raise InputError(f"{NOUNS[order]}s need at least {order} columns that vary, but there are {columns}")
    if comb(columns, order) > MOST_TESTS:
        raise InputError(
            f"{columns:,} columns have over 10^16 {NOUNS[order]}s, which is the limit; filter them"
        )
    panel = Panel.pack(genotypes, outcome.layout, n_jobs)
    plan = VariantScan(panel, outcome, int(order), int(top), anchors=columns)

    def estimate(left: int) -> None:
        if announce is not None and left * plan.work_per_test > 10 * TILE_WORK:
            announce(left, left * seconds_per_test(plan) / count_workers(n_jobs))

    swept = sweep(
        plan,
        n_jobs=n_jobs,
        deadline=deadline,
        checkpoint=plan.checkpoint(checkpoint),
        progress=progress,
        announce=estimate,
    )
    results = Results(given, panel, order, swept.tests)
    try:
        with one_blas_thread():
            swept = replace(swept, unchecked=not results.retest(swept.hits, top, deadline))
    except KeyboardInterrupt:
        swept = replace(swept, unchecked=True, interrupted=True)
    table, summary = results.table(top), results.summary()
    if swept.partial:
        table["partial"] = True
        warnings.warn(swept.summary(order), PartialScanWarning, stacklevel=2)
    table.attrs = {
        "tests": swept.tests,
        "tested": swept.tested,
        "partial": swept.partial,
        "interrupted": swept.interrupted,
        **summary,
        "notes": [*genotypes.notes, *summary["notes"], swept.summary(order)],
    }
    return table


def _check_settings(order: Any, top: Any, n_jobs: Any, max_time: Any) -> None:
    if not isinstance(order, Integral) or order not in (2, 3):
        raise InputError(f"order must be 2 or 3, not {order!r}; RuleClassifier looks for larger combinations")
    if not isinstance(top, Integral) or not 1 <= int(top) <= MOST_RESULTS:
        raise InputError(f"top must be a whole number from 1 to {MOST_RESULTS:,}, not {top!r}")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}")
    if max_time is not None and not max_time > 0:
        raise InputError(f"max_time must be above 0 seconds, not {max_time!r}")
