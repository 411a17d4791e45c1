"""Against peers: python -m benchmarks.selector --data PATH [--accuracy] [--quick] [--write]."""

import argparse
import signal
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv, cross_val_score, train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.common import publish, timed
from benchmarks.selector_tasks import GENERAL, MODELS, PEERS, load, ours, with_native_scores
from evosift import GeneticSelector, GeneticWeighter
from evosift.selection.folds import Rows
from evosift.selection.wrapper import model_scorer

PAGE = "benchmarks/selector.md"
CLASSIFIERS = ["kNN", "naive Bayes", "QDA", "LDA", "ridge classifier"]
REGRESSORS = ["least squares", "ridge"]
SCORED = [(table, model) for table in ("wdbc", "colon_alon", "madelon") for model in CLASSIFIERS]
SCORED += [(table, model) for table in ("hitters", "concrete") for model in REGRESSORS]
FITTED = [
    ("pima", "kNN"),
    ("wdbc", "kNN"),
    ("colon_alon", "kNN"),
    ("sonar", "naive Bayes"),
    ("madelon", "naive Bayes"),
    ("ionosphere", "QDA"),
    ("heart_cleveland", "LDA"),
    ("concrete", "least squares"),
    ("hitters", "ridge"),
    ("pima", "logistic"),
    ("heart_cleveland", "logistic"),
    ("wdbc", "logistic"),
    ("heart_cleveland", "tree"),
    ("wdbc", "SVC"),
]
TABLES = ["wdbc", "sonar", "ionosphere", "heart_cleveland", "german_credit", "dermatology"]
JUDGED = [(table, model) for table in TABLES for model in ("kNN", "naive Bayes", "ridge classifier")]
JUDGED += [("concrete", "least squares"), ("hitters", "ridge")]
JUDGED += [("heart_cleveland", "tree"), ("heart_cleveland", "SVC"), ("pima", "logistic")]


class OutOfTime(BaseException):
    """Not an Exception, which cross-validation would count as one failed fit."""


