"""Hecht-Nielsen's forward-only counter-propagation network, and DeHaas et al.'s fitness built on it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evosift.kernels.counter_propagation import STRIDE, recall, train
from evosift.papers.filtering import Filter, draw_rows, unit_range

UNITS = 2000
"""The most Kohonen units. Fewer average away the faint trace of an interaction in a large subset."""
TRAINING_SHARE = 0.8


@dataclass(frozen=True)
class Network:
    """A winner-take-all Kohonen layer, and a Grossberg layer that holds each unit's class shares."""

    kohonen: np.ndarray
    grossberg: np.ndarray
    iterations: int

    def shares(self, rows: np.ndarray) -> np.ndarray:
        winners = np.empty(len(rows), np.int64)
        recall(_padded(rows), np.require(self.kohonen, requirements=("C", "W")), winners)
        return self.grossberg[winners]


def train_network(rows: np.ndarray, classes: np.ndarray, count: int, units: int, iterations: int) -> Network:
    """Train on shuffled rows of `count` classes. The units start at the first rows that are distinct."""
    rows = _padded(rows)
    whole_rows = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
    _, firsts, patterns = np.unique(whole_rows, return_index=True, return_inverse=True)
    if len(firsts) <= units:
        # Each row is then a unit already, and training would only count the classes that it wins.
        wins = np.bincount(patterns * count + classes, minlength=len(firsts) * count).reshape(-1, count)
        order = firsts.argsort()
        return Network(rows[firsts[order]].T.copy(), (wins / wins.sum(axis=1, keepdims=True))[order], 1)
    kohonen = rows[np.sort(firsts)[:units]].T.copy()
    grossberg = np.full((units, count), 1 / count)
    return Network(kohonen, grossberg, train(rows, classes.astype(np.int64), kohonen, grossberg, iterations))


def _padded(rows: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(rows), -(-rows.shape[1] // STRIDE) * STRIDE), np.float32)
    padded[:, : rows.shape[1]] = rows
    return padded


class CounterPropagation(Filter):
    """The accuracy, on 20% of each class, of a network trained on the other 80% for up to 30 iterations."""

    def __init__(
        self, X: np.ndarray, y: np.ndarray, rng: Generator, *, units: int = UNITS, iterations: int = 30
    ) -> None:
        rows, classes, weights = draw_rows(y, rng)
        scaled = unit_range(X[rows])
        testing = np.zeros(len(rows), bool)
        for label, size in enumerate(np.bincount(classes)):
            testing[np.flatnonzero(classes == label)[int(TRAINING_SHARE * size) :]] = size > 1
        self._training, self._training_classes = scaled[~testing], classes[~testing]
        self._testing, self._testing_classes = scaled[testing], classes[testing]
        self._count, self._units, self._iterations = len(weights), units, iterations

    def score(self, columns: np.ndarray) -> float:
        if not len(self._testing):
            return 0.0
        network = train_network(
            self._training[:, columns], self._training_classes, self._count, self._units, self._iterations
        )
        predicted = network.shares(self._testing[:, columns]).argmax(axis=1)
        return np.count_nonzero(predicted == self._testing_classes) / len(predicted)
