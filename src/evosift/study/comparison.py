"""Huang et al.'s grid on a table: three classifiers and four rotations, before and after the search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from evosift.data.dataset import Dataset
from evosift.data.encoding import OneHot
from evosift.data.usable import left_out_notes
from evosift.errors import InputError
from evosift.papers.huang_classifiers import CLASSIFIERS
from evosift.presets import TRANSFORMS, huang
from evosift.stats.folds import Folds, Split, even_sample
from evosift.stats.paired_tests import holm, paired_test
from evosift.study.intake import study_dataset
from evosift.study.outer_loop import FoldResult, run_folds

FEWEST_ROWS = 30
MOST_COLUMNS = 500
MOST_FITTED_ROWS = 1000
"""Each fold's models see a sample of about this many rows, as the cost of kNN is quadratic in them."""
_SIGNIFICANT = 0.05
SAFE_OPTIONS = {"standardise": True, "ridge": 0.1}
"""Unlike the paper's, these suit columns in any units, and classes with fewer rows than columns."""


@dataclass(frozen=True)
class Comparison:
    """Accuracies are shares of held-out rows, averaged over the folds."""

    target: str
    rows: int
    columns: list[str]
    folds: int
    base_rate: float
    """The accuracy of always naming the commonest class."""
    table: pd.DataFrame
    """For each `classifier` and `transform`: the accuracy `before` and `after` the search; the `gain`, from
    `low` to `high`, with its `p_value` and Holm's `p_adjusted`; the number of axes `kept`; and the `search`'s
    own flattering score."""
    by_fold: pd.DataFrame
    notes: list[str]
    settings: dict[str, Any]

    @property
    def is_clear(self) -> pd.Series:
        """For each row of `table`, whether its gain or loss is more than chance."""
        return self.table["p_adjusted"] < _SIGNIFICANT

    @property
    def verdict(self) -> str:
        clear = self.table[self.is_clear]
        sentences = []
        for verb, cells in (("helps", clear[clear["gain"] > 0]), ("harms", clear[clear["gain"] < 0])):
            if len(cells):
                names = cells["classifier"] + " (" + cells["transform"] + ")"
                sentences.append(f"The search clearly {verb}: {', '.join(names)}.")
        return " ".join(sentences) or "No gain or loss from the search is clearly more than chance."

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "by_fold"}
        return {**fields, "verdict": self.verdict, "table": self.table.to_dict("records")}


def compare(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    classifiers: Sequence[str] = CLASSIFIERS,
    transforms: Sequence[str] = TRANSFORMS,
    folds: int = 10,
    generations: int = 200,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Comparison:
    """Measure what the search adds to each classifier, on folds that it never saw.

    `options` go to `presets.huang`. The interval and p-value are Nadeau and Bengio's, which allow for
    the overlap of the folds' training rows.
    """
    if folds < 2:
        raise InputError(f"folds must be at least 2, not {folds}")
    dataset = study_dataset(X, y, groups, None, (), "classes")
    frame = dataset.frame
    _check_size(dataset)
    codes, outer = dataset.outcome.values, dataset.folds(seed, folds)
    options = {**SAFE_OPTIONS, "generations": generations, **options}
    grid, done = list(product(dict.fromkeys(classifiers), dict.fromkeys(transforms))), count(1)
    job = _Job(dataset, frame, grid, options, seed)
    with threadpool_limits(1):
        results = run_folds(
            _run_fold, job, outer, n_jobs, lambda: progress(next(done), len(outer)) if progress else None
        )
    by_fold = pd.DataFrame(
        sorted(results.records, key=lambda row: grid.index((row["classifier"], row["transform"])))
    )
    return Comparison(
        target=dataset.outcome.name,
        rows=len(codes),
        columns=[str(name) for name in frame.columns],
        folds=len(outer),
        base_rate=float(np.bincount(codes).max() / len(codes)),
        table=_summarise(by_fold),
        by_fold=by_fold,
        notes=_notes(dataset, outer),
        settings={"seed": seed, "folds": len(outer), **options},
    )


def _check_size(dataset: Dataset) -> None:
    if len(dataset) < FEWEST_ROWS:
        raise InputError(
            f"too few rows: {len(dataset)} have an outcome, and a comparison needs {FEWEST_ROWS}"
        )
    width = len(OneHot.fit(dataset.table).owners)
    if width > MOST_COLUMNS:
        raise InputError(
            f"a comparison takes at most {MOST_COLUMNS:,} columns, an answer of a text column counting as "
            f"one, and this table has {width:,}; narrow it with `evosift select` on other rows"
        )


@dataclass(frozen=True)
class _Job:
    dataset: Dataset
    frame: pd.DataFrame
    grid: list[tuple[str, str]]
    options: dict[str, Any]
    seed: int


def _run_fold(job: _Job, fold: tuple[int, Split]) -> FoldResult:
    """Every cell of the grid meets the same rows in a fold, with and without the search."""
    (number, (train, test)), codes, units = fold, job.dataset.outcome.values, job.dataset.units
    train = even_sample(train, codes, MOST_FITTED_ROWS, [job.seed, number])
    fitted = job.frame.take(train), codes[train], None if units is None else units[train]
    held_out = job.frame.take(test), codes[test]
    state, records = int(np.random.SeedSequence([job.seed, number]).generate_state(1)[0]), []
    for classifier, transform in job.grid:
        model = huang(classifier, transform, random_state=state, **job.options).fit(*fitted)
        after = {
            "after": model.score(*held_out),
            "search": model.search_.best_score_,
            "kept": len(model.features_),
        }
        before = model.set_params(search=None, products=False).fit(*fitted).score(*held_out)
        records.append(
            {"classifier": classifier, "transform": transform, "fold": number, "before": before, **after}
        )
    return FoldResult(records=records)


def _summarise(by_fold: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (classifier, transform), cell in by_fold.groupby(["classifier", "transform"], sort=False):
        means = cell[["before", "after", "search", "kept"]].mean()
        test = paired_test((cell["after"] - cell["before"]).to_numpy(), overlap=1 / (len(cell) - 1))
        rows.append({"classifier": classifier, "transform": transform, **means, **test._asdict()})
    table = pd.DataFrame(rows)
    return table.assign(p_adjusted=holm(table["p_value"].to_numpy()))


def _notes(dataset: Dataset, outer: Folds) -> list[str]:
    notes = [*dataset.notes, *left_out_notes(dataset.left_out)]
    if dataset.groups is None and dataset.units is not None:
        notes.append("Rows that appear more than once were kept in the same fold.")
    if len(dataset) - np.bincount(outer.of_row).min() > MOST_FITTED_ROWS:
        notes.append(
            f"Each fold's models were fitted on a sample of {MOST_FITTED_ROWS:,} of its training rows."
        )
    return notes
