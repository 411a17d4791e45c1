"""How often the intervals of `effects_` cover the truth.

python -m benchmarks.effects [--runs N] [--write]
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.common import publish
from benchmarks.outcome_simulator import KINDS, draw, estimator, information

ROWS, COLUMNS = 600, 12
WEAK, STRONG = (2.5, 2.5, 2.75, 2.75, 3.0, 3.0), 8.0
CASES = [(kind, "plain") for kind in KINDS] + [("number", "groups"), ("classes", "weights")]


def one_run(kind, design, seed):
    """For each established line on one true column, or on a false one: its z, and whether it covers."""
    rng = np.random.default_rng([seed, CASES.index((kind, design))])
    values, options, efficiency = rng.normal(size=(ROWS, COLUMNS)), {}, 1.0
    values[:, 1::2] = np.sign(values[:, 1::2])
    if design == "groups":
        options["groups"], efficiency = np.arange(ROWS) // 10, 1 / 11
        values = values[options["groups"]]
    if design == "weights":
        options["sample_weight"], efficiency = rng.lognormal(0, 0.7, ROWS), np.exp(-0.49)
    z = np.r_[WEAK, STRONG, np.zeros(COLUMNS - len(WEAK) - 1)]
    slopes = z / np.sqrt(ROWS * efficiency * information(kind))
    shared = rng.normal(size=ROWS)[options["groups"]] if design == "groups" else 0
    X = pd.DataFrame(values).add_prefix("x")
    model = estimator(kind, random_state=seed).fit(X, draw(kind, values @ slopes + shared, rng), **options)
    table = model._table(X)
    lines = [line for term in model.model_.terms for line in term.cases]
    # A line's true coefficient is that of the true totals regressed on all the lines.
    design_matrix = np.column_stack([np.ones(ROWS), *(line.units(table) for line in lines)])
    used = X.columns.isin(model.features_)
    truths = np.linalg.lstsq(design_matrix, values[:, used] @ slopes[used])[0][1:]
    effects = model.effects_
    if len(effects) < len(lines):
        return
    for truth, effect in zip(truths, effects.itertuples(), strict=True):
        ends = np.array([effect.value, effect.low, effect.high])
        value, low, high = ends if kind == "number" else np.log(ends)
        size = max(z[X.columns.get_loc(name)] for name in effect.features)
        usual = min(value - low, high - value)
        group = "tentative" if effect.standing == "tentative" else "strong" if size == STRONG else "weak"
        group = "false" if group == "weak" and not size else group
        yield group, low <= truth <= high, abs(value - truth) <= usual, (high - low) / (2 * usual)


def coverage(runs):
    rows = []
    for kind, design in CASES:
        found = [result for seed in range(runs) for result in one_run(kind, design, seed)]
        lines = pd.DataFrame(found, columns=["group", "covers", "usual", "width"])
        weak, strong, tentative = (lines[lines.group == name] for name in ("weak", "strong", "tentative"))
        rows.append(
            {
                "outcome": kind + f", with {design}" * (design != "plain"),
                "weak terms established": len(weak),
                "covered": weak.covers.mean(),
                "by the usual interval": weak.usual.mean(),
                "all established covered": lines[lines.group != "tentative"].covers.mean(),
                "tentative covered": tentative.covers.mean(),
                "strong: width over the usual": strong.width.median(),
            }
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    publish("benchmarks/effects.md", "coverage", coverage(arguments.runs), arguments.write)
