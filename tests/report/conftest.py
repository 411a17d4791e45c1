from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evosift
from evosift.study.comparison import compare
from evosift.study.selection import select_columns
from tests.report.test_terms import with_every_form


@pytest.fixture(scope="session")
def awkward():
    """Names and answers that a page, a figure or a terminal might take for instructions."""
    return {
        "markup": '<b id="mine">a & b</b></svg>',
        "money": r"_$\cost$ 費用 {{ 1 }} [red]",
        "question": "In the last two weeks, how often were you bothered by feeling down? " + "W" * 60,
        "target": "=1+1 <i>$x$</i>",
        "answers": ["<5 \"or\" 'so'", "$1_$", "Neither agree nor disagree, on the whole"],
    }


@pytest.fixture(scope="session")
def results(awkward):
    """One result of each kind that has a page."""
    rng, rows = np.random.default_rng(0), 500
    flag, answer, level = rng.integers(2, size=rows), rng.integers(3, size=rows), rng.random(rows)
    X = pd.DataFrame(
        {
            awkward["markup"]: flag,
            awkward["money"]: np.array(awkward["answers"])[answer],
            awkward["question"]: np.where(rng.random(rows) < 0.1, np.nan, level * 1e7),
            "noise": rng.random(rows),
        }
    )
    signal = (flag == 1) ^ (answer == 0) ^ (level > 0.5)
    y = pd.Series(np.where(signal ^ (rng.random(rows) < 0.05), "<u>yes</u>", "$no$"), name=awkward["target"])
    rule = evosift.find(X, y)
    return {
        "rule": rule,
        "slopes": with_every_form(rule),
        "interrupted": replace(rule, held_out=None, interrupted=True),
        "nothing": evosift.find(X, y.sample(frac=1, random_state=0)),
        "giveaway": evosift.find(X.assign(later=y), y),
        "number": evosift.find(
            X, (1e7 * (signal + rng.normal(size=rows) / 3)) + 0 * y.str.len(), covariates=["noise"]
        ),
        "classes": evosift.find(X, (y + X[awkward["money"]] + flag.astype(str)).rename(y.name)),
        "trial": evosift.find(
            X,
            rng.random(rows) < 0.7,
            time=rng.exponential(1 + 3 * flag * (answer == 0)),
            treatment=awkward["money"],
            effort=0.05,
        ),
        "score": evosift.find(
            X, y.mask(np.random.default_rng(1).random(rows) > level, "$no$"), points=True, effort=0.05
        ),
        "validation": evosift.validate(rule, X[level > 0.4], y[level > 0.4]),
        "selection": select_columns(X, y, model="bayes"),
        "comparison": compare(X, y, classifiers=["linear"], folds=3, generations=2),
    }
