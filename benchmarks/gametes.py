"""How often the causal columns of the GAMETES sets are named exactly, beside MultiSURF told their number."""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import publish
from evosift import RuleClassifier, RuleRegressor

PAGE = "benchmarks/gametes.md"


def disguised(path, causal, rng):
    """Shuffle the rows and columns, and hide the names."""
    frame = pd.read_csv(path, sep="\t").sample(frac=1, random_state=rng)
    y = frame.pop("Class").to_numpy()
    frame = frame.sample(frac=1, axis=1, random_state=rng)
    names = [f"v{place}" for place in range(frame.shape[1])]
    return frame.set_axis(names, axis=1), y, {names[frame.columns.get_loc(name)] for name in causal}


def multisurf(X, y, count):
    from skrebate import MultiSURF

    importances = MultiSURF(n_features_to_select=count).fit(X.to_numpy(float), y).feature_importances_
    return set(X.columns[np.argsort(-importances)[:count]])


def measure(data, seed, peer_replicates):
    for row in pd.read_csv(data / "gametes" / "INDEX.csv").query("kind != 'multiplexer'").itertuples():
        for replicate, path in enumerate(sorted((data / "gametes" / row.folder).iterdir())):
            X, y, causal = disguised(
                path, row.causal_columns.split(), np.random.default_rng([seed, replicate])
            )
            model = (RuleRegressor if row.task == "regression" else RuleClassifier)(random_state=seed).fit(
                X, y
            )
            found = set(model.features_)
            record = {
                "family": re.sub(r"_edm\d", "", row.folder),
                "exact": found == causal,
                "nothing found": not found,
                "part": bool(found) and found < causal,
                "false column": not found <= causal,
            }
            if replicate < peer_replicates and X.shape[1] <= 1000:
                record["MultiSURF"] = float(multisurf(X, y, len(causal)) == causal)
                # Where nothing is proven, the best candidate answers what MultiSURF is asked.
                guess = found or set(re.findall(r"v\d+", model.fit_.unproven or ""))
                record["evosift's best guess"] = float(guess == causal)
            yield record


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=7001)
    parser.add_argument("--peer-replicates", type=int, default=1, help="MultiSURF takes seconds a set")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    frame = pd.DataFrame(measure(options.data, options.seed, options.peer_replicates))
    frame = pd.concat([frame, frame.assign(family="**all**")])
    families = frame.groupby("family", sort=False)
    table = families[["exact", "nothing found", "part", "false column"]].sum()
    table.insert(0, "sets", families.size())
    if "MultiSURF" in frame:
        shared = frame.dropna(subset="MultiSURF").groupby("family")
        table["sets given to MultiSURF"] = shared.size()
        table["of those: evosift exact"] = shared["exact"].sum()
        table["exact or best guess"] = shared["evosift's best guess"].sum()
        table["MultiSURF exact"] = shared["MultiSURF"].sum()
    publish(PAGE, "gametes", table.fillna(0).astype(int).reset_index(), options.write)


if __name__ == "__main__":
    main()
