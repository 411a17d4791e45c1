"""Held-out accuracy and fit time on real tables, beside forests and other small models."""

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

from benchmarks.common import publish, timed
from evosift import RuleClassifier, RuleRegressor, read_table

PAGE = "benchmarks/rules.md"
CONDITIONS = 10


def load_tables(data):
    """Yield (name, task, X, y, groups), without the columns known to leak or to name rows."""
    for row in pd.read_csv(data / "tables" / "INDEX.csv", keep_default_na=False).itertuples():
        frame = read_table(data / "tables" / row.file).dropna(subset=row.outcome_column)
        dropped = {row.outcome_column, *f"{row.leak_columns} {row.id_columns} {row.group_column}".split()}
        groups = frame[row.group_column].to_numpy() if row.group_column else None
        yield row.file.split(".")[0], row.task, frame.drop(columns=dropped), frame[row.outcome_column], groups
    for path in sorted((data / "uci").iterdir()):
        frame = read_table(path)
        y = frame.pop("class")
        yield path.name.split(".")[0], "binary", frame, y != 1 if y.nunique() > 2 else y, None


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


def peers(task, with_slow):
    from imodels import FIGSClassifier, FIGSRegressor, RuleFitClassifier, RuleFitRegressor

    numeric = task == "regression"
    models = {
        "forest": (RandomForestRegressor if numeric else RandomForestClassifier)(100, random_state=0),
        "CART": (DecisionTreeRegressor if numeric else DecisionTreeClassifier)(
            max_leaf_nodes=CONDITIONS + 1, random_state=0
        ),
        "FIGS": (FIGSRegressor if numeric else FIGSClassifier)(max_rules=CONDITIONS),
        "RuleFit": (RuleFitRegressor if numeric else RuleFitClassifier)(max_rules=CONDITIONS, random_state=0),
        "linear": make_pipeline(
            StandardScaler(), RidgeCV() if numeric else LogisticRegression(max_iter=2000)
        ),
        "boosting": (HistGradientBoostingRegressor if numeric else HistGradientBoostingClassifier)(
            random_state=0
        ),
    }
    if task == "multiclass":
        del models["RuleFit"]
    return models if with_slow else {"forest": models["forest"]}


def score(task, model, X, y):
    if task == "regression":
        return r2_score(y, model.predict(X))
    chances = model.predict_proba(X)
    present = [label for label in range(chances.shape[1]) if 0 < (y == label).sum() < len(y)]
    return np.mean([roc_auc_score(y == label, chances[:, label]) for label in present])


def measure(task, X, y, groups, seed, models, folds):
    y = y.to_numpy(float) if task == "regression" else pd.factorize(y, sort=True)[0]
    for train, test in splits(task, y, groups, seed)[:folds]:
        ours = (RuleRegressor if task == "regression" else RuleClassifier)(random_state=seed)
        _, seconds = timed(
            ours.fit, X.iloc[train], y[train], groups=None if groups is None else groups[train]
        )
        yield "evosift", score(task, ours, X.iloc[test], y[test]), seconds
        numbers, held_out = encoded(X, train, test)
        for name, model in models.items():
            _, seconds = timed(model.fit, numbers, y[train])
            yield name, score(task, model, held_out, y[test]), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=7001)
    parser.add_argument("--times", action="store_true", help="time two folds beside the forest instead")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    records = []
    for name, task, X, y, groups in load_tables(options.data):
        if options.times:
            list(measure(task, X, y, groups, options.seed, {}, 1))
        models = peers(task, with_slow=not options.times)
        results = measure(task, X, y, groups, options.seed, models, 2 if options.times else 5)
        records += [(task, name, *result) for result in results]
    frame = pd.DataFrame(records, columns=["task", "table", "model", "score", "seconds"])
    if options.times:
        seconds = frame.pivot_table("seconds", "table", "model", sort=False)
        seconds["ratio"] = seconds["evosift"] / seconds["forest"]
        publish(PAGE, "table-times", seconds.reset_index(), options.write)
        return
    for task, rows in frame.groupby("task", sort=False):
        scores = rows.pivot_table("score", "table", "model", sort=False)
        scores.loc["**mean**"] = scores.mean()
        if task == "binary":
            scores.loc["**mean without MONK's**"] = scores.iloc[:-1].filter(regex="^(?!monks)", axis=0).mean()
        publish(PAGE, f"tables-{task}", scores.map("{:.3f}".format).reset_index(), options.write)


if __name__ == "__main__":
    main()
