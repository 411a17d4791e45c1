"""Single runs of DeHaas et al.'s method on generated problems, and the choice among repetitions."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from evosift import CounterPropagationClassifier, RuleClassifier, presets
from evosift.simulate import make_problem


def numbers(page, count):
    """The numbers of the problems, or of the repetitions."""
    return range(1 if page.quick else count)


@cache
def problem(page, number, noise, agreement="literal", true_columns=3):
    """The training and the validation data. A number keeps its patients and its rule at every noise level."""
    rows = 150 if page.quick else 1000
    made = make_problem(rows, noise, true_columns=true_columns, agreement=agreement, random_state=number)
    return made, made.resample(random_state=[number, 1])


def counts(made, columns):
    true = len(set(columns) & set(made.features))
    return {"true": true, "excess": len(columns) - true, "size": len(columns)}


def validated(model, fresh, columns):
    predicted = model.predict(fresh.X[columns])
    return {"error": np.mean(predicted != fresh.y), "exact": bool(np.all(predicted == fresh.clean))}


def select(page, made, seed, **options):
    selector = presets.dehaas_selector(random_state=seed, **options)
    if page.quick:
        selector.set_params(population_size=20, generations=2)
    return selector.fit(made.X, made.y).get_feature_names_out().tolist(), selector.n_evaluations_


def evolve_rule(page, made, columns, seed, **settings):
    """The preset's second stage alone."""
    model = presets.dehaas(random_state=seed)
    settings |= {"generations": 2} if page.quick else {}
    return model.set_params(selector=None, gp=replace(model.gp, **settings)).fit(made.X[columns], made.y)


def with_excess(made, excess, rng, true=3):
    """Some of the true columns, and `excess` others, at random."""
    others = made.X.columns.difference(made.features)
    return [*rng.permutation(made.features)[:true].tolist(), *rng.permutation(others)[:excess]]


def run_gp(page, made, fresh, columns, seed):
    model = evolve_rule(page, made, columns, seed)
    training = 1 - model.score(made.X[columns], made.y)
    return {**counts(made, columns), **validated(model, fresh, columns), "training": training}


def run_network(made, fresh, columns, seed):
    network = CounterPropagationClassifier(random_state=seed)
    # The network remembers its training rows, so its error on them has to be cross-validated.
    training = 1 - cross_val_score(network, made.X[columns].to_numpy(), made.y).mean()
    network.fit(made.X[columns], made.y)
    return {**counts(made, columns), **validated(network, fresh, columns), "training": training}


def run_default(made, fresh):
    model = RuleClassifier(random_state=0).fit(made.X, made.y)
    return {**counts(made, model.features_), **validated(model, fresh, made.X.columns)}


def best_of(runs, rows):
    """Of the runs within one standard error of the lowest training error, the one with fewest columns."""
    lowest = min(run["training"] for run in runs)
    alike = [run for run in runs if run["training"] <= lowest + np.sqrt(lowest * (1 - lowest) / rows)]
    return min(alike, key=lambda run: (run["size"], run["training"]))


def over_problems(page, count, function, *arguments):
    """A row for each problem, from `function(page, number, *arguments)`."""
    return pd.DataFrame(page.map(function, [(page, number, *arguments) for number in numbers(page, count)]))


def out_of(flags):
    return f"{flags.sum()} of {len(flags)}"
