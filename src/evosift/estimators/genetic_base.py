"""What the selector and the weighter share: reading their input, their folds, and watching their search."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d, validate_data

from evosift.data.table import as_frame, has_column_names
from evosift.errors import InputError
from evosift.estimators.parameters import COMMON, HasMethods, StrOptions, count, positive
from evosift.estimators.rotation import KINDS, Rotation
from evosift.fitness.folds import Rows, Split
from evosift.fitness.general import GeneralScorer
from evosift.fitness.relevance import class_codes
from evosift.fitness.wrapper import Fitness
from evosift.search.ledger import Ledger
from evosift.search.watch import Watch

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
        from evosift.estimators.search_plots import plot_history

        return plot_history(self, ax)

    def _read(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> Rows:
        """Check the input. DataFrames stay DataFrames, and sparse stays sparse."""
        if self.estimator is not None and self.fitness is not None:
            raise InputError("give an estimator or a fitness, not both")
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if has_column_names(X):
            X = as_frame(validate_data(self, X, skip_check_array=True))
            if len(X) < 2 or not X.shape[1]:
                raise InputError(f"X has {len(X)} sample(s) and {X.shape[1]} feature(s): too few to search")
        else:
            X = validate_data(self, X, **ANY_ARRAY, ensure_min_samples=2)
        y = _outcome(y)
        weight = None if sample_weight is None else _weights(sample_weight)
        check_consistent_length(X, y, groups, weight)
        return Rows(X, y, weight)

    def _rotate(self, table: Rows) -> Rows:
        self.rotation_ = None
        if self.rotation is None:
            return table
        self.rotation_ = Rotation(self.rotation).set_output(transform="default")
        return Rows(self.rotation_.fit_transform(table.X, class_codes(table.y)), table.y, table.weight)

    def _rotated_names(self, input_features: Any) -> np.ndarray:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        if self.rotation_ is None:
            return names
        prefix = "pca" if self.rotation_.kind == "pca" else "lda"
        return np.array([f"{prefix}{axis}" for axis in range(self.rotation_.axes_.shape[1])], object)

    def _splits(self, table: Rows, groups: Any, *, classifying: bool) -> list[Split]:
        """The folds, drawn once so that every individual meets the same ones."""
        splitter = check_cv(self.cv, table.y, classifier=classifying)
        if groups is not None:
            groups = pd.factorize(column_or_1d(np.asarray(groups)), use_na_sentinel=False)[0]
            if self.cv is None or isinstance(self.cv, Integral):
                stratified = classifying and type_of_target(table.y) in ("binary", "multiclass")
                splitter = (StratifiedGroupKFold if stratified else GroupKFold)(splitter.n_splits)
                if groups.max() + 1 < splitter.n_splits:
                    raise InputError(
                        f"{splitter.n_splits} folds need as many groups; there are {groups.max() + 1}"
                    )
        rows = np.arange(len(table.y))
        splits = [(rows[train], rows[test]) for train, test in splitter.split(table.X, table.y, groups)]
        splits = [(train, test) for train, test in splits if len(train) and len(test)]
        if not splits:
            raise InputError("cv gave no folds; a generator of folds can be used only once")
        return splits

    def _own_fitness(self, factory: Any, X: np.ndarray, table: Rows, groups: Any, rng: Generator) -> Fitness:
        if table.weight is not None:
            raise InputError(
                "this fitness cannot use sample_weight; give an estimator, or leave the weights out"
            )
        codes = class_codes(table.y)
        if "folds" in signature(factory).parameters:
            return factory(X, codes, rng, folds=self._splits(Rows(X, codes), groups, classifying=True))
        return factory(X, codes, rng)

    @contextmanager
    def _watching(self, ledger: Ledger, generations: int, patience: int | None) -> Iterator[Watch]:
        """Watch a search whose defaults are given, and keep its history."""
        if not isinstance(self.patience, str):
            patience = self.patience
        elif self.generations is not None:
            patience = None
        with _progress_bar(type(self).__name__, shown=bool(self.verbose)) as progress:
            limit = generations if self.generations is None else self.generations
            watch = Watch(ledger, limit, patience, self.callback, progress)
            yield watch
        self.history_, self.n_evaluations_ = pd.DataFrame(watch.history), len(ledger)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


ANY_ARRAY: dict[str, Any] = {"dtype": None, "accept_sparse": "csr", "ensure_all_finite": False}


def seeded(estimator: Any, rng: Generator) -> Any:
    """An unfitted copy whose unset seeds are set, so that a subset's score is the same at every call."""
    copy, seed = clone(estimator), int(rng.integers(2**31))
    parameters = copy.get_params()
    for part in [copy, *parameters.values()]:
        if isinstance(part, BaseEstimator) and hasattr(part, "_parameter_constraints"):
            part._validate_params()
    unset = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unset, seed))


def raise_own_error(
    estimator: Any, scoring: Any, table: Rows, splits: list[Split], individual: np.ndarray
) -> None:
    """If the estimator fails on an individual, let the user see why."""
    scorer = GeneralScorer(estimator, scoring, table, splits)
    for fold in range(scorer.folds):
        scorer(individual[None], fold)
        if scorer.error:
            raise scorer.error


def _outcome(y: Any) -> np.ndarray:
    y = np.asarray(y)
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if gaps := int(pd.isna(y).sum()):
        raise InputError(f"Input y contains NaN in {gaps} row(s); leave those rows out")
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    if (y == y[0]).all():
        raise InputError("y has only one class or value, so no column can predict it")
    return y


def _weights(sample_weight: Any) -> np.ndarray:
    weight = check_array(np.asarray(sample_weight), ensure_2d=False, dtype=float, input_name="sample_weight")
    if weight.ndim != 1 or (weight < 0).any() or not weight.any():
        raise InputError("sample_weight must hold one weight for each row, none negative and not all zero")
    return weight


@contextmanager
def _progress_bar(title: str, *, shown: bool) -> Iterator[Callable[[int, int], None] | None]:
    if not shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
        bar.update(task, completed=1, total=1)
