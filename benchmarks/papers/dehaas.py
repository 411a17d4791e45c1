"""DeHaas et al.: Tables 1, 2 and 5, Figures 2, 3 and 4, and the paper's future work."""

from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.common import timed
from benchmarks.papers.dehaas_runs import (
    best_of,
    counts,
    evolve_rule,
    numbers,
    out_of,
    over_problems,
    problem,
    run_default,
    run_gp,
    run_network,
    select,
    validated,
    with_excess,
)
from benchmarks.papers.page import beside, run
from evosift import presets
from evosift.papers.counter_propagation import CounterPropagation
from evosift.search.bitstrings import one_point
from evosift.search.trees.settings import FUNCTIONS

# The paper's true and excess columns; in Table 5 also the mean and the standard deviation of the error.
TABLE_1 = {0.5: (3, 0.6), 0.7: (3, 0.2), 0.8: (3, 0.2), 0.95: (3, 0), 1.0: (3, 0.2)}
TABLE_2 = {(one_point, 2): (3, 44.6), (one_point, 8): (3, 42), (None, 2): (2.8, 1), (None, 8): (3, 0)}
TABLE_5 = {
    0.0: {"GP": (3.0, 0.0, 0.000, 0.000), "ANN": (3.0, 0.1, 0.003, 0.006)},
    0.025: {"GP": (3.0, 0.0, 0.023, 0.004), "ANN": (3.0, 0.1, 0.032, 0.016)},
    0.1: {"GP": (2.9, 0.6, 0.107, 0.018), "ANN": (2.9, 0.8, 0.126, 0.044)},
    0.2: {"GP": (2.7, 2.9, 0.212, 0.024), "ANN": (2.4, 2.3, 0.261, 0.039)},
    0.35: {"GP": (1.7, 34.9, 0.358, 0.020), "ANN": (0.9, 26.0, 0.463, 0.026)},
    0.5: {"GP": (1.2, 35.2, 0.364, 0.011), "ANN": (1.1, 30.6, 0.456, 0.019)},
}
SUBSET_SIZES = [3, 5, 8, 12, 16, 20, 30, 40, 55]
POPULATIONS = [50, 100, 200, 400, 800, 1600]
TREES = 40_000
FUTURE_PROBLEMS, FUTURE_NOISE = 20, 0.1
SELECTORS = {
    "the preset": {},
    "ReliefF as the fitness": {"fitness": "relief"},
    "a network of 400 units": {"fitness": partial(CounterPropagation, units=400)},
    "starting density 0.3": {"density": 0.3},
    "starting density 0.7": {"density": 0.7},
}
FUNCTION_SETS = [FUNCTIONS, ("and", "or", "not", "<", ">", "+"), ("and", "or", "not", "<"), ("<", "=", "+")]


@cache
def selected(page, number, intersection_rate, crossover, tournament_size):
    made, fresh = problem(page, number, 0.0)
    options = {
        "intersection_rate": intersection_rate,
        "crossover": crossover,
        "tournament_size": tournament_size,
    }
    subsets = [select(page, made, seed, **options)[0] for seed in numbers(page, 4)]
    return best_of([run_network(made, fresh, columns, 0) for columns in subsets], len(made.y))


def found_beside(runs, paper):
    return {"True": beside(runs["true"].mean(), paper[0]), "Excess": beside(runs["excess"].mean(), paper[1])}


def operators(page):
    lines = [
        {"Intersection rate": rate, **found_beside(over_problems(page, 5, selected, rate, None, 8), paper)}
        for rate, paper in TABLE_1.items()
    ]
    page.publish("table-1", pd.DataFrame(lines))
    lines = [
        {"Recombination": "single-point" if crossover else "intersection/union", "Tournament": size}
        | found_beside(over_problems(page, 5, selected, 0.95, crossover, size), paper)
        for (crossover, size), paper in TABLE_2.items()
    ]
    page.publish("table-2", pd.DataFrame(lines))


