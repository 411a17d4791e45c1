"""The coverage of `validate`'s intervals, on cohorts whose outcome is drawn from the fitted model."""

import argparse

import numpy as np
import pandas as pd

import evosift
from benchmarks.common import publish
from evosift import RuleClassifier, RuleRegressor, RuleSurvival

PAGE, ROWS = "benchmarks/reporting.md", 500
TIMES = np.linspace(0, 3, 3001)


def columns(rows, rng):
    return pd.DataFrame({"x": rng.normal(size=rows), "site": rng.choice(["a", "b"], rows)})


def drawn_class(chances, rng):
    return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)


def censored(times, rng):
    ends = rng.uniform(0, 3, len(times))
    return pd.DataFrame({"dead": times <= ends, "days": np.minimum(times, ends)})


def kinds(rng):
    """For each kind: its model, a training outcome from a total, and a new one from the fitted model."""

    def classes(model, X):
        return drawn_class(model.predict_proba(X), rng)

    def counts(means):
        return rng.poisson(means * rng.gamma(3, 1 / 3, len(means)))

    def times(model, X):
        alive = (model.predict_survival(X, TIMES) > rng.random((len(X), 1))).sum(axis=1)
        return censored(np.r_[TIMES, np.inf][alive], rng)

    def levels(cuts):
        return lambda total: np.digitize(total + rng.logistic(size=len(total)), cuts)

    return {
        "two classes": (RuleClassifier(), levels([1.5]), classes),
        "several classes": (RuleClassifier(), levels([-1, 1]), classes),
        "ordered": (RuleClassifier(task="ordered"), levels([-1, 0, 1.5]), classes),
        "number": (RuleRegressor(), rng.normal, lambda model, X: rng.normal(model.predict(X))),
        "count": (
            RuleRegressor(task="count"),
            lambda total: counts(np.exp(total)),
            lambda model, X: counts(model.predict(X)),
        ),
        "time to an event": (
            RuleSurvival(),
            lambda total: censored(rng.exponential(np.exp(-total)), rng),
            times,
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--write", action="store_true")
    options, rng, rows = parser.parse_args(), np.random.default_rng(0), []
    for kind, (model, training, again) in kinds(rng).items():
        X = columns(5000, rng)
        model.set_params(random_state=0).fit(X, training((X["x"] + 0.8 * (X["site"] == "b")).to_numpy()))
        hits = []
        for _ in range(options.runs):
            result = evosift.validate(model, X := columns(ROWS, rng), again(model, X))
            slope, level = result["calibration_slope"], result["calibration_intercept"]
            hits.append([slope.low < 1 < slope.high, level.low < 0 < level.high, bool(result.moved)])
        rows.append([kind, options.runs, *(f"{share:.1%}" for share in np.mean(hits, axis=0))])
    names = ["outcome", "cohorts", "slope covered", "intercept covered", "a column said to have moved"]
    publish(PAGE, "second-cohort", pd.DataFrame(rows, columns=names), options.write)


if __name__ == "__main__":
    main()
