"""Outcomes of every kind from given totals, and the estimator for each."""

import numpy as np
import pandas as pd

import evosift

KINDS = ("classes", "number", "ordered", "count", "survival")
_SHAPE = 2.0


def draw(kind, totals, rng, censoring=0.0):
    """`censoring` is each row's log hazard ratio of leaving the study."""
    rows = len(totals)
    if kind == "number":
        return totals + rng.normal(size=rows)
    if kind == "count":
        return rng.poisson(2 * np.exp(totals) * rng.gamma(_SHAPE, 1 / _SHAPE, rows))
    if kind == "survival":
        event = rng.exponential(np.exp(-totals))
        leaving = rng.exponential(1.5 * np.exp(-censoring), rows)
        return pd.DataFrame({"event": event <= leaving, "time": np.minimum(event, leaving)})
    cuts = {"classes": [0.5], "ordered": [-1.0, 0.2, 1.4]}[kind]
    return np.searchsorted(cuts, totals + rng.logistic(size=rows))


def estimator(kind, **parameters):
    name = {"number": "RuleRegressor", "count": "RuleRegressor", "survival": "RuleSurvival"}
    task = {"task": kind} if kind in ("count", "ordered") else {}
    return getattr(evosift, name.get(kind, "RuleClassifier"))(**task, **parameters)


def information(kind):
    """What one row tells of a small coefficient of a standardised column."""
    return {"classes": 0.235, "number": 1.0, "ordered": 0.311, "count": 1.0, "survival": 0.6}[kind]