def network_errors(page, number):
    """The fitness of random subsets, shaped (repetition, true columns, size)."""
    made, rng = problem(page, number, 0.0)[0], np.random.default_rng(number)
    errors = np.empty((3, 4, len(SUBSET_SIZES)))
    for repetition in errors:
        fitness = CounterPropagation(made.X.to_numpy(float), made.y.to_numpy(), rng)
        for true, place in np.ndindex(repetition.shape):
            columns = with_excess(made, SUBSET_SIZES[place] - true, rng, true)
            repetition[true, place] = 1 - fitness.score(made.X.columns.get_indexer(columns))
    return errors


def plot_landscape(axes, errors):
    for true, runs in enumerate(errors.transpose(1, 0, 2)):
        sizes = np.add(SUBSET_SIZES, 0.3 * true)
        axes.errorbar(sizes, runs.mean(axis=0), runs.std(axis=0), marker=".", lw=1, label=f"{true} true")
    axes.set(xlabel="Columns in the subset", ylabel="The network's error")
    axes.legend(ncols=2)


def landscape(page):
    errors = page.map(network_errors, [(page, number) for number in numbers(page, 10)])
    page.draw("figure-2", plot_landscape, np.concatenate(errors))


def error_by_generation(page, number, seed, population):
    made = problem(page, number, 0.1)[0]
    columns = with_excess(made, 5, np.random.default_rng(number))
    model = evolve_rule(page, made, columns, seed, population=population, generations=TREES // population - 1)
    return -model.history_["bits"].to_numpy()


def plot_populations(axes, curves):
    for population, errors in curves.items():
        axes.plot(population * np.arange(1, len(errors) + 1), errors, label=population)
    axes.axhline(0.1, color="0.5", linestyle=":")
    axes.set(xlabel="Trees scored", ylabel="Lowest training error")
    axes.legend(title="Population", ncols=2)


def populations(page):
    tasks = [(page, number, seed) for number in numbers(page, 20) for seed in numbers(page, 2)]
    curves = {
        size: np.mean(page.map(error_by_generation, [(*task, size) for task in tasks]), axis=0)
        for size in POPULATIONS
    }
    page.draw("figure-3", plot_populations, curves)
    ends = {str(size): f"{errors[-1]:.3f}" for size, errors in curves.items()}
    page.publish("populations", pd.DataFrame([{"Population": f"Error after {TREES:,} trees", **ends}]))


def classified(page, number, noise, agreement):
    made, fresh = problem(page, number, noise, agreement)
    subsets = [(select(page, made, seed)[0], seed) for seed in numbers(page, 4)]
    trees = [run_gp(page, made, fresh, *subset) for subset in subsets]
    return {
        "GP": best_of(trees, len(made.y)),
        "ANN": best_of([run_network(made, fresh, *subset) for subset in subsets], len(made.y)),
        "GP, one run": trees[0],
        "default search": run_default(made, fresh),
    }


def noise_table(page, levels, agreement):
    """The table, and for each method the errors at each noise level."""
    lines, errors = [], {}
    for noise in levels:
        for method, records in over_problems(page, 10, classified, noise, agreement).items():
            runs = pd.DataFrame(list(records))
            errors.setdefault(method, []).append(runs["error"])
            ours = [runs["true"].mean(), runs["excess"].mean(), runs["error"].mean(), runs["error"].std()]
            paper = TABLE_5[noise].get(method, [None] * 4)
            cells = map(beside, ours, paper, (1, 1, 3, 3))
            lines.append([noise, method, *cells, out_of(runs["exact"])])
    headings = ["Noise", "Method", "True", "Excess", "Error", "SD", "Exact rule"]
    return pd.DataFrame(lines, columns=headings), errors


def plot_noise(panels, levels, errors):
    paper = {method: [TABLE_5[noise][method][2:] for noise in levels] for method in ("GP", "ANN")}
    ours = {
        method: [(runs.mean(), runs.std()) for runs in errors[method]]
        for method in (*paper, "default search")
    }
    for axes, title, methods in zip(panels, ("The paper", "evosift"), (paper, ours), strict=True):
        axes.plot([0, 0.5], [0, 0.5], ":", color="0.5")
        for place, (method, points) in enumerate(methods.items()):
            axes.errorbar(
                np.add(levels, 0.005 * place), *np.transpose(points), marker=".", lw=1, label=method
            )
        axes.set(title=title, xlabel="Noise")
    panels[0].set_ylabel("Validation error")
    panels[1].legend()


def literal(page):
    table, errors = noise_table(page, list(TABLE_5), "literal")
    page.publish("table-5", table)
    page.draw("figure-4", plot_noise, list(TABLE_5), errors, panels=2, sharey=True)


def strict(page):
    page.publish("table-5-strict", noise_table(page, [0.0, 0.1, 0.2], "strict")[0])


def selected_once(page, number, options):
    made = problem(page, number, FUTURE_NOISE)[0]
    columns, evaluations = select(page, made, 0, **options)
    return {**counts(made, columns), "evaluations": evaluations}


def selectors(page):
    lines = []
    for name, options in SELECTORS.items():
        runs = over_problems(page, FUTURE_PROBLEMS, selected_once, options)
        means = [f"{runs[key].mean():.1f}" for key in ("true", "excess")]
        size = presets.dehaas_selector(**options).population_size
        lines.append([name, size, *means, out_of(runs["true"] == 3), f"{runs['evaluations'].mean():,.0f}"])
    headings = ["Selector", "Population", "True", "Excess", "All three", "Subsets scored"]
    page.publish("selectors", pd.DataFrame(lines, columns=headings))


def with_functions(page, number, functions):
    made, fresh = problem(page, number, FUTURE_NOISE)
    columns = with_excess(made, 5, np.random.default_rng(number))
    return validated(evolve_rule(page, made, columns, 0, functions=functions), fresh, columns)


def function_sets(page):
    lines = []
    for functions in FUNCTION_SETS:
        runs = over_problems(page, FUTURE_PROBLEMS, with_functions, functions)
        lines.append([f"`{' '.join(functions)}`", f"{runs['error'].mean():.3f}", out_of(runs["exact"])])
    page.publish("functions", pd.DataFrame(lines, columns=["Functions", "Error", "Exact rule"]))


def with_true_columns(page, number, count):
    made, fresh = problem(page, number, FUTURE_NOISE, true_columns=count)
    columns = select(page, made, 0, true_features=count)[0]
    return {"GP, one run": run_gp(page, made, fresh, columns, 0), "default search": run_default(made, fresh)}


def more_columns(page):
    lines = []
    for count in (3, 4, 5):
        for method, records in over_problems(page, FUTURE_PROBLEMS, with_true_columns, count).items():
            runs = pd.DataFrame(list(records))
            means = [
                f"{runs[key].mean():.{digits}f}" for key, digits in (("true", 1), ("excess", 1), ("error", 3))
            ]
            lines.append([count, method, *means, out_of(runs["exact"])])
    headings = ["True columns", "Method", "True", "Excess", "Error", "Exact rule"]
    page.publish("more-columns", pd.DataFrame(lines, columns=headings))


def timing(page):
    lines = []
    for noise in (0.0, 0.1, 0.35):
        problems = [problem(page, number, noise)[0] for number in numbers(page, 5)]
        if not lines:
            presets.dehaas(random_state=0).fit(problems[0].X, problems[0].y)
        seconds = [timed(presets.dehaas(random_state=0).fit, made.X, made.y)[1] for made in problems]
        lines.append([noise, float(np.median(seconds)), max(seconds)])
    page.publish("timing", pd.DataFrame(lines, columns=["Noise", "Median, s", "Slowest, s"]))


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        operators,
        landscape,
        populations,
        literal,
        strict,
        selectors,
        function_sets,
        more_columns,
        timing,
    )
}

if __name__ == "__main__":
    run("dehaas", PARTS, needs_data=False)
