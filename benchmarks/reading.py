"""Reading, predicting and exporting, beside pandas and a forest. Every job runs in a process of its own."""

import argparse
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import publish, timed
from evosift import RuleClassifier
from evosift.io.writing import write_table

PAGE = "benchmarks/files.md"
# Linux counts a parent's memory in a child's ru_maxrss, so the peak comes from the child's own status.
RUNNER = """
import pathlib, re, sys, time
exec(sys.argv[1])
start = time.perf_counter()
exec(sys.argv[2])
seconds = time.perf_counter() - start
status = pathlib.Path("/proc/self/status")
peak = float(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1] if status.exists() else "nan")
print(seconds, peak / 1024)
"""
OURS = "from evosift import read_table"
COMMAND = "from evosift.cli.app import main; main({!r})"
FOREST = """
import pickle, pandas as pd
forest, rows = pickle.loads(open('forest.pickle', 'rb').read()), pd.read_csv({!r})
shares = forest.predict_proba(rows[forest.feature_names_in_])
rows = rows.assign(prediction=shares.argmax(axis=1), no=shares[:, 0], yes=shares[:, 1])
rows.to_csv('out.csv', index=False)
"""


def run(folder, setup, job):
    """Seconds for the job alone, seconds for the whole process, and its peak memory in MB."""
    command = [sys.executable, "-c", RUNNER, setup, job]
    done, whole = timed(subprocess.run, command, cwd=folder, capture_output=True, text=True, check=True)
    seconds, peak = map(float, done.stdout.split()[-2:])
    return seconds, whole, peak


def measurements(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")


def genotypes(rng, rows, columns):
    return pd.DataFrame(rng.integers(3, size=(rows, columns))).add_prefix("x")


def survey(rng, rows, columns):
    answers = pd.array(["Never", "Sometimes", "Often", None], dtype="string")
    kinds = [
        lambda: rng.integers(100, size=rows),
        lambda: np.where(rng.random(rows) < 0.05, np.nan, rng.normal(50, 9, rows).round(2)),
        lambda: answers.take(rng.integers(4, size=rows)),
    ]
    return pd.DataFrame({f"x{place}": kinds[place % 3]() for place in range(columns)})


def compared(ours, peer, their_name):
    return {"evosift (s)": ours, f"{their_name} (s)": peer, "times as fast": peer / ours}


def reading(folder, rng, shrink):
    shapes = [
        (survey, 1000, 30),
        (survey, 100_000, 200),
        (measurements, 100_000, 200),
        (genotypes, 1600, 10_000),
    ]
    for make, rows, columns in shapes:
        write_table(make(rng, rows // shrink, columns), folder / "table.csv")
        peer, _, peer_peak = run(folder, "import pandas", "pandas.read_csv('table.csv')")
        ours, _, peak = run(folder, OURS, "read_table('table.csv')")
        yield {
            "table": f"{make.__name__}, {rows // shrink:,} x {columns:,}",
            **compared(ours, peer, "pandas"),
            "evosift (MB)": peak,
            "pandas (MB)": peer_peak,
        }


def fitted(folder, rng):
    X = measurements(rng, 2000, 20)
    y = X.iloc[:, :5].sum(axis=1) + rng.normal(size=len(X)) > 0
    model, forest = RuleClassifier(random_state=0).fit(X, y), RandomForestClassifier(random_state=0).fit(X, y)
    model.save(folder / "model.json")
    (folder / "forest.pickle").write_bytes(pickle.dumps(forest))
    return model, forest


def using(folder, rng, shrink):
    model, forest = fitted(folder, rng)
    for rows in (1000, 50_000 // shrink, 500_000 // shrink):
        X = measurements(rng, rows, 20)
        ours, peer = (timed(each.predict_proba, X)[1] for each in (model, forest))
        yield {"job": f"`predict_proba`, {rows:,} rows", **compared(ours, peer, "forest")}
        write_table(X, folder / "rows.csv")
        _, ours, peak = run(
            folder, "", COMMAND.format(["predict", "model.json", "rows.csv", "--out", "out.csv"])
        )
        _, peer, peer_peak = run(folder, "", FOREST.format("rows.csv"))
        job = f"`evosift predict`, {rows:,} rows"
        yield {"job": job, **compared(ours, peer, "forest"), "evosift (MB)": peak, "forest (MB)": peer_peak}
    yield {
        "job": "`to_sql` and `to_python`",
        "evosift (s)": timed(lambda: (model.to_sql(), model.to_python()))[1],
    }
    _, ours, peak = run(folder, "", COMMAND.format(["export", "model.json", "--to", "sql"]))
    yield {"job": "`evosift export`", "evosift (s)": ours, "evosift (MB)": peak}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed: the tables are made here")
    parser.add_argument("--write", action="store_true", help="put the figures into the docs")
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        for part in (reading, using):
            figures = part(Path(folder), np.random.default_rng(0), 10 if options.quick else 1)
            publish(PAGE, part.__name__, pd.DataFrame(figures), options.write)


if __name__ == "__main__":
    main()
