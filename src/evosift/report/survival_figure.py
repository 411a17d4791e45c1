"""Kaplan-Meier curves by held-out risk, with the numbers at risk."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.stats import rankdata

from evosift.errors import InputError
from evosift.outcomes.survival import SurvivalOutcome
from evosift.report.drawing import BLUE, MUTED, ORANGE, chart, legend, sheet, write
from evosift.study.finding import Finding
from evosift.study.second_cohort import Validation

_GROUPS = {"low": BLUE, "middle": MUTED, "high": ORANGE}
_HEAD, _PLOT, _AXIS, _LINE = 0.28, 2.2, 0.55, 0.18
"""Heights, in inches."""
_LEFT, _WIDTH = 0.2, 0.75
_POINTS = 300


def plot_survival(result: Finding | Validation, ax: Axes | None = None) -> Axes:
    """The share with no event yet, in thirds of the risk that was predicted for held-out rows."""
    tested = result.tested
    if tested is None or not isinstance(outcome := tested.outcome.weighted(tested.weights), SurvivalOutcome):
        raise InputError("survival curves need a time to an event, and a run that was not interrupted")
    thirds = np.zeros(result.rows, int)
    for _, rows in tested.folds:
        thirds[rows] = (rankdata(tested.predictions[rows, 0]) - 0.5) * len(_GROUPS) // len(rows)
    inches, end = _HEAD + _PLOT + _AXIS + _LINE * (len(_GROUPS) + 1), outcome.rows.times.max() or 1.0
    ax = sheet(ax, inches)
    bounds = (_LEFT, 1 - (_HEAD + _PLOT) / inches, _WIDTH, _PLOT / inches)
    panel = chart(ax.inset_axes(bounds), "time", "share with no event")
    panel.set(xlim=(0, end), ylim=(0, 1.02))
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ticks, top = [tick for tick in panel.get_xticks() if 0 <= tick <= end], _HEAD + _PLOT + _AXIS
    write(ax, 0.01, top, "Rows at risk", weight="bold", size=8)
    for third in np.unique(thirds):
        (name, colour), group = list(_GROUPS.items())[third], outcome.rows.take(thirds == third)
        times = np.unique(np.r_[0, np.quantile(group.times, np.linspace(0, 1, _POINTS), method="lower")])
        panel.step(times, group.survival(times), where="post", color=colour, lw=1.6, label=name)
        top += _LINE
        write(ax, 0.01, top, name, color=colour, size=8)
        for tick in ticks:
            count = f"{np.count_nonzero(group.times >= tick):,}"
            write(ax, _LEFT + _WIDTH * tick / end, top, count, color=colour, size=8, ha="center")
    legend(panel)
    return ax
