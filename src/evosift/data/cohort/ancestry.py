"""Principal components of the markers, by randomised subspace iteration over blocks of them.

Linkage and chance give large eigenvalues too. So components are found on one half of the genome, and count as
real only if the other half also varies along them.
"""

import numpy as np
from scipy.special import chdtr, chdtrc, ndtri

from evosift.data.cohort.markers import Markers
from evosift.data.cohort.panel import Panel

SUBSPACE, SPARE_DIMENSIONS = 16, 6
SEARCH_PASSES, REFINING_PASSES = 4, 2
STRETCHES = 8
"""The halves are alternate stretches of the genome."""
CHANCE_COMPONENT = 1e-5
LARGEST_VOTE = 6.0
"""No marker counts for more than this chi-squared, so that a few linked ones cannot confirm a component."""


def principal_components(markers: Markers, unrelated: np.ndarray, count: int | None) -> np.ndarray:
    """Standardised scores, as components by people. Without a `count`, those that are real.

    The axes are fitted to the `unrelated` people, since a family would make one of its own.
    """
    panel, people = markers.panel, len(unrelated)
    fitted = np.zeros(len(panel.layout.slots), bool)
    fitted[:people] = unrelated
    width = min(max(SUBSPACE, (count or 0) + SPARE_DIMENSIONS), unrelated.sum() - 1, len(markers.kept) // 2)
    if width < 1:
        return np.empty((0, people))
    in_first = np.arange(len(markers.kept)) * STRETCHES // len(markers.kept) % 2 == 0
    searched = markers.kept[in_first] if count is None else markers.kept
    # The start is fixed, so that the components depend on the calls alone.
    start = np.random.default_rng(0).standard_normal((len(fitted), width), np.float32)
    axes = _iterated(panel, searched, start, fitted, SEARCH_PASSES)
    axes = (
        axes[:, _confirmed(panel, markers.kept[~in_first], axes, people)]
        if count is None
        else axes[:, :count]
    )
    if not axes.shape[1]:
        return np.empty((0, people))
    axes = _iterated(panel, markers.kept, axes, fitted, REFINING_PASSES)
    scores, own = np.zeros_like(axes), np.zeros(len(axes))
    for _, block in panel.standardised(markers.kept):
        scores += block.T @ (block @ axes)
        own += np.einsum("ij,ij->j", block, block)
    # Without each person's own part, the fitted people's scores are on the scale of their relatives'.
    scores = (scores - own[:, None] * axes)[:people].T
    return (scores - scores.mean(axis=1, keepdims=True)) / scores.std(axis=1, keepdims=True)


def _iterated(
    panel: Panel, variants: np.ndarray, axes: np.ndarray, fitted: np.ndarray, passes: int
) -> np.ndarray:
    """Multiply by the people's covariance again and again. Returns orthonormal axes, strongest first."""
    axes = _orthonormal(axes, fitted)
    for _ in range(passes):
        products = (block.T @ (block @ axes) for _, block in panel.standardised(variants))
        axes = _orthonormal(sum(products, np.zeros_like(axes)), fitted)
    return axes


def _orthonormal(axes: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    result = np.zeros_like(axes)
    result[fitted] = np.linalg.svd(axes[fitted] - axes[fitted].mean(axis=0), full_matrices=False)[0]
    return result


def _confirmed(panel: Panel, variants: np.ndarray, axes: np.ndarray, people: int) -> np.ndarray:
    """Whether markers that had no part in the axes vary along each by more than chance."""
    loadings, own = [], np.zeros(len(axes))
    for _, block in panel.standardised(variants):
        loadings.append(block @ axes)
        own += np.einsum("ij,ij->j", block, block)
    expected = own @ axes**2 / len(variants) * people / (people - 1)
    votes = np.minimum(np.vstack(loadings) ** 2 / (expected + 1e-12), LARGEST_VOTE)
    # The first two moments of chi-squared on one degree of freedom, so capped.
    capped = chdtrc(1, LARGEST_VOTE)
    mean = chdtr(3, LARGEST_VOTE) + LARGEST_VOTE * capped
    variance = 3 * chdtr(5, LARGEST_VOTE) + LARGEST_VOTE**2 * capped - mean**2
    return votes.mean(axis=0) > mean - ndtri(CHANCE_COMPONENT) * np.sqrt(variance / len(variants))
