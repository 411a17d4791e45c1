"""Which features to pair. Each round pairs a few; a wide table's others are surveyed now and then."""

from collections.abc import Iterator

import numpy as np

CLOSE = 96
"""So many of the likeliest features are paired in every round."""
LEAST_SCORE = 5.0
"""A pair with a lower chi-squared than this could not pay even for a tentative term."""
_WORK = 4e9
"""Multiplications for one survey. On larger tables, it too takes only the likeliest features."""
_MOST_SURVEYED, _BLOCK = 5000, 256
_NOTED_PAIRS, _NEIGHBOURS = 24, 3


def likeliest(gains: np.ndarray, most: int) -> np.ndarray:
    """The places of the highest gains, in their own order."""
    if len(gains) <= most:
        return np.arange(len(gains))
    reached = np.flatnonzero(gains >= np.partition(gains, -most)[-most])
    return np.sort(reached[np.argsort(-gains[reached], kind="stable")[:most]])


def affordable(rows: int, effort: float) -> int:
    """How many features a survey can pair."""
    return max(int(min(np.sqrt(effort * _WORK / rows), _MOST_SURVEYED * max(effort, 1))), 32)


def best_cells(scores: np.ndarray, count: int, least: float = 0.0) -> list[tuple[int, int]]:
    """The places of the highest scores above `least`, highest first."""
    rows = np.argsort(-scores.max(axis=1, initial=0), kind="stable")[:count]
    places = np.argwhere(scores[rows] > least)
    ranked = np.argsort(-scores[rows[places[:, 0]], places[:, 1]], kind="stable")[:count]
    return [(int(rows[row]), column) for row, column in places[ranked].tolist()]


def product_scores(
    first: np.ndarray, second: np.ndarray, residuals: np.ndarray, curvatures: np.ndarray
) -> np.ndarray:
    """The chi-squared score of each product of a `first` feature and a `second`."""
    scores, squares = np.zeros((len(first), len(second)), np.float32), np.square(second)
    for residual, curvature in zip(residuals, curvatures, strict=True):
        information = (np.square(first) * curvature) @ squares.T + _added_information(curvature)
        scores += np.square((first * residual) @ second.T) / information
    return scores


def strongest_products(features: np.ndarray, residuals: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """The members of the best pairs. Each feature's best partner is picked as if all were independent."""
    noted = []
    for residual, curvature in zip(residuals, curvatures, strict=True):
        blocks = _later(features * residual, features)
        partners = np.concatenate(
            [first + np.abs(block, out=block).argmax(axis=1) for first, block in blocks]
        )
        products = features * features[partners]
        scores = (products @ residual) ** 2 / (
            np.square(products) @ curvature + _added_information(curvature)
        )
        best = likeliest(scores * (partners != np.arange(len(partners))), _NOTED_PAIRS)
        noted += [best, partners[best]]
    return np.concatenate(noted)


def neighbours(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature with the few later ones that it is most correlated with: their places and correlations."""
    pairs, products = [], []
    for first, block in _later(features, features):
        rows, sizes = np.arange(len(block)), np.abs(block)
        for _ in range(_NEIGHBOURS):
            nearest = sizes.argmax(axis=1)
            pairs.append(first + np.array([rows, nearest]))
            products.append(block[rows, nearest])
            sizes[rows, nearest] = 0
    return np.hstack(pairs), np.concatenate(products) / features.shape[1]


def _later(left: np.ndarray, right: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The inner products above the diagonal, in blocks of rows that start on the diagonal."""
    is_later = np.triu(np.ones((_BLOCK, _BLOCK), np.float32), 1)
    for first in range(0, len(left), _BLOCK):
        block = left[first : first + _BLOCK] @ right[first:].T
        block[:, : len(block)] *= is_later[: len(block), : len(block)]
        yield first, block


def _added_information(curvature: np.ndarray) -> float:
    """A few rows' worth keeps the product of two rare flags from topping the list."""
    return 0.05 * float(curvature.sum())
