"""Every feature through Python and the command line, cold and warm, beside a peer.

python -m benchmarks.overview --data DATA [--write] [--quick] [--only FEATURE] [--processor-time]
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, nan
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import genetics, reading, texture
from benchmarks.common import DOCS, publish
from evosift.io.writing import write_table

PAGE = "benchmarks/overview.md"
# A peer is stopped once it has taken this many times as long as evosift, and these seconds more.
PEER_TIMES, PEER_SECONDS = 2, 3
OWN_SECONDS = 120
SHAPES = ("small", "large", "wide", "tall")
TABLES = dict(zip(SHAPES, [(500, 20), (5000, 100), (300, 3000), (40_000, 20)], strict=True))
GENOTYPES = dict(zip(SHAPES, [(400, 500), (4000, 5000), (400, 10_000), (40_000, 1000)], strict=True))
SLICE_COPIES = {"small": 1, "large": 20}
# A child's peak memory starts from its parent's size, so a small process stands between.
LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
try:
    subprocess.run(sys.argv[2:], check=True, timeout=float(sys.argv[1]))
    stopped = 0
except subprocess.TimeoutExpired:
    stopped = 1
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, stopped)"""


@dataclass(frozen=True)
class Feature:
    job: str | None
    """A function of `overview_jobs`, as is `peer_job`."""
    command: str | None
    peer: str = ""
    peer_job: str | None = None
    peer_command: str | None = None
    """Where the peer's job, run as a whole script, is not the command's counterpart."""
    shapes: tuple[str, ...] = SHAPES
    inputs: str = "table"
    cold: bool = True
    """Whether it is also timed with nothing compiled."""


FOREST_SCRIPT = shlex.join([sys.executable, "-c", reading.FOREST.format("{path}")])
PLINK = "plink1.9 --bfile {stem} --fast-epistasis boost --epi1 1e-5 --memory 2000 --out plink"
FEATURES = {
    "find": Feature("find", "find {path} --target y", "forest, 5 folds", "forest_folds"),
    "RuleClassifier": Feature("fit", None, "forest", "forest_fit", cold=False),
    "select": Feature(
        "select", "select {path} --target y --model bayes", "sklearn-genetic-opt", "genetic_opt"
    ),
    "scan": Feature("scan", "scan {path}", "PLINK 1.9", peer_command=PLINK, inputs="genotypes"),
    "texture": Feature(
        "texture", "texture {path}", "mahotas", "mahotas_texture", shapes=SHAPES[:2], inputs="slices"
    ),
    "predict": Feature(
        "predict",
        "predict model.json {path} --out out.csv",
        "forest",
        "forest_predict",
        FOREST_SCRIPT,
        cold=False,
    ),
    "read_table": Feature("read", None, "pandas", "pandas_read", cold=False),
    "GeneticWeighter": Feature("weight", None, shapes=SHAPES[:1], cold=False),
    "presets": Feature("presets", None, shapes=SHAPES[:1], cold=False),
    "compare": Feature(None, "compare {path} --target y --folds 3 --generations 20", shapes=SHAPES[:1]),
    "export": Feature("export", "export model.json --to sql", shapes=SHAPES[:1], cold=False),
    "simulate": Feature(None, "simulate --out simulated.csv", shapes=("",), cold=False),
    "demo": Feature(None, "demo", shapes=("",), cold=False),
    "help": Feature(None, "--help", shapes=("",), cold=False),
}


class Run(NamedTuple):
    whole: float = nan
    calls: Sequence[float] = (nan,)
    peak: float = nan
    stopped: bool = False


