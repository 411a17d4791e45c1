"""Fits the covariates closely enough that a mere stand-in for one of them has nothing left to add."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from evosift.data.binning import Binned
from evosift.data.table import Table
from evosift.discovery.terms.evidence import TermEvidence
from evosift.discovery.terms.growth import Grower
from evosift.search.baseline import Baseline
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.response import Response
from evosift.stats.evidence import THRESHOLD

_MOST_STEPS = 6


def adjust_for(covariates: Table, outcome: Response, rng: Generator) -> Baseline:
    """Lines and answers, then the steps and joint effects that they miss.

    A step is kept even a little short of proof, or its stand-in might just be proven instead.
    """
    baseline = Baseline.fitting(covariates, outcome)
    if not baseline.has_covariates or np.ptp(outcome.values) == 0:
        return baseline
    conditions = Conditions(Binned.from_table(covariates), len(covariates.columns))
    steps = Grower(conditions, outcome, baseline, Budget(0)).grow([], _MOST_STEPS)
    bits = TermEvidence(baseline, outcome.for_evidence(None, rng)).added(steps)
    kept = int(np.cumsum([0, *(bits + THRESHOLD)]).argmax())
    return replace(baseline, cases=(*baseline.cases, *(step.rules for step in steps[:kept])))
