"""`evosift scan`."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from evosift.cli.genotype_options import (
    DEFAULT_GENOTYPE_READING,
    Checkpoint,
    GenotypeReading,
    Scheduler,
    TableOrGenotypes,
)
from evosift.cli.options import DEFAULT_READING, Adjust, Ignore, Jobs, Json, Reading, tell_notes
from evosift.cli.outcome_options import DEFAULT_KIND, OutcomeKind
from evosift.cli.outputs import as_json, check_files
from evosift.cli.terminal import progress_bar, show, tell
from evosift.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

ROWS_SHOWN, ROWS_IN_FULL = 10, 3
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def scan(
    file: TableOrGenotypes,
    /,
    *,
    target: str | None = None,
    order: Literal[2, 3] = 2,
    top: int = 100,
    adjust: Adjust = (),
    ignore: Ignore = (),
    kind: OutcomeKind = DEFAULT_KIND,
    out: Path | None = None,
    plot: Path | None = None,
    json: Json = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    max_time: float | None = None,
    genotypes: GenotypeReading = DEFAULT_GENOTYPE_READING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Test every pair or triple of variants, or columns, for what it adds to its members alone.

    Parameters
    ----------
    target
        The column that holds the outcome. For PLINK files, the default is the fam file's phenotype.
    order
        2 for pairs, 3 for triples.
    top
        How many findings to keep.
    out
        Write the findings to this CSV file.
    plot
        Draw the findings, and a QQ plot, in this PNG, SVG or PDF file.
    max_time
        Stop after this many seconds with the best so far, as Ctrl-C does.
    """
    from evosift.parallel import cluster
    from evosift.scans import scanning

    if plot is not None and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"--plot must end in .png, .svg or .pdf, unlike {plot}")
    check_files({"--out": out, "--plot": plot, "--checkpoint": checkpoint}, genotypes.inputs(file))
    with cluster(scheduler):
        X, y, covariates = _read(file, target, adjust, ignore, genotypes, reading)
        with progress_bar("Scanning") as progress, warnings.catch_warnings():
            warnings.simplefilter("ignore", scanning.PartialScanWarning)
            table = scanning.scan(
                X,
                y,
                order,
                top,
                covariates=covariates,
                **kind.arguments(),
                n_jobs=jobs,
                max_time=max_time,
                checkpoint=checkpoint,
                progress=progress,
                announce=_announce,
            )
        _report(table, out, plot, json)
    if table.attrs["interrupted"]:
        raise KeyboardInterrupt


def _read(
    file: Path,
    target: str | None,
    covariates: tuple[str, ...],
    ignore: tuple[str, ...],
    genotypes: GenotypeReading,
    reading: Reading,
) -> tuple[Any, Any, Any]:
    from dataclasses import replace

    from evosift.io.genotype_files import is_genotype_file
    from evosift.io.names import find_columns
    from evosift.io.reading import split_table

    if is_genotype_file(file):
        packed = genotypes.read(file, target, covariates, ignore)
        for note in packed.notes:
            tell(note)
        return replace(packed, notes=()), None, None
    genotypes.refuse_for_table(file)
    if target is None:
        raise InputError("a table needs --target, to name the outcome's column")
    X, y, _ = split_table(reading.read(file, target, ignore), target, ignore=ignore)
    tell_notes(X)
    return X, y, list(X.columns[find_columns(covariates, list(X.columns))])


def _announce(tests: int, seconds: float) -> None:
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    unit, length = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    wait = f"about {max(2, seconds / length):,.0f} {unit}"
    tell(f"{tests:,} combinations to test: {wait}. Ctrl-C keeps the best so far.")


def _report(table: "pd.DataFrame", out: Path | None, plot: Path | None, json: bool) -> None:
    from evosift.io.writing import write_table
    from evosift.stats.evidence import THRESHOLD

    if out is not None:
        write_table(table, out)
    if json:
        summary = {str(name): value for name, value in table.attrs.items()}
        print(as_json({**summary, "combinations": table.to_dict("records")}), end="")
    elif out is None and not sys.stdout.isatty():
        write_table(table, None)
    elif str(out) != "-" and len(table):
        show(_as_text(table if out is None else table.head(ROWS_SHOWN)))
    tell_notes(table)
    found = int((table["evidence"] > THRESHOLD).sum())
    verdict = f"Findings: {found:,} of the {len(table):,} best" if found else "Nothing found: no combinations"
    tell(f"{verdict} have evidence above {THRESHOLD:.1f} bits.")
    if plot is not None:
        from evosift.report.scan_figure import save_scan_figure

        save_scan_figure(table, plot)


def _as_text(table: "pd.DataFrame") -> str:
    """The ranking, then the effect and the genotypes of the first few findings."""
    from evosift.scans.variants.effects import COLUMNS
    from evosift.stats.evidence import THRESHOLD

    hidden = ["chi_squared", "df", *COLUMNS, *table.filter(like="counted_")]
    shown = table.loc[:, (table != "").any()].drop(columns=hidden, errors="ignore")
    formats = {"evidence": "{:.1f}".format, "p_value": "{:.1e}".format}
    parts = [shown.to_string(index=False, formatters=formats, max_colwidth=40)]
    if "genotype_table" in table:
        parts += [
            _in_full(row) for _, row in table[table["evidence"] > THRESHOLD].head(ROWS_IN_FULL).iterrows()
        ]
    return "\n\n".join(parts)


def _in_full(row: "pd.Series") -> str:
    names, alleles = row.filter(like="feature_"), row.filter(like="counted_")
    members = " / ".join(f"{name} {allele}" for name, allele in zip(names, alleles, strict=True))
    lines: dict[str, list[str]] = {}
    for cell in row["genotype_table"].split("; "):
        lines.setdefault(cell.partition(":")[0][:-1], []).append(cell.ljust(24))
    effect = f"{row['effect']:.3g} (95% interval {row['effect_low']:.3g} to {row['effect_high']:.3g})"
    table = "\n".join("  " + " ".join(cells).rstrip() for cells in lines.values())
    return f"Copies of {members}:\n{table}\n  {row['cell']} stands out most: {row['measure']} {effect}"
