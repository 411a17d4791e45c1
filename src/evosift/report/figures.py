"""The figures of a `Finding`. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evosift.errors import InputError
from evosift.report.cell_figures import plot_alone, plot_cells
from evosift.report.curve_figure import plot_curve
from evosift.report.drawing import BLUE, FAINT, MUTED, ORANGE, Bar, chart, draw_bars, legend
from evosift.report.forest_figure import plot_forest
from evosift.report.survival_figure import plot_survival
from evosift.report.term_figure import plot_terms
from evosift.report.tested_figures import plot_calibration, plot_net_benefit, plot_roc
from evosift.stats.evidence import THRESHOLD
from evosift.study.finding import Finding
from evosift.study.validation import HeldOut

__all__ = [
    "plot_alone",
    "plot_calibration",
    "plot_cells",
    "plot_curve",
    "plot_forest",
    "plot_front",
    "plot_net_benefit",
    "plot_progress",
    "plot_roc",
    "plot_stability",
    "plot_survival",
    "plot_terms",
]
MOST_BARS = 15


def plot_front(finding: Finding, ax: Axes | None = None) -> Axes:
    """The error of the best model of each size, on the training rows and held out."""
    front, is_number = finding.fit.front, not finding.outcome.is_categorical
    ax = chart(ax, "conditions in the model", finding.outcome.error_name)
    sizes = [candidate.size for candidate in front]
    ax.plot(
        sizes, [candidate.error for candidate in front], "o--", color=MUTED, ms=3, lw=1, label="training rows"
    )
    if finding.held_out:
        ax.plot(
            sizes,
            [finding.held_out.error_by_size[size] for size in sizes],
            "o-",
            color=BLUE,
            ms=4,
            label="held out",
        )
    ax.axvline(sizes[finding.fit.chosen], color=ORANGE, lw=1.2, label="chosen", zorder=1)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set_ylim(0, ax.get_ylim()[1] * 1.1)
    if not is_number:
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    return legend(ax)


def plot_stability(finding: Finding, ax: Axes | None = None) -> Axes:
    """In how many outer folds each column was chosen."""
    held_out = _held_out(finding)
    return draw_stability(ax, finding.features, held_out.chosen, len(held_out.folds))


def draw_stability(
    ax: Axes | None, kept: Sequence[Hashable], chosen: Mapping[Hashable, int], folds: int
) -> Axes:
    names = [
        *sorted(kept, key=lambda name: -chosen.get(name, 0)),
        *(name for name in chosen if name not in kept),
    ]
    bars: list[Bar | str] = [
        Bar(
            str(name),
            chosen.get(name, 0),
            f"{chosen.get(name, 0)} of {folds}",
            BLUE if name in kept else "#aab3bf",
        )
        for name in names[:MOST_BARS]
    ]
    if len(names) > MOST_BARS:
        bars.append(f"and {len(names) - MOST_BARS:,} more")
    return draw_bars(ax, bars or ["No fold chose any column."], (0, folds))


def plot_progress(finding: Finding, ax: Axes | None = None) -> Axes:
    """The best evidence in each generation of each stage of the search."""
    history = finding.estimator.history_
    ax = chart(ax, "step of the search", "evidence (bits)")
    ax.set_prop_cycle(color=[BLUE, ORANGE, "#1b9e6b", "#7b5ea7", FAINT])
    steps = np.arange(1, len(history) + 1)
    for stage in history["stage"].unique():
        bits = history["bits"].where(history["stage"] == stage)
        ax.plot(steps, bits, "o-", ms=3 if bits.count() < 40 else 0, lw=1.6, label=stage)
    ax.axhline(THRESHOLD, color=MUTED, ls=":", lw=1, label="threshold")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return legend(ax)


def _held_out(finding: Finding) -> HeldOut:
    if finding.held_out is None:
        raise InputError("the run was interrupted, so it has no held-out predictions to draw")
    return finding.held_out
