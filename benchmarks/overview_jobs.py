"""The overview's Python jobs, ours and the peers'. Each is timed in a process of its own.

A job imports what it needs, reads its input and returns the call to time, so the whole process is the
script that a user would write. With the arguments JOB PATH CLOCK, this prints the seconds taken to get
ready, and then those of each call.
"""

import pickle
import sys
import time
from pathlib import Path

# A quicker call is made again, because the first one also loads compiled code.
REPEATED_BELOW = 1.5


def rows_and_outcome(path):
    import pandas as pd

    X = pd.read_csv(path)
    return X, X.pop("y")


def find(path):
    from evosift import find

    X, y = rows_and_outcome(path)
    return lambda: find(X, y, n_jobs=-1)


def forest_folds(path):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_score

    X, y = rows_and_outcome(path)
    return lambda: cross_val_score(RandomForestClassifier(n_jobs=-1), X, y, scoring="roc_auc")


def fit(path):
    from evosift import RuleClassifier

    X, y = rows_and_outcome(path)
    return lambda: RuleClassifier(n_jobs=-1, random_state=0).fit(X, y)


def forest_fit(path):
    from sklearn.ensemble import RandomForestClassifier

    X, y = rows_and_outcome(path)
    return lambda: RandomForestClassifier(n_jobs=-1).fit(X, y)


def select(path):
    from sklearn.naive_bayes import GaussianNB

    from evosift import GeneticSelector

    X, y = rows_and_outcome(path)
    return lambda: GeneticSelector(GaussianNB(), n_jobs=-1, random_state=0).fit(X, y)


def genetic_opt(path):
    """Not borrowed from the selector's benchmark, whose imports would count against the peer."""
    from sklearn.naive_bayes import GaussianNB
    from sklearn_genetic import GAFeatureSelectionCV

    X, y = rows_and_outcome(path)
    search = GAFeatureSelectionCV(GaussianNB(), cv=5, population_size=30, generations=20, verbose=False)
    return lambda: search.fit(X.to_numpy(), y.to_numpy())


def weight(path):
    from evosift import GeneticWeighter

    X, y = rows_and_outcome(path)
    return lambda: GeneticWeighter(n_jobs=-1, random_state=0).fit(X, y)


def presets(path):
    from evosift import presets

    X, y = rows_and_outcome(path)
    makers = (presets.dehaas, presets.huang, presets.sivakumar)
    return lambda: [make(random_state=0).fit(X, y) for make in makers]


def read(path):
    from evosift import read_table

    return lambda: read_table(path)


def pandas_read(path):
    from pandas import read_csv

    return lambda: read_csv(path)


def predict(path):
    from evosift import load

    model, (X, _) = load(path.with_name("model.json")), rows_and_outcome(path)
    return lambda: model.predict_proba(X)


def forest_predict(path):
    forest, (X, _) = pickle.loads(path.with_name("forest.pickle").read_bytes()), rows_and_outcome(path)
    return lambda: forest.predict_proba(X[forest.feature_names_in_])


def export(path):
    from evosift import load

    return load(path.with_name("model.json")).to_sql


def scan(path):
    from evosift import read_genotypes, scan

    return lambda: scan(read_genotypes(path, target="phenotype"))


def texture(path):
    from evosift.imaging import texture_table

    return lambda: texture_table(path, n_jobs=-1)


def mahotas_texture(path):
    """Less than evosift does: a bare threshold for a mask, no filter, and 14 of the 26 features."""
    import pydicom
    from mahotas.features import haralick

    def measure(dataset):
        image = pydicom.pixels.apply_modality_lut(dataset.pixel_array, dataset)
        levels = ((image.clip(-1000, 399) + 1025) // 25 * (image < -400)).astype("uint8")
        return haralick(levels, ignore_zeros=True, compute_14th_feature=True, return_mean=True)

    return lambda: [measure(pydicom.dcmread(file)) for file in sorted(path.iterdir())]


def main(job, path, clock_name):
    clock = getattr(time, clock_name)
    start = clock()
    call = globals()[job](Path(path))
    print(clock() - start, flush=True)
    for _ in range(2):
        start = clock()
        call()
        print(seconds := clock() - start, flush=True)
        if seconds > REPEATED_BELOW:
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
