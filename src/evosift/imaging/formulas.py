"""The 26 features, as the Image Biomarker Standardisation Initiative (IBSI) defines them."""

import numpy as np

from evosift.errors import InputError

_NAMES = {
    "first_order": ("mean", "variance", "standard_deviation", "skewness", "kurtosis"),
    "glcm": (
        "angular_second_moment",
        "contrast",
        "correlation",
        "variance",
        "inverse_difference_moment",
        "sum_average",
        "sum_variance",
        "sum_entropy",
        "entropy",
        "difference_variance",
        "difference_entropy",
        "information_correlation_1",
        "information_correlation_2",
        "maximal_correlation",
    ),
    "glrlm": (
        "short_run_emphasis",
        "long_run_emphasis",
        "grey_level_nonuniformity",
        "run_length_nonuniformity",
        "run_percentage",
        "low_grey_level_emphasis",
        "high_grey_level_emphasis",
    ),
}
FEATURE_FAMILIES = {family: [f"{family}_{name}" for name in names] for family, names in _NAMES.items()}
FEATURE_NAMES = [name for names in FEATURE_FAMILIES.values() for name in names]


def first_order(values: np.ndarray) -> list[float]:
    """Population moments of values that are not all equal. Kurtosis is the excess over a Gaussian's."""
    mean = values.mean()
    centred = values - mean
    squared = centred * centred
    variance = squared.mean()
    # einsum, unlike a dot product, adds in the same order however many threads BLAS has.
    third, fourth = (np.einsum("i,i", squared, other) / len(values) for other in (centred, squared))
    return [mean, variance, variance**0.5, third / variance**1.5, fourth / variance**2 - 3]


def haralick(pairs: np.ndarray, levels: np.ndarray) -> list[float]:
    """Haralick's 14 features, averaged over directions, from `pairs[direction, level, level]`."""
    counts = pairs + pairs.transpose(0, 2, 1)
    counts = counts[counts.any(axis=(1, 2))]
    if not len(counts):
        raise InputError("no texture: no two pixels of the region are neighbours")
    joint = counts / counts.sum(axis=(1, 2), keepdims=True)
    margin = joint.sum(axis=2)
    # Correlations are 0/0 in a direction whose pairs all have one level.
    varied = np.count_nonzero(margin, axis=1) > 1
    if not varied.any():
        raise InputError("no texture: the region has one grey level")
    sums = _distribution(joint, levels[:, None] + levels)
    differences = _distribution(joint, np.abs(levels[:, None] - levels))
    squared_gaps = np.arange(differences.shape[1]) ** 2
    contrast = differences @ squared_gaps
    mean, variance = _moments(margin, levels)
    entropy = _entropy(joint.reshape(len(joint), -1))
    margin_entropy = _entropy(margin)
    information = np.maximum(2 * margin_entropy - entropy, 0)[varied]
    by_direction = [
        np.einsum("dij,dij->d", joint, joint),
        contrast,
        1 - contrast[varied] / (2 * variance[varied]),
        variance,
        differences @ (1 / (1 + squared_gaps)),
        2 * mean,
        _moments(sums, np.arange(sums.shape[1]))[1],
        _entropy(sums),
        entropy,
        _moments(differences, np.arange(differences.shape[1]))[1],
        _entropy(differences),
        -information / margin_entropy[varied],
        np.sqrt(-np.expm1(-2 * information)),
        _maximal_correlation(joint[varied], margin[varied]),
    ]
    return [values.sum() / len(values) for values in by_direction]


def run_length(by_level: np.ndarray, by_length: np.ndarray, levels: np.ndarray, pixels: int) -> list[float]:
    """Galloway's five features and Chu's two, from each direction's runs counted by level and by length."""
    by_level, by_length = by_level.astype(float), by_length.astype(float)
    runs = by_level.sum(axis=1)
    squared_lengths = np.arange(1, by_length.shape[1] + 1) ** 2.0
    totals = [
        by_length @ (1 / squared_lengths),
        by_length @ squared_lengths,
        (by_level**2).sum(axis=1),
        (by_length**2).sum(axis=1),
        runs**2 / pixels,
        by_level @ levels**-2.0,
        by_level @ levels**2.0,
    ]
    return list((np.array(totals) / runs).mean(axis=1))


def _distribution(joint: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each direction, the probability of each whole number in `values[level, level]`."""
    return np.array([np.bincount(values.ravel(), matrix.ravel()) for matrix in joint])


def _moments(shares: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = shares @ values
    return mean, (shares * (values - mean[:, None]) ** 2).sum(axis=1)


def _entropy(shares: np.ndarray) -> np.ndarray:
    return -np.einsum("di,di->d", shares, np.log2(np.maximum(shares, np.finfo(float).tiny)))


def _maximal_correlation(joint: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The root of the second eigenvalue of Haralick's Q, found from Q's symmetric square root."""
    scale = np.where(margin > 0, margin, 1) ** -0.5
    eigenvalues = np.linalg.eigvalsh(joint * scale[:, :, None] * scale[:, None, :])
    return np.minimum(np.maximum(eigenvalues[:, -2], -eigenvalues[:, 0]), 1)
