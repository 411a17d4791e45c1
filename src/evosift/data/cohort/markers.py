"""Common, unlinked variants from all over the autosomes, to tell kinship and ancestry from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evosift.data.cohort.panel import Panel
from evosift.data.linkage import SURELY_LINKED
from evosift.io.chromosomes import AUTOSOME, chromosome_kinds
from evosift.io.genotypes import MISSING, Genotypes

FEWEST_MARKERS, MOST_MARKERS = 20, 20_000
LOWEST_FREQUENCY = 0.05
MOST_MISSING = 0.1
PRUNING_R2 = 0.2
# Each candidate is compared with at least this many before it; in a small file, with all.
WINDOW, SMALL_FILE = 128, 2000


@dataclass(frozen=True)
class Markers:
    panel: Panel
    """The candidates, in the order of the genome."""
    kept: np.ndarray
    genotypes: Genotypes
    """Those that were kept."""


def choose_markers(genotypes: Genotypes, n_jobs: int | None) -> Markers | None:
    """None if there are too few to tell anything."""
    candidates = _candidates(genotypes)
    if len(candidates) < FEWEST_MARKERS:
        return None
    genotypes = genotypes.take_variants(candidates)
    panel = Panel.pack(genotypes, n_jobs=n_jobs)
    kept = _pruned(panel, max(PRUNING_R2, SURELY_LINKED / len(genotypes)))
    return Markers(panel, kept, genotypes.take_variants(kept)) if len(kept) >= FEWEST_MARKERS else None


def spread_over(count: int, most: int) -> np.ndarray:
    """Up to `most` evenly spaced positions."""
    return np.arange(min(count, most)) * count // max(1, min(count, most))


def _candidates(genotypes: Genotypes) -> np.ndarray:
    tally, variants = genotypes.tally(), genotypes.variants
    gaps, called = tally[:, MISSING], tally[:, :MISSING].sum(axis=1)
    copies = tally[:, 1] + 2 * tally[:, 2]
    usable = np.flatnonzero(
        (np.minimum(copies, 2 * called - copies) >= 2 * LOWEST_FREQUENCY * called)
        & (tally[:, :MISSING].max(axis=1) < called)
        & (gaps <= max(MOST_MISSING * len(genotypes), np.median(gaps)))
        & (chromosome_kinds(variants) == AUTOSOME)
    )
    if "position" in variants:
        places = variants.iloc[usable]
        usable = usable[np.lexsort([places["position"], pd.factorize(places["chromosome"])[0]])]
    return usable[spread_over(len(usable), MOST_MARKERS)]


def _pruned(panel: Panel, r2: float) -> np.ndarray:
    """Go along the genome, keeping each variant that is not linked to a kept one."""
    kept, window = np.ones(len(panel), bool), WINDOW if len(panel) > SMALL_FILE else SMALL_FILE
    for start in range(0, len(panel), panel.block_width):
        block = np.arange(start, min(start + panel.block_width, len(panel)))
        earlier = np.arange(max(0, start - window), block[-1])
        links = panel.correlated(earlier[kept[earlier]], block, r2)
        for first, second in links[np.argsort(links[:, 0], kind="stable")].tolist():
            kept[second] &= not kept[first]
    return np.flatnonzero(kept)
