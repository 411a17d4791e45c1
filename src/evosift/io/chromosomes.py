"""X, Y and MT: telling people's sex, and removing the calls that it rules out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from evosift.io.genotypes import BLOCK_BYTES, MISSING, Genotypes, evenly_spread, pack_counts
from evosift.wording import counted

SEX_COLUMN = "sex"
AUTOSOME = ""
_NAMES = {"X": "X", "Y": "Y", "M": "MT", "MT": "MT"}
_HUMAN_NUMBERS = {"23": "X", "24": "Y", "26": "MT"}
_MISCALLED = 0.01
"""How often a single copy is called as heterozygous."""
_CLEAR_LOG_ODDS = 10


def chromosome_kinds(variants: pd.DataFrame) -> np.ndarray:
    """For each variant: "X", "Y", "MT" or `AUTOSOME`."""
    if "chromosome" not in variants:
        return np.full(len(variants), AUTOSOME)
    codes, names = pd.factorize(variants["chromosome"])
    bare = [str(name).upper().removeprefix("CHR") for name in names]
    # In a species with more chromosomes, 23 is an autosome.
    kinds = _NAMES if "27" in bare else _NAMES | _HUMAN_NUMBERS
    return np.array([kinds.get(name, AUTOSOME) for name in bare], "U2")[codes]


def code_by_sex(genotypes: Genotypes) -> Genotypes:
    """Settle who is male in a file that was just read, and blank the impossible calls in place."""
    kinds, people = chromosome_kinds(genotypes.variants), genotypes.people
    labels = people.get(SEX_COLUMN, pd.Series(np.nan, people.index))
    recorded = labels.map({"male": 1.0, "female": 0.0}).to_numpy(float)
    male = _with_x(recorded, genotypes.take_variants(kinds == "X")) if (kinds == "X").any() else recorded
    notes = []
    if told := np.count_nonzero(np.isnan(recorded) & ~np.isnan(male)):
        notes.append(f"Told the sex of {told:,} people from their calls on X.")
    if wrong := np.count_nonzero((recorded == 1) & (male < 0.5)):
        notes.append(f"Took {wrong:,} people who are recorded as male for female, by their calls on X.")
    males, everyone = male > 0.99, np.ones(len(male), bool)
    copies = {"X": (males, ~everyone), "Y": (~(male < 0.01), male < 0.01), "MT": (everyone, ~everyone)}
    if blanked := sum(_blank(genotypes.take_variants(kinds == kind), *copies[kind]) for kind in copies):
        notes.append(
            f"Read {counted(blanked, 'call')} on X, Y or MT as missing: heterozygous with one copy, or "
            "on Y in a female."
        )
    if np.isnan(male).all():
        return genotypes.noting(*notes)
    labels = pd.Series(male.round(), people.index).map({1: "male", 0: "female"})
    return replace(genotypes, people=people.assign(**{SEX_COLUMN: labels}), stored_male=male).noting(*notes)


def _with_x(recorded: np.ndarray, x: Genotypes) -> np.ndarray:
    """Each person's chance of being male. Where few variants leave doubt, that is what to adjust for."""
    log_ratio, male = _one_copy_log_ratio(x), recorded.copy()
    if (unknown := np.isnan(recorded)).any():
        male[unknown] = _mixture(log_ratio[unknown])
        if not male[unknown].any() and unknown.all():
            return recorded
    if (recorded == 1).any():
        # A female may be homozygous by chance, so only the record of a male can be refuted.
        chances = _mixture(log_ratio[recorded == 1])
        if chances.mean() > 0.9:
            male[recorded == 1] = chances.round()
        elif chances.any() and not (recorded == 0).any():
            male[recorded == 1] = chances
    return male


def _one_copy_log_ratio(x: Genotypes) -> np.ndarray:
    """How much likelier each person's calls are with one copy of X than with two."""
    x = x.take_variants(evenly_spread(x.shape[1]))
    p = _frequencies(x.tally()).clip(0.01, 0.99)
    homozygous = np.log(1 - _MISCALLED) - np.log([1 - p, p])
    by_call = np.column_stack([homozygous[0], np.log(_MISCALLED / (2 * p * (1 - p))), homozygous[1], 0 * p])
    return sum((values[calls] for values, calls in zip(by_call, x.counts(), strict=True)), np.zeros(len(x)))


def _mixture(log_ratio: np.ndarray) -> np.ndarray:
    """Posterior chances of one copy, with its share fitted by EM. All zero unless some clearly have one."""
    share = 0.5
    for _ in range(100):
        chances = scipy.special.expit(log_ratio + scipy.special.logit(share))
        share = (chances.sum() + 0.5) / (len(chances) + 1)
    gain = np.logaddexp(log_ratio + np.log(share), np.log1p(-share)).sum()
    return chances.round(3) * (gain > _CLEAR_LOG_ODDS)


def _frequencies(tally: np.ndarray) -> np.ndarray:
    return (tally[:, 1] / 2 + tally[:, 2]) / np.maximum(tally[:, :MISSING].sum(axis=1), 1)


def _blank(genotypes: Genotypes, one_copy: np.ndarray, no_copy: np.ndarray) -> int:
    """Returns the calls removed. Where single copies are often heterozygous, it is pseudoautosomal."""
    tally = genotypes.tally(one_copy)
    p = _frequencies(tally)
    haploid = genotypes.take_variants(tally[:, 1] <= tally[:, :MISSING].sum(axis=1) * p * (1 - p))
    step, removed = max(1, BLOCK_BYTES // len(genotypes)), 0
    for start in range(0, haploid.shape[1], step):
        block = slice(start, start + step)
        counts = haploid.counts(block)
        impossible = ((counts == 1) & one_copy) | ((counts != MISSING) & no_copy)
        haploid.calls[haploid.stored_variants[block]] = pack_counts(np.where(impossible, MISSING, counts))
        removed += int(impossible.sum())
    return removed
