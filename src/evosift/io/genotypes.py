"""Genotype calls packed four to a byte, with what is known about their variants and people."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from evosift.errors import InputError

MISSING = 3
"""Stands for a missing call among the allele counts 0, 1 and 2."""

UNKNOWN_ALLELE = "0"
BLOCK_BYTES = 1 << 20
FINGERPRINT_VARIANTS = 200
MOST_PCS = 50

# Calls keep the two-bit codes of a PLINK bed file, which can so be read without conversion.
_CODE_OF_COUNT = np.array([0b11, 0b10, 0b00, 0b01], np.uint8)
_COUNT_OF_CODE = np.argsort(_CODE_OF_COUNT).astype(np.uint8)
_COUNTS_OF_BYTE = _COUNT_OF_CODE[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3].view(np.uint32).ravel()
_BYTE_OF_COUNTS = (
    _CODE_OF_COUNT[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3] @ 4 ** np.arange(4)
).astype(np.uint8)


def checked_pcs(pcs: Any) -> int | None:
    if pcs is not None and not (isinstance(pcs, Integral) and 0 <= int(pcs) <= MOST_PCS):
        raise InputError(f"`pcs=` must be a whole number from 0 to {MOST_PCS}, not {pcs!r}")
    return None if pcs is None else int(pcs)


def packed_width(people: int) -> int:
    """Bytes for one variant: whole 64-bit words, so that calls can be counted 32 at a time."""
    return -(-people // 32) * 8


def evenly_spread(columns: int) -> slice:
    return slice(None, None, max(1, columns // FINGERPRINT_VARIANTS))


def as_counts(numbers: np.ndarray) -> np.ndarray | None:
    """People-by-variants numbers as `pack_counts` takes them; None unless all are 0, 1, 2 or NaN."""
    if np.fmin.reduce(numbers, axis=None, initial=0) < 0 or np.fmax.reduce(numbers, axis=None, initial=0) > 2:
        return None
    if numbers.dtype.kind == "f":
        numbers = np.fmin(numbers, MISSING)
    counts = numbers.astype(np.uint8)
    return np.ascontiguousarray(counts.T) if (counts == numbers).all() else None


def pack_counts(counts: np.ndarray) -> np.ndarray:
    """Pack allele counts shaped (variants, people). A missing call is `MISSING`, or -1."""
    return _BYTE_OF_COUNTS.take(_pack_codes(counts & MISSING))


def levels_of_codes(low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """From words of the codes' two bits, those of the people with 0, 1 and 2 copies."""
    return [low & high, ~low & high, ~(low | high)]


def _pack_codes(codes: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(codes), 4 * packed_width(codes.shape[1])), np.uint8)
    padded[:, : codes.shape[1]] = codes
    fours = padded.view(np.uint32)
    return (fours | fours >> 6 | fours >> 12 | fours >> 18).astype(np.uint8)


