"""The counter-propagation network as a scikit-learn classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from evosift.papers.counter_propagation import UNITS, train_network
from evosift.parameters import COMMON, check_parameters, count, generator


class CounterPropagationClassifier(ClassifierMixin, BaseEstimator):
    """Hecht-Nielsen's forward-only counter-propagation network.

    Columns are scaled to 0 to 1. A row wakes the nearest Kohonen unit, and the Grossberg layer gives
    the shares of the classes among the training rows that this unit won.

    Parameters
    ----------
    units : int, default=2000
        The most Kohonen units. They start at distinct training rows, drawn at random. With a unit
        for every distinct row the network is a nearest-neighbour table; fewer units smooth out noise.
    max_iter : int, default=100
        The most passes over the rows. Training ends sooner once at most 1% of them change unit.
    random_state : int, Generator, RandomState or None, default=None
        Sets the order of the rows, and with it the units' starting places.

    Attributes
    ----------
    classes_ : ndarray
        The class labels.
    n_iter_ : int
        The passes made.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "units": [count(1)],
        "max_iter": [count(1)],
        "random_state": COMMON["random_state"],
    }

    def __init__(self, units: int = UNITS, *, max_iter: int = 100, random_state: Any = None) -> None:
        self.units = units
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        self.scaler_ = MinMaxScaler().set_output(transform="default").fit(X)
        order = generator(self.random_state).permutation(len(X))
        self.network_ = train_network(
            self.scaler_.transform(X[order]), classes[order], len(self.classes_), self.units, self.max_iter
        )
        self.n_iter_ = self.network_.iterations
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.network_.shares(self.scaler_.transform(X))

    def predict(self, X: Any) -> np.ndarray:
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]
