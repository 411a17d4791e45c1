"""The tails of the score test, against exact answers, statsmodels and simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from evosift.discovery.fitter import Fitter
from evosift.outcomes.kinds import read_outcome
from evosift.stats.saddlepoint import ResidualLaw, saddlepoint_z


def null_model(y, task, covariates=(), weights=None, groups=None):
    return Fitter(np.vstack([np.ones(len(y)), *covariates]), read_outcome(y, task), weights, groups).null(())


@pytest.mark.parametrize(
    ("rows", "rate", "events"), [(20, 0.02, 5), (200, 0.01, 12), (50, 0.5, 42), (10, 0.1, 9)]
)
def test_the_saddlepoint_gives_the_binomial_mid_p(rows, rate, events):
    z = (events - rows * rate) / np.sqrt(rows * rate * (1 - rate))
    corrected = saddlepoint_z(np.ones(rows), z, ResidualLaw.bernoulli(np.full(rows, rate)))
    mid_p = stats.binom.sf(events, rows, rate) + stats.binom.pmf(events, rows, rate) / 2
    assert np.log2(stats.norm.sf(corrected)) == pytest.approx(np.log2(mid_p), rel=0.05)


def test_the_edge_of_the_support_gets_its_exact_chance():
    corrected = saddlepoint_z(np.ones(8), 8 * 0.9 / np.sqrt(8 * 0.09), ResidualLaw.bernoulli(np.full(8, 0.1)))
    assert 0.3e-8 < stats.norm.sf(corrected) < 1.1e-8


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_bits_are_those_of_the_usual_tests(seed, width):
    rng = np.random.default_rng(seed)
    age, *features = rng.uniform(-1.7, 1.7, size=(1 + width, 400))
    small, full = sm.add_constant(age), np.column_stack([np.ones(400), age, *features])
    y = age + 0.2 * features[0] + rng.normal(size=400)
    p_value = sm.OLS(y, full).fit().compare_f_test(sm.OLS(y, small).fit())[1]
    assert null_model(y, "number", [age]).bits(np.array(features)) == pytest.approx(
        -np.log2(p_value), abs=0.5
    )
    for classes, model in ((2, sm.Logit), (3, sm.MNLogit)):
        y = np.digitize(age + 0.4 * features[0] + rng.logistic(size=400), [0, 1][: classes - 1])
        deviance = 2 * (model(y, full).fit(disp=0).llf - model(y, small).fit(disp=0).llf)
        expected = -stats.chi2.logsf(deviance, width * (classes - 1)) / np.log(2)
        bits = null_model(y, "classes", [age]).bits(np.array(features))
        assert bits == pytest.approx(expected, rel=0.05 if classes == 2 else 0.25, abs=0.5)


def test_within_and_between_groups_it_is_the_paired_and_the_two_sample_test():
    rng = np.random.default_rng(0)
    patient, after, arm = np.repeat(np.arange(16), 2), np.tile([0.0, 1], 16), np.repeat([0.0, 1], 16)
    y = rng.uniform(-8, 8, 16)[patient] + 1.5 * after + rng.normal(size=32)
    paired = stats.ttest_rel(y[::2], y[1::2]).pvalue
    assert null_model(y, "number", groups=patient).bits(after[None]) == pytest.approx(
        -np.log2(paired), abs=0.3
    )
    means = (y + 6 * arm).reshape(2, 8, 2).mean(axis=2)
    bits = null_model(y + 6 * arm, "number", groups=patient).bits(arm[None])
    assert bits == pytest.approx(-np.log2(stats.ttest_ind(*means).pvalue), abs=1)


def unrelated(kind, rng, rows=240, count=40):
    """A null model, and features that have nothing to do with its outcome."""
    features, patient = rng.normal(size=(count, rows)), np.arange(rows) // 12
    if kind == "rare on rare":
        return null_model(rng.permutation(rows) < 8, "classes"), rng.random((count, rows)) < 0.04
    if kind == "heavy tails":
        return null_model(rng.standard_t(1.5, rows), "number"), rng.standard_t(1.5, (count, rows))
    if kind == "mostly zero":
        return null_model(rng.lognormal(size=rows) * (rng.random(rows) < 0.08), "number"), features > 1.6
    if kind == "rare classes":
        return null_model(rng.choice(4, rows, p=[0.9, 0.05, 0.03, 0.02]), "classes"), features > 1.6
    if kind == "unequal spread":
        is_wide = rng.random(rows) < 0.08
        return null_model(rng.normal(size=rows) * (1 + 4 * is_wide), "number"), features * is_wide
    if kind == "weights":
        return null_model(rng.random(rows) < 0.3, "classes", weights=rng.lognormal(0, 1, rows)), features
    if kind == "one class a group":
        return null_model((rng.permutation(20) < 8)[patient], "classes", groups=patient), features[
            :, patient
        ] > 0
    y = rng.normal(size=20)[patient] + rng.normal(size=rows)
    model = null_model(y if kind == "clusters" else rng.random(rows) < expit(2 * y), "auto", groups=patient)
    return model, features[:, patient] + features * (np.arange(count) % 2)[:, None]


@pytest.mark.parametrize(
    "kind",
    [
        "rare on rare",
        "heavy tails",
        "mostly zero",
        "rare classes",
        "unequal spread",
        "weights",
        "one class a group",
        "clusters",
        "clustered classes",
    ],
)
def test_unrelated_features_reach_b_bits_at_most_once_in_two_to_the_b(kind):
    rng = np.random.default_rng(0)
    draws = (unrelated(kind, rng) for _ in range(50))
    bits = np.array([model.bits(feature[None]) for model, features in draws for feature in features])
    for level in (5, 8):
        assert np.sum(bits >= level) <= stats.binom.isf(0.005, len(bits), 2.0**-level)
    assert np.mean(bits >= 1) > 0.15
