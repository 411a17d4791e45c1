"""What the selector and the weighter share: reading their input, rotating it, and watching their search."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, is_classifier, is_regressor
from sklearn.metrics import get_scorer_names
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from evosift.data.dataset import Dataset
from evosift.data.frames import materialised
from evosift.data.table import as_frame, has_column_names
from evosift.errors import InputError
from evosift.outcomes.kinds import Task
from evosift.papers.rotation import KINDS, Rotation
from evosift.parameters import COMMON, HasMethods, StrOptions, count, positive
from evosift.progress import progress_bar
from evosift.selection.column_choices import unchecked_names
from evosift.selection.cross_validation import CrossValidation
from evosift.selection.folds import Rows
from evosift.selection.ledger import Ledger
from evosift.selection.watch import Watch

SHARED: dict[str, list[Any]] = {
    **COMMON,
    "estimator": [HasMethods(["fit"]), None],
    "cv": ["cv_object"],
    "scoring": [StrOptions(set(get_scorer_names())), callable, None],
    "rotation": [KINDS, None],
    "population_size": [count(2), None],
    "generations": [count(0), None],
    "patience": [count(1), StrOptions({"auto"}), None],
    "max_time": [positive(), None],
    "callback": [callable, None],
}


class GeneticBase(BaseEstimator):
    # Folds that split a patient leak, so a pipeline with metadata routing passes `groups` on unasked.
    __metadata_request__fit: ClassVar = {"groups": True}

    estimator: Any
    fitness: Any
    cv: Any
    scoring: Any
    rotation: str | None
    generations: int | None
    patience: int | str | None
    callback: Callable[[dict[str, Any]], Any] | None
    verbose: int | bool

    def plot_history(self, ax: Any = None) -> Any:
        """Draw the best and the mean score of each generation. Returns the matplotlib axes."""
        from evosift.selection.plots import plot_history

        return plot_history(self, ax)

    def _read(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> CrossValidation:
        """Check the input. DataFrames stay DataFrames, and sparse stays sparse."""
        if self.estimator is not None and self.fitness is not None:
            raise InputError("give an estimator or a fitness, not both")
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        X, y = materialised(X), materialised(y)
        self._unchecked_names = unchecked_names(X)
        if has_column_names(X):
            X = as_frame(validate_data(self, X, skip_check_array=True))
            if len(X) < 2 or not X.shape[1]:
                raise InputError(f"X has {len(X)} sample(s) and {X.shape[1]} feature(s): too few to search")
        else:
            X = validate_data(self, X, **ANY_ARRAY, ensure_min_samples=2)
        labels = np.asarray(y)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        first = labels[:, 0] if labels.ndim == 2 else labels
        dataset = Dataset.checked(X, first, groups, sample_weight, task=self._task)
        dataset.outcome.require_variation()
        return CrossValidation(dataset, labels, self.cv)

    @property
    def _task(self) -> Task:
        if self.estimator is None or not (is_classifier(self.estimator) or is_regressor(self.estimator)):
            return "auto"
        return "classes" if is_classifier(self.estimator) else "number"

    def _rotate(self, table: Rows, codes: np.ndarray) -> Rows:
        self.rotation_ = None
        if self.rotation is None:
            return table
        self.rotation_ = Rotation(self.rotation).set_output(transform="default")
        return Rows(self.rotation_.fit_transform(table.X, codes), table.y, table.weight)

    def _rotated_names(self, input_features: Any) -> np.ndarray:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return names if self.rotation_ is None else self.rotation_.get_feature_names_out()

    @contextmanager
    def _watching(self, ledger: Ledger, generations: int, patience: int | None) -> Iterator[Watch]:
        """Watch a search whose defaults are given, and keep its history."""
        if not isinstance(self.patience, str):
            patience = self.patience
        elif self.generations is not None:
            patience = None
        with progress_bar(type(self).__name__, shown=bool(self.verbose), transient=False) as progress:
            limit = generations if self.generations is None else self.generations
            watch = Watch(ledger, limit, patience, self.callback, progress)
            yield watch
        self.history_, self.n_evaluations_ = pd.DataFrame(watch.history), len(ledger)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


ANY_ARRAY: dict[str, Any] = {"dtype": None, "accept_sparse": "csr", "ensure_all_finite": False}
