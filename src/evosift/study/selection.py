"""Selecting columns for a named model, with figures from outer folds that repeat the whole selection."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import get_scorer_names

import evosift
from evosift.data.binning import Binned
from evosift.data.names import find_columns
from evosift.errors import InputError
from evosift.fitness.encoding import indicators
from evosift.fitness.general import quietly
from evosift.fitness.metrics import SCORERS
from evosift.study.association import Giveaway, find_giveaways
from evosift.study.cohort import Cohort, prepare
from evosift.study.folds import FOLDS, Folds, even_sample, outer_folds
from evosift.study.outcome import Outcome, Task
from evosift.study.records import json_safe, score_record
from evosift.study.scores import Scores, auc, score_numbers, share
from evosift.study.selection_models import EncodingSelector, build_model

MOST_ROWS_SEARCHED = {"knn": 5000, "svm": 2000}
"""These models' cost grows with the square of the rows, so their search sees a sample."""


@dataclass(frozen=True, eq=False)
class Selection:
    features: list[Hashable]
    outcome: Outcome
    columns: int
    folds: Folds
    held_out: Scores
    """Each row predicted by columns and a model that were chosen without it."""
    all_columns: Scores | None
    """The same model on every column; None if it cannot be fitted to them."""
    base_rate: Scores
    chosen: dict[Hashable, int]
    """In how many folds each column was chosen, most often first."""
    selector: EncodingSelector
    """Fitted to all rows. Its own scores flatter it."""
    giveaways: tuple[Giveaway, ...]
    left_out: dict[Hashable, str]
    notes: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def rows(self) -> int:
        return len(self.outcome.values)

    @property
    def scores(self) -> dict[str, Scores]:
        """The held-out figures that there are, by the label that a reader sees."""
        rows = {"chosen columns": self.held_out, "all columns": self.all_columns, "base rate": self.base_rate}
        return {label: scores for label, scores in rows.items() if scores}

    @property
    def beats_chance(self) -> bool:
        """Whether the held-out interval lies above what the base rate scores."""
        name = next(iter(self.held_out))
        return self.held_out[name].low > max(self.base_rate[name].value, 0.0)

    def to_dict(self) -> dict[str, Any]:
        held_out = {
            "base_rate": score_record(self.base_rate),
            "all_columns": self.all_columns and score_record(self.all_columns),
        }
        front = self.selector.pareto_front_.rename(columns={"score": "search_score"})
        return json_safe(
            {
                "target": self.outcome.name,
                "classes": self.outcome.classes,
                "features": self.features,
                "beats_chance": self.beats_chance,
                "rows": self.rows,
                "groups": self.folds.unit_count,
                "columns": self.columns,
                "held_out": {"folds": len(self.folds), **score_record(self.held_out), **held_out},
                "stability": self.chosen,
                "pareto_front": front.to_dict("records"),
                "giveaways": [asdict(giveaway) for giveaway in self.giveaways],
                "left_out": self.left_out,
                "notes": self.notes,
                "settings": self.settings,
                "version": evosift.__version__,
            }
        )


