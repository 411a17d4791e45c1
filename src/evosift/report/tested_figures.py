"""Figures of predictions against outcomes, for held-out rows and a second cohort alike."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from evosift.errors import InputError
from evosift.report.drawing import BLUE, INK, MUTED, ORANGE, chart, legend
from evosift.stats.curves import FALSE_POSITIVE_RATES, calibration, mean_roc
from evosift.study.finding import Finding
from evosift.study.second_cohort import Validation
from evosift.study.tested import Tested


def plot_roc(result: Finding | Validation, ax: Axes | None = None) -> Axes:
    """The held-out ROC curve, averaged over the folds."""
    tested = _tested(result)
    if not tested.outcome.is_categorical:
        raise InputError("this kind of outcome has no ROC curve")
    rates = mean_roc(tested.outcome.values, tested.predictions, tested.folds, tested.weights)
    ax = _square(chart(ax, "false positive rate", "true positive rate"), 1)
    ax.fill_between(FALSE_POSITIVE_RATES, FALSE_POSITIVE_RATES, rates, color=BLUE, alpha=0.08, lw=0)
    ax.plot([0, *FALSE_POSITIVE_RATES], [0, *rates], color=BLUE, lw=2)
    return ax


def plot_calibration(result: Finding | Validation, ax: Axes | None = None) -> Axes:
    """What was predicted for held-out rows against what was observed, in bins of similar predictions."""
    tested = _tested(result)
    bins = calibration(*tested.pairs, tested.weights)
    ends = [min(*bins.predicted, *bins.observed), max(*bins.predicted, *bins.observed)]
    if tested.outcome.is_rate:
        ax = _square(chart(ax, "predicted probability", "observed share"), min(1.15 * ends[1], 1))
    else:
        ax = chart(ax, f"predicted {tested.outcome.name}", "observed mean")
        ax.plot(ends, ends, ":", color=MUTED, lw=1)
    areas = 15 + 45 * bins.rows / bins.rows.max()
    ax.scatter(bins.predicted, bins.observed, areas, color=BLUE, edgecolors="white", linewidths=0.6, zorder=3)
    return ax


def plot_net_benefit(result: Finding | Validation, ax: Axes | None = None) -> Axes:
    """The decision curve: acting above each threshold of risk, against acting on all rows or on none."""
    if not (risks := _tested(result).risks):
        raise InputError("this kind of outcome has no one risk, so it has no decision curve")
    end = min(1.1 * max(float(np.quantile(risks.predicted, 0.99)), risks.prevalence), 0.95)
    thresholds = np.linspace(0, end, 120)
    own, everyone = risks.net_benefits(thresholds)
    ax = chart(ax, "threshold of risk", "net benefit for 100 rows")
    ax.plot(thresholds, 100 * own, color=BLUE, lw=2, label="model")
    ax.plot(thresholds, 100 * everyone, color=ORANGE, lw=1.2, label="act on all")
    ax.axhline(0, color=INK, lw=1, ls=":", label="on none")
    ax.set(xlim=(0, 1.04 * end), ylim=(-15 * risks.prevalence, 108 * risks.prevalence + 1e-9))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=None if end < 0.15 else 0))
    return legend(ax)


def _square(ax: Axes, end: float) -> Axes:
    ax.plot([0, end], [0, end], ":", color=MUTED, lw=1)
    ax.set(xlim=(-0.03 * end, 1.03 * end), ylim=(-0.03 * end, 1.03 * end))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    return ax


def _tested(result: Finding | Validation) -> Tested:
    if result.tested is None:
        raise InputError("the run was interrupted, so it has no held-out predictions to draw")
    return result.tested
