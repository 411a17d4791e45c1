"""Times to an event, counts and ordered outcomes: false findings, hidden rules and genotype scans."""

import argparse
import warnings

import numpy as np
import pandas as pd

import evosift
from benchmarks.common import publish
from evosift import RuleClassifier, RuleRegressor, RuleSurvival
from evosift.simulate import make_problem

PAGE = "benchmarks/kinds.md"
ROWS, COLUMNS = 500, 20


def table(rng, rows=ROWS):
    """Normal, skewed, yes/no and rare yes/no columns, in turn."""
    draws = [
        rng.normal,
        rng.lognormal,
        lambda size: rng.random(size) < 0.4,
        lambda size: rng.random(size) < 0.04,
    ]
    return pd.DataFrame({f"x{place}": 1.0 * draws[place % 4](size=rows) for place in range(COLUMNS)})


def censored(totals, rng, share=0.4, leaving=0.0, step=None):
    """Weibull times. `leaving` is the log hazard ratio for censoring, and `step` rounds the times up."""
    ends, lost = (rng.exponential(np.exp(-hazard + 0 * totals)) ** 0.7 for hazard in (totals, leaving))
    lost *= np.quantile(ends / lost, 1 - share)
    times = np.minimum(ends, lost)
    return {"y": np.c_[ends <= lost, times if step is None else np.ceil(times / step)]}


def counted(means, rng, **more):
    return {"y": rng.poisson(means), **more}


def exposed(totals, rng):
    years = rng.lognormal(size=len(totals))
    return counted(0.3 * years * np.exp(totals) * rng.gamma(2, 0.5, len(years)), rng, exposure=years)


def graded(totals, rng, cuts=(-1.5, -0.5, 0.5, 1.5), noise="logistic"):
    return {"y": np.digitize(totals + getattr(rng, noise)(size=len(totals)), cuts)}


def clustered(draw, count=25):
    """Sites that differ in the outcome, and in a few of the columns."""

    def drawn(totals, X, rng):
        sites = rng.integers(count, size=len(X))
        X[["x4", "x8", "x12"]] += rng.normal(size=(count, 3))[sites]
        return {**draw(totals + rng.normal(0, 0.7, count)[sites], rng), "groups": sites}

    return drawn


def weighted(draw):
    return lambda totals, X, rng: {**draw(totals, rng), "sample_weight": rng.lognormal(0, 0.7, len(X))}


def mixed(totals, rng):
    return counted(2 * np.exp(totals) * rng.gamma(0.5, 2, len(totals)), rng)


