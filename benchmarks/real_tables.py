"""Held-out accuracy on real tables, beside forests and other small models."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.common import publish
from benchmarks.public_tables import in_half, load_tables
from evosift.data.dataset import Dataset
from evosift.estimators.rule_models import rule_estimator

PAGE = "benchmarks/ordinary.md"
CONDITIONS = 10
OURS = {"evosift": (CONDITIONS, True), "evosift, 20": (20, True), "no evolution": (CONDITIONS, False)}
"""The most conditions, and whether whole models are evolved."""


def splits(task, y, groups, seed):
    kind = KFold if task == "regression" else StratifiedKFold if groups is None else StratifiedGroupKFold
    return list(kind(5, shuffle=True, random_state=seed).split(y, y, groups))


def encoded(X, train, test):
    """Numbers for the peers: one column an answer, and gaps filled and flagged."""
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), str))
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(
            handle_unknown="ignore", sparse_output=False, max_categories=40, drop="if_binary"
        ),
    )
    return encoder.fit_transform(X.iloc[train]), encoder.transform(X.iloc[test])


def peers(task):
    """Makers, so that a peer need be installed only if it is asked for."""
    numeric = task == "regression"

    def figs():
        from imodels import FIGSClassifier, FIGSRegressor

        return (FIGSRegressor if numeric else FIGSClassifier)(max_rules=CONDITIONS)

    def ebm():
        from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

        kind = ExplainableBoostingRegressor if numeric else ExplainableBoostingClassifier
        return kind(outer_bags=1, interactions=0 if task == "multiclass" else 5, n_jobs=1, random_state=0)

    return {
        "forest": lambda: (RandomForestRegressor if numeric else RandomForestClassifier)(100, random_state=0),
        "boosting": lambda: (HistGradientBoostingRegressor if numeric else HistGradientBoostingClassifier)(
            random_state=0
        ),
        "linear": lambda: make_pipeline(
            StandardScaler(), RidgeCV() if numeric else LogisticRegression(max_iter=2000)
        ),
        "EBM": ebm,
        "FIGS": figs,
        "CART": lambda: (DecisionTreeRegressor if numeric else DecisionTreeClassifier)(
            max_leaf_nodes=CONDITIONS + 1, random_state=0
        ),
    }


def fit_ours(name, task, X, y, groups, seed):
    task = "number" if task == "regression" else "classes"
    dataset = Dataset.checked(X, y, groups, task=task).prepared()
    conditions, evolves = OURS[name]
    return rule_estimator(dataset.outcome, max_conditions=conditions, random_state=seed)._fit_dataset(
        dataset, evolves=evolves
    )


def score(task, model, X, y):
    if task == "regression":
        return r2_score(y, model.predict(X))
    chances = model.predict_proba(X)
    present = [label for label in range(chances.shape[1]) if 0 < (y == label).sum() < len(y)]
    return np.mean([roc_auc_score(y == label, chances[:, label]) for label in present])


def measure(task, X, y, groups, seed, names):
    y = y.to_numpy(float) if task == "regression" else pd.factorize(y, sort=True)[0]
    for train, test in splits(task, y, groups, seed):
        numbers, held_out = encoded(X, train, test) if set(names) - set(OURS) else (None, None)
        for name in names:
            if name in OURS:
                part = None if groups is None else groups[train]
                model = fit_ours(name, task, X.iloc[train], y[train], part, seed)
            else:
                model = peers(task)[name]()
                model.fit(numbers, y[train])
            yield name, score(task, model, X.iloc[test] if name in OURS else held_out, y[test])


def with_means(scores):
    """MONK's tables are planted rules, which would flatter evosift, so no mean counts them."""
    real = scores.filter(regex="^(?!monks)", axis=0)
    is_tuning = np.array([in_half(name, "tuning") for name in real.index])
    means = {
        "**mean, report half**": real[~is_tuning],
        "**mean, tuning half**": real[is_tuning],
        "**mean, all**": real,
    }
    scores = scores.rename(lambda name: name + " †" * in_half(name, "tuning"))
    return pd.concat(
        [scores, pd.DataFrame({name: rows.mean() for name, rows in means.items() if len(rows)}).T]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=7001)
    parser.add_argument("--half", choices=["tuning", "report"], help="both, if not given")
    parser.add_argument("--models", nargs="+", default=[*OURS, *peers("binary")])
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names, records = options.models, []
    for name, task, X, y, groups in load_tables(options.data):
        if options.half and not in_half(name, options.half):
            continue
        results = measure(task, X, y, groups, options.seed, names)
        records += [(task, name, *result) for result in results]
    frame = pd.DataFrame(records, columns=["task", "table", "model", "score"])
    for task, rows in frame.groupby("task", sort=False):
        scores = with_means(rows.pivot_table("score", "table", "model", sort=False))
        publish(PAGE, f"tables-{task}", scores.map("{:.3f}".format).reset_index(names="table"), options.write)


if __name__ == "__main__":
    main()