def seconds(function, *arguments, limit=0.0):
    """Processor time of a call, or infinity if it is stopped at `limit`."""

    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, limit)
    start = process_time()
    try:
        function(*arguments)
        return process_time() - start
    except OutOfTime:
        return np.inf
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def scoring_rates(data, table, name):
    X, y = load(data, table)
    model, size = MODELS[name], min(15, X.shape[1] // 2)
    masks = np.random.default_rng(0).random((40 if name == "kNN" else 400, X.shape[1])).argsort(axis=1) < size
    splits = list(check_cv(5, y, classifier=is_classifier(model)).split(X, y))
    scorer = model_scorer(model, None, Rows(X, y), splits)
    native = len(masks) / min(seconds(lambda: [scorer(masks, fold) for fold in range(5)]) for _ in range(3))
    usual = 10 / seconds(lambda: [cross_val_score(model, X[:, mask], y, cv=splits) for mask in masks[:10]])
    return {
        "table": f"{table} ({len(X)} x {X.shape[1]})",
        "model": name,
        "subsets a second": native,
        "cross_val_score": usual,
        "ratio": native / usual,
        "target": 20 if name == "kNN" else 100,
    }


def fit_times(data, table, name):
    X, y = load(data, table)
    problem = MODELS[name], X, y
    ours(MODELS[name], X[:100], y[:100], 0)
    own = float(np.median([seconds(ours, *problem, seed) for seed in range(3)]))
    # The peer that is likelier to win goes first, and the other is stopped once it has lost.
    first, second = sorted(PEERS, reverse=X.shape[1] > 25)
    times = {first: seconds(PEERS[first], *problem, 0)}
    times[second] = seconds(PEERS[second], *problem, 0, limit=times[first])
    faster = min(times, key=times.get)
    return {
        "table": f"{table} ({len(X)} x {X.shape[1]})",
        "model": name,
        "evosift, s": own,
        "faster peer": faster,
        "peer, s": times[faster],
        "ratio": times[faster] / own,
        "target": 2 if name in GENERAL else 30 if name == "logistic" else 10,
    }


def two_jobs(data, table, name):
    """By the wall clock. Processes start afresh, as they would in a user's first search."""
    X, y = load(data, table)
    get_reusable_executor().shutdown()
    one, two = (
        timed(GeneticSelector(MODELS[name], n_jobs=jobs, random_state=0).fit, X, y)[1] for jobs in (1, 2)
    )
    return {"table": table, "model": name, "one job, s": one, "two jobs, s": two, "speed-up": one / two}


def held_out_splits(X, y, model, count):
    for seed in range(count):
        classes = y if is_classifier(model) else None
        yield seed, train_test_split(X, y, test_size=0.3, random_state=seed, stratify=classes)


def accuracy(data, table, name, repeats):
    """One record for each split and each way of choosing columns."""
    model, general = MODELS[name], name in {*GENERAL, "logistic"}
    for seed, (X, X_new, y, y_new) in held_out_splits(
        *load(data, table), model, repeats * 2 // 5 if general else repeats
    ):
        masks = {"evosift": ours(model, X, y, seed)}
        for label, peer in PEERS.items():
            masks[label] = peer(model, X, y, seed) if general else with_native_scores(peer, model, X, y, seed)
        for label, mask in {**masks, "all columns": np.ones(X.shape[1], bool)}.items():
            score = clone(model).fit(X[:, mask], y).score(X_new[:, mask], y_new)
            yield {
                "table": table,
                "model": name,
                "seed": seed,
                "by": label,
                "score": score,
                "size": mask.sum(),
            }


def accuracy_table(records):
    def cells(rows):
        means = rows.groupby("by", sort=False)[["score", "size"]].mean()
        scores = rows.pivot(index=["table", "model", "seed"], columns="by", values="score")
        lead = scores["evosift"] - scores[means["score"][list(PEERS)].idxmax()]
        shown = {by: f"{score:.3f} ({size:.1f})" for by, (score, size) in means.iterrows()}
        return {**shown, "lead on better peer": f"{lead.mean():+.3f} ± {lead.sem():.3f}"}

    tasks = records.groupby(["table", "model"], sort=False)
    rows = [{"table": table, "model": model, **cells(part)} for (table, model), part in tasks]
    return pd.DataFrame([*rows, {"table": "**all**", "model": "", **cells(records)}])


def weighting(data, table, repeats):
    plain, scores = MODELS["kNN"], []
    for seed, (X, X_new, y, y_new) in held_out_splits(*load(data, table), plain, repeats):
        weighter = GeneticWeighter(plain, random_state=seed).fit(X, y)
        weighted = clone(plain[-1]).fit(weighter.transform(X), y).score(weighter.transform(X_new), y_new)
        scores.append((weighted, clone(plain).fit(X, y).score(X_new, y_new)))
    return dict(zip(["table", "weighted", "equal weights"], [table, *np.mean(scores, axis=0)], strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    for flag in ("--accuracy", "--quick", "--write"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--splits", type=int, default=20)
    options = parser.parse_args()
    data, some = options.data, slice(2 if options.quick else None)
    if options.accuracy:
        records = [
            record for task in JUDGED[some] for record in accuracy(data, *task, repeats=options.splits)
        ]
        publish(PAGE, "accuracy", accuracy_table(pd.DataFrame(records)), options.write)
        publish(
            PAGE, "weights", pd.DataFrame([weighting(data, name, 5) for name in TABLES[some]]), options.write
        )
    else:
        publish(
            PAGE, "rates", pd.DataFrame([scoring_rates(data, *task) for task in SCORED[some]]), options.write
        )
        publish(PAGE, "fits", pd.DataFrame([fit_times(data, *task) for task in FITTED[some]]), options.write)
        rows = [two_jobs(data, "wdbc", name) for name in ("SVC", "boosting", "network")[some]]
        publish(PAGE, "jobs", pd.DataFrame(rows), options.write)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
