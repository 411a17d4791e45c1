"""The comparison models of `find`, beside scikit-learn's on the same folds, and what they cost."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model
from sklearn.model_selection import cross_val_predict

from benchmarks.common import publish, timed
from benchmarks.public_tables import in_half, load_tables
from evosift.data.dataset import Dataset
from evosift.study.rivals import Rivals

PAGE = "benchmarks/reporting.md"


def peers(is_number):
    kind = "Regressor" if is_number else "Classifier"
    return {
        "its regression": linear_model.ElasticNetCV(cv=3, alphas=20)
        if is_number
        else linear_model.LogisticRegressionCV(Cs=5, cv=3, scoring="neg_log_loss"),
        "its default forest": getattr(ensemble, f"RandomForest{kind}")(random_state=0),
        "its boosting": getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=0),
    }


def rival_predictions(dataset, folds):
    rivals = Rivals.for_table(dataset.table)
    parts = [rivals.predict(dataset, split, 0) for split in folds]
    order = np.argsort(np.concatenate([test for _, test in folds]))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def accuracy(data, half, with_peers):
    rows = []
    for name, task, X, y, groups in load_tables(data):
        if not in_half(name, half):
            continue
        is_number = task == "regression"
        dataset = Dataset.checked(X, y, groups, task="number" if is_number else "classes").prepared()
        folds, outcome = dataset.folds(0), dataset.outcome
        predictions, seconds = timed(rival_predictions, dataset, folds)
        numbers, method = (
            Rivals.for_table(dataset.table).design.T,
            "predict" if is_number else "predict_proba",
        )
        for peer, model in peers(is_number).items() if with_peers else ():
            predictions[peer] = cross_val_predict(
                model, numbers, outcome.values, cv=list(folds), method=method
            )
        leading = {
            key: next(iter(outcome.score(one, folds, None).values())) for key, one in predictions.items()
        }
        rows.append({"table": name, **{key: one.value for key, one in leading.items()}, "seconds": seconds})
    frame = pd.DataFrame(rows)
    frame.loc[len(frame)] = ["mean", *frame.iloc[:, 1:].mean()]
    return frame


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--half", choices=["tuning", "reported"], default="reported")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    publish(
        PAGE, "rivals-accuracy", accuracy(options.data, options.half, not options.no_peers), options.write
    )


if __name__ == "__main__":
    main()
