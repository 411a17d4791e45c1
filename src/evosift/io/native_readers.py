"""What htslib and pgenlib read, as plain blocks. This runs in a child process, and imports little."""

import gzip
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evosift.errors import InputError, import_extra

CALLS_AT_ONCE = 1 << 22
RECORDS_AT_ONCE = 20_000
HARD_CALL_DISTANCE = 0.1
"""A dosage this close to a whole number is that call, as in PLINK 2."""
# What htslib gives for `.`, and for the second allele of a haploid call.
NO_CALL, NO_ALLELE = -1, -2
_FIXED_COLUMNS = 9
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_LEADING_PHASE = re.compile(r"\t[|/]")


@dataclass
class RecordBlock:
    samples: list[str]
    counts: np.ndarray
    """Variants by people: copies of the ALT alleles, or `NO_CALL`."""
    sites: list[tuple[str, str | None, int, list[str], str]] = field(default_factory=list)
    """Chromosome, ID, position, ALT alleles and REF."""
    filtered: int = 0
    from_dosages: int = 0


def vcf_blocks(path: Path) -> Iterator[RecordBlock]:
    """Only the first block names the samples."""
    cyvcf2 = import_extra("cyvcf2", "genetics")
    _check_is_whole(path)
    try:
        reader = cyvcf2.VCF(str(path.absolute()))
        samples = list(reader.samples)
    except Exception as error:  # cyvcf2 raises the bare class.
        raise InputError(f"cannot read {path} as VCF: {error}") from error
    if not samples:
        raise InputError(f"{path} has no samples, so it holds no genotypes")
    shape = min(max(1, CALLS_AT_ONCE // len(samples)), RECORDS_AT_ONCE), len(samples)
    block = RecordBlock(samples, np.empty(shape, np.int8))
    for place, record in _records(path, reader, cyvcf2):
        with _refusing(path, place):
            _add(block, record)
        if len(block.sites) == len(block.counts):
            yield block
            block = RecordBlock([], block.counts)
    block.counts = block.counts[: len(block.sites)]
    yield block


def pgen_blocks(path: Path, people: int, alleles: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks like `RecordBlock.counts`. `alleles` is each variant's number of them."""
    pgenlib = import_extra("pgenlib", "genetics")
    offsets = np.append(0, np.cumsum(alleles)).astype(np.uintp) if alleles.max() > 2 else None
    step = max(1, CALLS_AT_ONCE // people)
    try:
        reader = pgenlib.PgenReader(os.fsencode(path), people, len(alleles), allele_idx_offsets=offsets)
        for start in range(0, len(alleles), step):
            references = np.empty((min(step, len(alleles) - start), people), np.int8)
            reader.read_range(start, start + len(references), references, allele_idx=0)
            yield np.where(references < 0, NO_CALL, 2 - references)
    except RuntimeError as error:
        raise InputError(
            f"cannot read {len(alleles):,} variants and {people:,} people from {path}: it is damaged, cut "
            "short, or belongs to other pvar and psam files"
        ) from error


def _check_is_whole(path: Path) -> None:
    """A blocked gzip file that is cut between blocks is valid gzip. Only its last, empty block is gone."""
    with path.open("rb") as file:
        start = file.read(14)
        file.seek(max(0, path.stat().st_size - len(_BGZF_END)))
        if start[:4] == _BGZF_END[:4] and start[12:] == b"BC" and file.read() != _BGZF_END:
            raise InputError(f"{path} is cut short: it lacks the block that ends a bgzip file")


@contextmanager
def _refusing(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot read {place} of {path}: it is malformed or cut short") from error


def _records(path: Path, reader: Any, cyvcf2: Any) -> Iterator[tuple[str, Any]]:
    """Each record, and where it is."""
    with path.open("rb") as raw, _refusing(path, "all"):
        file: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _BGZF_END[:2] else raw
        if file.peek(3)[:3] == b"BCF":
            yield from ((f"variant {number:,}", record) for number, record in enumerate(reader, start=1))
            return
        # A field that the header does not declare would be read as text. A second declaration is ignored.
        for name in ("DS", "GP"):
            reader.add_to_header(f'##FORMAT=<ID={name},Number=.,Type=Float,Description="">')
        parser = cyvcf2.Writer.from_string(os.devnull, reader.raw_header)
        for place, line in _checked_lines(path, file, _FIXED_COLUMNS + len(reader.samples)):
            with _refusing(path, place):
                record = _parsed(parser, line)
            yield place, record


def _parsed(parser: Any, line: str) -> Any:
    try:
        return parser.variant_from_string(line)
    except Exception:
        # htslib refuses the phase that VCF 4.4 allows before the first allele, as in `|0|1`.
        return parser.variant_from_string(_LEADING_PHASE.sub("\t", line))


def _checked_lines(path: Path, file: Iterable[bytes], columns: int) -> Iterator[tuple[str, str]]:
    """htslib would take a blank line or a comment for a record."""
    lines = enumerate(file, start=1)
    next(line for _, line in lines if line.startswith(b"#CHROM"))
    for number, line in lines:
        if not (line := line.rstrip()):
            continue
        if line.startswith(b"#"):
            raise InputError(f"line {number:,} of {path} is a comment among the records; remove it")
        if (found := line.count(b"\t") + 1) != columns:
            raise InputError(
                f"line {number:,} of {path} is malformed or cut short: it needs {columns:,} columns with "
                f"tabs between them, and has {found:,}"
            )
        yield f"line {number:,}", line.decode(errors="replace")


def _add(block: RecordBlock, record: Any) -> None:
    if record.FILTER is not None:
        block.filtered += 1
        return
    counts = _called(record)
    if (counts < 0).all() and (dosages := _dosages(record)) is not None:
        whole = np.rint(dosages)
        # The margin is for single precision, in which 0.9 is just under.
        is_close = (np.abs(dosages - whole) < HARD_CALL_DISTANCE + 1e-6) & (whole <= 2) & (whole >= 0)
        counts = np.where(is_close, whole, NO_CALL)
        block.from_dosages += 1
    block.counts[len(block.sites)] = counts
    # POS has only 32 bits.
    block.sites.append((record.CHROM, record.ID, record.start + 1, record.ALT, record.REF))


def _called(record: Any) -> np.ndarray:
    if "GT" not in record.FORMAT:
        return np.array(NO_CALL)
    # The last column tells whether the call is phased.
    alleles = record.genotype.array()[:, :-1]
    if alleles.shape[1] > 2:
        raise InputError(
            f"the variant at {record.CHROM}:{record.start + 1} has a call of more than two alleles"
        )
    first = alleles[:, 0]
    second = np.where(alleles[:, -1] == NO_ALLELE, first, alleles[:, -1])
    return np.where(np.minimum(first, second) <= NO_CALL, NO_CALL, np.sign(first) + np.sign(second))


def _dosages(record: Any) -> np.ndarray | None:
    """Each person's expected copies of the ALT alleles, from DS or else from GP."""
    if "DS" in record.FORMAT:
        return record.format("DS", float).sum(axis=1)
    if "GP" in record.FORMAT and (chances := record.format("GP", float)).shape[1] == 3:
        # Even odds of 0 and 2 are no call of 1.
        return np.where(chances.max(axis=1) > 0.5, chances[:, 1] + 2 * chances[:, 2], np.nan)
    return None
