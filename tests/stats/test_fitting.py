"""Fits and their quadratic approximations, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from evosift.discovery.fitter import Fitter
from evosift.discovery.proposals import Proposal, as_slopes
from evosift.outcomes.kinds import read_outcome
from evosift.search.baseline import fit_design
from evosift.stats.groups import Groups, RandomIntercepts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def design_of(rng, rows=2000):
    return np.vstack([np.ones(rows), rng.normal(size=(3, rows))])


@pytest.mark.parametrize("task", ["number", "classes"])
def test_a_weighted_fit_is_the_generalised_linear_model(rng, task):
    design, weights = design_of(rng), rng.uniform(0.5, 1.5, 2000)
    y = design.T @ [0.3, 1, -0.5, 0] + rng.logistic(size=2000)
    y, family = (y, sm.families.Gaussian()) if task == "number" else (1 * (y > 0), sm.families.Binomial())
    fitted = fit_design(design, read_outcome(y, task), weights)
    expected = sm.GLM(y, design.T, family, var_weights=weights).fit().params
    assert fitted.coefficients[0] == pytest.approx(expected, abs=2e-3)


def test_several_classes_get_the_multinomial_probabilities(rng):
    design = design_of(rng)
    y = (rng.normal(size=(3, 4)) @ design + rng.gumbel(size=(3, 2000))).argmax(axis=0)
    fitted = fit_design(design, read_outcome(y, "classes"), np.ones(2000))
    assert pytest.approx(sm.MNLogit(y, design.T).fit(disp=0).predict(), abs=0.02) == fitted.expected.T


def test_random_intercepts_give_the_mixed_model(rng):
    design, patient = design_of(rng, 600), np.arange(600) // 6
    y = design[1] + 2 * rng.normal(size=100)[patient] + rng.normal(size=600)
    mixed = sm.MixedLM(y, design.T, patient).fit()
    intercepts = RandomIntercepts(Groups(patient), mixed.cov_re[0, 0] / mixed.scale)
    fitted = fit_design(design, read_outcome(y, "number"), np.ones(600), intercepts=intercepts)
    assert fitted.coefficients[0] == pytest.approx(mixed.fe_params, abs=1e-3)


def test_separated_classes_keep_finite_coefficients(rng):
    design = design_of(rng, 100)
    fitted = fit_design(design, read_outcome(design[1] > 0, "classes"), np.ones(100))
    assert 3 < fitted.coefficients[0, 1] < 30


def test_gains_foretell_what_a_refit_gains_by_adding_and_by_swapping(rng):
    features = as_slopes(rng.normal(size=(3, 2000)) + rng.normal(size=2000))
    y = rng.random(2000) < expit([0.2, 0.2, 0.1] @ features)
    fitter = Fitter(np.ones((1, 2000)), read_outcome(y), None, None)
    first, *others = (
        Proposal(row[None], frozenset([place]), 0, 1, "single", tuple) for place, row in enumerate(features)
    )
    fit = fitter.fit((first,))
    added, swapped = fit.gains(features[1:])
    assert added == pytest.approx([fit.nats - fitter.fit((first, term)).nats for term in others], abs=0.3)
    assert swapped[:, 0] == pytest.approx([fit.nats - fitter.fit((term,)).nats for term in others], abs=0.7)
