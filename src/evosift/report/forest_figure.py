"""The forest plot of a treatment's effect, in all rows and by subgroup."""

import numpy as np
from matplotlib.axes import Axes

from evosift.errors import InputError
from evosift.report import treatment_text
from evosift.report.drawing import BLUE, FAINT, INK, MUTED, sheet, write
from evosift.report.phrases import number
from evosift.study.finding import Finding

_STEP, _FOOT = 0.32, 0.5
"""Heights, in inches."""
_START, _SPAN = 0.35, 0.33
"""Shares of the width."""
_WIDEST_LOG = float(np.log(50))


def plot_forest(finding: Finding, ax: Axes | None = None) -> Axes:
    """Each arm against the control, with 95% intervals. Ratios are on a logarithmic scale."""
    if (treatment := finding.fit.treatment) is None:
        raise InputError("a forest plot needs a study with `treatment=`")
    blocks, measure = treatment_text.blocks(treatment), treatment.effects[0].measure
    is_ratio = measure != "difference"

    def scaled(values: list[float]) -> np.ndarray:
        return np.log(values).clip(-_WIDEST_LOG, _WIDEST_LOG) if is_ratio else np.array(values)

    ends = scaled([end for rows in blocks.values() for _, one in rows for end in (one.low, one.high)])
    lowest, highest = min(ends.min(), 0), max(ends.max(), 0)

    def across(values: list[float]) -> np.ndarray:
        return _START + _SPAN * (scaled(values) - lowest) / (highest - lowest or 1)

    height = _STEP * sum(len(rows) + 1 for rows in blocks.values())
    ax, y = sheet(ax, height + _FOOT), -_STEP / 2
    for title, rows in blocks.items():
        write(ax, 0.005, (y := y + _STEP), title, weight="bold")
        ax.plot(across([is_ratio] * 2), [y + _STEP / 2, y + _STEP * (len(rows) + 0.5)], ":", color=INK, lw=1)
        for place, (label, effect) in enumerate(rows):
            y, colour = y + _STEP, BLUE if place else INK
            write(ax, _START - 0.03, y, label, room=_START - 0.03, lines=2, ha="right")
            ax.plot(across([effect.low, effect.high]), [y, y], color=colour, lw=1.5)
            size = 3 + 4 * np.sqrt(effect.rows / rows[0][1].rows)
            ax.plot(across([effect.value]), [y], "s" if place else "D", color=colour, ms=size)
            write(ax, _START + _SPAN + 0.03, y, treatment_text.relative(effect), color=MUTED, size=8.5)
    ax.plot([_START, _START + _SPAN], [height, height], color=FAINT, lw=1)
    for tick in _ticks(lowest, highest, is_ratio):
        ax.plot(across([tick, tick]), [height, height + 0.04], color=MUTED, lw=1)
        write(
            ax, across([tick])[0], height + 0.14, number(tick, compact=True), color=MUTED, size=8, ha="center"
        )
    write(ax, _START + _SPAN / 2, height + 0.36, measure, color=MUTED, ha="center")
    return ax


def _ticks(lowest: float, highest: float, is_ratio: bool) -> list[float]:
    """No effect, and round values on either side that leave room for their labels."""
    span = highest - lowest or 1
    if is_ratio:
        rounds = [*np.outer([0.01, 0.1, 1, 10], [1, 2, 5]).ravel(), 0.7, 0.8, 0.9, 1.1, 1.25, 1.5]
        places = np.log(rounds)
    else:
        places = np.outer([-1, 1], np.outer([1, 0.1], [1, 5, 2]) * 10 ** np.floor(np.log10(span))).ravel()
    kept = [0.0]
    for place in places:
        if lowest <= place <= highest and np.abs(np.subtract(kept, place)).min() > span / 4.5:
            kept.append(place)
    return (np.exp(kept) if is_ratio else np.array(kept)).tolist()
