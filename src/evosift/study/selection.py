"""Selecting columns for a named model, with figures from outer folds that repeat the whole selection."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import get_scorer_names

from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.data.encoding import indicators
from evosift.errors import InputError
from evosift.io.names import find_columns
from evosift.outcomes.base import Outcome
from evosift.outcomes.kinds import Task
from evosift.selection.general import quietly
from evosift.selection.metrics import SCORERS
from evosift.stats.folds import FOLDS, Folds, Split, even_sample
from evosift.stats.scores import Scores, auc, share
from evosift.study.giveaways import Giveaway, find_giveaways
from evosift.study.intake import study_dataset
from evosift.study.outer_loop import FoldResult, run_folds
from evosift.study.records import json_safe, score_record
from evosift.study.selection_models import EncodingSelector, build_model
from evosift.version import __version__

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
                "version": __version__,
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
    dataset = study_dataset(X, y, groups, None, kept, task)
    outcome, numeric, folds = dataset.outcome, not dataset.outcome.is_categorical, dataset.folds(seed)
    selector = EncodingSelector(
        build_model(model, numeric=numeric, gaps=not np.isfinite(dataset.table.values).all(), seed=seed),
        scoring=_checked_scoring(scoring, numeric) if scoring else _default_scoring(outcome, folds),
        min_features=min_features,
        max_features=max_features,
        fixed_features=kept,
        max_time=max_time and max_time / (len(folds) + 1),
        n_jobs=n_jobs,
        random_state=seed,
    )
    study, done = _Study(dataset, selector, MOST_ROWS_SEARCHED.get(model, len(dataset))), count(2)
    final, names = study.search(np.arange(len(dataset))), dataset.frame.columns
    progress(1, len(folds) + 1)
    # Each search uses all the workers itself.
    results = run_folds(_Study.run_fold, study, folds, None, lambda: progress(next(done), len(folds) + 1))
    scores = {name: _score(outcome, predictions, folds) for name, predictions in results.predictions.items()}
    notes = list(dataset.notes)
    if study.most_rows < len(dataset):
        notes.append(f"Each search saw a sample of about {study.most_rows:,} rows.")
    return Selection(
        features=list(names[final.support_]),
        outcome=outcome,
        columns=len(names),
        folds=folds,
        held_out=scores["chosen"],
        all_columns=scores.get("all"),
        base_rate=scores["none"],
        chosen=results.chosen,
        selector=final,
        giveaways=tuple(find_giveaways(Binned.from_table(dataset.table), outcome, folds)),
        left_out=dataset.left_out,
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
    dataset: Dataset
    selector: EncodingSelector
    most_rows: int

    def search(self, rows: np.ndarray) -> EncodingSelector:
        seed = self.selector.random_state
        part = self.dataset.take(even_sample(rows, self.dataset.outcome.values, self.most_rows, seed))
        try:
            return (
                clone(self.selector)
                .set_params(cv=list(part.folds(seed)))
                .fit(part.frame, part.outcome.values)
            )
        except (ValueError, AttributeError) as error:
            raise InputError(f"cannot select on {len(part):,} rows: {str(error).splitlines()[0]}") from error

    def run_fold(self, fold: tuple[int, Split]) -> FoldResult:
        mask = self.search(fold[1][0]).support_
        predictions = {"chosen": self._predict(mask, *fold[1]), "none": self._predict(mask & False, *fold[1])}
        with suppress(np.linalg.LinAlgError):
            predictions["all"] = self._predict(mask | True, *fold[1])
        return FoldResult(list(self.dataset.frame.columns[mask]), predictions)

    def _predict(self, mask: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """For each held-out row: the prediction from the masked columns, then each class's support."""
        outcome = self.dataset.outcome
        y, predictions = outcome.values, np.zeros((len(test), 1 + len(outcome.classes or ())))
        if not mask.any():
            predictions[:, 0] = np.bincount(y[train]).argmax() if outcome.is_categorical else y[train].mean()
            return predictions
        numbers = indicators(self.dataset.table.take_columns(np.flatnonzero(mask)), train)[0]
        with quietly():
            model = clone(self.selector.estimator).fit(numbers[train], y[train])
            predictions[:, 0] = model.predict(numbers[test])
            if outcome.is_categorical:
                predictions[:, 1 + model.classes_] = _support(model, numbers[test])
        return predictions


def _score(outcome: Outcome, predictions: np.ndarray, folds: Folds) -> Scores:
    """Not every model gives probabilities, so classes have no log loss here."""
    if not outcome.is_categorical:
        return outcome.score(predictions[:, 0], folds, None)
    area = auc(outcome.values, predictions[:, 1:], folds)
    return {**({"auc": area} if area else {}), "accuracy": share(predictions[:, 0] == outcome.values, folds)}


def _support(model: Any, X: np.ndarray) -> np.ndarray:
    """For each row and class, a number that rises with the model's belief in that class."""
    if hasattr(model, "predict_proba"):
        return np.nan_to_num(model.predict_proba(X))
    margins = model.decision_function(X)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins])
