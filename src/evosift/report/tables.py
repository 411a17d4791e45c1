"""A result's tables, which the page shows and the CSV files hold."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from evosift.data.profiles import Profile
from evosift.data.table import Column
from evosift.report.phrases import number
from evosift.rules.effects import effect_table
from evosift.rules.printing import format_case
from evosift.rules.verdicts import verdict_table
from evosift.stats.decisions import Decision
from evosift.stats.evidence import corrected_p_value
from evosift.stats.scores import Estimate, Scores
from evosift.study.baseline_table import TableOne
from evosift.study.cells import value_label
from evosift.study.finding import Finding

_VERDICTS = ("established", "tentative", "stand-in", "covariate", "no evidence", "left out")
_MOST_ANSWERS = 8


def effects(finding: Finding) -> pd.DataFrame:
    """`effects_`, with corrected p-values. Lines that are `tested_as` the same number share theirs."""
    model, table = finding.full_model, effect_table(finding.effects)
    owners = {
        format_case(case, model): place for place, term in enumerate(model.terms) for case in term.cases
    }
    # With several classes, a line's text is followed by the two that it compares.
    places = [
        owners.get(
            max((line for line in owners if f"{text}: ".startswith(f"{line}: ")), key=len, default=""), -1
        )
        for text in table["term"]
    ]
    tails = {
        place: corrected_p_value(term.evidence)
        for place, term in enumerate(model.terms)
        if term.standing != "covariate"
    }
    return table.assign(
        features=[", ".join(map(str, names)) for names in table["features"]],
        corrected_p_value=[tails.get(place, np.nan) for place in places],
        tested_as=np.add(places, 1),
    )


def verdicts(finding: Finding) -> pd.DataFrame:
    """Every column, the best supported first."""
    table, held_out = verdict_table(finding.fit).reset_index(), finding.held_out
    table["corrected_p_value"] = table["evidence"].map(corrected_p_value, na_action="ignore")
    table["stand_ins"] = [
        ", ".join(f"{other} ({share:.0%})" for other, share in finding.stand_ins.get(name, {}).items())
        for name in table["column"]
    ]
    if held_out:
        table["folds"] = [held_out.chosen.get(name, 0) for name in table["column"]]
    table["why_left_out"] = [finding.left_out.get(name, "") for name in table["column"]]
    order = np.lexsort((-table["evidence"].fillna(-np.inf), table["verdict"].map(_VERDICTS.index)))
    return table.iloc[order].assign(column=lambda rows: rows["column"].map(str))


def performance(rows: Mapping[str, Scores]) -> pd.DataFrame:
    return pd.DataFrame(
        {"predictor": label, "figure": name, **asdict(estimate)}
        for label, scores in rows.items()
        for name, estimate in scores.items()
    )


def decisions(rows: Sequence[Decision]) -> pd.DataFrame:
    def flat(decision: Decision) -> dict[str, float]:
        cells: dict[str, float] = {}
        for name, figure in vars(decision).items():
            if isinstance(figure, Estimate):
                cells |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
            else:
                cells |= (
                    dict.fromkeys([name, f"{name}_low", f"{name}_high"], np.nan)
                    if figure is None
                    else {name: figure}
                )
        return cells

    return pd.DataFrame(map(flat, rows))


def table_one(table: TableOne) -> pd.DataFrame:
    rows = [["rows", "n", *(f"{size:,}" for size in table.groups.values())]]
    for column, profiles in table.profiles.items():
        rows += described(column, profiles)
    return pd.DataFrame(rows, columns=["column", "shown as", *table.groups])


def described(column: Column, profiles: Sequence[Profile]) -> list[list[str]]:
    """Lines of the column's name, what is shown, and a cell for each profile. Shares leave out gaps."""
    first = profiles[0]

    def shares(places: Sequence[int]) -> list[str]:
        return [_counted(sum(one.counts[place] for place in places), one.rows - one.gaps) for one in profiles]

    if first.quartiles:
        lines = [["median (IQR)", *(_quartiles(column, one) for one in profiles)]]
    else:
        commonest = np.argsort(-np.array(first.counts[:-2]), kind="stable")
        shown, rest = sorted(commonest[:_MOST_ANSWERS]), [*commonest[_MOST_ANSWERS:], -2]
        lines = [[value_label(column, first.cuts[place]), *shares([place])] for place in shown]
        if any(one.counts[place] for one in profiles for place in rest):
            lines.append(["other", *shares(rest)])
    if any(one.gaps for one in profiles):
        lines.append(["missing", *(_counted(one.gaps, one.rows) for one in profiles)])
    return [[str(column.name), *line] for line in lines]


def _counted(count: int, among: int) -> str:
    return f"{count:,} ({count / among:.1%})" if among else "0"


def _quartiles(column: Column, profile: Profile) -> str:
    if not profile.quartiles:
        return ""
    low, middle, high = (
        value_label(column, one) if column.kind == "date" else number(one) for one in profile.quartiles
    )
    return f"{middle} ({low} to {high})"