def select_columns(
    X: pd.DataFrame,
    y: Any,
    *,
    model: str = "knn",
    groups: Any = None,
    task: Task = "auto",
    scoring: str | None = None,
    min_features: int = 1,
    max_features: int | None = None,
    keep: Sequence[str] = (),
    max_time: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Selection:
    """Select on all rows, then again in each outer fold. `max_time` is shared among those searches."""
    kept = [X.columns[place] for place in find_columns(keep, list(X.columns))]
    cohort = prepare(X, y, groups, None, kept, task)
    assert cohort.table is not None
    outcome, numeric = cohort.outcome, cohort.outcome.classes is None
    folds = outer_folds(outcome.values, cohort.units, numeric=numeric, seed=seed)
    selector = EncodingSelector(
        build_model(model, numeric=numeric, gaps=not np.isfinite(cohort.table.values).all(), seed=seed),
        scoring=_checked_scoring(scoring, numeric) if scoring else _default_scoring(outcome, folds),
        min_features=min_features,
        max_features=max_features,
        fixed_features=kept,
        max_time=max_time and max_time / (len(folds) + 1),
        n_jobs=n_jobs,
        random_state=seed,
    )
    study = _Study(cohort, folds, selector, MOST_ROWS_SEARCHED.get(model, len(outcome.values)))
    final = study.search(np.arange(len(outcome.values)))
    masks: list[np.ndarray] = []
    for train, _ in folds:
        progress(len(masks) + 1, len(folds) + 1)
        masks.append(study.search(train).support_)
    names, everything = cohort.X.columns, np.ones(len(final.support_), bool)
    try:
        all_columns = study.score([everything] * len(folds))
    except np.linalg.LinAlgError:
        all_columns = None
    notes = list(cohort.notes)
    if study.most_rows < len(cohort.y):
        notes.append(f"Each search saw a sample of about {study.most_rows:,} rows.")
    return Selection(
        features=list(names[final.support_]),
        outcome=outcome,
        columns=len(names),
        folds=folds,
        held_out=study.score(masks),
        all_columns=all_columns,
        base_rate=study.score([~everything] * len(folds)),
        chosen=dict(Counter(name for mask in masks for name in names[mask]).most_common()),
        selector=final,
        giveaways=tuple(find_giveaways(Binned.from_table(cohort.table), outcome, folds)),
        left_out=cohort.left_out,
        notes=tuple(notes),
        settings={
            "seed": seed,
            "model": model,
            "scoring": selector.scoring,
            "min_features": min_features,
            "max_features": max_features,
            "keep": kept,
            "max_time": max_time,
        },
    )


def _checked_scoring(scoring: str, numeric: bool) -> str:
    if scoring not in get_scorer_names():
        close = get_close_matches(scoring, get_scorer_names(), n=1, cutoff=0)[0]
        raise InputError(f"there is no scorer {scoring!r}; did you mean {close!r}?")
    if scoring in SCORERS and (SCORERS[scoring].reads == "numbers") != numeric:
        raise InputError(
            f"the scorer {scoring!r} does not suit an outcome of {'numbers' if numeric else 'classes'}"
        )
    return scoring


def _default_scoring(outcome: Outcome, folds: Folds) -> str:
    """Plain accuracy would reward ignoring a rare class. The AUC needs both classes in every fold."""
    if outcome.classes is None:
        return "neg_root_mean_squared_error"
    rarest = min(len(np.unique(folds.units[outcome.values == code])) for code in range(len(outcome.classes)))
    return "roc_auc" if len(outcome.classes) == 2 and rarest >= 2 * FOLDS else "balanced_accuracy"


@dataclass(frozen=True)
class _Study:
    cohort: Cohort
    folds: Folds
    selector: EncodingSelector
    most_rows: int

    @property
    def _numeric(self) -> bool:
        return self.cohort.outcome.classes is None

    def search(self, rows: np.ndarray) -> EncodingSelector:
        y, seed = self.cohort.outcome.values, self.selector.random_state
        rows = even_sample(rows, y, self.most_rows, seed)
        inner = outer_folds(y[rows], self.folds.units[rows], numeric=self._numeric, seed=seed)
        try:
            return clone(self.selector).set_params(cv=list(inner)).fit(self.cohort.X.take(rows), y[rows])
        except (ValueError, AttributeError) as error:
            raise InputError(f"cannot select on {len(rows):,} rows: {str(error).splitlines()[0]}") from error

    def score(self, masks: list[np.ndarray]) -> Scores:
        """Held-out figures, when each fold's model sees the columns of its mask."""
        y, classes = self.cohort.outcome.values, self.cohort.outcome.classes
        guesses, ranks = np.zeros(len(y)), np.zeros((len(y), len(classes or ())))
        for (train, test), mask in zip(self.folds, masks, strict=True):
            if not mask.any():
                guesses[test] = y[train].mean() if self._numeric else np.bincount(y[train]).argmax()
                continue
            assert self.cohort.table is not None
            numbers = indicators(self.cohort.table.take_columns(np.flatnonzero(mask)), train)[0]
            with quietly():
                model = clone(self.selector.estimator).fit(numbers[train], y[train])
                guesses[test] = model.predict(numbers[test])
                if not self._numeric:
                    ranks[test[:, None], model.classes_] = _support(model, numbers[test])
        if self._numeric:
            return score_numbers(y, guesses, self.folds)
        area = auc(y, ranks, self.folds)
        return {**({"auc": area} if area else {}), "accuracy": share(guesses == y, self.folds)}


def _support(model: Any, X: np.ndarray) -> np.ndarray:
    """For each row and class, a number that rises with the model's belief in that class."""
    if hasattr(model, "predict_proba"):
        return np.nan_to_num(model.predict_proba(X))
    margins = model.decision_function(X)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins])
