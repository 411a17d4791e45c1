"""False findings and power in simulated cohorts with ancestry, sex, kinship and linkage.

python -m benchmarks.cohorts [--write] [--quick] [--only false|power|find] [--seed N]
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.cohort_simulator import ARTEFACTS, PLANTED, simulate_cohort
from benchmarks.common import publish
from evosift import RuleClassifier, read_genotypes, scan
from evosift.data.cohort.panel import Panel
from evosift.scans.driver import sweep
from evosift.scans.variants.sorted_outcome import SortedClasses, SortedNumbers
from evosift.scans.variants.tiles import VariantScan
from evosift.stats.evidence import THRESHOLD

PAGE = "benchmarks/cohorts.md"
SCENARIOS = {
    "Three populations": {"artefacts": ["ancestry"]},
    "Sex": {"artefacts": ["sex"]},
    "Siblings": {"artefacts": ["kinship"]},
    "One causal variant": {"artefacts": ["linkage"]},
    "One causal variant, not in the file": {"artefacts": ["linkage"], "typed": False},
    "All four": {},
    "All four, a measurement": {},
}
PAIR_EFFECTS = (0.65, 0.85)


def read(cohort, folder):
    """The file gives neither sex, nor families, nor populations."""
    return read_genotypes(cohort.write(folder / "cohort.bed", with_sex=False))


def findings(table):
    found = table[table["evidence"] > THRESHOLD]
    return [{row.feature_1, row.feature_2} for row in found.itertuples()]


def uncorrected_evidence(genotypes, y):
    """That of the best pair by its table alone, as BOOST tests it."""
    outcome = SortedNumbers.from_values(y) if y.dtype == float else SortedClasses.from_labels(y)
    plain = VariantScan(Panel.pack(genotypes, outcome.layout), outcome, 2, 1, genotypes.shape[1])
    return -sweep(plain, n_jobs=1).hits["log_p"][0] / np.log(2) - np.log2(plain.tests)


def false_findings(folder, seed, runs):
    rows = []
    for number, (name, options) in enumerate(SCENARIOS.items()):
        results = []
        for run in range(runs):
            rng = np.random.default_rng([seed, number, run])
            cohort = simulate_cohort(rng, **options)
            genotypes, y = read(cohort, folder), cohort.outcome(rng, measured="measurement" in name)
            table = scan(genotypes, y, top=1, n_jobs=1)
            before = uncorrected_evidence(genotypes, y) > THRESHOLD
            results.append([before, bool(findings(table)), table.attrs["inflation"]])
        before, after, inflation = np.transpose(results)
        rows.append([name, runs, int(before.sum()), int(after.sum()), float(np.median(inflation))])
    columns = ["Risk differs by", "Scans", "False, uncorrected", "False", "Inflation factor"]
    return pd.DataFrame(rows, columns=columns)


def power(folder, seed, runs):
    """Each run gives a clean and a structured cohort the same pair, without and with other risks."""
    found = []
    for run in range(runs):
        rng = np.random.default_rng([seed, len(SCENARIOS), run])
        clean, mixed = simulate_cohort(rng, artefacts=()), simulate_cohort(rng)
        plain = [read(cohort, folder) for cohort in (clean, mixed)]
        # The clean cohort's people get the others' risks, and its scan is told their population and sex.
        known = mixed.people[["population", "male"]].astype(str)
        for risks, effect in enumerate(PAIR_EFFECTS):
            people = mixed.people.assign(risk=mixed.people["risk"] * risks)
            for cohort, genotypes in zip((clean, mixed), plain, strict=True):
                y = replace(cohort, people=people).outcome(rng, effect)
                covariates = known if risks and cohort is clean else None
                table = scan(genotypes, y, top=1, covariates=covariates, n_jobs=1)
                found.append(set(PLANTED) in findings(table))
    counts = np.reshape(found, (runs, 2, 2)).sum(axis=0)
    table = pd.DataFrame(counts, columns=["Found, clean cohort", "Found, structured cohort"])
    table.insert(0, "Other risks", ["None", "All four"])
    table.insert(1, "The pair's odds ratio", np.exp(PAIR_EFFECTS))
    table.insert(2, "Scans", runs)
    return table.assign(**{"Share kept": counts[:, 1] / np.maximum(counts[:, 0], 1)})


def fitted_rules(folder, seed, runs):
    rows, scenarios = [], [*([name] for name in ARTEFACTS), ARTEFACTS]
    for number, artefacts in enumerate(scenarios):
        false = 0
        for run in range(runs // 5):
            rng = np.random.default_rng([seed, len(SCENARIOS) + 1 + number, run])
            cohort = simulate_cohort(rng, artefacts=artefacts)
            model = RuleClassifier(random_state=run).fit(read(cohort, folder), cohort.outcome(rng))
            false += bool(set(model.established_) - {cohort.causal})
        rows.append([", ".join(artefacts).capitalize(), runs // 5, false])
    return pd.DataFrame(rows, columns=["Risk differs by", "Fits", "Fits that establish a false variant"])


def main():
    parts = {"false": false_findings, "power": power, "find": fitted_rules}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="accepted like every benchmark's; this one simulates its files")
    parser.add_argument("--write", action="store_true", help="put the tables in the docs")
    parser.add_argument("--quick", action="store_true", help="10 runs, not 100")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name, part in parts.items():
            if arguments.only in (None, name):
                table = part(Path(folder), arguments.seed, 10 if arguments.quick else 100)
                publish(PAGE, name, table, arguments.write)


if __name__ == "__main__":
    main()
