"""VCF and BCF files, packed a few records at a time."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import InputError, import_extra
from evosift.io.genotypes import MISSING, UNKNOWN_ALLELE, Genotypes, pack_counts, packed_width
from evosift.io.variants import NO_ID, variant_table

SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
COLUMNS = ["chromosome", "id", "position", "counted", "other"]
CALLS_AT_ONCE = 1 << 22
RECORDS_AT_ONCE = 20_000
# What htslib gives for `.`, and for the second allele of a haploid call.
NO_CALL, NO_ALLELE = -1, -2


def read_vcf(path: Path) -> Genotypes:
    """Count the alleles that differ from the reference. A haploid call counts twice, as in PLINK."""
    cyvcf2 = import_extra("cyvcf2", "genetics")
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        reader = cyvcf2.VCF(str(path.absolute()))
        samples = pd.DataFrame({"FID": "0", "IID": pd.Series(reader.samples, dtype=str)})
    except Exception as error:  # cyvcf2 raises the bare class.
        raise InputError(f"cannot read {path} as VCF: {error}") from error
    with closing(reader):
        if samples.empty:
            raise InputError(f"{path} has no samples, so it holds no genotypes")
        packed = bytearray()
        variants = variant_table(_blocks(_records(reader, path), len(samples), packed))
    calls = np.frombuffer(packed, np.uint8).reshape(-1, packed_width(len(samples)))
    genotypes = Genotypes.from_packed(calls, variants, samples)
    if several := variants["counted"].str.contains(",").sum():
        return genotypes.noting(f"At {several:,} variants with several ALT alleles, all are counted as one.")
    return genotypes


def _records(reader: Any, path: Path) -> Iterator[tuple[tuple[Any, ...], np.ndarray | int]]:
    """Each variant's `COLUMNS` and allele counts."""
    read = 0
    try:
        for record in reader:
            alternates = ",".join(sorted(record.ALT)) or UNKNOWN_ALLELE
            yield (
                (record.CHROM, record.ID or NO_ID, record.POS, alternates, record.REF),
                _count_alternates(record),
            )
            read += 1
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"cannot read variant {read + 1:,} of {path}: it is malformed or cut short"
        ) from error
    if not read:
        raise InputError(f"{path} has no variants")


def _blocks(records: Iterator[Any], people: int, packed: bytearray) -> Iterator[pd.DataFrame]:
    """Yield the variants' descriptions, and add their calls to `packed`."""
    counts = np.empty((min(max(1, CALLS_AT_ONCE // people), RECORDS_AT_ONCE), people), np.uint8)
    while True:
        described = []
        for row, (description, alternates) in enumerate(islice(records, len(counts))):
            described.append(description)
            counts[row] = alternates
        if not described:
            return
        packed += pack_counts(counts[: len(described)]).tobytes()
        yield pd.DataFrame(described, columns=COLUMNS)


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
