"""Ancestry, sex and kinship together: what could link genotypes to an outcome that they do not cause."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from evosift.blas import one_blas_thread
from evosift.data.cohort.ancestry import principal_components
from evosift.data.cohort.kinship import Relatives, find_relatives
from evosift.data.cohort.markers import choose_markers
from evosift.io.genotypes import Genotypes
from evosift.wording import counted, joined

_COMPONENT_NAME = re.compile(r"(.*[_. ])?(pca?|ev|mds|eigenvec(tor)?)[_. ]?0*1(_avg)?", re.IGNORECASE)
_DEGREES = ("of twins or duplicates", "of the first degree", "of the second degree")


@dataclass(frozen=True)
class Cohort:
    components: np.ndarray
    """Components by people."""
    male: np.ndarray | None
    """Each person's chance of being male, if people differ in it."""
    relatives: Relatives
    notes: tuple[str, ...] = ()

    @classmethod
    def plain(cls, people: int) -> "Cohort":
        return cls(np.empty((0, people)), None, Relatives.none(people))

    @property
    def nuisance(self) -> np.ndarray:
        """Variables by people."""
        return self.components if self.male is None else np.vstack([self.components, self.male])


def survey(genotypes: Genotypes, covariates: Iterable[Hashable], n_jobs: int | None = None) -> Cohort:
    """Covariates with names such as PC1 are taken for the user's own components."""
    markers, count, notes = choose_markers(genotypes, n_jobs), genotypes.pcs, []
    relatives = find_relatives(genotypes, markers.genotypes if markers else None, n_jobs)
    if count is None and any(_COMPONENT_NAME.fullmatch(str(name)) for name in covariates):
        count = 0
        notes.append("The covariates include principal components, so no others were computed.")
    components = np.empty((0, len(genotypes)))
    if markers is not None and count != 0:
        # One thread sums in one order, so the result is the same with any number of cores.
        with one_blas_thread():
            components = principal_components(markers, relatives.unrelated(), count)
    elif count:
        notes.append("There are too few common, unlinked variants for principal components.")
    male = _known_sex(genotypes)
    adjusted = ["sex"] * (male is not None)
    if markers is not None and len(components):
        source = (
            f"{counted(len(components), 'principal component')} of {len(markers.kept):,} unlinked variants"
        )
        adjusted.append(f"ancestry ({source})")
    if adjusted:
        notes.append(f"Tests are adjusted for {joined(adjusted)}.")
    if len(relatives.pairs):
        notes.append(_describe(relatives))
    return Cohort(components, male, relatives, tuple(notes))


def _known_sex(genotypes: Genotypes) -> np.ndarray | None:
    if genotypes.stored_male is None:
        return None
    male = genotypes.stored_male[genotypes.stored_people]
    known = male[~np.isnan(male)]
    return np.nan_to_num(male, nan=known.mean()) if len(known) and np.ptp(known) > 0.5 else None


def _describe(relatives: Relatives) -> str:
    sizes, pairs = np.bincount(relatives.families), np.bincount(relatives.degrees, minlength=len(_DEGREES))
    kinds = [f"{counted(count, 'pair')} {kind}" for count, kind in zip(pairs, _DEGREES, strict=True) if count]
    return (
        f"{sizes[sizes > 1].sum():,} people are relatives, and count as "
        f"{counted(len(sizes[sizes > 1]), 'group')}: {joined(kinds)}."
    )
