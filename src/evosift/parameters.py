"""Declared legal values for estimators' parameters. The only file that imports scikit-learn's private API."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions, validate_parameter_constraints

__all__ = [
    "COMMON",
    "HasMethods",
    "StrOptions",
    "check_parameters",
    "count",
    "generator",
    "non_negative",
    "positive",
]

COMMON: dict[str, list[Any]] = {
    "n_jobs": [
        Interval(Integral, 1, None, closed="left"),
        Interval(Integral, None, -1, closed="right"),
        None,
    ],
    "random_state": ["random_state", np.random.Generator],
    "verbose": ["verbose"],
}


def count(minimum: int, maximum: int | None = None) -> Interval:
    return Interval(Integral, minimum, maximum, closed="left" if maximum is None else "both")


def positive(maximum: float | None = None) -> Interval:
    return Interval(Real, 0, maximum, closed="neither" if maximum is None else "right")


def non_negative() -> Interval:
    return Interval(Real, 0, None, closed="left")


def check_parameters(estimator: Any) -> None:
    """Hold an estimator's parameters to its `_parameter_constraints` table."""
    validate_parameter_constraints(
        estimator._parameter_constraints, estimator.get_params(deep=False), type(estimator).__name__
    )


def generator(random_state: Any) -> np.random.Generator:
    """A generator for any legal `random_state`. `None` takes fresh entropy, not NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    return np.random.default_rng(random_state)
