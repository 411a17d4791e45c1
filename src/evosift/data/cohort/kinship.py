"""Relatives, by the robust estimator of KING (Manichaikul et al. 2010), as in `plink2 --make-king`."""

from contextlib import closing
from dataclasses import dataclass
from math import comb

import numpy as np
import pandas as pd
import scipy

from evosift.data.cohort.markers import spread_over
from evosift.data.cohort.panel import Panel
from evosift.io.genotypes import BLOCK_BYTES, MISSING, Genotypes, pack_counts, packed_width
from evosift.parallel import cluster, map_tasks

CUTOFFS = 2 ** -np.array([3.5, 2.5, 1.5])
"""The lowest kinship of the second degree, of the first, and of twins or one person sampled twice."""
SIBLINGS = 0.25
SCREENING_MARKERS = 2048
CHANCE_RELATIVES = 0.01
"""How many pairs of unrelated people are expected to pass."""
# Beyond these, likeness is that of a population or a breed, which principal components describe.
MOST_PAIRS_EACH, LARGEST_FAMILY_SHARE, SMALL_FAMILY = 20, 0.25, 10
PEOPLE_AT_ONCE = 2048


@dataclass(frozen=True)
class Relatives:
    people: int
    pairs: np.ndarray
    kinship: np.ndarray

    @classmethod
    def none(cls, people: int) -> "Relatives":
        return cls(people, np.empty((0, 2), int), np.empty(0))

    @property
    def degrees(self) -> np.ndarray:
        """For each pair: 0 for twins, 1 for the first degree, 2 for the second."""
        return len(CUTOFFS) - np.searchsorted(CUTOFFS, self.kinship)

    @property
    def families(self) -> np.ndarray:
        """A number for each person, shared along chains of relatives."""
        links = scipy.sparse.coo_array(
            (np.ones(len(self.pairs)), tuple(self.pairs.T)), shape=(self.people,) * 2
        )
        return scipy.sparse.csgraph.connected_components(links, directed=False)[1]

    def unrelated(self) -> np.ndarray:
        """A mask of people of whom no two are related."""
        kept = np.ones(self.people, bool)
        for first, second in self.pairs[np.argsort(self.pairs[:, 0], kind="stable")].tolist():
            kept[second] &= not kept[first]
        return kept


def find_relatives(genotypes: Genotypes, markers: Genotypes | None, n_jobs: int | None) -> Relatives:
    """Those that the markers show or the pedigree names, to the furthest degree that leaves families."""
    people, named = len(genotypes), _named_pairs(genotypes)
    for cutoff in CUTOFFS:
        seen = Relatives.none(people) if markers is None else _above(markers, cutoff, n_jobs)
        if seen is None:
            continue
        extra = named if cutoff < SIBLINGS else named[:0]
        pairs, first = np.unique(np.vstack([seen.pairs, extra]), axis=0, return_index=True)
        found = Relatives(people, pairs, np.append(seen.kinship, np.full(len(extra), SIBLINGS))[first])
        if np.bincount(found.families).max() <= max(LARGEST_FAMILY_SHARE * people, SMALL_FAMILY):
            return found
    return Relatives.none(people)


