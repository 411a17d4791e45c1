"""VCF and BCF files, packed a few records at a time."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from evosift.errors import InputError, import_extra
from evosift.io.genotypes import UNKNOWN_ALLELE, Genotypes, pack_counts, packed_width
from evosift.io.isolation import in_child
from evosift.io.native_readers import HARD_CALL_DISTANCE, vcf_blocks
from evosift.io.variants import NO_ID, filter_notes, variant_table

SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
COLUMNS = ["chromosome", "id", "position", "counted", "other"]


def read_vcf(path: Path) -> Genotypes:
    """Count the alleles that differ from the reference. A haploid call counts twice, as in PLINK."""
    import_extra("cyvcf2", "genetics")
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    names: list[str] = []
    packed, seen = bytearray(), Counter[str]()

    def descriptions() -> Iterator[pd.DataFrame]:
        for block in in_child(vcf_blocks, path):
            names.extend(block.samples)
            seen.update(filtered=block.filtered, dosages=block.from_dosages)
            if block.sites:
                packed.extend(pack_counts(block.counts).tobytes())
                sites = [
                    (
                        chromosome,
                        name or NO_ID,
                        position,
                        ",".join(sorted(alternates)) or UNKNOWN_ALLELE,
                        other,
                    )
                    for chromosome, name, position, alternates, other in block.sites
                ]
                yield pd.DataFrame(sites, columns=COLUMNS)
        if not packed:
            raise InputError(f"{path} has no variants" + " that pass FILTER" * bool(seen["filtered"]))

    variants = variant_table(descriptions())
    samples = pd.DataFrame({"FID": "0", "IID": pd.Series(names, dtype=str)})
    calls = np.frombuffer(packed, np.uint8).reshape(-1, packed_width(len(samples)))
    notes = filter_notes(variants, seen["filtered"])
    if seen["dosages"]:
        notes.append(
            f"At {seen['dosages']:,} variants with dosages only, one within {HARD_CALL_DISTANCE:g} of a "
            "whole number is that call, and any other is missing."
        )
    return Genotypes.from_packed(calls, variants, samples).noting(*notes)
