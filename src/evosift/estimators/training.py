"""The rows that a selector or weighter is fitted to, checked, and how they are cut into folds."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.model_selection import (
    GroupKFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    check_cv,
)
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from evosift.errors import InputError
from evosift.fitness.folds import Rows, Split
from evosift.fitness.general import quietly

_MOST_COPIES = 10
"""Whole-number weights count copies of a row, unless they average more than this."""


@dataclass(frozen=True)
class Training:
    given: Rows
    groups: np.ndarray | None
    cv: Any
    copies: np.ndarray | None
    """The given row behind each row of `table`, if the weights count copies."""

    @classmethod
    def checked(cls, X: Any, y: Any, groups: Any, sample_weight: Any, cv: Any) -> "Training":
        y, weight = _outcome(y), None if sample_weight is None else _weights(sample_weight)
        groups = None if groups is None else column_or_1d(np.asarray(groups))
        check_consistent_length(X, y, groups, weight)
        if groups is not None and (gaps := pd.isna(groups).sum()):
            raise InputError(f"{gaps} rows have no group; fill them in or leave those rows out")
        counts = weight is not None and not (weight % 1).any() and weight.mean() <= _MOST_COPIES
        copies = np.repeat(np.arange(len(y)), np.asarray(weight, int)) if counts else None
        return cls(Rows(X, y, weight), groups, cv, copies)

    @property
    def table(self) -> Rows:
        """Spelling copies out lets models that take no weights, and the native scorers, honour them."""
        return self.given if self.copies is None else Rows(self.given.X, self.given.y).take(self.copies)

    def splits(self, *, classifying: bool) -> list[Split]:
        """The folds of `table`. A row's copies stay on one side."""
        X, y = self.given.X, self.given.y
        rows = np.arange(len(y))
        splits = [(rows[a], rows[b]) for a, b in self._splitter(classifying).split(X, y, self.groups)]
        if self.copies is not None:
            splits = [(self._copies_of(train), self._copies_of(test)) for train, test in splits]
        splits = [(train, test) for train, test in splits if len(train) and len(test)]
        if not splits:
            raise InputError("cv gave no folds; a generator of folds can be used only once")
        return splits

    def reshuffled(self, rng: Generator, *, classifying: bool) -> list[Split]:
        """Two more rounds of folds, where `cv` is only a number and nothing ties rows together."""
        if not isinstance(self.cv, Integral) or self.groups is not None:
            return []
        rounds = RepeatedStratifiedKFold if classifying else RepeatedKFold
        splitter = rounds(n_splits=self.cv, n_repeats=2, random_state=int(rng.integers(2**31)))
        # Any warning about a small class was given for the first round.
        with quietly():
            return replace(self, cv=splitter).splits(classifying=classifying)

    def _splitter(self, classifying: bool) -> Any:
        splitter = check_cv(self.cv, self.given.y, classifier=classifying)
        if self.groups is None or not (self.cv is None or isinstance(self.cv, Integral)):
            return splitter
        if (count := len(pd.unique(self.groups))) < splitter.n_splits:
            raise InputError(f"{splitter.n_splits} folds need as many groups, but there are {count}")
        stratified = classifying and type_of_target(self.given.y) in ("binary", "multiclass")
        return (StratifiedGroupKFold if stratified else GroupKFold)(splitter.n_splits)

    def _copies_of(self, rows: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(np.asarray(self.copies), rows))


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
