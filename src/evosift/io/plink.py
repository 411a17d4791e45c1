"""PLINK file sets: calls in a bed or pgen file, variants in a bim or pvar, and people in a fam or psam."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from evosift.errors import InputError, import_extra
from evosift.io.genotypes import BLOCK_BYTES, Genotypes, pack_counts, packed_width
from evosift.io.isolation import in_child
from evosift.io.native_readers import pgen_blocks
from evosift.io.phenotypes import FAM_COLUMN, decode_missing
from evosift.io.variants import filter_notes, variant_table
from evosift.wording import counted

FIRST_SET, SECOND_SET = (".bed", ".bim", ".fam"), (".pgen", ".pvar", ".psam")
SUFFIXES = (*FIRST_SET, *SECOND_SET)
MAGIC = b"\x6c\x1b\x01"
BIM_COLUMNS = ["chromosome", "id", "centimorgans", "position", "counted", "other"]
FAM_COLUMNS = ["FID", "IID", "father", "mother", "sex", FAM_COLUMN]
HEADER_NAMES = {"CHROM": "chromosome", "POS": "position", "ID": "id", "REF": "other", "ALT": "counted"}
HEADER_NAMES |= {"PAT": "father", "MAT": "mother", "SEX": "sex"}
LINES_AT_ONCE = 20_000
NOT_A_NUMBER = ("NA", "na", "NaN", "nan")
NO_PARENT = ("0", "-9", ".", "NA")


def file_set(path: Path) -> list[Path]:
    """The files of calls, variants and people, given any one of them or their common prefix."""
    stem = path.stem if path.suffix in SUFFIXES else path.name
    first, second = ([path.parent / (stem + suffix) for suffix in three] for three in (FIRST_SET, SECOND_SET))
    if path.suffix not in SECOND_SET and (
        path.suffix == ".bed" or first[0].is_file() or not second[0].is_file()
    ):
        return first
    # A pgen file may also come with a compressed pvar file, or with PLINK 1's.
    choices = [second[1], second[1].with_name(second[1].name + ".zst"), first[1]], [second[2], first[2]]
    return [second[0], *(next(filter(Path.is_file, options), options[0]) for options in choices)]


def read_plink(path: Path) -> Genotypes:
    """Read a file set, counting ALT, which is the first allele of a bim file. The phenotype stays text."""
    parts = calls_file, variant_file, people_file = file_set(path)
    for part in parts:
        if not part.is_file():
            first, second, third = (other.suffix[1:] for other in parts)
            raise InputError(
                f"there is no file {part}; PLINK data is a {first}, a {second} and a {third} file together"
            )
    people = pd.concat(_read_columns(people_file, FAM_COLUMNS, ["IID"]))
    people = people.assign(**{name: "0" for name in FAM_COLUMNS[:-1] if name not in people})
    variants, passed = _read_variants(variant_file)
    if calls_file.suffix == ".bed":
        calls = _read_bed(calls_file, len(variants), len(people))
    else:
        calls = _read_pgen(calls_file, variants, len(people))
    phenotypes, notes = _phenotypes(people.drop(columns=[*FAM_COLUMNS[:-1], "SID"], errors="ignore"))
    genotypes = replace(Genotypes.from_packed(calls, variants, people[["FID", "IID"]]), people=phenotypes)
    notes += filter_notes(variants, int((~passed).sum()))
    placed = variants["position"].to_numpy() >= 0
    if unplaced := int((passed & ~placed).sum()):
        notes.append(f"Left out {counted(unplaced, 'variant')} with a negative position, as PLINK does.")
    if not (kept := passed & placed).any():
        raise InputError(f"every variant of {variant_file} fails FILTER or has a negative position")
    return _with_pedigree(genotypes if kept.all() else genotypes.take_variants(kept), people).noting(*notes)


def _read_variants(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """The variants, and whether each passes FILTER."""
    passed = []

    def blocks() -> Iterator[pd.DataFrame]:
        for block in _read_columns(path, BIM_COLUMNS, ["chromosome", "id", "position", "counted", "other"]):
            passed.append(
                block["FILTER"].isin(["PASS", "."]) if "FILTER" in block else np.ones(len(block), bool)
            )
            several = block["counted"].str.contains(",", regex=False)
            block.loc[several, "counted"] = [
                ",".join(sorted(text.split(","))) for text in block["counted"][several]
            ]
            yield block

    return variant_table(blocks()), np.concatenate(passed)


def _phenotypes(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A psam file's columns under their own names. The first is also the default, which stays text."""
    others = cells.drop(columns=FAM_COLUMN, errors="ignore")
    others = others.mask(others.isin(NOT_A_NUMBER))
    for name in others.columns:
        with suppress(ValueError):
            others[name] = pd.to_numeric(others[name])
    others, notes = decode_missing(others, others.columns)
    default = cells.get(FAM_COLUMN, cells.iloc[:, 0] if cells.shape[1] else "0")
    return others.assign(**{FAM_COLUMN: default}), notes


