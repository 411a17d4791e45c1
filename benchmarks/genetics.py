"""Scans against PLINK, on two threads, at genome scale, and projected to a cluster.

python -m benchmarks.genetics [--write] [--quick] [--only peers|corrections|threads|scale|cluster]
"""

import argparse
import os
import pickle
import shutil
import subprocess
import sys
from math import comb, prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.cohort_simulator import simulate_cohort
from benchmarks.cohorts import uncorrected_evidence
from benchmarks.common import publish, timed
from evosift import cluster, read_genotypes, scan
from evosift.data.cohort.panel import Panel
from evosift.io.genotypes import pack_counts
from evosift.scans.variants.sorted_outcome import SortedClasses
from evosift.scans.variants.tiles import VariantScan, count_combinations

PAGE = "benchmarks/genetics.md"
PEOPLE = 4096
PLANTED = {"rs0", "rs1"}
PEAK = "; print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
COMMAND = "import sys; from evosift.cli.app import main; main(sys.argv[1:])"
LOAD = "import sys, evosift; evosift.read_genotypes(sys.argv[1], target='phenotype')"
TIMED_SCAN = """
import sys, time, evosift
def call(path):
    evosift.scan(evosift.read_genotypes(path, target="phenotype"), order=int(sys.argv[3]), n_jobs=1)
call(sys.argv[1]); start = time.perf_counter(); call(sys.argv[2]); print(time.perf_counter() - start)"""
# Numba, OpenBLAS and NumPy each choose their own instructions.
WITHOUT_AVX512 = "X86_V4 AVX512_ICL AVX512_SPR"
OLDER_PROCESSORS = {
    "AVX2": {
        "NUMBA_CPU_NAME": "haswell",
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": WITHOUT_AVX512,
    },
    "SSE2": {
        "NUMBA_CPU_NAME": "generic",
        "OPENBLAS_CORETYPE": "Prescott",
        "NPY_DISABLE_CPU_FEATURES": f"X86_V3 {WITHOUT_AVX512}",
    },
}