@dataclass(frozen=True, eq=False, repr=False)
class Genotypes:
    """People by variants. Choosing people or variants shares the packed calls and never copies them.

    Attributes
    ----------
    variants
        Indexed by unique ID: `chromosome`, `position`, and the `counted` and `other` alleles.
    samples
        Each person's `FID` and `IID`.
    people
        Each person's other columns, such as phenotypes and covariates.
    notes
        What the reader joined, left out or decided.
    pcs
        How many principal components of ancestry to adjust for; None for those that are real.
    """

    calls: np.ndarray
    stored_variants: np.ndarray
    stored_people: np.ndarray
    variants: pd.DataFrame
    samples: pd.DataFrame
    people: pd.DataFrame
    target: str | None = None
    covariate_names: list[str] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    pcs: int | None = None
    stored_male: np.ndarray | None = None
    """Each stored person's chance of being male, or NaN."""
    stored_pedigree: np.ndarray | None = None
    """For each stored person, numbers for them, their father and their mother; -1 if not named."""

    @classmethod
    def from_packed(cls, calls: np.ndarray, variants: pd.DataFrame, samples: pd.DataFrame) -> Self:
        people = pd.DataFrame(index=samples.index)
        return cls(calls, np.arange(len(variants)), np.arange(len(samples)), variants, samples, people)

    @classmethod
    def from_counts(cls, counts: Any, pcs: int | None = None) -> Self:
        """Pack a people-by-variants array or DataFrame of 0, 1, 2 and NaN. Allele "A" is counted, not "B"."""
        frame = pd.DataFrame(counts)
        levels = as_counts(frame.to_numpy(np.float32, na_value=np.nan))
        if levels is None:
            raise InputError("allele counts must be 0, 1, 2 or missing")
        if not frame.columns.is_unique:
            raise InputError(f"two variants are named {frame.columns[frame.columns.duplicated()][0]!r}")
        variants = pd.DataFrame(
            {"chromosome": "0", "position": np.arange(1, len(levels) + 1), "counted": "A", "other": "B"},
            index=frame.columns,
        )
        samples = pd.DataFrame({"FID": "0", "IID": frame.index.astype(str)})
        return replace(cls.from_packed(pack_counts(levels), variants, samples), pcs=checked_pcs(pcs))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.stored_people), len(self.stored_variants)

    @property
    def columns(self) -> pd.Index:
        return self.variants.index

    @property
    def outcome(self) -> pd.Series:
        """The column of `people` that was named as the target."""
        if self.target is None:
            raise InputError(
                "these genotypes have no outcome: read them with target=..., "
                "which is 'phenotype' for a fam file's"
            )
        return self.people[self.target]

    @property
    def covariates(self) -> pd.DataFrame:
        """The columns of `people` to adjust for. The target is never among them."""
        return self.people[self.covariate_names]

    def __len__(self) -> int:
        return len(self.stored_people)

    def __repr__(self) -> str:
        return f"Genotypes({self.shape[0]:,} people, {self.shape[1]:,} variants)"

    def __getitem__(self, rows: Any) -> Self:
        # scikit-learn's splitters index with `X[rows, ...]`.
        return self.take(rows[0] if isinstance(rows, tuple) and rows[1:] == (...,) else rows)

    def take(self, rows: Any) -> Self:
        """The people at these positions, or where this mask is true."""
        positions = np.arange(len(self))[rows]
        if positions.ndim != 1:
            raise TypeError("choose people with a list of positions, a mask or a slice")
        return replace(
            self,
            stored_people=self.stored_people[positions],
            samples=self.samples.iloc[positions].reset_index(drop=True),
            people=self.people.iloc[positions].reset_index(drop=True),
        )

    def take_variants(self, positions: Any) -> Self:
        """The variants at these positions, or where this mask is true."""
        return replace(
            self, stored_variants=self.stored_variants[positions], variants=self.variants.iloc[positions]
        )

    def select(self, variants: Iterable[Any]) -> Self:
        """The variants with these IDs."""
        names = list(variants)
        positions = self.columns.get_indexer(pd.Index(names, dtype=object))
        if (positions < 0).any():
            hint = (
                "; read with keep_all=True if it was filtered out" if len(self.calls) > self.shape[1] else ""
            )
            raise InputError(f"the genotypes have no variant {names[positions.argmin()]!r}{hint}")
        return self.take_variants(positions)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def counts(self, block: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Allele counts as bytes shaped (variants, people), with `MISSING` for a missing call."""
        stored = _COUNTS_OF_BYTE.take(self.calls[self.stored_variants[block]]).view(np.uint8)
        return stored.take(self.stored_people, axis=1)

    def to_frame(self, variants: Iterable[Any]) -> pd.DataFrame:
        """Copies of the counted allele for these variants, with NaN for a missing call."""
        chosen = self.select(variants)
        return pd.DataFrame(np.array([0.0, 1.0, 2.0, np.nan])[chosen.counts().T], columns=chosen.columns)

    def fingerprint(self) -> pd.DataFrame:
        """Enough variants, from all over the genome, to tell any two people apart."""
        spread = self.take_variants(evenly_spread(self.shape[1]))
        return spread.to_frame(spread.columns)

    def alleles(self, variants: Iterable[Any]) -> dict[Any, tuple[str, str]]:
        """The counted and the other allele of these variants."""
        table = self.select(variants).variants
        return dict(zip(table.index, zip(table["counted"], table["other"], strict=True), strict=True))

    def recoded(self, alleles: Mapping[Any, tuple[str, str]]) -> pd.DataFrame:
        """`to_frame` for a model's variants, counting the allele that the model counts."""
        frame = self.to_frame(alleles)
        for name, present in self.alleles(alleles).items():
            wanted = alleles[name]
            if _same_alleles(present, wanted):
                continue
            if not _same_alleles(present[::-1], wanted):
                raise InputError(
                    f"variant {name!r} has alleles {'/'.join(present)} here but {'/'.join(wanted)} in the "
                    "model; put both on the same strand and build"
                )
            frame[name] = 2 - frame[name]
        return frame

    def tally(self, among: np.ndarray | None = None) -> np.ndarray:
        """How many people, or how many of the mask `among`, have 0, 1, 2 and missing: (variants, 4)."""
        stored = self.stored_people if among is None else self.stored_people[among]
        times = np.bincount(stored, minlength=4 * self.calls.shape[1])
        tally = np.zeros((self.shape[1], 4), np.int32)
        # A resample can hold a person several times; each pass counts everybody who is left once.
        for repeat in range(times.max()):
            mask = _pack_codes((times > repeat)[None]).view(np.uint64)
            for block, words in self._blocks():
                low, high = words & mask, words >> 1 & mask
                both = _count_bits(low & high)
                tally[block, 0] += both
                tally[block, 1] += _count_bits(high) - both
                tally[block, MISSING] += _count_bits(low) - both
        tally[:, 2] = len(stored) - tally.sum(axis=1)
        return tally

    def has_gaps(self) -> bool:
        times = np.bincount(self.stored_people, minlength=4 * self.calls.shape[1])
        mask = _pack_codes((times > 0)[None]).view(np.uint64)
        return any((words & ~(words >> 1) & mask).any() for _, words in self._blocks())

    def _blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        step = max(1, BLOCK_BYTES // self.calls.shape[1])
        for start in range(0, self.shape[1], step):
            block = slice(start, start + step)
            yield block, self.calls[self.stored_variants[block]].view(np.uint64)


def _count_bits(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words).sum(axis=1, dtype=np.int32)


def _same_alleles(present: Iterable[str], wanted: Iterable[str]) -> bool:
    """A file names no allele that nobody in it carries, so an unknown allele matches any."""
    pairs = zip(present, wanted, strict=True)
    return all(one == UNKNOWN_ALLELE or one.upper() == other.upper() for one, other in pairs)
