"""Six public cohorts, beside Cox regression and the forest of scikit-survival."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from benchmarks.common import publish, timed
from evosift import RuleSurvival

PAGE = "benchmarks/kinds.md"
COHORTS = {
    "pbc": ("time", "status", 2, ["id"]),
    "colon": ("time", "status", 1, ["id"]),
    "rotterdam": ("dtime", "death", 1, ["pid", "rtime", "recur"]),
    "gbsg": ("rfstime", "status", 1, ["pid"]),
    "veteran": ("time", "status", 1, []),
    "lung": ("time", "status", 2, []),
}


def cohort(folder, name):
    time, status, event, others = COHORTS[name]
    frame = pd.read_csv(folder / f"{name}.csv")
    return frame.drop(columns=[time, status, *others]), Surv.from_arrays(frame[status] == event, frame[time])


def as_numbers(train, test):
    """For the peers: text as 0/1 columns, and gaps as the training median."""
    both = pd.get_dummies(pd.concat([train, test]), drop_first=True, dtype=float)
    both = both.fillna(both[: len(train)].median())
    both /= both[: len(train)].std()
    return both[: len(train)], both[len(train) :]


def contest(train, y, test, truth, seed):
    """Each model's concordance and seconds. The peers have their default settings."""
    models = {
        "evosift": (RuleSurvival(random_state=seed), train, test),
        "Cox": (CoxPHSurvivalAnalysis(1e-4, ties="efron"), *as_numbers(train, test)),
        "forest": (RandomSurvivalForest(random_state=seed), *as_numbers(train, test)),
    }
    row = {}
    for name, (model, known, new) in models.items():
        row[f"{name}, seconds"] = timed(model.fit, known, y)[1]
        row[name] = concordance_index_censored(truth["event"], truth["time"], model.predict(new))[0]
    return row | {"conditions": models["evosift"][0].fit_.front[models["evosift"][0].fit_.chosen].size}


def shown(rows):
    rows = rows[["evosift", "Cox", "forest", "conditions", "evosift, seconds", "forest, seconds"]].copy()
    for name in ("evosift", "Cox", "forest"):
        rows[name] = rows[name].map("{:.4f}".format)
    return rows.rename_axis("cohort").reset_index()


def cohorts(options):
    RuleSurvival().fit(*cohort(options.folder, "gbsg"))  # compiles, or loads the compiled code
    rows = {}
    for name in COHORTS:
        X, y = cohort(options.folder, name)
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=options.repeats, random_state=options.seed)
        results = [
            contest(X.iloc[train], y[train], X.iloc[test], y[test], options.seed)
            for train, test in folds.split(X, y["event"])
        ]
        rows[name] = pd.DataFrame(results).mean()
    rows = pd.DataFrame(rows).T
    rows.loc["**mean**"] = rows.mean()
    return shown(rows)


def transfer(options):
    """As Royston and Altman did: survival free of recurrence, with the tumour's size in Rotterdam's bands."""
    known, (new, truth) = pd.read_csv(options.folder / "rotterdam.csv"), cohort(options.folder, "gbsg")
    new["size"] = pd.cut(new["size"], [0, 20, 50, np.inf], labels=["<=20", "20-50", ">50"]).astype(str)
    either = Surv.from_arrays(
        known["recur"] | known["death"], known["rtime"].where(known["recur"] == 1, known["dtime"])
    )
    outcomes = {
        "recurrence": Surv.from_arrays(known["recur"] == 1, known["rtime"]),
        "recurrence or death": either,
    }
    rows = {name: contest(known[new.columns], y, new, truth, options.seed) for name, y in outcomes.items()}
    return shown(pd.DataFrame(rows).T).rename(columns={"cohort": "Rotterdam's outcome"})


def main():
    parts = {"cohorts": cohorts, "transfer": transfer}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the studies, as CSV files")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1601)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        publish(PAGE, name, parts[name](options), options.write)


if __name__ == "__main__":
    main()