def simulate(folder, people, variants, gaps=0.0):
    """Write a PLINK set in which rs0 and rs1 interact. Allele frequencies run from 0.05 to 0.5."""
    rng = np.random.default_rng(0)
    path = folder / f"{people}x{variants}-{gaps}.bed"
    if path.exists():
        return path

    def draw(frequencies, count):
        counts = rng.binomial(2, np.reshape(frequencies, (-1, 1)), (len(frequencies), count))
        return np.where(rng.random(counts.shape) < gaps, 3, counts)

    # Drawing whole bytes, four people each, from a stock is what makes a million variants quick to write.
    stock, planted = pack_counts(draw(np.linspace(0.05, 0.5, 10), 4 << 16)), draw([0.5, 0.5], people)
    with path.open("wb") as bed:
        bed.write(b"\x6c\x1b\x01" + pack_counts(planted)[:, : people // 4].tobytes())
        for start in range(2, variants, 1000):
            picks = rng.integers(1 << 16, size=(min(1000, variants - start), people // 4), dtype=np.uint16)
            bed.write(stock[rng.integers(10, size=(len(picks), 1)), picks].tobytes())
    ill = (planted[0] == 1) ^ (planted[1] == 1) ^ (rng.random(people) < 0.35)
    path.with_suffix(".fam").write_text("".join(f"f{n} p{n} 0 0 1 {1 + ill[n]}\n" for n in range(people)))
    path.with_suffix(".bim").write_text("".join(f"1 rs{n} 0 {1 + 100 * n} G A\n" for n in range(variants)))
    return path


def python(code, *arguments, **environment):
    """Run code in a new process. Returns the last number that it printed, and the seconds."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    options = {"env": os.environ | environment, "check": True, "capture_output": True, "text": True}
    finished, seconds = timed(subprocess.run, command, **options)
    return float(finished.stdout.split()[-1]), seconds


def plink(path, *options):
    command = ["plink1.9", "--threads", "1", "--memory", "2000", "--out", path.parent / "plink", *options]
    return timed(subprocess.run, command, check=True, capture_output=True)[1]


def boost(path):
    return plink(path, "--bfile", path.with_suffix(""), "--fast-epistasis", "boost", "--epi1", "1e-5")


def whole_call(path, order=2, n_jobs=1, **options):
    return scan(read_genotypes(path, target="phenotype"), order=order, n_jobs=n_jobs, **options)


def agreement(path):
    """How PLINK's last run and a scan of the same file agree on PLINK's best pairs."""
    theirs = pd.read_csv(path.parent / "plink.epi.cc", sep=r"\s+").nsmallest(20, "P")
    ours = whole_call(path).set_index(["feature_1", "feature_2"])
    pairs = list(zip(theirs["SNP1"], theirs["SNP2"], strict=True))
    gap = (ours["chi_squared"].reindex(pairs) / theirs["STAT"].to_numpy() - 1).abs()
    first = "both" if set(pairs[0]) == set(ours.index[0]) == PLANTED else "NOT both"
    return (
        f"The planted pair comes first in {first}. Of PLINK's best 20 pairs, "
        f"{len(set(pairs) & set(ours.index[:20]))} are in the scan's best 20 and {gap.count()} in its best "
        f"100; their statistics differ by {gap.median():.1%} at the median."
    )


def peers(folder, shrink, write):
    sizes, rows = {2: 8000 // shrink, 3: 800 // shrink}, []
    tiny, rng = simulate(folder, PEOPLE, 50), np.random.default_rng(0)

    def add(job, order, seconds):
        rate = comb(sizes[order], order) * PEOPLE / seconds
        rows.append([job, sizes[order], seconds, rate / 1e9, rate / reference])

    for gaps, label in ((0.01, ", 1% of calls missing"), (0.0, "")):
        paths = {order: simulate(folder, PEOPLE, size, gaps) for order, size in sizes.items()}
        seconds = boost(paths[2])
        reference = comb(sizes[2], 2) * PEOPLE / seconds
        add(f"PLINK pairs{label}", 2, seconds)
        for order, noun in ((2, "Pairs"), (3, "Triples")):
            whole_call(tiny, order)
            add(noun + label, order, timed(whole_call, paths[order], order)[1])
    for job, options in {
        "Pairs, a measurement": {"y": rng.normal(size=PEOPLE)},
        "Pairs, 10 covariates": {"covariates": rng.normal(size=(PEOPLE, 10))},
    }.items():
        whole_call(tiny, **options)
        add(job, 2, timed(whole_call, paths[2], **options)[1])
    fresh = {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    for job in ("Pairs, command line, first run (compiles)", "Pairs, command line"):
        add(job, 2, python(COMMAND + PEAK, "scan", paths[2], "--jobs", 1, **fresh)[1])
    for label, limits in OLDER_PROCESSORS.items():
        target = fresh | limits | {"NUMBA_CPU_FEATURES": ""}
        for order, noun in ((2, "Pairs"), (3, "Triples"))[: 1 + (label == "AVX2")]:
            add(
                f"{noun}, compiled for {label}",
                order,
                python(TIMED_SCAN, tiny, paths[order], order, **target)[0],
            )
    columns = ["Job", "Variants", "Seconds", "10^9 combination-rows a second", "Times PLINK's pair rate"]
    publish(PAGE, "peers", pd.DataFrame(rows[3:] + rows[:3], columns=columns), write)
    publish(PAGE, "agreement", agreement(paths[2]), write)


def corrections(folder, shrink, write):
    """The uncorrected scan gets a shuffled outcome, so that it has no false hits to spend time on."""
    whole_call(simulate(folder, PEOPLE, 50), covariates=np.arange(PEOPLE))
    rows, rng = [], np.random.default_rng(1000)
    cohort = simulate_cohort(rng, 2000, 108_000 // shrink)
    genotypes = read_genotypes(cohort.write(folder / "cohort.bed", with_sex=False))
    y = cohort.outcome(rng)
    plain = timed(uncorrected_evidence, genotypes, rng.permutation(y))[1]
    for name, outcome in {"Nothing": rng.permutation(y), "All four": y}.items():
        seconds = timed(scan, genotypes, outcome, n_jobs=1)[1]
        rows.append([name, genotypes.shape[1], plain, seconds, f"{seconds / plain - 1:.0%}"])
    columns = ["Risk differs by", "Variants", "Seconds, uncorrected", "Seconds", "Added"]
    publish(PAGE, "corrections", pd.DataFrame(rows, columns=columns), write)


def threads(folder, shrink, write):
    from distributed import Client, LocalCluster

    path, tiny = simulate(folder, PEOPLE, 40_000 // shrink), simulate(folder, PEOPLE, 600)
    whole_call(tiny)
    runs = {"One thread": timed(whole_call, path), "Two threads": timed(whole_call, path, n_jobs=2)}
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as workers, Client(workers) as client, cluster(client):
        whole_call(tiny)
        runs["Two Dask workers"] = timed(whole_call, path)
    first, alone = runs["One thread"]
    rows = [[name, seconds, alone / seconds, table.equals(first)] for name, (table, seconds) in runs.items()]
    publish(
        PAGE, "threads", pd.DataFrame(rows, columns=["Workers", "Seconds", "Speed-up", "Same table"]), write
    )


def scale(folder, shrink, write):
    rows = []

    def add(job, people, variants, code, path, *arguments):
        kibibytes, seconds = python(code + PEAK, *arguments[:1], path, *arguments[1:])
        packed, peak = people * variants / 4e6, kibibytes * 1024 / 1e6
        rows.append([job, variants, people, seconds, peak, packed, peak / packed])

    whole_call(simulate(folder, PEOPLE, 50))
    variants = 100_000 // shrink
    for gaps, label in ((0.0, ""), (0.01, ", 1% of calls missing")):
        path = simulate(folder, 2000, variants, gaps)
        add(f"`evosift scan`{label}", 2000, variants, COMMAND, path, "scan", "--out", folder / "pairs.csv")
        assert set(pd.read_csv(folder / "pairs.csv").iloc[0, :2]) == PLANTED
    add("`read_genotypes`, PLINK", 2000, 10 * variants, LOAD, simulate(folder, 2000, 10 * variants))
    if shutil.which("plink1.9"):
        path = simulate(folder, 2000, variants // 4)
        plink(path, "--bfile", path.with_suffix(""), "--recode", "vcf-iid")
        code = LOAD.replace(", target='phenotype'", "")
        add("`read_genotypes`, VCF", 2000, variants // 4, code, folder / "plink.vcf")
    columns = ["Job", "Variants", "People", "Seconds", "Peak MB", "Packed MB", "Peak / packed"]
    publish(PAGE, "scale", pd.DataFrame(rows, columns=columns), write)


def projection(folder, shrink, write):
    """Time real tiles of 100,000 people, and multiply up."""
    people, variants, workers = 100_000 // shrink, 1_000_000, 100
    columns = {}
    for gaps, label in ((0.0, "No gaps"), (0.01, "1% of calls missing")):
        path = simulate(folder, people, 4400, gaps)
        genotypes = read_genotypes(path, target="phenotype")
        outcome = SortedClasses.from_labels(genotypes.outcome.cat.codes.to_numpy())
        panel, packing = timed(Panel.pack, genotypes, outcome.layout, 1)
        sample = VariantScan(panel, outcome, 2, 100, len(panel))
        full = [tile for tile in sample.tiles() if count_combinations(tile) == prod(sample.edges)]
        tiles = full[:: max(1, len(full) // 6)]
        sample.run(tiles[0])
        results, seconds = timed(list, map(sample.run, tiles))
        pairs, times = comb(variants, 2), variants / len(panel)
        count = pairs / count_combinations(tiles[0])
        core_hours = seconds / sum(map(count_combinations, tiles)) * pairs / 3600
        shared = len(pickle.dumps(sample)) * times / 1e9
        messages = np.mean([len(pickle.dumps(both)) for both in zip(tiles, results, strict=True)])
        columns[label] = {
            "Measured: pairs in a tile": sample.edges[0] * sample.edges[1],
            "Measured: seconds a tile": seconds / len(tiles),
            "Measured: bytes for a tile and its result": messages,
            "Tiles, millions": count / 1e6,
            "Core-hours": core_hours,
            "Minutes on 100 one-core workers": 60 * core_hours / workers,
            "Minutes to pack first, on one core": packing * times / 60,
            "GB in each worker process": shared,
            "GB in the client (calls, planes and one copy to send)": people * variants / 4e9 + 2 * shared,
            "GB of traffic to give every worker the planes": shared * (workers + 1),
            "GB of traffic for tiles and results": count * messages / 1e9,
        }
    publish(PAGE, "cluster", pd.DataFrame(columns).reset_index(names="Quantity"), write)


def main():
    parts = {
        "peers": peers,
        "corrections": corrections,
        "threads": threads,
        "scale": scale,
        "cluster": projection,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="accepted like every benchmark's; this one simulates its files")
    parser.add_argument("--write", action="store_true", help="put the tables in the docs")
    parser.add_argument("--quick", action="store_true", help="smaller files")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    if not shutil.which("plink1.9") and arguments.only in (None, "peers"):
        raise SystemExit("the comparison needs plink1.9 on the PATH; --only runs the other parts")
    with TemporaryDirectory() as folder:
        for name, part in parts.items():
            if arguments.only in (None, name):
                part(Path(folder), 5 if arguments.quick else 1, arguments.write)


if __name__ == "__main__":
    main()
