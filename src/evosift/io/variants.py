"""Naming variants, and leaving out those that cannot be used."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from evosift.errors import InputError
from evosift.io.genotypes import MISSING, UNKNOWN_ALLELE, Genotypes
from evosift.wording import counted

NO_ID = "."
_REPETITIVE = ("chromosome", "counted", "other")


def variant_table(blocks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Index variants by their `id`, made unique in a way that swapping the alleles does not change."""
    parts = [_compact(block) for block in blocks]
    table = pd.DataFrame({name: union_categoricals([part[name] for part in parts]) for name in _REPETITIVE})
    table.insert(1, "position", np.concatenate([part["position"] for part in parts]))
    names = pd.concat([part["id"] for part in parts], ignore_index=True)
    unclear = (names == NO_ID) | _repeated(names)
    if unclear.any():
        rest = table[unclear].astype(str)
        stem = names[unclear].where(names[unclear] != NO_ID, rest["chromosome"] + ":" + rest["position"])
        ordered = rest["counted"] < rest["other"]
        forward, backward = rest["counted"] + ":" + rest["other"], rest["other"] + ":" + rest["counted"]
        names = names.mask(unclear, stem + ":" + forward.where(ordered, backward))
        while (again := names.duplicated()).any():
            copy = names[again].groupby(names[again]).cumcount() + 2
            names = names.mask(again, names[again] + "#" + copy.astype(str))
    return table.set_axis(pd.Index(names, name="variant"))


def _compact(block: pd.DataFrame) -> pd.DataFrame:
    alleles = block[["counted", "other"]].replace(".", UNKNOWN_ALLELE)
    block = pd.concat([block[["chromosome", "id", "position"]], alleles], axis=1)
    return block.astype(dict.fromkeys(_REPETITIVE, "category"))


def _repeated(names: pd.Series) -> np.ndarray:
    # Sorting takes a fraction of the memory that hashing a million names does.
    order = names.argsort().to_numpy()
    in_order = names.array.take(order)
    same = np.asarray(in_order[1:] == in_order[:-1], bool)
    repeated = np.zeros(len(names), bool)
    repeated[order[1:][same]] = repeated[order[:-1][same]] = True
    return repeated


def filter_notes(variants: pd.DataFrame, failed: int) -> list[str]:
    """What became of the ALT and FILTER columns of a VCF or pvar file."""
    notes = [f"Left out {counted(failed, 'variant')} that failed FILTER."] * bool(failed)
    if several := variants["counted"].str.contains(",").sum():
        notes.append(f"At {several:,} variants with several ALT alleles, all are counted as one.")
    return notes


def filter_variants(genotypes: Genotypes, min_maf: float, max_missing: float) -> Genotypes:
    """Leave out variants that do not vary, are too rare or have too many gaps, and count each kind."""
    tally = genotypes.tally()
    called = len(genotypes) - tally[:, MISSING]
    copies = tally[:, 1] + 2 * tally[:, 2]
    minor = np.minimum(copies, 2 * called - copies)
    faults = {
        "no calls": called == 0,
        "one allele": minor == 0,
        "one genotype": tally[:, 1] == called,
        f"over {max_missing * 100:g}% of calls missing": tally[:, MISSING] / len(genotypes) > max_missing,
        f"a minor allele frequency below {min_maf:g}": minor / np.maximum(2 * called, 1) < min_maf,
    }
    kept = np.ones(len(tally), bool)
    reasons = []
    for fault, has_it in faults.items():
        if count := np.count_nonzero(kept & has_it):
            reasons.append(f"{count:,} with {fault}")
            kept &= ~has_it
    if not kept.any():
        raise InputError(f"no variant is left: {', '.join(reasons)}")
    if not reasons:
        return genotypes
    note = f"Left out {len(kept) - kept.sum():,} of {len(kept):,} variants: {', '.join(reasons)}."
    return genotypes.take_variants(kept).noting(note)
