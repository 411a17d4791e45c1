"""From a scan's hits to its findings: combinations of linked variants are one finding."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.cohort.panel import Panel

LINKS_AT_ONCE = 128


@dataclass(frozen=True)
class MergedHit:
    hit: np.void
    stand_ins: list[np.ndarray]
    """For each member, the variants that take its place in weaker hits."""


def distinct_findings(panel: Panel, hits: np.ndarray, top: int) -> list[MergedHit]:
    """Go down the hits, merging into each the later ones whose members are all linked to its own."""
    variants, members = np.unique(hits["members"].astype(np.int64), return_inverse=True)
    members = members.reshape(hits["members"].shape)
    linked: dict[int, np.ndarray] = {}
    left = np.arange(len(hits))
    findings: list[MergedHit] = []
    while len(left) and len(findings) < top:
        leader, left = left[0], left[1:]
        if not linked.keys() >= set(members[leader]):
            heads = np.unique(members[[leader, *left[: min(LINKS_AT_ONCE, top - len(findings))]]])
            linked = dict(zip(heads, panel.linked(variants[heads], variants), strict=True))
        merged, stand_ins = _matching(members[left], [linked[member] for member in members[leader]])
        others = [
            variants[found[found != own]] for found, own in zip(stand_ins, members[leader], strict=True)
        ]
        findings.append(MergedHit(hits[leader], others))
        left = left[~merged]
    return findings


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


def tabulate(findings: list[MergedHit], variants: pd.DataFrame, order: int, tests: int) -> pd.DataFrame:
    """One row a finding. `variants` gives the names in its index, and any columns to show beside them."""
    members = np.array([finding.hit["members"] for finding in findings], int).reshape(-1, order)
    log_p, chi_squared, df, rows = (
        np.array([finding.hit[name] for finding in findings])
        for name in ("log_p", "chi_squared", "df", "rows")
    )
    table: dict[str, Any] = {
        f"feature_{place + 1}": variants.index[members[:, place]] for place in range(order)
    }
    table |= {"evidence": (-log_p - np.log(float(tests))) / np.log(2), "p_value": np.exp(log_p)}
    table |= {"chi_squared": chi_squared, "df": df.astype(int), "rows": rows.astype(int)}
    for place in range(order):
        for name, column in variants.iloc[members[:, place]].items():
            table[f"{name}_{place + 1}"] = column.to_numpy()
    for place in range(order):
        others = [finding.stand_ins[place] for finding in findings]
        names = [", ".join(map(str, variants.index[found])) if len(found) else "" for found in others]
        table[f"stand_ins_{place + 1}"] = names
    return pd.DataFrame(table)
