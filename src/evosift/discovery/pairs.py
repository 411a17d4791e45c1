"""Which features to pair. Each round pairs a few; a wide table's others are surveyed now and then."""

import numpy as np

from evosift.discovery.proposals import as_slopes
from evosift.parallel import map_here

CLOSE = 96
"""So many of the likeliest features are paired in every round."""
LEAST_SCORE = 5.0
"""A pair with a lower chi-squared than this could not pay even for a tentative term."""
_WORK = 4e9
"""Multiplications for one survey. On larger tables, it too takes only the likeliest features."""
_MOST_SURVEYED, _BLOCK = 5000, 128
_NOTED_PAIRS, _NEIGHBOURS = 48, 3
_NEIGHBOUR_ROWS = 128
"""Only closely correlated features gain from being paired, and these many rows show which they are."""


def likeliest(gains: np.ndarray, most: int) -> np.ndarray:
    """The places of the highest gains, in their own order."""
    if not 0 < most < len(gains):
        return np.arange(min(most, len(gains)))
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


def strongest_products(
    features: np.ndarray, residuals: np.ndarray, curvatures: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """The members of the best pairs. Each feature's best partner is picked as if all were independent."""
    noted = []
    for residual, curvature in zip(residuals, curvatures, strict=True):
        partners = _partners(features * residual, features, 1, n_jobs)[0]
        products = features * features[partners]
        scores = (products @ residual) ** 2 / (
            np.square(products) @ curvature + _added_information(curvature)
        )
        best = likeliest(scores * (partners != np.arange(len(partners))), _NOTED_PAIRS)
        noted += [best, partners[best]]
    return np.concatenate(noted)


def neighbours(features: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each feature with the few later ones that it is most correlated with: their places and correlations."""
    sample = as_slopes(features[:, :: features.shape[1] // _NEIGHBOUR_ROWS + 1])
    partners, own = _partners(sample, sample, _NEIGHBOURS, n_jobs), np.arange(len(features))
    products = np.array([np.vecdot(features, features[others]) for others in partners]) * (partners != own)
    return np.array([np.tile(own, _NEIGHBOURS), partners.ravel()]), products.ravel() / features.shape[1]


def _partners(left: np.ndarray, right: np.ndarray, count: int, n_jobs: int | None) -> np.ndarray:
    """For each row of `left`, the later rows of `right` with the largest products, as `count` by rows."""
    is_later = np.triu(np.ones((_BLOCK, _BLOCK), np.float32), 1)

    def in_block(first: int) -> np.ndarray:
        block = left[first : first + _BLOCK] @ right[first:].T
        block[:, : len(block)] *= is_later[: len(block), : len(block)]
        np.abs(block, out=block)
        partners = np.empty((count, len(block)), int)
        for largest in partners:
            block[np.arange(len(block)), block.argmax(axis=1, out=largest)] = 0
        return first + partners

    return np.hstack(map_here(in_block, range(0, len(left), _BLOCK), n_jobs))


def _added_information(curvature: np.ndarray) -> float:
    """A few rows' worth keeps the product of two rare flags from topping the list."""
    return 0.05 * float(curvature.sum())
