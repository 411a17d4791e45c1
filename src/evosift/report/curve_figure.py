"""A column's fitted effect along its values, with its band and the data."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator

from evosift.errors import InputError
from evosift.report.drawing import BLUE, MUTED, WIDTH, chart, shorten
from evosift.report.phrases import number
from evosift.study.cells import value_label
from evosift.study.effect_curves import EffectCurve
from evosift.study.finding import Finding

MOST_CURVES = 12
_MOST_ANSWERS, _WIDEST_RATIO, _SKEWED = 8, 1e9, 8
_FEWEST_ROWS = 5


def drawn_curves(finding: Finding) -> list[EffectCurve]:
    """Two answers need only the table of effects, and rules and products have figures of their own."""
    lines = [case for term in finding.full_model.terms for case in term.cases]
    shaped = {
        name for line in lines if 1 in (len(line.factors), len(line.features)) for name in line.features
    }
    return [
        curve
        for curve in finding.curves
        if curve.column.name in shaped
        and len(curve.values) > 2
        and np.ptp(curve.fitted)
        and (curve.column.kind != "category" or len(curve.values) <= _MOST_ANSWERS)
    ][:MOST_CURVES]


def plot_curve(finding: Finding, ax: Axes | None = None, which: int = 0) -> Axes:
    """The adjusted effect along a column, with its 95% band, over the data. `which` counts from 0."""
    curves = drawn_curves(finding)
    if not 0 <= which < len(curves):
        raise InputError(f"the model has {len(curves)} curves to draw, so there is no number {which}")
    curve = curves[which]
    ax = ax or Figure(figsize=(WIDTH, 2.6)).add_axes((0.165, 0.19, 0.79, 0.78))
    chart(ax, str(curve.column.name), curve.measure)
    is_ratio = finding.outcome.has_ratios
    limits = (1 / _WIDEST_RATIO, _WIDEST_RATIO) if is_ratio else (-np.inf, np.inf)
    places, seen, rows = curve.observed[curve.observed[:, 2] >= _FEWEST_ROWS].T
    fitted, low, high, seen = (part.clip(*limits) for part in (curve.fitted, curve.low, curve.high, seen))
    ax.axhline(int(is_ratio), color=MUTED, lw=0.8, ls=":")
    if curve.column.kind == "category":
        ax.vlines(curve.values, low, high, color=BLUE, alpha=0.25, lw=7)
        ax.plot(curve.values, fitted, "_", color=BLUE, ms=14, mew=2)
    else:
        ax.fill_between(curve.values, low, high, color=BLUE, alpha=0.15, lw=0)
        ax.plot(curve.values, fitted, color=BLUE, lw=2)
    ax.scatter(places, seen, 8 + 22 * rows / rows.max(initial=1), color=MUTED, lw=0, zorder=3)
    if is_ratio:
        ax.set_yscale("log")
        _ratio_ticks(ax, "y")
    _label_values(ax, curve)
    return ax


def caption(curve: EffectCurve) -> str:
    parts = [
        f"{curve.contrast}." * bool(curve.contrast),
        f"The reference is {value_label(curve.column, curve.reference)}.",
        "The average over the columns that it acts with." * curve.is_averaged,
        "A covariate." * curve.is_covariate,
    ]
    return " ".join(filter(None, parts))


def _label_values(ax: Axes, curve: EffectCurve) -> None:
    column, values = curve.column, curve.values
    if column.kind != "number":
        is_each = column.is_text and len(values) <= _MOST_ANSWERS
        ticks = values if is_each else values[[0, -1]]
        labels = [shorten(value_label(column, tick), 42 / max(len(ticks), 3)) for tick in ticks]
        ax.set_xticks(ticks, labels, parse_math=False)
        ax.margins(x=0.6 / max(len(ticks) - 1, 2))
    elif curve.is_discrete and len(values) <= _MOST_ANSWERS:
        ax.set_xticks(values)
    elif values[0] > 0 and values[-1] > _SKEWED * curve.reference:
        ax.set_xscale("log")
        _ratio_ticks(ax, "x")


def _ratio_ticks(ax: Axes, side: str) -> None:
    """The coarsest round steps that still put a few ticks on a logarithmic axis."""
    axis, (low, high) = (ax.xaxis, ax.get_xlim()) if side == "x" else (ax.yaxis, ax.get_ylim())
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for steps in ([1], [1, 3], [1, 2, 5], [1, 1.5, 2, 3, 5, 7], [1, 1.1, 1.2, 1.4, 1.6, 2, 6, 7, 8, 9]):
        ticks = [tick for tick in np.outer(powers, steps).ravel() if low <= tick <= high]
        if len(ticks) >= 4:
            break
    axis.set_major_locator(FixedLocator(ticks, nbins=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: number(value, compact=True))
