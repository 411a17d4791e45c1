"""From a PLINK or VCF file, and perhaps a phenotype file, to genotypes that are ready to search."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from evosift.errors import InputError
from evosift.io import plink, vcf
from evosift.io.chromosomes import SEX_COLUMN, code_by_sex
from evosift.io.genotypes import Genotypes, checked_pcs
from evosift.io.names import find_columns, match_names, name_key
from evosift.io.phenotypes import FAM_COLUMN, decode_fam_phenotype, join_phenotypes, read_phenotypes
from evosift.io.variants import filter_variants
from evosift.wording import listed


def is_genotype_file(path: Path) -> bool:
    """Whether this names a VCF or BCF file, one file of a PLINK set, or the prefix of a set."""
    if _is_vcf(path) or path.suffix in plink.SUFFIXES:
        return True
    return not path.is_file() and plink.file_set(path)[0].is_file()


def source_files(path: Path) -> list[Path]:
    """Every file that reading `path` opens."""
    return plink.file_set(path) if is_genotype_file(path) and not _is_vcf(path) else [path]


def read_genotypes(
    path: str | PathLike[str],
    *,
    pheno: str | PathLike[str] | pd.DataFrame | None = None,
    target: str | None = None,
    covariates: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    group: str | None = None,
    min_maf: float = 0.0,
    max_missing: float = 1.0,
    keep_all: bool = False,
    pcs: int | None = None,
) -> Genotypes:
    """Read PLINK or VCF genotypes into packed form. The result's `notes` say what was left out, and why.

    Parameters
    ----------
    path
        A .bed or .pgen file or the prefix of its set, or a .vcf, .vcf.gz or .bcf file.
    pheno
        A table of phenotypes and covariates, with people named in `IID` and, optionally, `FID`.
    target
        The column that becomes `outcome`; "phenotype" is the fam file's. People who lack it are left out.
    covariates
        The columns to adjust for. With a target, the default is every other column of `pheno`.
    ignore
        Columns or variants to leave out.
    group
        A column that tells relatives or repeated samples apart, and so is no covariate. May be "FID".
    min_maf, max_missing
        The lowest minor allele frequency, and the largest share of missing calls, that a variant may have.
    keep_all
        Keep even the variants that do not vary, as prediction needs.
    pcs
        How many principal components of ancestry the tests adjust for. By default, those that are real.
    """
    if not (0 <= min_maf <= 0.5 and 0 <= max_missing <= 1):
        raise InputError(f"min_maf must be 0 to 0.5 and max_missing 0 to 1, not {min_maf} and {max_missing}")
    pcs = checked_pcs(pcs)
    genotypes, offered = _read_joined(Path(path), pheno, target)
    if group in ("FID", "IID"):
        genotypes = replace(genotypes, people=genotypes.people.assign(**{group: genotypes.samples[group]}))
    if target is not None:
        genotypes = _with_target(genotypes, target, has_pheno=pheno is not None)
    genotypes, ignored = _without(genotypes, _as_list(ignore))
    uses_sex = SEX_COLUMN not in map(name_key, [genotypes.target, *ignored])
    genotypes = replace(genotypes, pcs=pcs, stored_male=genotypes.stored_male if uses_sex else None)
    if covariates is None:
        apart = [genotypes.target, *_spelt(genotypes, [] if group is None else [group])]
        covariates = [] if target is None else [name for name in offered if name not in apart]
    genotypes = _with_covariates(
        genotypes, [name for name in _spelt(genotypes, _as_list(covariates)) if name not in ignored]
    )
    return genotypes if keep_all else filter_variants(genotypes, min_maf, max_missing)


def _read_joined(
    path: Path, pheno: str | PathLike[str] | pd.DataFrame | None, target: str | None
) -> tuple[Genotypes, list[str]]:
    """The genotypes, and the columns that the phenotype table adds."""
    if pheno is None:
        return _read_calls(path, uses_fam=name_key(target) == FAM_COLUMN), []
    table, notes = read_phenotypes(pheno if isinstance(pheno, pd.DataFrame) else Path(pheno), target)
    offered = list(table.columns.drop(["FID", "IID"], errors="ignore"))
    uses_fam = name_key(target) == FAM_COLUMN and match_names([target], offered) == [None]
    return join_phenotypes(_read_calls(path, uses_fam).noting(*notes), table), offered


def _spelt(genotypes: Genotypes, names: list[str]) -> list[str]:
    """Names of the people's columns, as the files spell them."""
    columns = list(genotypes.people.columns)
    return [columns[place] for place in find_columns(names, columns)]


def _is_vcf(path: Path) -> bool:
    return path.name.lower().endswith(vcf.SUFFIXES)


def _as_list(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _read_calls(path: Path, uses_fam: bool) -> Genotypes:
    if _is_vcf(path):
        return code_by_sex(vcf.read_vcf(path))
    if path.is_file() and not is_genotype_file(path):
        raise InputError(f"{path} is not a .bed, .pgen, .vcf, .vcf.gz or .bcf file")
    return decode_fam_phenotype(code_by_sex(plink.read_plink(path)), plink.file_set(path)[2], uses_fam)


def _with_target(genotypes: Genotypes, target: str, has_pheno: bool) -> Genotypes:
    if not has_pheno and match_names([target], list(genotypes.people.columns)) == [None]:
        raise InputError(f"the genotype file has no column {target!r}; give a phenotype file with `pheno=`")
    [target] = _spelt(genotypes, [target])
    known = genotypes.people[target].notna().to_numpy()
    if not known.any():
        raise InputError(f"nobody with genotypes has a value of {target!r}")
    if not known.all():
        genotypes = genotypes.take(known).noting(f"Left out {(~known).sum():,} people with no {target!r}.")
    return replace(genotypes, target=target)


def _without(genotypes: Genotypes, ignore: list[str]) -> tuple[Genotypes, list[str]]:
    """Drop the names that are variants. Returns the others too, which must be columns of the people."""
    if not ignore:
        return genotypes, []
    dropped = genotypes.columns.isin(ignore)
    variants = set(genotypes.columns[dropped])
    return genotypes.take_variants(~dropped), _spelt(
        genotypes, [name for name in ignore if name not in variants]
    )


def _with_covariates(genotypes: Genotypes, names: list[str]) -> Genotypes:
    if genotypes.target in names:
        raise InputError(f"{genotypes.target!r} cannot be both the target and a covariate")
    if names:
        genotypes = genotypes.noting(f"Covariates: {listed(names, 12)}.")
    return replace(genotypes, covariate_names=names)