def _with_pedigree(genotypes: Genotypes, people: pd.DataFrame) -> Genotypes:
    """Add the sex and the parents that a fam or psam file gives. Parents are named within a family."""
    sex = people["sex"].str.upper().map({"1": "male", "M": "male", "2": "female", "F": "female"})
    names = [(people["FID"] + " " + people[who]) for who in ("IID", "father", "mother")]
    pedigree = pd.factorize(pd.concat(names))[0].reshape(3, -1).T
    pedigree[:, 1:][people[["father", "mother"]].isin(NO_PARENT)] = -1
    return replace(genotypes, people=genotypes.people.assign(sex=sex), stored_pedigree=pedigree)


def _read_columns(path: Path, default: list[str], needed: list[str]) -> Iterator[pd.DataFrame]:
    """Blocks of lines, every cell but the position as text. Without a header, the columns are `default`."""
    names = default
    try:
        with _opened(path) as file:
            skipped, names = _header(file, default)
        if absent := [name for name in needed if name not in names]:
            raise ValueError(f"its header has no {absent[0]}")
        types = {place: "int64" if name == "position" else "str" for place, name in enumerate(names)}
        with (
            _opened(path) as file,
            pd.read_csv(
                file,
                sep=r"\s+",
                header=None,
                skiprows=skipped,
                usecols=range(len(names)) if skipped else None,
                dtype=types,
                na_filter=False,
                quoting=csv.QUOTE_NONE,
                chunksize=LINES_AT_ONCE,
            ) as blocks,
        ):
            for block in blocks:
                wrong = (block.iloc[:, -1] == "") | (block.shape[1] != len(names))
                if wrong.any():
                    raise ValueError(f"line {block.index[wrong][0] + skipped + 1} does not")
                yield block.set_axis(names, axis=1)
    except (ValueError, OverflowError) as error:
        expected = f"{path} must have {len(names)} columns on every line ({', '.join(names[:12])})"
        raise InputError(f"{expected}: {str(error).strip()}") from error


def _opened(path: Path) -> IO[str]:
    if path.suffix != ".zst":
        return path.open(encoding="utf-8-sig", errors="replace")
    import pyarrow

    return io.TextIOWrapper(pyarrow.input_stream(path, compression="zstd"), "utf-8", "replace")


def _header(file: IO[str], default: list[str]) -> tuple[int, list[str]]:
    """The lines before the data, and the columns to read."""
    for number, line in enumerate(file, start=1):
        cells = line.split()
        if line.startswith(("#CHROM", "#FID", "#IID")):
            names = [cell.removeprefix("#") for cell in takewhile(lambda cell: cell != "INFO", cells)]
            if len(set(names)) < len(names):
                raise ValueError("its header repeats a name")
            return number, [HEADER_NAMES.get(name, name) for name in names]
        if cells and not line.startswith("#"):
            # PLINK lets a bim file go without the centimorgans.
            return number - 1, [name for name in default if name != "centimorgans" or len(cells) != 5]
    return 0, default


def _read_pgen(path: Path, variants: pd.DataFrame, people: int) -> np.ndarray:
    import_extra("pgenlib", "genetics")
    alleles = variants["counted"].str.count(",").to_numpy(int) + 2
    calls, done = np.empty((len(variants), packed_width(people)), np.uint8), 0
    for counts in in_child(pgen_blocks, path, people, alleles):
        calls[done : done + len(counts)] = pack_counts(counts)
        done += len(counts)
    return calls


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
