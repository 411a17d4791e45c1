"""The options of commands that read genotypes or run for long. Importing this loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from evosift.errors import InputError

if TYPE_CHECKING:
    from evosift.io.genotypes import Genotypes

TableOrGenotypes = Annotated[
    Path,
    Parameter(
        help="Genotypes (.bed, .pgen, .vcf[.gz], .bcf), or a table: CSV, Excel, Parquet, SPSS, Stata or SAS.",
        allow_leading_hyphen=True,
    ),
]
Scheduler = Annotated[str | None, Parameter(help="The address of a Dask scheduler, to run on its workers.")]
Checkpoint = Annotated[
    Path | None, Parameter(help="A file that records progress; the same command carries on from it.")
]


@Parameter(name="*", group="Reading genotypes")
@dataclass(frozen=True, kw_only=True)
class GenotypeReading:
    """How to read PLINK and VCF files.

    Parameters
    ----------
    pheno
        A table with people named in its IID column. Its columns besides the target are covariates, unless
        --adjust or --ignore says otherwise.
    min_maf
        Leave out variants whose minor allele frequency is below this.
    max_missing
        Leave out variants with more than this share of calls missing.
    pcs
        How many principal components of ancestry to adjust for. By default, those that are real.
    """

    pheno: Path | None = None
    min_maf: float = 0.0
    max_missing: float = 1.0
    pcs: int | None = None

    def read(
        self,
        file: Path,
        target: str | None,
        covariates: Sequence[str] = (),
        ignore: Sequence[str] = (),
        group: str | None = None,
    ) -> "Genotypes":
        """Read FILE with its outcome: `target`, or else the fam file's phenotype."""
        from evosift.io.genotype_files import read_genotypes
        from evosift.io.phenotypes import FAM_COLUMN

        if target is None and self.pheno is not None:
            raise InputError(f"--pheno needs --target, to name the outcome's column in {self.pheno}")
        return read_genotypes(
            file,
            pheno=self.pheno,
            target=FAM_COLUMN if target is None else target,
            covariates=covariates or None,
            ignore=ignore,
            group=group,
            min_maf=self.min_maf,
            max_missing=self.max_missing,
            pcs=self.pcs,
        )

    def inputs(self, file: Path) -> list[Path]:
        """Every file that is read, and so must not be overwritten."""
        from evosift.io.genotype_files import source_files

        return [*source_files(file), *([] if self.pheno is None else [self.pheno])]

    def refuse_for_table(self, file: Path) -> None:
        if self != DEFAULT_GENOTYPE_READING:
            raise InputError(
                f"--pheno, --min-maf, --max-missing and --pcs are for PLINK and VCF files, not {file}"
            )


DEFAULT_GENOTYPE_READING = GenotypeReading()
