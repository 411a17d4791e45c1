"""VCF and BCF files, packed a few records at a time."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.genotypes import MISSING, UNKNOWN_ALLELE, Genotypes, pack_counts, packed_width
from evosift.data.variants import NO_ID, variant_table
from evosift.errors import InputError, import_extra

SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
CALLS_AT_ONCE = 1 << 21
# What htslib gives for `.`, and for the second allele of a haploid call.
NO_CALL, NO_ALLELE = -1, -2


def read_vcf(path: Path) -> Genotypes:
    """Count the alleles that differ from the reference. A haploid call counts twice, as in PLINK."""
    cyvcf2 = import_extra("cyvcf2", "genetics")
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        reader = cyvcf2.VCF(str(path.absolute()))
    except Exception as error:  # cyvcf2 raises the bare class.
        raise InputError(f"cannot read {path} as VCF: {error}") from error
    with closing(reader):
        samples = pd.DataFrame({"FID": "0", "IID": pd.Series(reader.samples, dtype=str)})
        if samples.empty:
            raise InputError(f"{path} has no samples, so it holds no genotypes")
        packed = bytearray()
        blocks = []
        for records, counts in _blocks(_records(reader, path), len(samples)):
            blocks.append(pd.DataFrame(records, columns=["chromosome", "id", "position", "counted", "other"]))
            packed += pack_counts(counts).tobytes()
    if not blocks:
        raise InputError(f"{path} has no variants")
    variants = variant_table(pd.concat(blocks, ignore_index=True))
    calls = np.frombuffer(packed, np.uint8).reshape(-1, packed_width(len(samples)))
    genotypes = Genotypes.from_packed(calls, variants, samples)
    if several := variants["counted"].str.contains(",").sum():
        return genotypes.noting(f"At {several:,} variants with several ALT alleles, all are counted as one.")
    return genotypes


def _records(reader: Any, path: Path) -> Iterator[Any]:
    read = 0
    try:
        for record in reader:
            read += 1
            yield record
    except Exception as error:
        raise InputError(
            f"cannot read variant {read + 1:,} of {path}: it is malformed or cut short"
        ) from error


def _blocks(records: Iterator[Any], people: int) -> Iterator[tuple[list[tuple[Any, ...]], np.ndarray]]:
    counts = np.empty((max(1, CALLS_AT_ONCE // people), people), np.uint8)
    described: list[tuple[Any, ...]] = []
    for record in records:
        counts[len(described)] = _count_alternates(record)
        alternates = ",".join(sorted(record.ALT)) or UNKNOWN_ALLELE
        described.append((record.CHROM, record.ID or NO_ID, record.POS, alternates, record.REF))
        if len(described) == len(counts):
            yield described, counts
            described = []
    if described:
        yield described, counts[: len(described)]


def _count_alternates(record: Any) -> np.ndarray | int:
    if "GT" not in record.FORMAT:
        return MISSING
    # The last column tells whether the call is phased.
    alleles = record.genotype.array()[:, :-1]
    if alleles.shape[1] > 2:
        raise InputError(f"the variant at {record.CHROM}:{record.POS} has a call of more than two alleles")
    first = alleles[:, 0]
    second = np.where(alleles[:, -1] == NO_ALLELE, first, alleles[:, -1])
    return np.where(np.minimum(first, second) <= NO_CALL, MISSING, np.sign(first) + np.sign(second))
