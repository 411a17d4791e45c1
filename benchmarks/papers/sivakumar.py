"""Sivakumar and Chandrasekar: Table 2 on CT slices, and the same method on a table of nodules."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.model_selection import GroupShuffleSplit, StratifiedShuffleSplit

from benchmarks.papers.page import beside, run
from evosift import presets
from evosift.papers.mutual_information import MutualInformation
from evosift.stats.folds import Folds
from evosift.stats.scores import share

# All columns: information, accuracy. Selected: count, information, accuracy.
PAPER = {
    "first_order": (0.7148, 76.52, 3, 0.7763, 84.42),
    "glcm": (0.6814, 73.41, 8, 0.7581, 81.86),
    "glrlm": (0.7642, 79.28, 4, 0.8143, 90.48),
}


def generated(sizes):
    """A stand-in table of 10 patients, with `sizes[family]` columns for each family."""
    names = [f"{family}_{number}" for family, size in sizes.items() for number in range(size)]
    X, y = make_classification(60, len(names), n_informative=4, random_state=0)
    return pd.DataFrame(X, columns=names), y, np.arange(60) // 6


def one_split(page, X, y, train, test, seed):
    model = presets.sivakumar(generations=2 if page.quick else 300, random_state=seed)
    seen = X.take(train), y[train]
    unreduced = clone(model[1:]).fit(*seen)
    selector = model.fit(*seen)["select"]
    information = MutualInformation(seen[0].to_numpy(float), y[train], np.random.default_rng(seed))
    return {
        "test": test,
        "hits": [fitted.predict(X.take(test)) == y[test] for fitted in (unreduced, model)],
        "information": information(np.array([np.ones(X.shape[1], bool), selector.support_])),
        "selected": selector.support_.sum(),
    }


def study(page, X, y, patients, by_patient, repeats):
    """Means over repeated 70/30 splits. Intervals count each patient once, however often it was held out."""
    kind = GroupShuffleSplit if by_patient else StratifiedShuffleSplit
    splitter = kind(2 if page.quick else repeats, test_size=0.3, random_state=0)
    splits = splitter.split(X, y, patients if by_patient else None)
    runs = page.map(one_split, [(page, X, y, *split, seed) for seed, split in enumerate(splits)])
    rows = np.concatenate([result["test"] for result in runs])
    units = Folds(np.zeros(len(rows), int), pd.factorize(patients[rows])[0])
    before, after = np.concatenate([result["hits"] for result in runs], axis=1)
    # A row's change is -1, 0 or 1; moved onto 0 to 1 it takes the same interval as an accuracy.
    change = share((1.0 + after - before) / 2, units)
    return {
        "information": np.mean([result["information"] for result in runs], axis=0),
        "selected": np.mean([result["selected"] for result in runs]),
        "accuracy": [interval(share(hits, units), 100) for hits in (before, after)],
        "gain": interval(change, 200, -100, "+"),
    }


def interval(estimate, scale, shift=0, sign=""):
    value, low, high = (scale * number + shift for number in (estimate.value, estimate.low, estimate.high))
    return f"{value:{sign}.1f} [{low:{sign}.1f}, {high:{sign}.1f}]"


def line(heading, name, width, found, paper=None):
    (whole, reduced), (before, after) = found["information"], found["accuracy"]
    return {
        heading: name,
        "Columns": width,
        "MI, all": beside(whole, paper[0], 2) if paper else f"{whole:.2f}",
        "Accuracy, all": f"{before} ({paper[1]:.1f})" if paper else before,
        "Selected": f"{found['selected']:.1f}" + (f" ({paper[2]})" if paper else ""),
        "MI, selected": beside(reduced, paper[3], 2) if paper else f"{reduced:.2f}",
        "Accuracy, selected": f"{after} ({paper[4]:.1f})" if paper else after,
        "Gain": found["gain"],
    }


def slices(page):
    if page.quick:
        X, y, patients = generated({"first_order": 5, "glcm": 14, "glrlm": 7})
    else:
        from evosift.imaging import texture_table

        folder = page.data / "ct" / "lidc"
        X = texture_table(folder / "slices", labels=folder / "labels.csv").table
        y, patients = (X["nodule"] == "yes").to_numpy(int), X["patient"].to_numpy()
    for marker, by_patient in (("table-2-random", False), ("table-2-patient", True)):
        lines = []
        for family, paper in PAPER.items():
            columns = X.filter(regex=f"^{family}_")
            found = study(page, columns, y, patients, by_patient, repeats=30)
            lines.append(line("Features", family, columns.shape[1], found, paper))
        page.publish(marker, pd.DataFrame(lines))


def nodules(page):
    if page.quick:
        X, y, patients = generated({"feature": 12})
    else:
        X = pd.read_csv(page.data / "ct" / "lidc_nodule_features.csv.gz").query("malignancy != 3")
        y, patients = (X.pop("malignancy") > 3).to_numpy(int), X.pop("patient").to_numpy()
    page.publish(
        "nodules-data",
        f"Of {len(y):,} nodules in {len(set(patients)):,} patients, {y.mean():.1%} are rated malignant.",
    )
    found = study(page, X, y, patients, by_patient=True, repeats=3)
    page.publish("nodules", pd.DataFrame([line("Split", "by patient", X.shape[1], found)]))


PARTS = {"slices": slices, "nodules": nodules}

if __name__ == "__main__":
    run("sivakumar", PARTS)
