"""Rows that were made up to balance the classes, as by SMOTE: each lies on a line between two real ones."""

import numpy as np

from evosift.data.table import Table

_FEWEST_COLUMNS, _MOST_COLUMNS = 4, 40
_NEIGHBOURS, _SAMPLE = 40, 20
_TELLING_SHARE = 0.2
_STRAIGHT = 0.004
"""How far a row may lie from the line, over the line's length. It allows for rounding in a saved file."""
_BLOCK_CELLS = 2**22


def interpolated_rows(table: Table, classes: np.ndarray) -> np.ndarray:
    """Whether each row is made up. A smooth path is straight too, so one class must be free of them."""
    made_up = np.zeros(table.rows, bool)
    places = [place for place, column in enumerate(table.columns) if column.kind == "number"]
    values = table.values[places[:_MOST_COLUMNS]]
    values = values[np.isfinite(values).all(axis=1)]
    # Whole numbers line up by chance.
    fractions = values != np.floor(values)
    if np.count_nonzero(fractions.any(axis=1)) < _FEWEST_COLUMNS:
        return made_up
    is_fractional = fractions.any(axis=0)
    points = (values - values.min(axis=1, keepdims=True)).T / (np.ptp(values, axis=1) + 1e-300)
    members = [np.flatnonzero((classes == code) & is_fractional) for code in np.unique(classes)]
    pools = [points[classes == code] for code in np.unique(classes)]
    shares = np.array(
        [
            _lie_between(points[rows[:: len(rows) // _SAMPLE + 1]], pool).mean() if len(rows) else 0.0
            for rows, pool in zip(members, pools, strict=True)
        ]
    )
    if shares.min() > 0:
        return made_up
    for code, rows, share in zip(np.unique(classes), members, shares, strict=True):
        # Each round thins the class, which brings the ends of longer lines among a row's neighbours.
        while share >= _TELLING_SHARE and len(rows):
            found = _lie_between(points[rows], points[(classes == code) & ~made_up])
            made_up[rows[found]] = True
            rows = rows[~found] if found.any() else rows[:0]
    return made_up


def _lie_between(points: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """For each point, whether two of its neighbours in the pool lie on opposite sides of it, in line."""
    count, squares = min(_NEIGHBOURS, len(pool) - 1), (pool**2).sum(axis=1)
    found = []
    for block in np.array_split(points, len(points) * (len(pool) + count**2) // _BLOCK_CELLS + 1):
        nearest = np.argpartition(squares - 2 * block @ pool.T, count, axis=1)[:, : count + 1]
        arms = pool[nearest] - block[:, None]
        products = arms @ arms.transpose(0, 2, 1)
        first = np.einsum("ijj->ij", products)[:, :, None]
        both, span = first * first.transpose(0, 2, 1), first + first.transpose(0, 2, 1) - 2 * products
        is_opposite = products < -0.95 * np.sqrt(both)
        # The two sides of this are the triangle's doubled area, and its base times the tolerance, squared.
        found.append((is_opposite & (both - products**2 < (_STRAIGHT * span) ** 2)).any(axis=(1, 2)))
    return np.concatenate(found)
