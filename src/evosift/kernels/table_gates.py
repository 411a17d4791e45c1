"""Quick tests on sixteen tables at once, laid out as in `genotype_tables`."""

from typing import Any

import numpy as np

from evosift.kernels.jit import inlined
from evosift.kernels.simd_variants import (
    above,
    load,
    smaller,
    zeros,
)

_TINY = 1e-3


@inlined
def passes_gate(table: np.ndarray, rows: int, gate: np.ndarray, share: Any) -> int:
    """Whether the cells explain enough of the scores beyond what rows and then columns do.

    That sum of squares is near chi-squared where nothing interacts. It must exceed `share` of a floor that
    rises with the degrees of freedom. `gate` holds the floor's base and slope, and the imaginary people
    who damp the smallest cells.
    """
    explained = zeros()
    for moment in range(1, len(table)):
        left = middle = right = left_size = middle_size = right_size = zeros()
        for level in range(rows):
            row = level + level // 3
            a, b, c = load(table, (0, row, 0)), load(table, (0, row, 1)), load(table, (0, row, 2))
            x, y = load(table, (moment, row, 0)), load(table, (moment, row, 1))
            z = load(table, (moment, row, 2))
            mean = (x + y + z) / (a + b + c + _TINY)
            x, y, z = x - a * mean, y - b * mean, z - c * mean
            explained += _squares(x, y, z, a + gate[2], b + gate[2], c + gate[2])
            left, middle, right = left + x, middle + y, right + z
            left_size, middle_size, right_size = left_size + a, middle_size + b, right_size + c
        explained -= _squares(
            left, middle, right, left_size + gate[2], middle_size + gate[2], right_size + gate[2]
        )
    # Most tables fail even the floor for one degree of freedom.
    passed = above(explained, share * (gate[0] + gate[1]))
    return (
        passed & above(explained, share * (gate[0] + gate[1] * _freedom(table, rows))) if passed else passed
    )


@inlined
def _squares(x: Any, y: Any, z: Any, a: Any, b: Any, c: Any) -> Any:
    """x^2 / a + y^2 / b + z^2 / c, with one division."""
    return ((x * x * b + y * y * a) * c + z * z * (a * b)) / (a * b * c)


@inlined
def _freedom(table: np.ndarray, rows: int) -> Any:
    """Filled cells less filled rows and columns, plus one."""
    freedom = left = middle = right = zeros()
    for level in range(rows):
        row = level + level // 3
        a, b, c = load(table, (0, row, 0)), load(table, (0, row, 1)), load(table, (0, row, 2))
        freedom += smaller(a, 1) + smaller(b, 1) + smaller(c, 1) - smaller(a + b + c, 1)
        left, middle, right = left + a, middle + b, right + c
    return freedom - smaller(left, 1) - smaller(middle, 1) - smaller(right, 1) + 1


@inlined
def is_linked(table: np.ndarray, lowest_r2: float, fewest_people: float) -> int:
    people = x = y = xx = xy = yy = zeros()
    for row in range(3):
        for column in range(3):
            # Centring on the middle level keeps the sums small enough for single precision.
            count, one, other = load(table, (0, row, column)), row - 1, column - 1
            people, x, y = people + count, x + count * one, y + count * other
            xx, xy, yy = xx + count * (one * one), xy + count * (one * other), yy + count * (other * other)
    covariance = xy - x * y / people
    r2 = covariance * covariance / ((xx - x * x / people) * (yy - y * y / people) + _TINY)
    return above(r2, lowest_r2) & above(people + 1, fewest_people)


@inlined
def is_kin(table: np.ndarray, lowest: float) -> int:
    """KING's robust kinship, where the planes are those of people and their bits are variants."""
    distance = first_mixed = second_mixed = zeros()
    for row in range(3):
        first_mixed += load(table, (0, 1, row))
        second_mixed += load(table, (0, row, 1))
        for column in range(3):
            distance += load(table, (0, row, column)) * (row - column) ** 2
    return above(smaller(first_mixed, second_mixed) * (2 - 4 * lowest), distance)
