"""Ordinary effects planted on real columns: how often they are named, beside other selectors."""

import argparse
import warnings
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import chi2

from benchmarks.common import publish
from benchmarks.public_tables import columns_only, in_half
from evosift import RuleClassifier, RuleRegressor

PAGE = "benchmarks/ordinary.md"
ROWS, Z, MOST_COLUMNS, MOST_CORRELATED = 300, 4.5, 25, 0.7

KINDS = {
    "one slope": (1, lambda x, rng: [x[0]]),
    "four slopes": (4, lambda x, rng: list(x)),
    "U": (1, lambda x, rng: [x[0] ** 2]),
    "product": (2, lambda x, rng: [x[0] * x[1]]),
    "slopes and a product": (4, lambda x, rng: [x[0], x[1], x[2] * x[3]]),
    "two steps": (2, lambda x, rng: [step(column, rng) for column in x]),
}


def step(values, rng):
    cut = np.quantile(values, rng.uniform(0.25, 0.75))
    return (values > cut if cut < values.max() else values >= cut).astype(float)


def as_numbers(X):
    """What the peers get, with the column that each number came from."""
    parts = {
        name: pd.get_dummies(cells, drop_first=True) if cells.dtype.kind not in "fiub" else cells.to_frame()
        for name, cells in X.items()
    }
    numbers = pd.concat(parts, axis=1).astype(float)
    numbers = numbers.fillna(numbers.median())
    numbers = numbers.loc[:, numbers.std() > 0]
    return ((numbers - numbers.mean()) / numbers.std()).to_numpy(), numbers.columns.get_level_values(0)


def draw_table(frame, rng):
    """Random rows and columns, without columns so alike that no method could tell which one is true."""
    X = (
        frame.sample(ROWS, random_state=rng)
        .sample(frac=1, axis=1, random_state=rng)
        .iloc[:, : 3 * MOST_COLUMNS]
    )
    X = X.loc[:, (X.nunique() > 1) & (X.isna().mean() < 0.3)].reset_index(drop=True)
    numbers, owners = as_numbers(X)
    is_alike, kept = np.abs(np.corrcoef(numbers.T)) > MOST_CORRELATED, []
    for name in dict.fromkeys(owners):
        if len(kept) < MOST_COLUMNS and not is_alike[owners == name][:, owners.isin(kept)].any():
            kept.append(name)
    return X[kept]


def plant(X, kind, numeric, rng):
    """An outcome in which each effect has an expected z of 4.5, given the others. None if X has no room."""
    count, effects = KINDS[kind]
    numbers = X.select_dtypes("number").items()
    eligible = [
        name for name, cells in numbers if cells.nunique() > 5 and cells.value_counts().iloc[0] < ROWS / 2
    ]
    if len(eligible) < count:
        return None
    true = list(rng.choice(eligible, count, replace=False))
    features = np.column_stack(
        effects(as_numbers(X[true].astype(float).clip(*X[true].quantile([0.01, 0.99]).to_numpy()))[0].T, rng)
    )
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    coefficients = rng.choice([-1, 1], features.shape[1]) * Z / np.sqrt(ROWS)
    family = sm.families.Gaussian() if numeric else sm.families.Binomial()
    for _ in range(1 if numeric else 3):
        # An effect's z squared is the deviance that is expected from leaving it out.
        expected = family.fitted(features @ coefficients)
        others = (
            np.column_stack([np.ones(ROWS), np.delete(features, effect, axis=1)])
            for effect in range(len(coefficients))
        )
        coefficients *= Z / np.sqrt([sm.GLM(expected, design, family).fit().deviance for design in others])
    totals = features @ coefficients
    return set(true), totals + rng.normal(size=ROWS) if numeric else (
        rng.random(ROWS) < expit(totals)
    ).astype(int)


def evosift(X, y, numeric, seed):
    return set((RuleRegressor if numeric else RuleClassifier)(random_state=seed).fit(X, y).established_)


def forward_selection(X, y, numeric, seed, with_products=False):
    """By likelihood-ratio tests, at 5% over the number of features, or a third of that for each sort."""
    numbers, owners = as_numbers(X)
    sorts = [[(place,) for place in range(len(owners))]]
    if with_products:
        pairs = [(a, b) for a, b in combinations(range(len(owners)), 2) if owners[a] != owners[b]]
        sorts += [[(place, place) for place in range(len(owners))], pairs]
    factors = [list(places) for sort in sorts for places in sort]
    features = np.column_stack([numbers[:, places].prod(axis=1) for places in factors])
    needed = chi2.isf([0.05 / len(sorts) / len(sort) for sort in sorts for _ in sort], 1)

    def fit(places):
        design = np.column_stack([np.ones(len(y)), features[:, places]])
        return (sm.OLS(y, design) if numeric else sm.GLM(y, design, sm.families.Binomial())).fit()

    chosen = []
    while True:
        current = fit(chosen)
        residuals = y - current.fittedvalues
        left = features - current.model.exog @ np.linalg.lstsq(current.model.exog, features)[0]
        scores = (residuals @ left / (left.std(axis=0) + 0.01)) ** 2 / (residuals @ residuals)
        ranked = np.argsort(needed - scores)[:4]
        gains = {place: 2 * (fit([*chosen, place]).llf - current.llf) - needed[place] for place in ranked}
        if gains[best := max(gains, key=gains.get)] < 0:
            return {name for place in chosen for name in owners[factors[place]]}
        chosen.append(best)


