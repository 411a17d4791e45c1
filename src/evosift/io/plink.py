"""PLINK 1 file sets: calls in a bed file, variants in a bim file and people in a fam file."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.io.genotypes import BLOCK_BYTES, Genotypes, packed_width
from evosift.io.variants import variant_table

SUFFIXES = (".bed", ".bim", ".fam")
MAGIC = b"\x6c\x1b\x01"
BIM_COLUMNS = ["chromosome", "id", "centimorgans", "position", "counted", "other"]
FAM_COLUMNS = ["FID", "IID", "father", "mother", "sex", "phenotype"]
LINES_AT_ONCE = 20_000


def file_set(path: Path) -> list[Path]:
    """The bed, bim and fam files, given any one of them or their common prefix."""
    stem = path.stem if path.suffix in SUFFIXES else path.name
    return [path.parent / (stem + suffix) for suffix in SUFFIXES]


def read_plink(path: Path) -> Genotypes:
    """Read a file set, counting the first allele of the bim file. The phenotype stays text."""
    bed, bim, fam = file_set(path)
    for part in (bed, bim, fam):
        if not part.is_file():
            raise InputError(f"there is no file {part}; PLINK data is a bed, a bim and a fam file together")
    people = pd.concat(_read_columns(fam, FAM_COLUMNS))
    variants = variant_table(_read_columns(bim, BIM_COLUMNS))
    genotypes = Genotypes.from_packed(
        _read_bed(bed, len(variants), len(people)), variants, people[["FID", "IID"]]
    )
    sex = people["sex"].map({"1": "male", "2": "female"})
    return replace(genotypes, people=people[["phenotype"]].assign(sex=sex))


def _read_columns(path: Path, names: list[str]) -> Iterator[pd.DataFrame]:
    """Blocks of lines, every cell but the position as text."""
    types = {place: "int64" if name == "position" else "str" for place, name in enumerate(names)}
    try:
        with pd.read_csv(
            path,
            sep=r"\s+",
            header=None,
            dtype=types,
            na_filter=False,
            quoting=csv.QUOTE_NONE,
            encoding_errors="replace",
            chunksize=LINES_AT_ONCE,
        ) as blocks:
            for block in blocks:
                wrong = (block.iloc[:, -1] == "") | (block.shape[1] != len(names))
                if wrong.any():
                    raise ValueError(f"line {block.index[wrong][0] + 1} does not")
                yield block.set_axis(names, axis=1)
    except (ValueError, OverflowError) as error:
        expected = f"{path} must have {len(names)} columns on every line ({', '.join(names)})"
        raise InputError(f"{expected}: {str(error).strip()}") from error


def _read_bed(path: Path, variants: int, people: int) -> np.ndarray:
    width = -(-people // 4)
    size, expected = path.stat().st_size, len(MAGIC) + variants * width
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path} is not a variant-major PLINK bed file; plink --make-bed writes one")
        if size != expected:
            raise InputError(
                f"{path} has {size:,} bytes, but {variants:,} variants and {people:,} people need "
                f"{expected:,}: it is cut short, or belongs to other bim and fam files"
            )
        calls = np.zeros((variants, packed_width(people)), np.uint8)
        step = max(1, BLOCK_BYTES // width)
        for start in range(0, variants, step):
            block = np.frombuffer(file.read(step * width), np.uint8)
            calls[start : start + step, :width] = block.reshape(-1, width)
    return calls
