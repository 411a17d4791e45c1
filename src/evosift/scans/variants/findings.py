"""From a scan's hits to its findings: combinations of linked variants are one finding."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from evosift.data.cohort.panel import Panel

LINKS_AT_ONCE = 128


@dataclass(frozen=True)
class MergedHit:
    hit: np.void
    stand_ins: list[np.ndarray]
    """For each member, the variants that take its place in weaker hits."""


def distinct_findings(panel: Panel, hits: np.ndarray) -> Iterator[MergedHit]:
    """Go down the hits, merging into each the later ones whose members are all linked to its own."""
    variants, members = np.unique(hits["members"].astype(np.int64), return_inverse=True)
    members = members.reshape(hits["members"].shape)
    linked: dict[int, np.ndarray] = {}
    left = np.arange(len(hits))
    while len(left):
        leader, left = left[0], left[1:]
        if not linked.keys() >= set(members[leader]):
            heads = np.unique(members[[leader, *left[:LINKS_AT_ONCE]]])
            linked = dict(zip(heads, panel.linked(variants[heads], variants), strict=True))
        merged, stand_ins = _matching(members[left], [linked[member] for member in members[leader]])
        others = [
            variants[found[found != own]] for found, own in zip(stand_ins, members[leader], strict=True)
        ]
        yield MergedHit(hits[leader], others)
        left = left[~merged]


def _matching(members: np.ndarray, linked: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which combinations match the links in some order, and the variants that they put in each place."""
    merged = np.zeros(len(members), bool)
    if all(np.count_nonzero(links) == 1 for links in linked):
        return merged, list(members[:0].T)
    aligned = members.copy()
    for order in permutations(range(len(linked))):
        fits = (
            np.all([links[members[:, at]] for links, at in zip(linked, order, strict=True)], axis=0) & ~merged
        )
        aligned[fits] = members[fits][:, order]
        merged |= fits
    return merged, [np.unique(place) for place in aligned[merged].T]
