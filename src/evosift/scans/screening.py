"""From any number of variants to a shortlist that the rule search can take whole."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from math import comb, inf
from os import PathLike
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import kl_div

from evosift.data.cohort.kinship import Relatives
from evosift.data.cohort.panel import Panel
from evosift.data.linkage import fill_gaps
from evosift.io.genotypes import BLOCK_BYTES, Genotypes
from evosift.scans.driver import Swept, sweep
from evosift.scans.tiling import Coverage
from evosift.scans.variants.findings import distinct_findings
from evosift.scans.variants.regression import CovariateModel
from evosift.scans.variants.singles import Singles
from evosift.scans.variants.sorted_outcome import SortedClasses
from evosift.scans.variants.tiles import VariantScan, combination_work

# A study this small goes to the rule search whole, which also tries four and five variants at a time.
WHOLE_VARIANTS, WHOLE_CALLS = 1000, 4_000_000
LONGEST_SHORTLIST = 150
SINGLES = 40
FINDINGS = {2: 25, 3: 15}

# The plan rests on a nominal speed, never on the clock or the workers, so a seed gives one result anywhere.
NOMINAL_WORK_PER_SECOND = 2e11
DEFAULT_SECONDS = 150.0
SHARE_OF_MAX_TIME = 0.5
SHARE_FOR_TRIPLES = 0.075


@dataclass(frozen=True)
class Shortlist:
    frame: pd.DataFrame
    """Allele counts with every gap filled, so that gaps can never be the finding."""
    coverage: Coverage | None = None
    """None if all variants were passed on."""
    partial: bool = False
    interrupted: bool = False

    @property
    def variants(self) -> list[Any]:
        return list(self.frame.columns)


@dataclass(frozen=True)
class ScanPlan:
    anchors: int
    """Pairs are tested if they hold one of this many variants."""
    triples: bool

    @classmethod
    def within(cls, seconds: float, shape: tuple[int, int], classes: int, has_gaps: bool) -> "ScanPlan":
        people, variants = shape
        pairs, triples = (
            seconds * NOMINAL_WORK_PER_SECOND / combination_work(order, people, classes, has_gaps)
            for order in (2, 3)
        )
        if comb(variants, 2) > pairs:
            return cls(max(1, int(pairs / variants)), triples=False)
        return cls(variants, triples=comb(variants, 3) <= SHARE_FOR_TRIPLES * triples)


def screen(
    genotypes: Genotypes,
    labels: np.ndarray,
    design: np.ndarray | None = None,
    *,
    rng: np.random.Generator,
    n_jobs: int | None = None,
    max_time: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Shortlist:
    """Shortlist the strongest single variants and the members of the best pairs and triples.

    `labels` are class codes, and `design` any features by people to adjust for, the intercept first.
    The scans are planned to take half of `max_time` at a nominal speed; if they overrun it all,
    or Ctrl-C is pressed, the shortlist holds the best so far.
    """
    deadline = monotonic() + (inf if max_time is None else max_time)
    variants, labels = genotypes.shape[1], np.asarray(labels)
    if variants <= max(LONGEST_SHORTLIST, min(WHOLE_VARIANTS, WHOLE_CALLS / len(genotypes))):
        return Shortlist(fill_gaps(genotypes, rng))
    outcome = SortedClasses.from_design(labels, np.ones((1, len(labels))) if design is None else design)
    panel = Panel.pack(genotypes, outcome.layout, n_jobs)
    # The strongest come first, so that they are the anchors, and are done first if time runs out.
    ranking = np.argsort(-_single_strength(panel, outcome.rates), kind="stable")
    seconds = DEFAULT_SECONDS if max_time is None else SHARE_OF_MAX_TIME * max_time
    plan = ScanPlan.within(seconds, genotypes.shape, panel.moments, panel.has_gaps)
    chosen = [_unlinked_leaders(panel, ranking[: 25 * SINGLES])]
    sweeps: dict[int, Swept] = {}
    orders = [2, 3] if plan.triples else [2]
    for order in orders:
        is_longest = order == orders[-1]
        scan = VariantScan(panel, outcome, order, FINDINGS[order], plan.anchors, priority=ranking)
        sweeps[order] = swept = sweep(
            scan,
            n_jobs=n_jobs,
            deadline=deadline,
            checkpoint=scan.checkpoint(checkpoint if is_longest else None),
            progress=progress if is_longest else None,
        )
        findings = islice(distinct_findings(panel, swept.hits), FINDINGS[order])
        chosen += [finding.hit["members"] for finding in findings]
        if swept.partial or swept.interrupted:
            break
    shortlist = genotypes.take_variants(np.unique(np.concatenate(chosen)))
    notes = _describe(sweeps, plan, variants, shortlist.shape[1], _inflation(panel, outcome))
    exhaustive = max([1, *(order for order, done in sweeps.items() if done.tested == comb(variants, order))])
    partial = swept.partial or swept.interrupted
    return Shortlist(
        fill_gaps(shortlist, rng), Coverage(exhaustive, tuple(notes)), partial, swept.interrupted
    )


def _single_strength(panel: Panel, rates: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of each table of levels by classes, against the risk groups' `rates`."""
    strengths, step = [], max(1, BLOCK_BYTES // panel.planes[0].nbytes)
    for start in range(0, len(panel), step):
        words = np.bitwise_count(panel.levels(np.arange(start, min(start + step, len(panel)))))
        running = np.pad(words, [(0, 0), (0, 0), (1, 0)]).cumsum(axis=2, dtype=np.int32)
        people = np.diff(running[..., panel.layout.segments]).reshape(-1, 3, *rates.T.shape)
        observed, expected = people.sum(axis=3), people.sum(axis=2) @ rates + 1e-300
        # Calls may be missing more often in one class.
        expected *= observed.sum(axis=1, keepdims=True) / expected.sum(axis=1, keepdims=True)
        strengths.append(kl_div(observed, expected + 1e-300).sum(axis=(1, 2)))
    return np.concatenate(strengths)


def _unlinked_leaders(panel: Panel, candidates: np.ndarray) -> np.ndarray:
    """The first variants that no earlier one stands in for, so that one locus cannot take every place."""
    linked = panel.linked(candidates, candidates)
    leaders: list[int] = []
    for candidate in range(len(candidates)):
        if len(leaders) < SINGLES and not linked[candidate, leaders].any():
            leaders.append(candidate)
    return candidates[leaders]


def _inflation(panel: Panel, outcome: SortedClasses) -> float | None:
    strangers = Relatives.none(outcome.design.shape[1])
    return Singles.test(panel, CovariateModel(outcome.outcomes, outcome.design, strangers)).inflation


def _describe(
    sweeps: dict[int, Swept], plan: ScanPlan, variants: int, kept: int, inflation: float | None
) -> list[str]:
    inflated = "" if inflation is None else f"; the inflation factor is {inflation:.2f}"
    notes = [f"Tested each of the {variants:,} variants alone{inflated}."]
    if plan.anchors < variants:
        notes.append(
            f"All {comb(variants, 2):,} pairs did not fit the time allowed, so only those with one of the "
            f"{plan.anchors:,} strongest single variants were planned. A pair that shows nothing singly "
            "can be missed; a scan, or a longer time limit, covers them all."
        )
    notes += [
        swept.summary(order).replace("all", "those" if plan.anchors < variants else "all")
        for order, swept in sweeps.items()
    ]
    untried = "Larger combinations" if 3 in sweeps else "Triples and larger combinations"
    return [*notes, f"{untried} were searched only among a shortlist of {kept} variants."]
