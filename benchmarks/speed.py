"""A fit and a whole study beside scikit-learn's default forest, on outcomes of slopes and an interaction."""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from benchmarks.common import publish, timed
from evosift import RuleClassifier, find

PAGE = "benchmarks/overview.md"
SHAPES = [(600, 25), (6000, 80), (250, 2500), (30_000, 24)]


def study(rows, columns, seed):
    """Correlated measurements, skewed ones, grades and yes/no columns; and as many rows again to test on."""
    rng = np.random.default_rng([seed, rows, columns])
    values = (
        rng.normal(size=(2 * rows, columns))
        + 0.5 * rng.normal(size=(2 * rows, 1 + columns // 5)).repeat(5, axis=1)[:, :columns]
    )
    a, b, c, d, e = rng.choice(columns, 5, replace=False)
    odds = values[:, a] - 0.8 * values[:, b] + 0.5 * values[:, c] + 1.5 * np.sign(values[:, d] * values[:, e])
    values[:, 1::4] = np.exp(values[:, 1::4] / 2)
    values[:, 2::4] = (values[:, 2::4] + 2.5).clip(0, 5).round()
    values[:, 3::8] = values[:, 3::8] > 0
    X, y = pd.DataFrame(values.round(3)).add_prefix("x"), odds + rng.logistic(size=2 * rows) > 0
    return X[:rows], y[:rows], X[rows:], y[rows:]


def measure(rows, columns, seed):
    X, y, new, truth = study(rows, columns, seed)
    forest, model = RandomForestClassifier(n_jobs=-1), RuleClassifier(n_jobs=-1, random_state=0)
    return {
        "fit": timed(model.fit, X, y)[1],
        "forest": timed(forest.fit, X, y)[1],
        "alone": timed(find, X, y, n_jobs=-1, compare=False)[1],
        "find": timed(find, X, y, n_jobs=-1)[1],
        "folds": timed(cross_val_score, forest, X, y, scoring="roc_auc")[1],
        "auc": roc_auc_score(truth, model.predict_proba(new)[:, 1]),
        "forest's auc": roc_auc_score(truth, forest.predict_proba(new)[:, 1]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5001)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--write", action="store_true")
    options, table = parser.parse_args(), {}
    warnings.filterwarnings("ignore", "In column")
    for seed in range(3):
        measure(200, 10, seed)  # loads the compiled code
    for rows, columns in SHAPES:
        mean = pd.DataFrame(
            [measure(rows, columns, options.seed + run) for run in range(options.runs)]
        ).mean()
        table[f"{rows:,} x {columns:,}"] = {
            name: f"{mean[peer] / mean[own]:.1f} ({mean[own]:.2g} s)"
            for name, own, peer in [
                ("`RuleClassifier.fit`", "fit", "forest"),
                ("`find`, `compare=False`", "alone", "folds"),
                ("`find`", "find", "folds"),
            ]
        } | {"AUC on new rows (forest's)": "{:.3f} ({:.3f})".format(*mean[["auc", "forest's auc"]])}
    publish(PAGE, "forest", pd.DataFrame(table).reset_index(names="times as fast"), options.write)


if __name__ == "__main__":
    main()
