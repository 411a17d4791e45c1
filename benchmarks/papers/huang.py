"""Huang et al.: Tables 2 to 7, Figures 3 to 5, and the paper's future work."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.papers.page import beside, run
from evosift import presets
from evosift.estimators.encoding import Encoder
from evosift.estimators.transformed import LEAST_RIDGE
from evosift.papers.huang_classifiers import CLASSIFIERS, HeldOutAccuracy
from evosift.stats.paired_tests import paired_test
from evosift.study.comparison import compare

BENCHMARKS = ["wdbc", "bupa", "pima", "sonar", "ionosphere"]
LEADS = ["DI", "DII", "V1", "V2", "V3", "V4", "V5", "V6"]
AS_IN_THE_PAPER = {"standardise": False, "ridge": LEAST_RIDGE}

# The paper's (Non-GA, GA, Train) for each of presets.TRANSFORMS on its ECG data, then each of BENCHMARKS.
PAPER = {
    "knn": [
        *[(73.09, 74.54, 78.29), (74.10, 77.16, 79.39), (73.09, 77.00, 78.72), (72.41, 75.38, 79.82)],
        *[(91.38, 94.19, 92.24), (66.36, 66.64, 72.89), (70.44, 72.65, 76.97), (69.28, 74.97, 64.06)],
        (79.19, 80.32, 69.98),
    ],
    "bayes": [
        *[(71.92, 74.19, 76.51), (72.53, 74.27, 77.23), (72.95, 75.47, 77.23), (71.85, 76.99, 78.33)],
        *[(94.78, 94.71, 96.66), (56.96, 64.00, 67.40), (72.91, 74.74, 76.30), (46.83, 68.27, 76.37)],
        (64.88, 90.64, 94.17),
    ],
    "linear": [
        *[(77.68, 76.49, 79.08), (76.48, 78.02, 79.87), (78.44, 77.42, 77.36), (77.59, 77.41, 77.84)],
        *[(94.43, 95.26, 95.49), (66.04, 67.23, 66.33), (76.57, 76.69, 77.55), (63.65, 72.44, 74.78)],
        (85.12, 82.61, 84.98),
    ],
}
ECG_ROWS = [("arrhythmia", transform) for transform in presets.TRANSFORMS]
BENCHMARK_ROWS = [(name, "both") for name in BENCHMARKS]


def paper(classifier, name, transform):
    return PAPER[classifier][(ECG_ROWS + BENCHMARK_ROWS).index((name, transform))]


@cache
def load(page, name):
    if page.quick:
        X, y = make_classification(120, 6, n_informative=3, random_state=len(name))
        return pd.DataFrame(X).add_prefix("x"), pd.Series(y)
    X = pd.read_csv(page.data / "uci" / f"{name}.csv")
    y = X.pop("class")
    if name == "arrhythmia":
        # 23 columns, like the paper's table: the whole recording's 15, and each independent lead's QRS area.
        return X[[*X.columns[:15], *(f"ch{lead}_QRSA" for lead in LEADS)]], y != 1
    return X, y


@cache
def searched(page, classifier, name, transform, **options):
    """Each fold's rates, in %."""
    effort = {"folds": 2, "generations": 2} if page.quick else {}
    options = {**AS_IN_THE_PAPER, **effort, **options, "n_jobs": page.jobs}
    result = compare(*load(page, name), classifiers=[classifier], transforms=[transform], **options)
    return 100 * result.by_fold[["before", "after", "search"]]


@cache
def rates(page, classifier, name, transform):
    """As `searched`, with the baseline of the paper's Table 1: trained on 40%, validated on the other 60%."""
    X, y = load(page, name)
    folds, baseline = searched(page, classifier, name, transform), []
    for seed in range(len(folds)):
        model = presets.huang(classifier, transform, random_state=seed).set_params(search=None).fit(X, y)
        rest = np.setdiff1d(np.arange(len(X)), model.training_rows_)
        baseline.append(100 * model.score(X.take(rest), y.take(rest)))
    return folds.assign(baseline=baseline)


def table(page, classifier, rows, heading):
    lines, ratios = [], []
    for name, transform in rows:
        folds, theirs = rates(page, classifier, name, transform), paper(classifier, name, transform)
        student = paired_test((folds["after"] - folds["baseline"]).to_numpy(), overlap=0)
        corrected = paired_test((folds["after"] - folds["before"]).to_numpy(), overlap=1 / (len(folds) - 1))
        ratios.extend(folds["after"] / folds["baseline"] - 1)
        lines.append(
            {
                heading: name if heading == "Data" else transform,
                "Non-GA": beside(folds["baseline"].mean(), theirs[0]),
                "GA": beside(folds["after"].mean(), theirs[1]),
                "Train": beside(folds["search"].mean(), theirs[2]),
                "Improve": f"{spread(student)} ({theirs[1] - theirs[0]:+.1f})",
                "p": f"{student.p_value:.3f}",
                "Paired gain": spread(corrected),
                "Corrected p": f"{corrected.p_value:.3f}",
            }
        )
    overall = paired_test(np.array(ratios), overlap=0)
    summary = {heading: "overall", "Improve": f"{overall.gain:+.1%} of Non-GA", "p": f"{overall.p_value:.3f}"}
    return pd.DataFrame([*lines, summary]).fillna("")


def spread(test):
    return f"{test.gain:+.1f} ± {test.high - test.gain:.1f}"


