"""DeHaas et al.'s problem: how often the true columns are named, how often noise misleads, and how fast."""

import argparse
import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import publish, timed
from evosift import RuleClassifier, RuleRegressor
from evosift.data.binning import Binned
from evosift.data.table import Table
from evosift.search.conditions import Conditions
from evosift.search.trees.evolution import evolve_trees
from evosift.search.trees.settings import TreeSettings
from evosift.search.trees.space import TreeFitness, TreeSpace
from evosift.simulate import make_problem

PAGE = "benchmarks/rules.md"
NOISES = (0.0, 0.1, 0.2, 0.35)


def peers():
    from skrebate import MultiSURF

    return {
        "forest": RandomForestClassifier(100, random_state=0),
        "boosting": GradientBoostingClassifier(random_state=0),
        "tree": DecisionTreeClassifier(random_state=0),
        "MultiSURF": MultiSURF(n_features_to_select=3),
    }


def recovery(seed, problems):
    records = []
    for level, noise in enumerate(NOISES):
        for number in range(problems):
            problem = make_problem(noise=noise, random_state=[seed, level, number])
            model, fresh = (
                RuleClassifier(random_state=number).fit(problem.X, problem.y),
                problem.resample(random_state=number),
            )
            record = {"noise": str(noise), "evosift": set(model.features_) == set(problem.features)}
            for name, peer in peers().items():
                importances = peer.fit(problem.X.to_numpy(float), problem.y.to_numpy()).feature_importances_
                record[name] = set(problem.X.columns[np.argsort(-importances)[:3]]) == set(problem.features)
            records.append(
                record | {"evosift's error": (model.predict(fresh.X) != fresh.clean).mean() / problems}
            )
    return pd.DataFrame(records).groupby("noise").sum().round(4).reset_index()


def recovery_rates(seed, problems):
    """The same without the peers, on enough further problems to give a rate."""

    def is_exact(noise, entropy):
        problem = make_problem(noise=noise, random_state=entropy)
        return set(RuleClassifier(random_state=0).fit(problem.X, problem.y).features_) == set(
            problem.features
        )

    counts = [
        sum(is_exact(noise, [seed, level, 1000 + number]) for number in range(problems))
        for level, noise in enumerate(NOISES)
    ]
    return pd.DataFrame({"noise": map(str, NOISES), "problems": problems, "exactly the true columns": counts})


def unrelated_fit(kind, rng):
    """A fit in which, given the covariates, no column has anything to do with the outcome."""
    problem = make_problem(noise=0.5, random_state=rng)
    X, y, model, arguments = problem.X, problem.y, RuleClassifier(random_state=rng), {}
    if kind == "rare class (2%)":
        y = rng.random(1000) < 0.02
    elif kind == "five classes":
        y = rng.integers(5, size=1000)
    elif kind == "skewed numbers":
        y, model = rng.lognormal(0, 2, 1000), RuleRegressor(random_state=rng)
    elif kind == "rare class, rare answers":
        answers = rng.choice(list("abcdefgh"), (1000, 30), p=[0.93] + [0.01] * 7)
        X, y = pd.DataFrame(answers).add_prefix("q"), rng.random(1000) < 0.015
    elif kind == "heavy tails on both sides":
        X = pd.DataFrame(rng.standard_t(1.5, (300, 30))).add_prefix("v")
        y, model = rng.standard_t(1.5, 300), RuleRegressor(random_state=rng)
    elif kind == "weights":
        arguments = {"sample_weight": rng.lognormal(0, 1.5, 1000)}
    elif kind == "groups":
        patient = rng.integers(150, size=1000)
        X = pd.concat([X.iloc[patient, ::2].reset_index(drop=True), X.iloc[:, 1::2]], axis=1)
        y, arguments = rng.normal(0, 2, 150)[patient] + rng.logistic(size=1000) > 0, {"groups": patient}
    elif kind == "covariates":
        y = ((X.age - 50) / 20) ** 2 + X.employed + rng.logistic(size=1000) > 1.5
        model.set_params(covariates=["age", "employed"])
    return model.fit(X, y, **arguments)


def false_findings(seed, runs):
    kinds = [
        "noise 0.5",
        "rare class (2%)",
        "five classes",
        "skewed numbers",
        "weights",
        "groups",
        "covariates",
        "rare class, rare answers",
        "heavy tails on both sides",
    ]
    rows = []
    for place, kind in enumerate(kinds):
        empty = sum(
            not unrelated_fit(kind, np.random.default_rng([seed, place, run])).features_
            for run in range(runs)
        )
        rows.append((kind, runs, empty))
    return pd.DataFrame(rows, columns=["unrelated outcome", "runs", "nothing found"])


