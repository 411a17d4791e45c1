"""The table that a scan returns: its best findings, each retested and described."""

from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from evosift.caching import cached_property
from evosift.data.cohort.panel import Panel
from evosift.scans.variants import effects
from evosift.scans.variants.findings import MergedHit, distinct_findings
from evosift.scans.variants.inputs import ScanInput
from evosift.scans.variants.neighbours import Neighbourhood
from evosift.scans.variants.retest import Retester
from evosift.scans.variants.singles import Singles
from evosift.wording import counted

FEWEST_RETESTS = 20
NOTABLE_BITS = -3
"""Chance gives eight hits with more evidence. For the others, there is nothing that linkage need explain."""


@dataclass
class Results:
    given: ScanInput
    panel: Panel
    order: int
    tests: int
    rows: list[dict[str, Any]] = field(default_factory=list)
    explained: int = 0
    """Hits that paid for the scan until they were retested."""

    @cached_property
    def singles(self) -> Singles | None:
        return Singles.test(self.panel, self.given.regression) if self.given.has_calls else None

    def retest(self, hits: np.ndarray, top: int, deadline: float) -> bool:
        """Go down the hits until `top` have kept their standing. Returns whether there was time for that."""
        given, paid = self.given, -np.log(float(self.tests))
        neighbours = (
            None
            if self.singles is None
            else Neighbourhood(given.genotypes, self.panel, given.regression, self.singles.strength)
        )
        retester = Retester(given.genotypes, given.regression, neighbours, given.cohort.male)
        for finding in distinct_findings(self.panel, hits):
            if len(self.rows) - self.explained >= max(top, FEWEST_RETESTS):
                break
            if len(self.rows) >= FEWEST_RETESTS and monotonic() > deadline:
                return False
            self.rows.append(self._row(finding, retester))
            self.explained += bool(finding.hit["log_p"] < paid <= self.rows[-1]["log_p"])
        return True

    def _row(self, finding: MergedHit, retester: Retester) -> dict[str, Any]:
        members, names = finding.hit["members"].astype(np.int64), self.given.genotypes.columns
        notable = -np.log(float(self.tests)) - NOTABLE_BITS * np.log(2)
        verdict = retester.test(members, with_neighbours=finding.hit["log_p"] < notable)
        if verdict.log_p < notable <= finding.hit["log_p"]:
            verdict = retester.test(members)
        row = {
            "members": members,
            "log_p": verdict.log_p,
            "chi_squared": verdict.chi_squared,
            "df": verdict.df,
        }
        row["rows"] = len(verdict.people.rows)
        for place, found in enumerate(finding.stand_ins, start=1):
            row[f"stand_ins_{place}"] = ", ".join(str(names[variant]) for variant in found)
        rivals = [str(names[variant]) for variant in verdict.rivals] + ["haplotypes"] * verdict.has_haplotypes
        row["conditioned_on"] = ", ".join(rivals)
        return row | (effects.describe(verdict, self.given.observed, self.order) if self._has_alleles else {})

    @property
    def _has_alleles(self) -> bool:
        return "counted" in self.given.genotypes.variants

    def table(self, top: int) -> pd.DataFrame:
        rows = sorted(self.rows, key=lambda row: row["log_p"])[:top]
        variants, places = self.given.genotypes.variants, range(1, self.order + 1)
        members = np.array([row["members"] for row in rows], int).reshape(-1, self.order).T
        log_p = np.array([row["log_p"] for row in rows])

        def columns(*names: str, kind: type | None = None) -> dict[str, Any]:
            return {name: pd.Series([row[name] for row in rows], dtype=kind) for name in names}

        def of_members(*names: str) -> dict[str, Any]:
            return {
                f"{name}_{place}": column.to_numpy()
                for place in places
                for name, column in variants.filter(names).iloc[members[place - 1]].items()
            }

        table = {f"feature_{place}": variants.index[members[place - 1]] for place in places}
        table |= {"evidence": (-log_p - np.log(float(self.tests))) / np.log(2), "p_value": np.exp(log_p)}
        table |= columns("chi_squared", kind=float) | columns("df", "rows", kind=int)
        table |= of_members("chromosome", "position") | columns(*(f"stand_ins_{place}" for place in places))
        if self.given.has_calls:
            table |= columns("conditioned_on")
        if self._has_alleles:
            table |= of_members("counted") | columns(*effects.COLUMNS)
        return pd.DataFrame(table)

    def summary(self) -> dict[str, Any]:
        inflation = self.singles and self.singles.inflation
        notes = [] if inflation is None else [f"The inflation factor of single variants is {inflation:.2f}."]
        if self.explained:
            notes.append(
                f"{counted(self.explained, 'hit')} fell to the level of chance in a full regression."
            )
        return {"inflation": inflation, "qq": self.singles and self.singles.quantiles(), "notes": notes}
