"""Who breeds and who survives. These parts see scores only, so they serve every kind of individual."""

import numpy as np
from numpy.random import Generator


def tournament(scores: np.ndarray, count: int, rng: Generator, *, size: int) -> np.ndarray:
    """Pick the best of `size` individuals drawn with replacement, `count` times."""
    entrants = rng.integers(len(scores), size=(count, size))
    return entrants[np.arange(count), scores[entrants].argmax(axis=1)]


def roulette(scores: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """Pick in proportion to the score. Where some are negative, the lowest counts as zero."""
    valid = np.isfinite(scores)
    shares = np.where(valid, scores - scores[valid].min(initial=0.0), 0.0)
    return rng.choice(len(scores), count, p=shares / shares.sum() if shares.any() else None)


def elitist(parents: np.ndarray, children: np.ndarray, *, elite: int) -> np.ndarray:
    """Keep the `elite` best parents; children take every other place."""
    best = np.argsort(-parents, kind="stable")[:elite]
    return np.concatenate([best, len(parents) + np.arange(len(best), len(children))])


def better_or_equal(parents: np.ndarray, children: np.ndarray) -> np.ndarray:
    """Each child challenges one parent for its place."""
    return np.arange(len(parents)) + len(parents) * (children >= parents)


def best_distinct(parents: np.ndarray, children: np.ndarray) -> np.ndarray:
    """Keep the best of both generations. Equal scores mark copies, which only fill the places left over."""
    scores = np.concatenate([parents, children])
    ranked = np.argsort(-scores, kind="stable")
    is_copy = np.concatenate([[False], scores[ranked[1:]] == scores[ranked[:-1]]])
    return np.concatenate([ranked[~is_copy], ranked[is_copy]])[: len(parents)]
