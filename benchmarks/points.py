"""Bedside scores of eight lines on public tables, beside FasterRisk on the same folds."""

import argparse
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.common import publish, timed
from benchmarks.public_tables import in_half, load_tables
from evosift import RuleClassifier
from evosift.data.dataset import Dataset

PAGE = "benchmarks/reporting.md"
LINES, CUTS, MOST_COLUMNS = 8, 20, 70


def binarised(X, train):
    """What FasterRisk takes: each answer, each gap, and cuts at the training rows' quantiles."""
    lines = []
    for _, cells in X.items():
        lines.append(cells.isna())
        if cells.dtype.kind in "fiu":
            cuts = cells.iloc[train].quantile(np.arange(1, CUTS) / CUTS, "lower").unique()
            lines += [(cells <= cut).fillna(False) for cut in cuts]
        else:
            answers = cells.iloc[train].value_counts().index[:CUTS]
            lines += [cells.isin([answer]) for answer in answers[: 1 if len(answers) == 2 else None]]
    lines = np.array(lines, float).T
    return lines[:, np.ptp(lines[train], axis=0) > 0]


def peer(python, X, y, train, test):
    lines = binarised(X, train)
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder) / "in.npz", Path(folder) / "out.npz"
        np.savez(given, train=lines[train], test=lines[test], y=y[train], lines=LINES)
        subprocess.run([python, Path(__file__).with_name("points_peer.py"), given, answer], check=True)
        with np.load(answer) as result:
            return roc_auc_score(y[test], result["scores"]), float(result["seconds"])


def ours(X, y, groups, train, test):
    model = RuleClassifier(LINES, points=True, random_state=0)
    _, seconds = timed(model.fit, X.iloc[train], y[train], None if groups is None else groups[train])
    return roc_auc_score(y[test], model.predict_proba(X.iloc[test])[:, 1]), seconds, len(model.model_.terms)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peer", help="A Python that has fasterrisk")
    parser.add_argument("--half", choices=["tuning", "reported"], default="reported")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for name, task, X, y, groups in load_tables(options.data):
        if task != "binary" or X.shape[1] > MOST_COLUMNS or not in_half(name, options.half):
            continue
        dataset = Dataset.checked(X, y, groups, task="classes").prepared()
        X, y, folds = dataset.frame, dataset.outcome.values, dataset.folds(0)
        if not rows:
            ours(X, y, dataset.groups, *next(iter(folds)))
        auc, seconds, lines = np.mean([ours(X, y, dataset.groups, *split) for split in folds], axis=0)
        rows.append({"table": name, "AUC": auc, "lines": lines, "seconds": seconds})
        if options.peer:
            auc, slower = np.mean([peer(options.peer, X, y, *split) for split in folds], axis=0)
            rows[-1] |= {"FasterRisk's AUC": auc, "its seconds": slower, "times faster": slower / seconds}
    frame = pd.DataFrame(rows)
    frame.loc[len(frame)] = ["mean", *frame.iloc[:, 1:].mean()]
    if options.peer:
        frame.loc[len(frame) - 1, "times faster"] = frame["its seconds"].iloc[-1] / frame["seconds"].iloc[-1]
    publish(PAGE, "points", frame, options.write)


if __name__ == "__main__":
    main()