def king(markers: Genotypes, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's kinship, and the heterozygous calls that it rests on."""
    involved, places = np.unique(pairs, return_inverse=True)
    panel = Panel.pack(_transposed(markers.take(involved)))
    step, parts = max(1, BLOCK_BYTES // panel.planes[0].size), []
    for start in range(0, len(pairs), step):
        one, other = (panel.levels(side) for side in places.reshape(-1, 2)[start : start + step].T)
        parts.append(np.bitwise_count(one[:, :, None] & other[:, None]).sum(axis=3, dtype=int))
    tables, dose = np.concatenate(parts), np.arange(3)
    mixed = np.minimum(tables[:, 1].sum(axis=1), tables[:, :, 1].sum(axis=1))
    distance = (tables * (dose[:, None] - dose) ** 2).sum(axis=(1, 2))
    return 0.5 - distance / np.maximum(4 * mixed, 1e-9), mixed


def _above(markers: Genotypes, cutoff: float, n_jobs: int | None) -> Relatives | None:
    """The pairs above both the cutoff and chance; None if they are too many."""
    people = len(markers)
    z = -scipy.special.ndtri(CHANCE_RELATIVES / max(1, comb(people, 2)))
    noise, mixed = _noise(markers)
    lowest = max(cutoff, z * noise)
    if lowest >= 0.5:
        return Relatives.none(people)
    # All pairs meet on a few markers, and those that come close are measured on all of them.
    few = markers.take_variants(spread_over(markers.shape[1], SCREENING_MARKERS))
    job = Panel.pack(_transposed(few)), lowest - _noise(few)[0] * (few.shape[1] < markers.shape[1])
    close: list[np.ndarray] = []
    with (
        cluster(None),
        closing(map_tasks(_close_pairs, job, range(0, people, PEOPLE_AT_ONCE), n_jobs)) as tiles,
    ):
        for tile in tiles:
            close.append(tile)
            if sum(map(len, close)) > MOST_PAIRS_EACH * people + comb(people, 2) / 1000:
                return None
    pairs = np.concatenate(close)
    if not len(pairs):
        return Relatives.none(people)
    kinship, shared = king(markers, pairs)
    is_sure = (kinship > cutoff) & (kinship * np.sqrt(shared / mixed) > z * noise)
    return Relatives(people, pairs[is_sure], kinship[is_sure])


def _close_pairs(job: tuple[Panel, float], start: int) -> np.ndarray:
    panel, lowest = job
    stop = min(start + PEOPLE_AT_ONCE, len(panel))
    return panel.related(np.arange(stop), np.arange(start, stop), lowest)


def _noise(markers: Genotypes) -> tuple[float, float]:
    """The standard deviation of kinship between strangers, and a person's expected heterozygous calls."""
    tally = markers.tally()[:, :MISSING]
    p = tally @ [0, 0.5, 1] / tally.sum(axis=1)
    mixed = 2 * p * (1 - p)
    return float(np.sqrt(12 * mixed @ mixed) / (4 * mixed.sum())), float(mixed.sum())


def _transposed(genotypes: Genotypes) -> Genotypes:
    """People in the place of variants, so that the kernels for pairs of variants compare people."""
    people, variants = genotypes.shape
    calls, step = np.empty((people, packed_width(variants)), np.uint8), 256
    for start in range(0, variants, step):
        packed = pack_counts(genotypes.counts(slice(start, start + step)).T.copy())
        calls[:, start // 4 : (start + step) // 4] = packed
    return Genotypes.from_packed(
        calls, pd.DataFrame(index=range(people)), pd.DataFrame(index=range(variants))
    )


def _named_pairs(genotypes: Genotypes) -> np.ndarray:
    """Parents with their children, and full siblings."""
    if genotypes.stored_pedigree is None:
        return np.empty((0, 2), int)
    people = pd.DataFrame(
        genotypes.stored_pedigree[genotypes.stored_people], columns=["own", "father", "mother"]
    )
    people["row"] = people.index
    children = people[(people["father"] >= 0) & (people["mother"] >= 0)]
    # A breeder's cross can have thousands of siblings.
    children = children[
        children.groupby(["father", "mother"])["row"].transform("size") <= 2 * MOST_PAIRS_EACH
    ]
    joins = [people.merge(people, left_on="own", right_on=parent) for parent in ("father", "mother")]
    joins.append(children.merge(children, on=["father", "mother"]))
    pairs = np.sort(np.vstack([join[["row_x", "row_y"]].to_numpy(int) for join in joins]), axis=1)
    return pairs[pairs[:, 0] < pairs[:, 1]]
