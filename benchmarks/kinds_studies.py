"""Times, counts and grades in public studies, beside scikit-survival, lifelines and statsmodels."""

import argparse
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from sklearn.model_selection import RepeatedStratifiedKFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score, concordance_index_censored, concordance_index_ipcw
from sksurv.util import Surv
from statsmodels.discrete.discrete_model import NegativeBinomial
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks.common import publish, timed
from evosift import RuleSurvival
from evosift.data.targets import state_outcome
from evosift.outcomes.kinds import read_outcome, settled_task
from evosift.stats.folds import Folds
from evosift.stats.regression import Regression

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


def _fixed(X, y, task="auto", **stated):
    """Our coefficients, then their standard errors."""
    cells = state_outcome(None, y, **stated)[1]
    features = ((X - X.mean()) / X.std()).to_numpy().T
    outcome = read_outcome(cells, settled_task(cells, task))
    # statsmodels gives the likelihood's own errors, which we widen for counts where the sandwich is larger.
    with patch.object(type(outcome), "is_overdispersed", False):
        fit = Regression(features, outcome)
        estimates = [fit.coefficient(place) for place in range(len(features))]
    return np.array([(one.value, one.error) for one in estimates]).T / X.std().to_numpy()


def agreement(options):
    """The largest relative difference, with every column as a plain term."""
    pairs = {}
    for name in COHORTS:
        X, y = cohort(options.folder, name)
        X = as_numbers(X, X[:0])[0]
        theirs = CoxPHFitter().fit(
            X.assign(T=y["time"], E=y["event"]),
            "T",
            "E",
            fit_options={"step_size": 0.5, "precision": 1e-12, "r_precision": 1e-15},
        )
        pairs[f"{name}: Cox, lifelines"] = _fixed(X, y), (theirs.params_, theirs.standard_errors_)
    nmes, wvs = (pd.read_csv(options.folder / f"{name}.csv") for name in ("nmes", "wvs"))
    X = as_numbers(nmes.iloc[:, 6:], nmes.iloc[:0, 6:])[0]
    for name in ("visits", "hospital"):
        theirs = NegativeBinomial(nmes[name], X.assign(one=1)).fit(disp=0, maxiter=1000, gtol=1e-9)
        pairs[f"nmes {name}: negative binomial, statsmodels"] = (
            _fixed(X, nmes[name], "count"),
            (theirs.params[:-2], theirs.bse[:-2]),
        )
    y = pd.Categorical(wvs.pop("poverty"), ["Too Little", "About Right", "Too Much"], ordered=True)
    X = as_numbers(wvs, wvs[:0])[0]
    theirs = OrderedModel(y.codes, X, distr="logit").fit(method="newton", disp=0)
    pairs["wvs: proportional odds, statsmodels"] = _fixed(X, y), (theirs.params[:-2], theirs.bse[:-2])
    rows = [
        (name, *(f"{gap:.0e}" for gap in np.abs(ours / theirs - 1).max(axis=1)))
        for name, (ours, theirs) in pairs.items()
    ]
    return pd.DataFrame(rows, columns=["model", "coefficients", "standard errors"])


def figures(options):
    """The same predictions, scored by each library."""
    rows = []
    for name in COHORTS:
        X, y = cohort(options.folder, name)
        model, places = RuleSurvival(random_state=0).fit(X, y), np.arange(len(y))
        outcome, risks = read_outcome(state_outcome(X, y)[1], "survival"), model.predict(X)
        times = np.array(outcome.link.marks[1:])
        ours = outcome.score(
            model.model_.outcome.predictions(risks[:, None]), Folds(0 * places, places), None
        )
        theirs = (
            concordance_index_censored(y["event"], y["time"], risks)[0],
            concordance_index_ipcw(y, y, risks, times[-1])[0],
            brier_score(y, y, model.predict_survival(X, times), times)[1].mean(),
        )
        rows.append(
            (
                name,
                *(f"{one.value:.4f}, {other:.4f}" for one, other in zip(ours.values(), theirs, strict=True)),
            )
        )
    return pd.DataFrame(rows, columns=["cohort", "Harrell's C", "Uno's C", "Brier score"])


def main():
    parts = {"cohorts": cohorts, "transfer": transfer, "agreement": agreement, "figures": figures}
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
