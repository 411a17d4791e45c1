"""`evosift select`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from evosift.cli.flags import with_flags
from evosift.cli.options import (
    DEFAULT_READING,
    POSITIVE,
    File,
    Group,
    Ignore,
    Jobs,
    Json,
    Reading,
    Seed,
    Target,
    Task,
)
from evosift.cli.outputs import DEFAULT_FOLDER, as_json, check_outputs
from evosift.cli.terminal import progress_bar, show, tell

_FILES = ("report.html", "result.json", "selected.csv")


def select(
    file: File,
    /,
    *,
    target: Target,
    model: Literal["knn", "linear", "bayes", "lda", "qda", "logistic", "svm", "tree", "forest"] = "knn",
    group: Group = None,
    ignore: Ignore = (),
    keep: tuple[str, ...] = (),
    min_features: Annotated[int, POSITIVE] = 1,
    max_features: Annotated[int | None, POSITIVE] = None,
    scoring: str | None = None,
    task: Task = "auto",
    max_time: Annotated[float | None, POSITIVE] = None,
    out: Path = DEFAULT_FOLDER / "select",
    seed: Seed = 0,
    jobs: Jobs = -1,
    json: Json = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Select the few columns that serve a model best, and test them on held-out rows.

    Parameters
    ----------
    model
        The model to select for. The first five are the fastest.
    keep
        A column that must be among those selected. Repeat it for more.
    min_features
        The fewest columns to select.
    max_features
        The most columns to select.
    scoring
        The scikit-learn scorer to maximise. By default the AUC, balanced accuracy or squared error.
    max_time
        Seconds for all the searches together. The result is the best so far.
    out
        The folder for report.html, result.json and selected.csv, which has only the selected columns.
    """
    from evosift.cli.selection_summary import summarise
    from evosift.io.names import find_columns
    from evosift.io.reading import split_table
    from evosift.io.writing import write_files
    from evosift.report.page import render_report
    from evosift.study.selection import select_columns

    check_outputs(out, _FILES, [file])
    frame = reading.read(file, target, ignore, group)
    X, y, groups = split_table(frame, target, group, ignore)
    with progress_bar("Selecting") as progress:
        selection = select_columns(
            X,
            y,
            model=model,
            groups=groups,
            task=task,
            scoring=scoring,
            min_features=min_features,
            max_features=max_features,
            keep=keep,
            max_time=max_time,
            seed=seed,
            n_jobs=jobs,
            progress=progress,
        )
    selection = replace(selection, settings={**selection.settings, "group": group, "ignore": list(ignore)})
    result = as_json(selection.to_dict())
    roles = frame.columns[find_columns([target] if group is None else [target, group], list(frame.columns))]
    reduced = frame.loc[:, frame.columns.isin([*selection.features, *roles])]
    page = render_report(selection, file.name, with_flags)
    write_files(out, dict(zip(_FILES, (page, result, reduced), strict=True)))
    show(result.rstrip() if json else summarise(selection))
    tell(f"\nWrote {', '.join(_FILES)} in {out}")
