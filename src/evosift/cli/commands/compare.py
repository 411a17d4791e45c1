"""`evosift compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from evosift.cli.flags import with_flags
from evosift.cli.options import DEFAULT_READING, File, Group, Ignore, Jobs, Json, Reading, Seed, Target
from evosift.cli.outputs import DEFAULT_FOLDER, as_json, check_outputs
from evosift.cli.terminal import progress_bar, show, tell

if TYPE_CHECKING:
    from evosift.study.comparison import Comparison


def compare(
    file: File,
    /,
    *,
    target: Target,
    group: Group = None,
    ignore: Ignore = (),
    model: tuple[Literal["knn", "bayes", "linear"], ...] = ("knn", "bayes", "linear"),
    transform: tuple[Literal["none", "pca", "lda", "both"], ...] = ("none", "pca", "lda", "both"),
    folds: Annotated[int, Parameter(validator=validators.Number(gte=2, lte=100))] = 10,
    generations: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 200,
    margin: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=100))] = 0.0,
    products: bool = False,
    out: Path = DEFAULT_FOLDER / "compare",
    seed: Seed = 0,
    jobs: Jobs = -1,
    json: Json = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Measure what genetic weighting or selection adds to three classifiers, after PCA, LDA or neither.

    Parameters
    ----------
    model
        A classifier to try. Repeat it for more.
    transform
        A rotation to try. Repeat it for more.
    folds
        The number of held-out folds.
    generations
        The most generations of each search.
    margin
        The weight of the margin between classes in the search's fitness.
    products
        Offer the search the squares and products of the first five axes too.
    out
        The folder for result.json and report.html.
    """
    from evosift.io.reading import split_table
    from evosift.io.writing import write_files
    from evosift.report.page import render_report
    from evosift.study import comparison

    check_outputs(out, ["result.json", "report.html"], [file])
    X, y, groups = split_table(reading.read(file, target, ignore, group), target, group, ignore)
    with progress_bar("Comparing") as progress:
        result = comparison.compare(
            X,
            y,
            groups,
            classifiers=model,
            transforms=transform,
            folds=folds,
            generations=generations,
            seed=seed,
            n_jobs=jobs,
            progress=progress,
            margin=margin,
            products=products,
        )
    record = as_json(result.to_dict())
    write_files(out, {"result.json": record, "report.html": render_report(result, file.name, with_flags)})
    for note in result.notes:
        tell(note)
    show(record.rstrip() if json else _as_text(result))
    tell(f"Wrote {out / 'report.html'} and {out / 'result.json'}.")


def _as_text(result: "Comparison") -> str:
    lines = [
        f"Held-out accuracy for {result.target!r}, in %: {result.rows:,} rows, {result.folds} folds. "
        f"The commonest class alone gives {100 * result.base_rate:.1f}.",
        "",
        "classifier  transform  before  after   gain    95% interval       p  adjusted p   axes",
    ]
    for row in result.table.to_dict("records"):
        before, after, gain, low, high = (
            100 * row[key] for key in ("before", "after", "gain", "low", "high")
        )
        lines.append(
            f"{row['classifier']:<12}{row['transform']:<11}{before:6.1f}{after:7.1f}{gain:+7.1f}"
            f"{f'{low:+.1f} to {high:+.1f}':>16}{row['p_value']:8.3f}{row['p_adjusted']:12.3f}"
            f"{row['kept']:7.1f}"
        )
    return "\n".join([*lines, "", result.verdict])
