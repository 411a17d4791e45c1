"""Study designs: false findings, and power beside a statistician who knows the true column."""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.stats import norm
from scipy.stats import t as student

from benchmarks.common import publish
from evosift import RuleRegressor

PAGE = "benchmarks/designs.md"
COLUMNS, Z = 10, 4.0


class Study(NamedTuple):
    """An outcome with no effect of any searched column. The effect is added along `x0`."""

    X: pd.DataFrame
    y: np.ndarray
    analysis: str = "regression"
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    known: np.ndarray | None = None
    """The true effect of the covariates, which only the statistician is given."""


def columns(values):
    return pd.DataFrame(values).add_prefix("x")


def independent(rng):
    return Study(columns(rng.normal(size=(200, COLUMNS))), rng.normal(size=200))


def repeated(patients, visits):
    def design(rng):
        patient, rows = np.repeat(np.arange(patients), visits), patients * visits
        X = columns(rng.normal(size=(rows, COLUMNS)))
        X.iloc[:, 5:] = rng.normal(size=(patients, COLUMNS - 5))[patient]
        X["x0"] = np.arange(rows) % 2
        return Study(X, 5 * rng.normal(size=patients)[patient] + rng.normal(size=rows), "within", patient)

    return design


def four_sites(rng):
    site = rng.choice(4, 300, p=[0.4, 0.3, 0.2, 0.1])
    X = columns(rng.normal(size=(300, COLUMNS)) + rng.normal(size=(4, COLUMNS))[site])
    return Study(X, rng.normal(size=4)[site] + rng.normal(size=300), "within", site)


def clusters(count, size):
    def design(rng):
        cluster = np.repeat(np.arange(count), np.ceil(size * rng.lognormal(0, 0.6, count)).astype(int))
        X = columns(rng.normal(size=(len(cluster), COLUMNS)))
        X.iloc[:, 1:5] = rng.normal(size=(count, 4))[cluster]
        X["x0"] = cluster % 2
        return Study(X, rng.normal(size=count)[cluster] + rng.normal(size=len(cluster)), "between", cluster)

    return design


def trends(rng):
    patient, visit = np.repeat(np.arange(12), 12), np.tile(np.linspace(-1.7, 1.7, 12), 12)
    levels, slopes = rng.normal(size=(2, COLUMNS + 1, 12))
    y, *X = levels[:, patient] + slopes[:, patient] * visit + 0.5 * rng.normal(size=(COLUMNS + 1, 144))
    return Study(columns(np.transpose(X)), y, "within, robust", patient)


def random_walks(rng):
    y, *X = rng.normal(size=(COLUMNS + 1, 400)).cumsum(axis=1)
    X = columns(np.transpose(X)).assign(x0=rng.normal(size=400), day=pd.date_range("2020-01-01", periods=400))
    return Study(X, y, "stretches")


def survey_weights(rng):
    X, weights = columns(rng.normal(size=(600, COLUMNS))), rng.lognormal(0, 0.7, 600)
    return Study(X, rng.normal(size=600), "robust", weights=weights)


def unequal_spread(rng):
    X = columns(rng.normal(size=(400, COLUMNS))).assign(x1=1 * (rng.random(400) < 0.08))
    return Study(X, rng.normal(size=400) * (1 + 4 * X.x1.to_numpy()), "robust")


def confounded(effect):
    def design(rng):
        age, sex = rng.uniform(20, 80, 500), rng.integers(2, size=500)
        known = effect((age - 50) / 17, sex)
        X = columns(rng.normal(size=(500, COLUMNS)) + known[:, None] * (np.arange(COLUMNS) < 4))
        return Study(X.assign(age=age, sex=sex), known + rng.normal(size=500), known=known)

    return design


DESIGNS = {
    "independent": independent,
    "paired": repeated(40, 2),
    "crossover": repeated(13, 10),
    "4 sites": four_sites,
    "12 clusters": clusters(12, 15),
    "30 clusters": clusters(30, 8),
    "200 clusters": clusters(200, 3),
    "trends within patients": trends,
    "random walks with a date": random_walks,
    "survey weights": survey_weights,
    "unequal spread": unequal_spread,
    "curved confounding": confounded(lambda age, sex: age**2),
    "joint confounding": confounded(lambda age, sex: 2 * age * (sex - 0.5)),
}


def statistician(study, y):
    """The standard error of the true column's effect, its t, and the degrees of freedom."""
    x, analysis = study.X["x0"].to_numpy(float), study.analysis
    groups = np.arange(len(y)) // 10 if analysis == "stretches" else study.groups
    if analysis == "between":
        fit = sm.MixedLM(y, sm.add_constant(x), groups).fit()
        return fit.bse[1], fit.tvalues[1], groups.max() - 1
    others = np.ones(len(y)) if groups is None else np.eye(groups.max() + 1)[groups]
    design = np.column_stack([x, others, *([] if study.known is None else [study.known])])
    model = sm.WLS(y, design, 1.0 if study.weights is None else study.weights)
    if analysis in ("within, robust", "stretches"):
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": groups})
        return fit.bse[0], fit.tvalues[0], groups.max()
    fit = model.fit(cov_type="HC3" if analysis == "robust" else "nonrobust")
    return fit.bse[0], fit.tvalues[0], fit.df_resid


def fitted(study, y):
    model = RuleRegressor(covariates=None if study.known is None else ["age", "sex"], random_state=0)
    return model.fit(study.X, y, study.groups, study.weights)


def measure(name, runs, seed):
    studies = [
        DESIGNS[name](np.random.default_rng([seed, list(DESIGNS).index(name), run])) for run in range(runs)
    ]
    errors, _, degrees = np.transpose([statistician(study, study.y) for study in studies[:20]])
    needed = student.isf(0.025 / COLUMNS, np.median(degrees))
    # The effect is one at which the statistician has the same power in every design.
    effect = np.mean(errors) * needed * Z / norm.isf(0.025 / COLUMNS)
    false = ours = theirs = 0
    for study in studies:
        y = study.y + effect * study.X["x0"].to_numpy()
        false += bool(set(fitted(study, study.y).features_) - {"day"})
        ours += "x0" in fitted(study, y).established_
        theirs += abs(statistician(study, y)[1]) > needed
    return (
        name,
        runs,
        f"{false / runs:.1%}",
        f"{ours / runs:.2f}",
        f"{theirs / runs:.2f}",
        f"{ours / theirs:.0%}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=7001)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = [measure(name, options.runs, options.seed) for name in options.designs]
    titles = ["design", "runs", "false findings", "power", "the statistician's", "share of it"]
    publish(PAGE, "designs", pd.DataFrame(rows, columns=titles), options.write)


if __name__ == "__main__":
    main()
