"""Each kind of study on a usual table, and on one with ten times the rows or the columns."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import publish, timed
from benchmarks.overview import PAGE, Bench
from benchmarks.speed import study
from evosift import find, read_table

SHAPES = [(2000, 25), (20_000, 25), (2000, 250)]
STUDIES = {
    "two classes": ("y", {}),
    "five classes": ("kind", {}),
    "number": ("amount", {}),
    "ordered": ("grade", {"task": "ordered"}),
    "count": ("visits", {"task": "count"}),
    "time to an event": ("died", {"time": "days"}),
    "treatment": ("y", {"treatment": "arm"}),
    "points": ("y", {"points": True}),
    "covariates": ("y", {"covariates": "site"}),
    "groups": ("y", {"groups": "family"}),
    "weights": ("y", {"sample_weight": "share"}),
}
FLAGS = {"covariates": "adjust", "groups": "group", "sample_weight": "weight"}


def tables(rows, columns, seed):
    """The columns; and outcomes and designs that follow slopes, a category and two interactions."""
    rng, X = np.random.default_rng([seed, rows, columns]), study(rows, columns, seed)[0].copy()
    X["site"], X["smoker"] = rng.choice(list("ABCDEF"), rows), rng.choice(["no", "yes"], rows)
    X["arm"], X["x4"] = rng.choice(["drug", "placebo"], rows), X.x4.mask(rng.random(rows) < 0.1)
    total = 0.7 * X.x0 - 0.5 * X.x8 + 0.5 * (X.site == "B") + 0.7 * X.x12 * (X.smoker == "yes")
    total += 0.6 * (X.arm == "drug") * (X.x16 > 0)
    latent, life, follow_up = (
        total + rng.logistic(size=rows),
        rng.exponential(np.exp(-total)),
        rng.exponential(2, rows),
    )
    utilities = np.column_stack([total, -total, 0 * total, X.x20, X.x8]) + rng.gumbel(size=(rows, 5))
    others = {
        "y": latent > 0,
        "kind": np.array(list("abcde"))[utilities.argmax(axis=1)],
        "amount": latent,
        "grade": np.digitize(latent, [-2, -0.5, 0.5, 2]),
        "visits": rng.poisson(np.exp(total / 2) * rng.gamma(2, 0.5, rows)),
        "died": life < follow_up,
        "days": np.minimum(life, follow_up),
        "family": rng.integers(rows // 4, size=rows),
        "share": rng.lognormal(0, 0.5, rows),
    }
    return X, pd.DataFrame(others)


def measure(bench, X, others, target, options):
    """Seconds in Python, and the runs of three commands."""
    path, extra = bench.folder / "table.csv", [name for name in options.values() if name in others]
    X.join(others[[target, *extra]]).to_csv(path, index=False)
    X = read_table(path)
    given = {key: X.pop(name) if name in extra else name for key, name in options.items()}
    y = X.pop(target)
    flags = " ".join(
        f"--{FLAGS.get(key, key)} {'' if name is True else name}" for key, name in options.items()
    )
    return (
        timed(find, X, y, n_jobs=-1, **given)[1],
        bench.warmed(bench.command, f"find {{path}} --target {target} {flags} --out found", path),
        bench.command("predict found {path} --out predicted.csv", path),
        bench.command("validate found {path} --out validated", path),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5101)
    parser.add_argument("--only", choices=STUDIES, action="append")
    parser.add_argument("--write", action="store_true")
    options, rows = parser.parse_args(), []
    made = [tables(*shape, options.seed) for shape in SHAPES]
    find(made[0][0], made[0][1].y)  # loads the compiled code
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), Path(), 1, False)
        for name in options.only or STUDIES:
            python, *commands = zip(*(measure(bench, *pair, *STUDIES[name]) for pair in made), strict=True)
            figures = {"`find` in Python, s": python} | {
                f"`evosift {command}`, s": [run.whole for run in runs]
                for command, runs in zip(("find", "predict", "validate"), commands, strict=True)
            }
            cells = {
                title: " / ".join(f"{value:.1f}" for value in values) for title, values in figures.items()
            }
            memory = " / ".join(f"{run.peak:.0f}" for run in commands[0])
            rows.append({"study": name, **cells, "`evosift find`, MB": memory})
    publish(PAGE, "scaling", pd.DataFrame(rows), options.write)


if __name__ == "__main__":
    main()
