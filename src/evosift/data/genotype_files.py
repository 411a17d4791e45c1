"""From a PLINK or VCF file, and perhaps a phenotype file, to genotypes that are ready to search."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from evosift.data import plink, vcf
from evosift.data.genotypes import Genotypes
from evosift.data.phenotypes import FAM_COLUMN, decode_fam_phenotype, join_phenotypes, read_phenotypes
from evosift.data.variants import filter_variants
from evosift.errors import InputError, require_columns


def is_genotype_file(path: Path) -> bool:
    """Whether this names a VCF or BCF file, one file of a PLINK set, or the prefix of a set."""
    if _is_vcf(path) or path.suffix in (*plink.SUFFIXES, ".pgen"):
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
) -> Genotypes:
    """Read PLINK or VCF genotypes into packed form. The result's `notes` say what was left out, and why.

    Parameters
    ----------
    path
        A .bed file or the prefix of its set, or a .vcf, .vcf.gz or .bcf file.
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
    """
    if not (0 <= min_maf <= 0.5 and 0 <= max_missing <= 1):
        raise InputError(f"min_maf must be 0 to 0.5 and max_missing 0 to 1, not {min_maf} and {max_missing}")
    table, notes = None, list[str]()
    if pheno is not None:
        table, notes = read_phenotypes(pheno if isinstance(pheno, pd.DataFrame) else Path(pheno), target)
    offered = [] if table is None else list(table.columns.drop(["FID", "IID"], errors="ignore"))
    genotypes = _read_calls(Path(path), uses_fam=target == FAM_COLUMN and target not in offered).noting(
        *notes
    )
    if table is not None:
        genotypes = join_phenotypes(genotypes, table)
    if group in ("FID", "IID"):
        genotypes = replace(genotypes, people=genotypes.people.assign(**{group: genotypes.samples[group]}))
    if target is not None:
        genotypes = _with_target(genotypes, target, has_pheno=table is not None)
    if covariates is None:
        covariates = [] if target is None else [name for name in offered if name not in (target, group)]
    genotypes = _with_columns(genotypes, _listed(covariates), _listed(ignore), group)
    return genotypes if keep_all else filter_variants(genotypes, min_maf, max_missing)


def _is_vcf(path: Path) -> bool:
    return path.name.lower().endswith(vcf.SUFFIXES)


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _read_calls(path: Path, uses_fam: bool) -> Genotypes:
    if _is_vcf(path):
        return vcf.read_vcf(path)
    if path.suffix == ".pgen":
        raise InputError(f"{path} is in PLINK 2's format; plink2 --make-bed turns it into a bed file")
    if path.is_file() and not is_genotype_file(path):
        raise InputError(f"{path} is not a .bed, .vcf, .vcf.gz or .bcf file")
    return decode_fam_phenotype(plink.read_plink(path), plink.file_set(path)[2], uses_fam)


def _with_target(genotypes: Genotypes, target: str, has_pheno: bool) -> Genotypes:
    if target not in genotypes.people.columns and not has_pheno:
        raise InputError(f"the genotype file has no column {target!r}; give a phenotype file with --pheno")
    require_columns([target], genotypes.people.columns)
    known = genotypes.people[target].notna().to_numpy()
    if not known.any():
        raise InputError(f"nobody with genotypes has a value of {target!r}")
    if not known.all():
        genotypes = genotypes.take(known).noting(f"Left out {(~known).sum():,} people with no {target!r}.")
    return replace(genotypes, target=target)


def _with_columns(
    genotypes: Genotypes, covariates: list[str], ignore: list[str], group: str | None
) -> Genotypes:
    if genotypes.target in covariates:
        raise InputError(f"{genotypes.target!r} cannot be both the target and a covariate")
    columns = genotypes.people.columns
    require_columns([*covariates, *([] if group is None else [group])], columns)
    if variants := [name for name in ignore if name not in columns]:
        dropped = genotypes.columns.isin(variants)
        require_columns(variants, [*columns, *genotypes.columns[dropped]])
        genotypes = genotypes.take_variants(~dropped)
    covariates = [name for name in covariates if name not in ignore]
    if covariates:
        genotypes = genotypes.noting(f"Covariates: {', '.join(map(str, covariates))}.")
    return replace(genotypes, covariate_names=covariates)