def boruta(X, y, numeric, seed):
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    numbers, owners = as_numbers(X)
    forest = (RandomForestRegressor if numeric else RandomForestClassifier)(max_depth=5, max_features="sqrt")
    return set(
        owners[BorutaPy(forest, n_estimators=50, max_iter=40, random_state=seed).fit(numbers, y).support_]
    )


def abess(X, y, numeric, seed):
    from abess import LinearRegression, LogisticRegression

    numbers, owners = as_numbers(X)
    return set(owners[(LinearRegression if numeric else LogisticRegression)().fit(numbers, y).coef_ != 0])


METHODS = {
    "evosift, established": evosift,
    "forward selection, Bonferroni": forward_selection,
    "the same with squares and products": partial(forward_selection, with_products=True),
    "Boruta": boruta,
    "abess": abess,
}


def problems(tables, kind, count, seed):
    rng, made = np.random.default_rng([seed, list(KINDS).index(kind)]), 0
    while made < count:
        X, numeric = draw_table(tables[rng.integers(len(tables))], rng), bool(made % 2)
        if planted := plant(X, kind, numeric, rng):
            made += 1
            yield X, numeric, *planted


def power(tables, methods, count, seed):
    records = []
    for kind in KINDS:
        for number, (X, numeric, true, y) in enumerate(problems(tables, kind, count, seed)):
            # Boruta takes seconds a problem.
            for name in (name for name in methods if name != "Boruta" or number < max(count // 10, 2)):
                named = METHODS[name](X, y, numeric, number)
                records.append(
                    (
                        name,
                        "numbers" if numeric else "classes",
                        kind,
                        len(named & true) / len(true),
                        bool(named - true),
                    )
                )
    frame = pd.DataFrame(records, columns=["method", "outcome", "kind", "named", "false"])
    frame = pd.concat([frame.assign(outcome="both"), frame[frame["method"] == methods[0]]])
    table = frame.pivot_table("named", ["method", "outcome"], "kind", sort=False)
    runs = frame.groupby(["method", "outcome"])["false"]
    table = table.assign(mean=table.mean(axis=1)).map("{:.2f}".format)
    return table.assign(
        **{"runs with a false column": runs.mean().map("{:.1%}".format), "runs": runs.size()}
    ).reset_index()


def hidden_formula(kind, rng, rows=500):
    """Two true columns among 25 others."""
    X = pd.DataFrame(rng.normal(size=(rows, 25))).add_prefix("noise")
    if kind == "difference":
        before = rng.normal(140, 20, rows)
        X["a"], X["b"] = before, before + rng.normal(0, 2, rows)
        return X, (X.b - X.a) + rng.logistic(size=rows) > 0
    if kind == "ratio":
        scale = rng.lognormal(3, 1.5, rows)
        X["a"], X["b"] = scale * rng.lognormal(0, 0.15, (2, rows))
        return X, 8 * (X.a / X.b - 1) + rng.logistic(size=rows) > 0
    letters = np.array(list("pqrstuvwxy"))
    X = X.assign(**{name: rng.choice(letters, rows) for name in [*X.columns[:12], "a", "b"]})
    a, b = (X[name].isin(rng.permutation(letters)[:5]) for name in "ab")
    return X, a ^ b ^ (rng.random(rows) < 0.2)


def formulas(count, seed):
    rows = []
    for place, kind in enumerate(["difference", "ratio", "sets in exclusive-or"]):
        fits = [
            RuleClassifier(random_state=run).fit(
                *hidden_formula(kind, np.random.default_rng([seed, place, run]))
            )
            for run in range(count)
        ]
        exact = [
            sum(set(getattr(fit, name)) == {"a", "b"} for fit in fits)
            for name in ("established_", "features_")
        ]
        rows.append((kind, count, *exact))
    return pd.DataFrame(
        rows, columns=["hidden", "problems", "exactly those established", "and no other in the model"]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["power", "formulas"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--half", choices=["tuning", "report"], default="report")
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--seed", type=int, default=7001)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "power" in options.parts:
        tables = [
            X for name, X in columns_only(options.data) if len(X) >= ROWS and in_half(name, options.half)
        ]
        methods = [name for name in METHODS if any(name.startswith(wanted) for wanted in options.methods)]
        publish(PAGE, "power", power(tables, methods, options.problems, options.seed), options.write)
    if "formulas" in options.parts:
        publish(PAGE, "formulas", formulas(options.problems // 4, options.seed), options.write)


if __name__ == "__main__":
    main()
