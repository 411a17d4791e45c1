"""Each likelihood against statsmodels, and each held-out figure against its definition."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.miscmodels.ordinal_model import OrderedModel

from evosift.data.targets import state_outcome
from evosift.outcomes.kinds import read_outcome, settled_task
from evosift.stats.censored import Censored
from evosift.stats.fitting import fit_model
from evosift.stats.folds import Folds
from evosift.stats.regression import Regression

ROWS = 400


def outcome_of(y, task="auto", **stated):
    cells = state_outcome(None, y, **stated)[1]
    return read_outcome(cells, settled_task(cells, task))


def drawn(kind, rows=ROWS):
    """Features by rows, an outcome, and statsmodels' coefficients and standard errors."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=rows), rng.random(rows) < 0.3, rng.exponential(size=rows)])
    totals = X @ [0.7, -0.5, 0.2]
    if kind == "survival":
        ends, lost = np.ceil(5 * rng.exponential(np.exp(-totals))), rng.integers(1, 15, rows)
        times, events = np.minimum(ends, lost), ends <= lost
        outcome, theirs = outcome_of(events, time=times), sm.PHReg(times, X, events, ties="efron").fit()
    elif kind == "count":
        years = rng.uniform(0.5, 3, rows)
        y = rng.poisson(years * np.exp(totals) * rng.gamma(1.5, size=rows))
        outcome = outcome_of(y, exposure=years)
        theirs = sm.NegativeBinomial(y, np.c_[X, np.ones(rows)], exposure=years).fit(
            disp=0, gtol=1e-9, maxiter=200
        )
    else:
        y = np.digitize(totals + rng.logistic(size=rows), [-1, 0, 0.2, 2.5])
        outcome = outcome_of(y, "ordered")
        theirs = OrderedModel(y, X, distr="logit").fit(method="newton", disp=0)
    return np.vstack([np.ones(rows), X.T]), outcome, theirs.params[:3], theirs.bse[:3]


def maximised(design, outcome, weights):
    start = np.zeros((1, len(design)))
    return fit_model(
        design, outcome, weights, np.full(len(design), 1e-9), start, tolerance=1e-13
    ).coefficients


def covariance(design, outcome, totals, weights):
    return np.linalg.inv(outcome.weighted(weights).information(design, totals, weights))


@pytest.mark.parametrize("kind", ["survival", "count", "ordered"])
def test_coefficients_and_standard_errors_are_those_of_statsmodels(kind):
    design, outcome, coefficients, errors = drawn(kind)
    ours = maximised(design, outcome, np.ones(ROWS))
    assert ours[0, 1:] == pytest.approx(coefficients, rel=2e-5)
    variances = covariance(design, outcome, ours @ design, np.ones(ROWS)).diagonal()
    assert np.sqrt(variances[1:]) == pytest.approx(errors, rel=2e-5)


@pytest.mark.parametrize("kind", ["survival", "count", "ordered"])
def test_a_row_s_score_says_how_its_weight_moves_the_estimate(kind):
    design, outcome, *_ = drawn(kind)
    weights = np.random.default_rng(1).uniform(0.5, 2, ROWS)
    best = maximised(design, outcome, weights)
    totals = best @ design
    influence = covariance(design, outcome, totals, weights) @ outcome.row_scores(design, totals, weights)
    for row in (0, 7, 19):
        moved = maximised(design, outcome, weights * (1 + 0.01 * (np.arange(ROWS) == row)))
        # Efron's ties share their weights, which a row's own score leaves out.
        slack = 0.15 if kind == "survival" else 0.02
        assert (moved - best)[0, 1:] / 0.01 == pytest.approx(
            influence[1:, row], abs=slack * np.abs(influence[1:, row]).max()
        )


def test_a_heavy_tail_widens_a_rate_ratio_s_interval():
    """The negative binomial's own interval excludes 1 in a quarter of such runs."""
    rng, arm = np.random.default_rng(0), np.resize([-0.5, 0.5], (1, 300))
    outcomes = (outcome_of(rng.poisson(rng.lognormal(0, 1.5, 300)), "count") for _ in range(100))
    assert sum(Regression(arm, outcome).coefficient(0).p_value < 0.05 for outcome in outcomes) < 15


def test_counts_without_overdispersion_get_poisson_s_fit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    y, design = rng.binomial(6, 1 / (1 + np.exp(1 - x / 3))), np.vstack([np.ones(ROWS), x])
    ours = maximised(design, outcome_of(y, "count"), np.ones(ROWS))
    assert ours[0] == pytest.approx(sm.Poisson(y, design.T).fit(disp=0).params, rel=1e-5)


censored_rows = st.lists(
    st.tuples(st.integers(1, 6), st.booleans(), st.integers(0, 4), st.integers(1, 3)), min_size=3, max_size=25
)


@given(censored_rows)
def test_harrell_s_concordance_counts_every_comparable_pair(rows):
    times, events, risks, weights = map(np.array, zip(*rows, strict=True))
    is_earlier = (times[:, None] < times) | ((times[:, None] == times) & ~events)
    pairs = np.outer(weights * events, weights) * is_earlier
    folds = Folds(np.zeros(len(rows), int), np.arange(len(rows)))
    ours = Censored(times, events, 1.0 * weights).concordance(risks, folds)
    if not pairs.any():
        assert ours is None
    else:
        assert ours.value == pytest.approx(
            (pairs * (1 + np.sign(risks[:, None] - risks))).sum() / pairs.sum() / 2
        )


@given(censored_rows)
def test_weighting_for_censoring_gives_the_kaplan_meier_curve(rows):
    times, events, _, weights = map(np.array, zip(*rows, strict=True))
    ours = Censored(times, events, 1.0 * weights)
    theirs = sm.SurvfuncRight(times.repeat(weights), events.repeat(weights))
    assert ours.survival(theirs.surv_times) == pytest.approx(theirs.surv_prob, abs=1e-9)
    assert np.average(ours.event_shares(4), weights=weights) == pytest.approx(1 - ours.survival(4), abs=1e-9)


def test_the_brier_score_is_what_it_would_have_been_without_censoring():
    rng = np.random.default_rng(0)
    rates, at = rng.uniform(0.2, 3, 40_000), np.array([0.3, 1.0])
    ends, lost = rng.exponential(1 / rates), rng.exponential(2, len(rates))
    chances = np.exp(-np.outer(rates, at))
    rows = Censored(np.minimum(ends, lost), ends <= lost, np.ones(len(rates)))
    uncensored = ((chances - (ends[:, None] > at)) ** 2).mean(axis=0)
    assert rows.brier_losses(chances, at).mean(axis=0) == pytest.approx(uncensored, abs=0.003)


def test_ordered_chances_fit_the_levels_shares():
    outcome = outcome_of(pd.Categorical(["low"] * 6 + ["mid"] + ["high"] * 3, ["low", "mid", "high"], True))
    assert outcome.evaluate(np.zeros((1, 10)))[0][:, 0] == pytest.approx([0.4, 0.3])