DESIGNS = {
    "survival": {
        "censoring depends on two columns": lambda t, X, rng: censored(t, rng, leaving=X["x4"] + X["x6"]),
        "5% have the event": lambda t, X, rng: censored(t, rng, 0.95),
        "tied times, no censoring": lambda t, X, rng: censored(t, rng, 0, step=0.25),
        "sites": clustered(censored),
        "families of four": clustered(censored, ROWS // 4),
        "weights": weighted(censored),
    },
    "count": {
        "negative binomial": lambda t, X, rng: mixed(t, rng),
        "variance 5 times the mean": lambda t, X, rng: counted(rng.gamma(np.exp(t), 4), rng),
        "extra zeros": lambda t, X, rng: counted(4 * np.exp(t) * (rng.random(len(t)) < 0.4), rng),
        "heavy tail": lambda t, X, rng: counted(np.exp(t) * rng.lognormal(0, 1.5, len(t)), rng),
        "two wild counts": lambda t, X, rng: counted(2 * np.exp(t) + 999 * (X.index < 2), rng),
        "rare": lambda t, X, rng: counted(0.06 * np.exp(t), rng),
        "exposure": lambda t, X, rng: exposed(t, rng),
        "sites": clustered(mixed),
        "weights": weighted(mixed),
    },
    "ordered": {
        "five levels": lambda t, X, rng: graded(t, rng),
        "90% in the lowest": lambda t, X, rng: graded(t, rng, (2.4, 3.2, 4.2)),
        "odds not proportional": lambda t, X, rng: graded(t, rng, noise="gumbel"),
        "sites": clustered(graded),
        "weights": weighted(graded),
    },
}


def estimator(kind, seed):
    model = {"survival": RuleSurvival, "count": RuleRegressor, "ordered": RuleClassifier}[kind]
    return model(task=kind, random_state=seed)


def false_findings(options):
    rows = []
    for kind in options.kinds:
        for place, (name, draw) in enumerate(DESIGNS[kind].items()):
            false, found = np.zeros(2), 0
            for run, strength in np.ndindex(options.runs, 2):
                rng = np.random.default_rng([options.seed, len(kind), place, run, strength])
                X, true = table(rng), {"x0", "x2"} if strength else set()
                totals = strength * (0.8 * X["x0"] + X["x2"] - 0.4).to_numpy()
                named = set(estimator(kind, run).fit(X, **draw(totals, X, rng)).established_)
                false[strength] += bool(named - true)
                found += bool(strength and named >= true)
            rows.append((kind, name, options.runs, *false, found))
    counts = pd.DataFrame(
        rows, columns=["kind", "design", "runs", "no effect", "two strong columns", "both found"]
    )
    counts = pd.concat([counts, counts.groupby("kind", as_index=False).sum().assign(design="**all**")])
    for name in counts.columns[3:]:
        counts[name] = (counts[name] / counts["runs"]).map("{:.1%}".format)
    return counts.sort_values("kind", kind="stable")


def hidden_rules(options):
    rows, problems = [], options.runs
    for kind in options.kinds:
        draw = {"survival": censored, "count": exposed, "ordered": graded}[kind]
        ratio, exact = 5.0 if kind == "ordered" else 2.5, np.zeros(2)
        for run in range(problems):
            rng = np.random.default_rng([options.seed, run])
            problem = make_problem(random_state=rng)
            totals = np.log(ratio) * (problem.clean.to_numpy() - 0.5)
            model = estimator(kind, run).fit(problem.X, **draw(totals, rng))
            exact += [set(names) == set(problem.features) for names in (model.established_, model.features_)]
        rows.append((kind, ratio, problems, *(f"{count / problems:.0%}" for count in exact)))
    return pd.DataFrame(
        rows, columns=["kind", "ratio", "problems", "exact: established", "exact: whole model"]
    )


def scans(options):
    """300 variants in 2,000 people. Two variants and a covariate have strong effects of their own."""
    rows, runs = [], options.runs
    for kind in options.kinds:
        draw, found = {"survival": censored, "count": exposed, "ordered": graded}[kind], np.zeros(2)
        for run, has_pair in np.ndindex(runs, 2):
            rng = np.random.default_rng([options.seed, run, has_pair])
            calls, age = (
                rng.binomial(2, np.r_[[0.5] * 4, rng.uniform(0.05, 0.5, 296)], (2000, 300)),
                rng.normal(size=2000),
            )
            pair = (calls[:, 2] == 1) ^ (calls[:, 3] == 1)
            totals = 0.6 * (calls[:, 0] + calls[:, 1] - 2 + age) + has_pair * pair * (
                0.65 if kind == "ordered" else 0.5
            )
            best = evosift.scan(calls, **draw(totals, rng), task=kind, top=20, covariates=age, n_jobs=1).iloc[
                0
            ]
            is_true = {best["feature_1"], best["feature_2"]} == {"x2", "x3"}
            found[has_pair] += best["evidence"] > np.log2(20) and (is_true or not has_pair)
        rows.append((kind, runs, *(f"{count / runs:.0%}" for count in found)))
    return pd.DataFrame(rows, columns=["kind", "runs", "false findings", "pair found"])


def main():
    parts = {"false": false_findings, "rules": hidden_rules, "scans": scans}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--kinds", nargs="+", default=list(DESIGNS))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1601)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        publish(PAGE, name, parts[name](options), options.write)


if __name__ == "__main__":
    main()
