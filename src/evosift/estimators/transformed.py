"""Huang et al.'s system: rotate the columns, weight or select the axes, and classify."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from evosift.data.dataset import Dataset
from evosift.errors import InputError
from evosift.estimators.encoding import Encoder
from evosift.estimators.selector import GeneticSelector
from evosift.estimators.weighter import GeneticWeighter
from evosift.papers.huang_classifiers import CLASSIFIERS, NEIGHBOURS, HeldOutAccuracy, predictor
from evosift.papers.rotation import KINDS, Rotation
from evosift.parameters import (
    COMMON,
    StrOptions,
    check_parameters,
    generator,
    non_negative,
    positive,
)
from evosift.stats.folds import Split, make_folds

LEAST_RIDGE = 1e-5
"""Just enough to invert a singular covariance matrix of standardised axes."""
MULTIPLIED_AXES = 5


class TransformedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier on weighted or selected axes. `presets.huang` sets it up as in the paper.

    The rotation and the classifier learn from 40% of the rows, and the search is scored on the other 60%.

    Parameters
    ----------
    classifier : {"knn", "bayes", "linear"}
        Five nearest neighbours; a Gaussian with a full covariance matrix for each class; or least squares.
    search : GeneticSelector, GeneticWeighter or None
        Its fitness, folds and seed are set here. With None every axis is kept; weights need "knn".
    rotation : {"pca", "lda", "both"} or None
    standardise : bool
        Whether to give the columns unit variance first, so that their units do not matter.
    ridge : float
        What the Bayes and linear classifiers add to each variance, in standardised units.
    margin : float
        The weight, in the fitness, of the mean lead of the true class over the next one.
    products : bool
        Whether to offer the search the squares and products of the first five axes too.
    random_state : int, Generator, RandomState or None

    Attributes
    ----------
    weights_ : Series with the weight of each axis: 0 or 1 where they are selected.
    features_ : The names of the axes whose weight is not 0.
    search_ : The fitted search, with its `best_score_` and `history_`.
    training_rows_ : The positions of the 40%.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "classifier": [StrOptions(set(CLASSIFIERS))],
        "search": [GeneticSelector, GeneticWeighter, None],
        "rotation": [KINDS, None],
        "standardise": ["boolean"],
        "ridge": [positive()],
        "margin": [non_negative()],
        "products": ["boolean"],
        "random_state": COMMON["random_state"],
    }

    def __init__(
        self,
        classifier: str = "knn",
        search: GeneticSelector | GeneticWeighter | None = None,
        *,
        rotation: str | None = None,
        standardise: bool = False,
        ridge: float = LEAST_RIDGE,
        margin: float = 0.0,
        products: bool = False,
        random_state: Any = None,
    ) -> None:
        self.classifier = classifier
        self.search = search
        self.rotation = rotation
        self.standardise = standardise
        self.ridge = ridge
        self.margin = margin
        self.products = products
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` labels rows that must fall on the same side of the 40/60 split."""
        check_parameters(self)
        if isinstance(self.search, GeneticWeighter) and self.classifier != "knn":
            raise InputError(f"weights do not affect the {self.classifier} classifier; select axes for it")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(X, y)
        rng = generator(self.random_state)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.encoder_ = Encoder().set_output(transform="default").fit(X)
        self.n_features_in_ = self.encoder_.n_features_in_
        train, test = self._partition(codes, Dataset.checked(X, codes, groups).groups, rng)
        numbers = self.encoder_.transform(X)
        names = self._fit_axes(numbers[train], codes[train])
        axes = self._axes(numbers)
        self.search_: Any = None
        self._individual = np.ones(len(names), bool)
        if self.search is not None:
            fitness = partial(
                HeldOutAccuracy, classifier=self.classifier, ridge=self.ridge, margin=self.margin
            )
            search = clone(self.search).set_params(fitness=fitness, cv=[(train, test)], random_state=rng)
            # As text, many class codes are not mistaken for a measurement.
            self.search_ = search.fit(axes, np.char.zfill(codes.astype(str), 9))
            self._individual = search.weights_ if isinstance(search, GeneticWeighter) else search.support_
        self.weights_ = pd.Series(self._individual, names, float)
        self.features_ = names[self._individual > 0].tolist()
        self.training_rows_, self._train, self._codes = train, axes[train], codes[train]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        axes = self._axes(self.encoder_.transform(X))
        predict = predictor(self.classifier, self.ridge, self._train, self._codes, axes)
        return self.classes_[np.unique(self._codes)[predict(self._individual[None])[:, 0].argmax(axis=0)]]

    def _partition(self, codes: np.ndarray, groups: Any, rng: Generator) -> Split:
        """Sort the groups by class, and give two of every five to training."""
        folds = make_folds(codes, groups, rng.random).of_row if len(codes) > 1 else np.zeros(1)
        training = np.isin(folds, (0, 2))
        if training.all() or training.sum() < NEIGHBOURS or not np.ptp(codes[training]):
            raise InputError(
                f"too few rows or groups: X has {len(codes)} sample(s) of {self.n_features_in_} feature(s), "
                f"and 40% of them must hold {NEIGHBOURS} rows and more than one class"
            )
        return np.flatnonzero(training), np.flatnonzero(~training)

    def _fit_axes(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Learn the steps from columns to axes, and return the axes' names."""
        self._steps: list[Any] = []
        names = self.encoder_.get_feature_names_out()

        def add(step: Any) -> None:
            nonlocal rows, names
            self._steps.append(step.fit(rows, codes))
            rows, names = np.asarray(step.transform(rows)), step.get_feature_names_out(names)

        add(_Varying())
        if self.standardise:
            add(StandardScaler())
        if self.rotation:
            add(Rotation(self.rotation))
            add(_Varying(below=1e-12))
        if self.products:
            add(_Products())
        if self.classifier != "knn" and not self.standardise:
            # These two are blind to the axes' scales, but the ridge is not.
            add(StandardScaler())
        return names

    def _axes(self, numbers: np.ndarray) -> np.ndarray:
        for step in self._steps:
            numbers = np.asarray(step.transform(numbers))
        return numbers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(Encoder()).input_tags
        return tags


class _Varying:
    """Drops the axes whose spread is not above `below` times the widest one's."""

    def __init__(self, below: float = 0.0) -> None:
        self._below = below

    def fit(self, rows: np.ndarray, _codes: np.ndarray) -> Self:
        spreads = np.ptp(rows, axis=0)
        self._kept = spreads > self._below * spreads.max()
        if not self._kept.any():
            raise InputError("no column varies among the training rows")
        return self

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows[:, self._kept]

    def get_feature_names_out(self, names: np.ndarray) -> np.ndarray:
        return names[self._kept]


class _Products:
    """Appends the squares and products of the first axes, each scaled to the spread of its two factors."""

    def fit(self, rows: np.ndarray, _codes: np.ndarray) -> Self:
        leading = rows[:, :MULTIPLIED_AXES]
        self._mean, self._root_spread = leading.mean(axis=0), np.sqrt(leading.std(axis=0))
        self._multiply = PolynomialFeatures((2, 2), include_bias=False).fit(leading)
        return self

    def transform(self, rows: np.ndarray) -> np.ndarray:
        factors = (rows[:, :MULTIPLIED_AXES] - self._mean) / self._root_spread
        return np.hstack([rows, self._multiply.transform(factors)])

    def get_feature_names_out(self, names: np.ndarray) -> np.ndarray:
        return np.concatenate([names, self._multiply.get_feature_names_out(names[:MULTIPLIED_AXES])])
