"""Directions along which many small causes would show together, found from X alone."""

from collections.abc import Collection, Hashable

import numpy as np
from numpy.random import Generator

from evosift.search.conditions import Conditions

_AXES = 24
_ROWS = 5000


def trend_axes(conditions: Conditions, rng: Generator, without: Collection[Hashable] = ()) -> np.ndarray:
    """The leading principal components of the columns' ranks and common answers: axes by rows."""
    binned, coarse = conditions.binned, conditions.coarse
    present = np.maximum(binned.table.rows - binned.gaps, 1)[conditions.column_of_bin]
    ranks = ((binned.below + binned.counts / 2) / present).astype(np.float32)
    ranks[binned.starts[1:] - 1] = 0.5
    is_used = np.array([column.name not in without for column in binned.table.columns])
    answers = coarse[(binned.is_nominal & is_used)[coarse.column]]
    features = np.array(
        [
            ranks[binned.starts[column] :].take(binned.codes[column])
            for column in np.flatnonzero(~binned.is_nominal & is_used)
        ]
        + [
            (binned.codes[column] == code) / np.float32(2)
            for column, code in zip(answers.column, answers.low, strict=True)
        ]
    )
    if not len(features):
        return np.zeros((1, binned.table.rows))
    features -= features.mean(axis=1, keepdims=True)
    sample = features[:, rng.permutation(features.shape[1])[:_ROWS]]
    axes = rng.standard_normal((len(features), min(_AXES, *sample.shape)), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(sample @ (sample.T @ axes))[0]
    # The priors on points suit a few columns. Many columns must share the effect between them.
    return (axes.T @ features) * min(2.0, 8 / np.sqrt(len(features)))
