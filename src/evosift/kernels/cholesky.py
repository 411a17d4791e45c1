"""Small symmetric systems, solved in place inside other kernels."""

import numpy as np

from evosift.kernels.jit import helper


@helper
def factorise(matrix: np.ndarray, size: int) -> float:
    """Overwrite the lower triangle of the leading block with its Cholesky factor.

    Returns the block's log-determinant, or NaN if it is not positive definite.
    """
    log_determinant = 0.0
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            if column < row:
                matrix[row, column] = rest / matrix[column, column]
            elif rest > 0.0:
                matrix[row, row] = np.sqrt(rest)
                log_determinant += np.log(rest)
            else:
                return np.nan
    return log_determinant


@helper
def solve(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite `vector` with the solution of the system that `factorise` prepared."""
    for row in range(size):
        for column in range(row):
            vector[row] -= factor[row, column] * vector[column]
        vector[row] /= factor[row, row]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= factor[column, row] * vector[column]
        vector[row] /= factor[row, row]
