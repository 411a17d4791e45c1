"""A treatment's effects in words and tables, for the terminal and the page alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evosift.report.effect_text import figure, with_interval
from evosift.report.phrases import p_value
from evosift.rules.treatment import ArmEffect, Treatment
from evosift.stats.evidence import THRESHOLD
from evosift.study.gains import GainCheck
from evosift.wording import joined

Row = tuple[str, ArmEffect]
"""An effect, and the rows that it is for."""


def comparison(treatment: Treatment, effect: ArmEffect) -> str:
    classes = f" ({effect.contrast})" if effect.contrast else ""
    return f"{treatment.column} = {effect.arm} against {treatment.control}{classes}"


def relative(effect: ArmEffect) -> str:
    return with_interval(effect.measure, effect.value, effect.low, effect.high)


def overall(treatment: Treatment) -> list[str]:
    return [
        f"{comparison(treatment, effect)}: {effect.measure} {relative(effect)}, "
        f"{p_value(effect.p_value, 'p')}."
        for effect in treatment.effects
    ]


def imbalance(treatment: Treatment) -> str:
    if not treatment.confounders:
        return ""
    crude = joined(map(relative, treatment.crude))
    return (
        "This is not a randomised comparison: the arms differ beyond chance in "
        f"{joined(treatment.confounders)}. The effects are adjusted for that and for what predicts the "
        f"outcome, but not for anything unrecorded. Without that adjustment: {crude}. If one of those was "
        "measured after treatment began, drop the column from X."
    )


def modifiers(treatment: Treatment) -> str:
    bits, measure = treatment.evidence, treatment.effects[0].measure
    if treatment.modifiers:
        return (
            f"The effect depends on {joined(treatment.modifiers)}: {bits:,.1f} bits after paying for "
            f"the search (corrected {p_value(2.0**-bits, 'p')}). "
            "The overall figure averages unlike subgroups."
        )
    if np.isnan(bits):
        return "There was no subgroup to compare."
    size = figure(treatment.detectable, treatment.detectable)
    gap = f"{size} apart" if measure == "difference" else f"{size} times apart"
    return (
        f"No subgroup's {measure} differs beyond chance: the best candidate has {bits:,.1f} bits, and needs "
        f"{THRESHOLD:.1f}. Two equal halves would have been told apart four times in five if their "
        f"{measure}s were {gap}; smaller differences could have been missed."
    )


def held_out(check: GainCheck | None) -> str:
    if check is None:
        return ""
    measure, gap = check.lower.measure, check.gap
    verdict = "bear this out" if gap.low > (measure != "difference") else "do not clearly bear this out"
    return (
        f"Held-out rows {verdict}: for {check.lower.arm}, the {measure} was {relative(check.lower)} where a "
        f"lower one was predicted, and {relative(check.higher)} where a higher one was "
        f"({p_value(check.p_value, 'p')})."
    )


def blocks(treatment: Treatment, with_prognostic: bool = True) -> dict[str, list[Row]]:
    """For each comparison, its effect in all rows and then in each subgroup."""
    found = {comparison(treatment, effect): [("all rows", effect)] for effect in treatment.effects}
    for subgroup in treatment.subgroups:
        for effect in subgroup.effects if subgroup.is_modifier or with_prognostic else ():
            found[comparison(treatment, effect)].append((subgroup.rule, effect))
    return found


def table(treatment: Treatment, rows: Sequence[Row]) -> list[list[str]]:
    """The heading, then a line for each row."""
    first = rows[0][1]
    arms = [
        arm if isinstance(arm, str) else f"{treatment.column} = {arm}"
        for arm in (treatment.control, first.arm)
    ]
    cells = [["", "rows", first.measure, *arms, "absolute difference"]]
    for label, effect in rows:
        if effect.summary.startswith("share"):
            means = [f"{mean:.1%}" for mean in (effect.control_mean, effect.arm_mean)]
            ends = 100 * np.array([effect.difference, effect.difference_low, effect.difference_high])
            difference = "{:+.1f} ({:+.1f}, {:+.1f}) points".format(*ends)
        else:
            width = effect.difference_high - effect.difference_low
            means = [figure(mean, width) for mean in (effect.control_mean, effect.arm_mean)]
            difference = with_interval(
                "difference", effect.difference, effect.difference_low, effect.difference_high
            )
        cells.append([label, f"{effect.rows:,}", relative(effect), *means, difference])
    return [line[:-1] for line in cells] if first.measure == "difference" else cells


def frame(treatment: Treatment) -> pd.DataFrame:
    """Every figure of the tables, unrounded."""
    rows = [row for block in blocks(treatment).values() for row in block]
    return pd.DataFrame(
        {"subgroup": label, "control": treatment.control, **vars(effect)} for label, effect in rows
    )


def table_note(treatment: Treatment) -> str:
    first = treatment.effects[0]
    summary = "share with the first of the two classes" if first.contrast else first.summary
    note = f"Under each arm is its {summary}."
    if treatment.modifiers:
        note += " The subgroups were picked on these rows, so their contrast is somewhat overstated."
    return note


def methods(treatment: Treatment) -> str:
    return (
        f"The effect of {treatment.column} was specified beforehand, and has ordinary 95% intervals and "
        "p-values. Slopes, cuts, categories and two-column rules were tested for interaction with it, by "
        "score tests given their own main effects and the prognostic terms, with a weighted Bonferroni "
        "correction at 5%."
    )