def fit_times(seed):
    RuleClassifier().fit(*(lambda problem: (problem.X, problem.y))(make_problem(noise=0.5)))
    records = []
    for noise in (0.0, 0.2, 0.35, 0.5):
        for number in range(10):
            problem = make_problem(noise=noise, random_state=[seed, number])
            models = {
                "evosift": RuleClassifier(random_state=0),
                "forest": RandomForestClassifier(100, random_state=0),
            }
            records.append(
                {"noise": str(noise)}
                | {name: timed(model.fit, problem.X, problem.y)[1] for name, model in models.items()}
            )
    seconds = pd.DataFrame(records).groupby("noise").mean()
    return seconds.assign(**{"times faster": seconds.forest / seconds.evosift}).reset_index()


def tree_rates(seed):
    """Trees scored a second over each program's whole loop: 1,000 rows, 8 columns, a population of 1,000."""
    from gplearn.genetic import SymbolicClassifier
    from pyoperon.sklearn import SymbolicRegressor

    problem = make_problem(noise=0.1, random_state=seed)
    X = problem.X[
        problem.features + [name for name in problem.X.columns[50::9] if name not in problem.features][:5]
    ]
    rng, y = np.random.default_rng(seed), problem.y.to_numpy()
    space = TreeSpace(Conditions(Binned.from_table(Table.from_frame(X)), 8), np.arange(8), rng)
    rows = []
    for name, settings in (
        ("default", {}),
        (
            "DeHaas's settings",
            {
                "tournament": 2,
                "crossover_rate": 0.67,
                "internal_rate": 0.9,
                "constants": "1,2,3",
                "fitness": "error",
                "survival": "better_or_equal",
            },
        ),
    ):
        settings = TreeSettings(population=1000, generations=200, patience=None, **settings)
        for _ in range(2):
            fitness = TreeFitness(space, y, 1.0, 32, 32, settings.fitness == "error")
            state, seconds = timed(
                evolve_trees, fitness, np.arange(8), settings, fitness.front[:0], rng, lambda *_: None
            )
        rows.append(
            (
                f"evosift, {name}",
                1000 * (state.generation + 1) / seconds,
                np.count_nonzero(state.population, axis=1).mean(),
            )
        )
    operon = SymbolicRegressor(
        population_size=1000,
        generations=200,
        max_length=32,
        optimizer_iterations=0,
        n_threads=1,
        random_state=seed,
    )
    seconds = timed(operon.fit, X.to_numpy(float), y.astype(float))[1]
    rows.append(
        (
            "pyoperon",
            operon.stats_["evaluation_count"] / seconds,
            np.mean([one.Genotype.Length for one in operon.individuals_]),
        )
    )
    gplearn = SymbolicClassifier(population_size=1000, generations=8, random_state=seed)
    rows.append(
        (
            "gplearn",
            8000 / timed(gplearn.fit, X.to_numpy(float), y)[1],
            gplearn.run_details_["average_length"][-1],
        )
    )
    frame = pd.DataFrame(rows, columns=["program", "trees a second", "nodes a tree at the end"])
    return frame.assign(**{"times pyoperon": frame["trees a second"] / frame["trees a second"][2]})


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        rows = []
        for name, argument in (
            ("first `demo`, compiling", "demo"),
            ("second `demo`", "demo"),
            ("`--help`", "--help"),
        ):
            command, environment = (
                [sys.executable, "-m", "evosift", argument],
                os.environ | {"NUMBA_CACHE_DIR": cache},
            )
            rows.append(
                (name, timed(subprocess.run, command, env=environment, capture_output=True, check=True)[1])
            )
    return pd.DataFrame(rows, columns=["command", "seconds"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["recovery", "noise", "speed"])
    parser.add_argument("--seed", type=int, default=7001)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    if "recovery" in options.parts:
        publish(PAGE, "recovery", recovery(options.seed, 30), options.write)
        publish(PAGE, "recovery-rates", recovery_rates(options.seed, 200), options.write)
    if "noise" in options.parts:
        publish(PAGE, "noise", false_findings(options.seed, 200), options.write)
    if "speed" in options.parts:
        publish(PAGE, "fit-times", fit_times(options.seed), options.write)
        publish(PAGE, "tree-rates", tree_rates(options.seed), options.write)
        publish(PAGE, "start-up", start_up(), options.write)


if __name__ == "__main__":
    main()
