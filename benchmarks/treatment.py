"""False and true modifiers of a treatment, and columns whose effect depends on a covariate.

python -m benchmarks.treatment [false] [power] [covariates] [trials --data DATA] [--runs N] [--write]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import evosift
from benchmarks.common import publish
from benchmarks.outcome_simulator import KINDS, draw, estimator, information
from evosift.data.targets import state_outcome
from evosift.outcomes.kinds import read_outcome

ROWS, COLUMNS = 800, 20
PAGE = "benchmarks/effects.md"
MODIFIERS = {
    "yes/no": lambda X: X.x10,
    "slope": lambda X: X.x5,
    "cut": lambda X: X.x5 > 0,
    "category": lambda X: X.x19 == "b",
    "prognostic": lambda X: X.x0,
}


def baseline(rng):
    """Columns correlated at 0.3; and a strong prognosis, curved in one and a product of two others."""
    values = np.sqrt(0.3) * rng.normal(size=(ROWS, 1)) + np.sqrt(0.7) * rng.normal(size=(ROWS, COLUMNS))
    values[:, 10:] = values[:, 10:] > np.linspace(0, 1, COLUMNS - 10)
    X = pd.DataFrame(values).add_prefix("x").assign(x19=rng.choice(list("abcd"), ROWS))
    prognosis = 0.6 * X.x0 + 0.3 * np.abs(X.x1) - 0.7 * X.x11 + 0.2 * X.x2 * X.x3
    return X, prognosis.to_numpy()


def outcome(kind, X, totals, rng):
    return draw(kind, totals, rng, censoring=(0.7 * X.x0 - 0.7 * X.x4).to_numpy())


def row_information(kind, X, totals, rng):
    """Each row's information on its total, averaged over outcomes drawn at these totals."""
    drawn = (read_outcome(state_outcome(X, outcome(kind, X, totals, rng))[1], kind) for _ in range(20))
    shift = {"classes": -0.5, "count": np.log(2)}.get(kind, 0)
    return np.mean([one.derivatives(one.evaluate(totals[None] + shift)[0])[1][0] for one in drawn], axis=0)


def planted(kind, X, totals, factor, modifier, z, rng):
    """The totals, with the product of two columns at an expected z given their own effects."""
    design = np.column_stack([np.ones(ROWS), totals, factor, modifier])
    joint = (factor - factor.mean()) * (modifier - modifier.mean())
    size = z / np.sqrt(information(kind) * joint @ joint)
    root = np.sqrt(row_information(kind, X, totals + size * joint, rng))
    left = root * (joint - design @ np.linalg.lstsq(design * root[:, None], joint * root)[0])
    return totals + z / np.sqrt(left @ left) * joint


def fit_trial(kind, seed, modifier=None, is_randomised=True):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X, totals = baseline(rng)
    leaning = 0 if is_randomised else 0.8 * (X.x0 - X.x11).to_numpy()
    arm = 1.0 * (rng.logistic(size=ROWS) < leaning)
    totals = totals - 0.5 * arm
    if modifier:
        totals = planted(kind, X, totals, arm, MODIFIERS[modifier](X).to_numpy(float), 4.5, rng)
    model = estimator(kind, treatment="arm", effort=0.05, random_state=seed)
    return model.fit(X.assign(arm=arm), outcome(kind, X, totals, rng)).treatment_


def covers(kind, effect):
    return effect.low <= (-0.5 if kind == "number" else np.exp(-0.5)) <= effect.high


def false(runs):
    for kind in KINDS:
        trials = [fit_trial(kind, seed) for seed in range(runs)]
        cohorts = [fit_trial(kind, seed, is_randomised=False) for seed in range(runs // 2)]
        yield {
            "outcome": kind,
            "randomised: false modifier": np.mean([bool(one.modifiers) for one in trials]),
            "randomised: called confounded": np.mean([bool(one.confounders) for one in trials]),
            "confounded: false modifier": np.mean([bool(one.modifiers) for one in cohorts]),
            "confounded: noticed": np.mean([bool(one.confounders) for one in cohorts]),
            "confounded: effect covered": np.mean([covers(kind, one.effects[0]) for one in cohorts]),
        }


def power(runs):
    columns = {"yes/no": "x10", "slope": "x5", "cut": "x5", "category": "x19", "prognostic": "x0"}
    for kind in KINDS:
        yield {"outcome": kind} | {
            shape: np.mean([name in fit_trial(kind, seed, shape).modifiers for seed in range(runs // 4)])
            for shape, name in columns.items()
        }


def fit_adjusted(kind, seed, covariate=None):
    rng = np.random.default_rng([seed, KINDS.index(kind), 1])
    X, totals = baseline(rng)
    if covariate:
        totals = planted(kind, X, totals, X[covariate].to_numpy(), X.x5.to_numpy(), 5.5, rng)
    model = estimator(kind, covariates=["x0", "x1", "x2", "x3", "x11"], effort=0.05, random_state=seed)
    return model.fit(X, outcome(kind, X, totals, rng))


def covariates(runs):
    for kind in KINDS:
        yield {
            "outcome": kind,
            "false finding": np.mean([bool(fit_adjusted(kind, seed).features_) for seed in range(runs)]),
        } | {
            f"found, by {title}": np.mean(
                ["x5" in fit_adjusted(kind, seed, name).established_ for seed in range(runs // 4)]
            )
            for title, name in (("a yes/no covariate", "x11"), ("a number", "x0"))
        }


def trials(data):
    colon, indo, licorice = (
        pd.read_csv(data / "studies" / f"{name}.csv") for name in ("colon", "indo_rct", "licorice")
    )
    pain, before = licorice.pacu30min_throatPain, licorice.filter(regex="^preOp|^intraOp|^treat")
    studies = {
        "colon": (colon.drop(columns="status"), colon.status, "rx", {"time": "time"}),
        "indo_rct": (indo.drop(columns=["outcome", "bleed", "status"]), indo.outcome, "rx", {}),
        "licorice, ordered": (before, pain, "treat", {"task": "ordered"}),
        "licorice, a number": (before, pain, "treat", {"task": "number"}),
        "licorice, any pain": (before, pain.clip(upper=1), "treat", {}),
    }
    for name, (X, y, column, options) in studies.items():
        treatment = evosift.find(X, y, treatment=column, **options).fit.treatment
        for effect in treatment.effects:
            yield {
                "trial": name,
                "arm": f"{effect.arm} against {treatment.control}",
                "effect": f"{effect.measure} {effect.value:.2f} ({effect.low:.2f}, {effect.high:.2f})",
                "p": effect.p_value,
                "modifiers": ", ".join(treatment.modifiers) or "none",
            }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (false, power, covariates, trials)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.parts:
        rows = parts[name](arguments.data if name == "trials" else arguments.runs)
        publish(PAGE, name, pd.DataFrame(rows), arguments.write)
