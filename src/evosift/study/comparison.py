"""Huang et al.'s grid on a table: three classifiers and four rotations, before and after the search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from evosift import presets
from evosift.data.usable import left_out_notes
from evosift.errors import InputError
from evosift.estimators.encoding import Encoder
from evosift.fitness.held_out import CLASSIFIERS
from evosift.parallel import map_tasks
from evosift.study.cohort import Cohort, prepare
from evosift.study.comparison_statistics import holm, paired_test
from evosift.study.folds import Folds, even_sample, outer_folds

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
    transforms: Sequence[str] = presets.TRANSFORMS,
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
    cohort = _checked(prepare(X, y, groups, None, (), "classes"))
    codes = cohort.outcome.values
    outer = outer_folds(codes, cohort.units, count=folds, seed=seed)
    options = {**SAFE_OPTIONS, "generations": generations, **options}
    tasks = list(product(dict.fromkeys(classifiers), dict.fromkeys(transforms), range(len(outer))))
    records = []
    with threadpool_limits(1):
        for record in map_tasks(_run_fold, (cohort, outer, options, seed), tasks, n_jobs):
            records.append(record)
            if progress:
                progress(len(records), len(tasks))
    by_fold = pd.DataFrame(records)
    return Comparison(
        target=cohort.outcome.name,
        rows=len(codes),
        columns=[str(name) for name in cohort.X.columns],
        folds=len(outer),
        base_rate=float(np.bincount(codes).max() / len(codes)),
        table=_summarise(by_fold),
        by_fold=by_fold,
        notes=_notes(cohort, outer),
        settings={"seed": seed, "folds": len(outer), **options},
    )


def _checked(cohort: Cohort) -> Cohort:
    if len(cohort.y) < FEWEST_ROWS:
        raise InputError(
            f"too few rows: {len(cohort.y)} have an outcome, and a comparison needs {FEWEST_ROWS}"
        )
    width = len(Encoder().fit(cohort.X).owners_)
    if width > MOST_COLUMNS:
        raise InputError(
            f"a comparison takes at most {MOST_COLUMNS:,} columns, an answer of a text column counting as "
            f"one, and this table has {width:,}; narrow it with `evosift select` on other rows"
        )
    return cohort


def _run_fold(
    shared: tuple[Cohort, Folds, dict[str, Any], int], task: tuple[str, str, int]
) -> dict[str, Any]:
    """Every cell of the grid meets the same rows in a fold, with and without the search."""
    (cohort, outer, options, seed), (classifier, transform, fold) = shared, task
    codes = cohort.outcome.values
    train, test = np.flatnonzero(outer.of_row != fold), np.flatnonzero(outer.of_row == fold)
    train = even_sample(train, codes, MOST_FITTED_ROWS, [seed, fold])
    fitted = cohort.X.take(train), codes[train], outer.units[train]
    held_out = cohort.X.take(test), codes[test]
    state = int(np.random.SeedSequence([seed, fold]).generate_state(1)[0])
    model = presets.huang(classifier, transform, random_state=state, **options).fit(*fitted)
    after = {
        "after": model.score(*held_out),
        "search": model.search_.best_score_,
        "kept": len(model.features_),
    }
    before = model.set_params(search=None, products=False).fit(*fitted).score(*held_out)
    return {"classifier": classifier, "transform": transform, "fold": fold, "before": before, **after}


def _summarise(by_fold: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (classifier, transform), cell in by_fold.groupby(["classifier", "transform"], sort=False):
        means = cell[["before", "after", "search", "kept"]].mean()
        test = paired_test((cell["after"] - cell["before"]).to_numpy(), overlap=1 / (len(cell) - 1))
        rows.append({"classifier": classifier, "transform": transform, **means, **test._asdict()})
    table = pd.DataFrame(rows)
    return table.assign(p_adjusted=holm(table["p_value"].to_numpy()))


def _notes(cohort: Cohort, outer: Folds) -> list[str]:
    notes = [*cohort.notes, *left_out_notes(cohort.left_out)]
    if cohort.groups is None and cohort.units is not None:
        notes.append("Rows that appear more than once were kept in the same fold.")
    if len(cohort.y) - np.bincount(outer.of_row).min() > MOST_FITTED_ROWS:
        notes.append(
            f"Each fold's models were fitted on a sample of {MOST_FITTED_ROWS:,} of its training rows."
        )
    return notes
