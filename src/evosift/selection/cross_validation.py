"""A dataset as a user's own model sees it: X and y as they were given, cut by scikit-learn's `cv`."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.model_selection import (
    GroupKFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    check_cv,
)
from sklearn.utils.multiclass import type_of_target

from evosift.caching import cached_property
from evosift.data.dataset import Dataset
from evosift.errors import InputError
from evosift.selection.folds import Rows
from evosift.selection.general import quietly
from evosift.stats.folds import Split

_MOST_COPIES = 10
"""Whole-number weights count copies of a row, unless they average more than this."""


@dataclass(frozen=True)
class CrossValidation:
    dataset: Dataset
    y: np.ndarray
    """The user's own labels, which scorers refer to, with every output if there are several."""
    cv: Any

    @cached_property
    def copies(self) -> np.ndarray | None:
        """The given row behind each row of `table`, if the weights count copies."""
        weights = self.dataset.weights
        if weights is None or (weights % 1).any() or weights.mean() > _MOST_COPIES:
            return None
        return np.repeat(np.arange(len(weights)), weights.astype(int))

    @property
    def given(self) -> Rows:
        return Rows(self.dataset.source.X, self.y, self.dataset.weights)

    @property
    def codes(self) -> np.ndarray:
        """The outcome of each row of `table`, as a few classes."""
        return (
            self.dataset.outcome if self.copies is None else self.dataset.outcome.take(self.copies)
        ).codes()

    @property
    def table(self) -> Rows:
        """Spelling copies out lets models that take no weights, and the native scorers, honour them."""
        return self.given if self.copies is None else Rows(self.given.X, self.given.y).take(self.copies)

    def splits(self, *, classifying: bool) -> list[Split]:
        """The folds of `table`. A row's copies stay on one side."""
        X, y = self.given.X, self.given.y
        rows = np.arange(len(y))
        splits = [(rows[a], rows[b]) for a, b in self._splitter(classifying).split(X, y, self.dataset.groups)]
        if self.copies is not None:
            splits = [(self._copies_of(train), self._copies_of(test)) for train, test in splits]
        splits = [(train, test) for train, test in splits if len(train) and len(test)]
        if not splits:
            raise InputError("cv gave no folds; a generator of folds can be used only once")
        return splits

    def reshuffled(self, rng: Generator, *, classifying: bool) -> list[Split]:
        """Two more rounds of folds, where `cv` is only a number and nothing ties rows together."""
        if not isinstance(self.cv, Integral) or self.dataset.groups is not None:
            return []
        rounds = RepeatedStratifiedKFold if classifying else RepeatedKFold
        splitter = rounds(n_splits=self.cv, n_repeats=2, random_state=int(rng.integers(2**31)))
        # Any warning about a small class was given for the first round.
        with quietly():
            return replace(self, cv=splitter).splits(classifying=classifying)

    def _splitter(self, classifying: bool) -> Any:
        splitter = check_cv(self.cv, self.given.y, classifier=classifying)
        if self.dataset.groups is None or not (self.cv is None or isinstance(self.cv, Integral)):
            return splitter
        if (count := self.dataset.groups.max() + 1) < splitter.n_splits:
            raise InputError(f"{splitter.n_splits} folds need as many groups, but there are {count}")
        stratified = classifying and type_of_target(self.given.y) in ("binary", "multiclass")
        return (StratifiedGroupKFold if stratified else GroupKFold)(splitter.n_splits)

    def _copies_of(self, rows: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(np.asarray(self.copies), rows))