def means(page, rows):
    """Source -> classifier -> the mean rate before and after the search."""
    ours = {c: [rates(page, c, *row)[["baseline", "after"]].mean() for row in rows] for c in CLASSIFIERS}
    theirs = {c: [paper(c, *row)[:2] for row in rows] for c in CLASSIFIERS}
    return {
        source: {classifier: np.mean(pairs, axis=0) for classifier, pairs in figures.items()}
        for source, figures in (("The paper", theirs), ("evosift", ours))
    }


def plot_means(panels, sources):
    for axes, (source, figures) in zip(panels, sources.items(), strict=True):
        for classifier, pair in figures.items():
            axes.plot(["Non-GA", "GA"], pair, "o-", label=classifier)
        axes.set(title=source, xlim=(-0.3, 1.3))
    panels[0].set_ylabel("Mean classification rate, %")
    panels[0].legend()


def ecg(page):
    for number, classifier in enumerate(CLASSIFIERS, 2):
        page.publish(f"table-{number}", table(page, classifier, ECG_ROWS, "Transform"))
    page.draw("figure-3", plot_means, means(page, ECG_ROWS), panels=2, sharey=True)


def benchmarks(page):
    for number, classifier in enumerate(CLASSIFIERS, 5):
        page.publish(f"table-{number}", table(page, classifier, BENCHMARK_ROWS, "Data"))
    sources = means(page, BENCHMARK_ROWS)
    page.draw("figure-5", plot_means, sources, panels=2, sharey=True)
    theirs, ours = (np.mean(list(figures.values()), axis=0) for figures in sources.values())
    page.publish(
        "mean",
        f"The mean of the 15 GA rates of Tables 5 to 7 is **{ours[1]:.1f}%**; "
        f"the paper's is {theirs[1]:.1f}%. "
        f"Without the GA it is {ours[0]:.1f}%; the paper's is {theirs[0]:.1f}%.",
    )


def terrain(page, classifier, name, seed):
    """Every subset's size and score on one split, and the size and score of the GA's choice."""
    X, y = load(page, name)
    X = Encoder().fit_transform(X.iloc[:, :15])
    model = presets.huang(classifier, "none", generations=2 if page.quick else 200, random_state=seed).fit(
        X, y
    )
    codes, spreads = np.unique(y, return_inverse=True)[1], X[model.training_rows_].std(axis=0)
    fitness = HeldOutAccuracy(
        X / spreads, codes, folds=model.search_.cv, classifier=classifier, ridge=model.ridge
    )
    masks = (np.arange(1, 2 ** X.shape[1])[:, None] >> np.arange(X.shape[1]) & 1).astype(bool)
    scores = np.concatenate([fitness(part) for part in np.array_split(masks, 32)])
    return masks.sum(axis=1), 100 * scores, len(model.features_), 100 * model.search_.best_score_


def plot_terrain(axes, sizes, scores, size, score):
    levels = pd.Series(scores).groupby(sizes).quantile([0, 0.25, 0.75, 1]).unstack()
    axes.fill_between(levels.index, levels[0], levels[1], color="0.88", label="all subsets")
    axes.fill_between(levels.index, levels[0.25], levels[0.75], color="0.7", label="the middle half")
    axes.plot(sizes[scores.argmax()], scores.max(), "k*", markersize=10, label="the best")
    axes.plot(size, score, "o", label="the GA's choice")
    axes.set(xlabel="Columns in the subset", ylabel="Rate on the testing rows, %")
    axes.legend()


def exhaustive(page):
    lines, everything = [], []
    for name, classifier in product(["bupa", "pima", "arrhythmia"], ["bayes", "linear"]):
        runs = page.map(terrain, [(page, classifier, name, seed) for seed in range(1 if page.quick else 10)])
        everything += runs
        gaps = np.array([shortfall(result) for result in runs])
        lines.append([name, classifier, f"{len(runs[0][1]):,}", f"{np.sum(gaps == 0)} of {len(runs)}"])
        lines[-1] += [f"{gaps.mean():.2f}", f"{gaps.max():.2f}"]
    headings = ["Data", "Classifier", "Subsets", "Best found", "Mean shortfall", "Worst shortfall"]
    page.publish("exhaustive", pd.DataFrame(lines, columns=headings))
    page.draw("figure-4", plot_terrain, *max(everything, key=shortfall))


def shortfall(result):
    _, scores, _, found = result
    return abs(round(scores.max() - found, 6))


def future(page):
    lines = []
    for options, classifier in product([{"margin": 1.0}, {"products": True}], CLASSIFIERS):
        [(option, value)] = options.items()
        changes = {
            name: searched(page, classifier, name, "both", **options)["after"]
            - searched(page, classifier, name, "both")["after"]
            for name in BENCHMARKS
        }
        # The tables are independent, so each fold's mean over them is one paired difference.
        folds = pd.DataFrame(changes).mean(axis=1).to_numpy()
        line = {"Option": f"`{option}={value}`", "Classifier": classifier}
        line |= {name: f"{change.mean():+.1f}" for name, change in changes.items()}
        lines.append(line | {"Mean": spread(paired_test(folds, overlap=1 / (len(folds) - 1)))})
    page.publish("future", pd.DataFrame(lines))


PARTS = {"ecg": ecg, "benchmarks": benchmarks, "exhaustive": exhaustive, "future": future}

if __name__ == "__main__":
    run("huang", PARTS)
