"""Cohorts with the artefacts of real ones: linkage blocks, populations, siblings and an X chromosome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from evosift.io.genotypes import pack_counts

ARTEFACTS = ("ancestry", "sex", "kinship", "linkage")
BLOCK, HAPLOTYPES, CHROMOSOMES = 5, 8, 22
FST = 0.1
PLANTED = ("rs0", "rs5")
# In log-odds: by population, for males, for each copy of the causal variant, and the families' deviation.
POPULATION_RISKS, MALE_RISK, CAUSAL_RISK, FAMILY_SPREAD = np.array([-1.2, 0.0, 1.2]), 1.5, 1.5, 2.0
SIBLINGS, SHARE_IN_FAMILIES, SHARE_ON_X = 4, 0.4, 0.05


@dataclass(frozen=True)
class Simulated:
    counts: np.ndarray
    """Variants by people."""
    variants: pd.DataFrame
    people: pd.DataFrame
    """`population`, `family`, `male`, and `risk` in log-odds, from the artefacts alone."""
    causal: str | None

    def outcome(self, rng, pair_effect=0.0, measured=False):
        """`pair_effect` applies where exactly one of the planted variants is heterozygous."""
        first, second = self.counts[self.variants.index.get_indexer(PLANTED)] == 1
        risk = self.people["risk"].to_numpy() + pair_effect * ((first ^ second) - 0.5)
        return risk + rng.logistic(size=len(risk)) if measured else 1 * (rng.random(len(risk)) < expit(risk))

    def write(self, path, ill=None, with_sex=True):
        """A PLINK set that names no family, population or parent."""
        people = len(self.people)
        path.write_bytes(b"\x6c\x1b\x01" + pack_counts(self.counts)[:, : -(-people // 4)].tobytes())
        sex = (2 - self.people["male"]) * with_sex
        fam = {"fid": 0, "iid": range(1, people + 1), "father": 0, "mother": 0, "sex": sex}
        fam["phenotype"] = -9 if ill is None else 1 + ill
        pd.DataFrame(fam).to_csv(path.with_suffix(".fam"), sep=" ", header=False, index=False)
        bim = self.variants.reset_index().assign(cm=0, counted="G", other="A")
        bim = bim[["chromosome", "index", "cm", "position", "counted", "other"]]
        bim.to_csv(path.with_suffix(".bim"), sep=" ", header=False, index=False)
        return path


def simulate_cohort(rng, people=2000, variants=4000, artefacts=ARTEFACTS, typed=True):
    """Each block of five variants has eight haplotypes, whose frequencies drift apart between populations.

    With "linkage", one variant acts alone, and the two after it together tag its haplotype. It is left out of
    the file unless `typed`.
    """
    blocks = variants // BLOCK
    on_x = np.arange(blocks) >= blocks * (1 - SHARE_ON_X * ("sex" in artefacts))
    related = int(people * SHARE_IN_FAMILIES * ("kinship" in artefacts))
    family = np.unique(
        np.where(np.arange(people) < related, np.arange(people) // SIBLINGS, np.arange(people)),
        return_inverse=True,
    )[1]
    families = family.max() + 1
    population = rng.integers(3 if "ancestry" in artefacts else 1, size=families)
    male = rng.random(people) < 0.5
    counts, tagged = np.empty((blocks, BLOCK, people), np.uint8), blocks // 2
    for block in range(blocks):
        alleles = rng.random((BLOCK, HAPLOTYPES)) < rng.uniform(0.15, 0.5, (BLOCK, 1))
        shares = rng.dirichlet(rng.dirichlet(np.full(HAPLOTYPES, 3.0)) * (1 / FST - 1), 3)
        if block < 2:
            # The planted variants are at one half everywhere, so that power can be compared.
            alleles[0], shares = np.arange(HAPLOTYPES) % 2, np.full((3, HAPLOTYPES), 1 / HAPLOTYPES)
        if block == tagged:
            alleles[:3] = [[1, 1, 0, 0, 0, 0, 0, 0], [1, 1, 1, 0, 0, 0, 0, 0], [1, 1, 0, 1, 1, 0, 0, 0]]
            shares = (shares + 1 / HAPLOTYPES) / 2
        draws = rng.random((4, families, 1), np.float32)
        parents = (draws > shares.cumsum(axis=1)[population, :-1].astype(np.float32)).sum(axis=2)
        maternal = parents[rng.integers(2, size=people), family]
        paternal = parents[2 + rng.integers(2, size=people) * (not on_x[block]), family]
        counts[block] = alleles[:, maternal]
        counts[block] += alleles[:, np.where(male & on_x[block], maternal, paternal)]
    counts, number = counts.reshape(-1, people), np.arange(blocks * BLOCK)
    chromosome = np.where(on_x.repeat(BLOCK), 23, 1 + number // BLOCK * CHROMOSOMES // blocks)
    position = 1 + number // BLOCK * 200_000 + number % BLOCK * 5000
    table = pd.DataFrame({"chromosome": chromosome, "position": position}, [f"rs{n}" for n in number])
    causal = counts[tagged * BLOCK]
    risks = {
        "ancestry": POPULATION_RISKS[population[family]],
        "sex": MALE_RISK * (male - 0.5),
        "kinship": FAMILY_SPREAD * rng.normal(size=families)[family] * (np.arange(people) < related),
        "linkage": CAUSAL_RISK * (causal - causal.mean()),
    }
    risk = sum((risks[name] for name in artefacts), np.zeros(people))
    persons = pd.DataFrame(
        {"population": population[family], "family": family, "male": 1 * male, "risk": risk}
    )
    kept = (number != tagged * BLOCK) | typed
    return Simulated(
        counts[kept], table[kept], persons, f"rs{tagged * BLOCK}" if "linkage" in artefacts else None
    )