@dataclass
class Bench:
    folder: Path
    data: Path
    shrink: int
    by_processor: bool

    @property
    def cache(self):
        return self.folder / "compiled"

    def input(self, kind, shape):
        """The input's path and its description. It is made on first use."""
        if not shape:
            return self.folder, ""
        if kind == "slices":
            path = self.folder / f"{shape}-slices"
            sources = sorted((self.data / "ct/lidc/slices").rglob("*.dcm"))[:10]
            if not path.exists():
                texture.write_variants(sources, path, max(1, SLICE_COPIES[shape] // self.shrink))
            return path, f"{shape}, {len(list(path.iterdir()))} slices"
        rows, columns = (TABLES if kind == "table" else GENOTYPES)[shape]
        rows = max(rows // self.shrink, min(rows, 400))
        path = (
            genetics.simulate(self.folder, rows, columns)
            if kind == "genotypes"
            else self._table(rows, columns)
        )
        return path, f"{shape}, {rows:,} x {columns:,}"

    def _table(self, rows, columns):
        """Measurements and grades. Two columns matter alone, and two only together."""
        path, rng = self.folder / f"{rows}x{columns}.csv", np.random.default_rng(rows + columns)
        if not path.exists():
            X = reading.measurements(rng, rows, columns)
            X = pd.concat([X.iloc[:, ::2], (X.iloc[:, 1::2] + 2).clip(0, 4).round()], axis=1)
            odds = X["x0"] + X["x1"] - 3 + 2 * ((X["x2"] > 0) ^ (X["x3"] > 2)) + rng.logistic(size=rows)
            write_table(pd.concat([X, (odds > 0).astype(int).rename("y")], axis=1), path)
        return path

    def run(self, command, limit=OWN_SECONDS, cache=None):
        environment = os.environ | {
            "PYTHONPATH": str(DOCS.parent),
            "NUMBA_CACHE_DIR": str(cache or self.cache),
        }
        launch = [sys.executable, "-c", LAUNCHER, str(limit), *map(str, command)]
        done = subprocess.run(launch, cwd=self.folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        printed, _, last = done.stdout.rstrip().rpartition("\n")
        clock, processor, peak, stopped = map(float, last.split())
        return Run(processor if self.by_processor else clock, (nan,), peak, bool(stopped)), printed

    def warmed(self, measure, *arguments):
        """Measure again if the first try had to compile something."""
        compiled = set(self.cache.rglob("*.nbc"))
        run = measure(*arguments)
        return run if set(self.cache.rglob("*.nbc")) == compiled else measure(*arguments)

    def job(self, name, path, **options):
        if name is None:
            return Run()
        clock = "process_time" if self.by_processor else "perf_counter"
        run, printed = self.run(
            [sys.executable, "-m", "benchmarks.overview_jobs", name, path, clock], **options
        )
        ready, *calls = map(float, printed.split() or [run.whole])
        return run._replace(whole=run.whole - sum(calls[1:]), calls=calls or [run.whole - ready])

    def command(self, line, path, program=(sys.executable, "-m", "evosift"), **options):
        if line is None:
            return Run()
        words = [word.format(path=path, stem=path.with_suffix("")) for word in shlex.split(line)]
        return self.run([*program, *words], **options)[0]


def figure(value, at_least=False):
    return "" if isnan(value) else f"{'> ' * at_least}{float(f'{value:.2g}'):g}"


def compared(own, peer, own_seconds, peer_seconds):
    """A peer that was stopped gives only a bound."""
    return {
        "evosift, s": figure(own_seconds, own.stopped),
        "peer, s": figure(peer_seconds, peer.stopped),
        "times as fast": "" if own.stopped else figure(peer_seconds / own_seconds, peer.stopped),
        "evosift, MB": figure(own.peak),
        "peer, MB": figure(peer.peak, peer.stopped),
    }


def cold(bench, name, feature):
    path, _ = bench.input(feature.inputs, "small")
    job = bench.job(feature.job, path, cache=mkdtemp(dir=bench.folder))
    command = bench.command(feature.command, path, cache=(cache := mkdtemp(dir=bench.folder)))
    shutil.copytree(cache, bench.cache, dirs_exist_ok=True)  # spares the warm runs that work
    return {
        "feature": name,
        "first Python call, s": figure(job.calls[0]),
        "first command, s": figure(command.whole),
        "first command, MB": figure(command.peak),
    }


def warm(bench, name, feature, shape):
    """The rows for Python and for the command line."""
    path, described = bench.input(feature.inputs, shape)
    job, command = (
        bench.warmed(bench.job, feature.job, path),
        bench.warmed(bench.command, feature.command, path),
    )
    limit = PEER_TIMES * np.nanmax([job.whole, command.whole]) + PEER_SECONDS
    peer = script = bench.job(feature.peer_job, path, limit=limit)
    if feature.peer_command and shutil.which(shlex.split(feature.peer_command)[0]):
        script = bench.command(feature.peer_command, path, program=(), limit=limit)
    if feature.peer_job is None:
        peer = script._replace(calls=(script.whole,))
    print(name, described, job, command, peer, script, file=sys.stderr)
    labels = {"feature": name, "input": described, "peer": feature.peer}
    return (
        feature.job and labels | compared(job, peer, min(job.calls), min(peer.calls)),
        feature.command and labels | compared(command, script, command.whole, script.whole),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--write", action="store_true", help="put the tables in the docs")
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows, and no cold runs")
    parser.add_argument("--only", choices=FEATURES, action="append")
    parser.add_argument("--processor-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    features = {name: FEATURES[name] for name in options.only or FEATURES}
    with TemporaryDirectory() as folder:
        bench = Bench(
            Path(folder), options.data.resolve(), 10 if options.quick else 1, options.processor_time
        )
        reading.fitted(bench.folder, np.random.default_rng(0))
        if not options.quick:
            rows = [cold(bench, name, feature) for name, feature in features.items() if feature.cold]
            publish(PAGE, "cold", pd.DataFrame(rows), options.write)
        pairs = [
            warm(bench, name, feature, shape)
            for name, feature in features.items()
            for shape in feature.shapes
        ]
        for title, rows in zip(("python", "commands"), zip(*pairs, strict=True), strict=True):
            publish(PAGE, title, pd.DataFrame(filter(None, rows)), options.write)


if __name__ == "__main__":
    main()
