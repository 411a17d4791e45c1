"""What the page of a `Comparison` shows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from evosift.report.drawing import BLUE, MUTED, as_svg, chart
from evosift.study.comparison import Comparison
from evosift.version import __version__
from evosift.wording import counted


def comparison_context(comparison: Comparison) -> dict[str, Any]:
    table = comparison.table
    helped = int(_is_helped(comparison).sum())
    rows = table.assign(name=_names(comparison), is_clear=_is_helped(comparison)).to_dict("records")
    return {
        "comparison": comparison,
        "title": f"The search clearly helps {helped or 'none'} of {counted(len(table), 'classifier')} "
        f"to predict {comparison.target}",
        "rows": rows,
        "best": max(rows, key=lambda row: row["after"]),
        "gains": as_svg(plot_gains, comparison),
        "notes": comparison.notes,
        "methods": _methods(comparison),
    }


def plot_gains(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """What the search adds to each classifier's held-out accuracy, with 95% intervals."""
    table, is_own = comparison.table, ax is None
    ax, places = chart(ax, "gain in accuracy (points)", ""), np.arange(len(table))
    colours = np.where(_is_helped(comparison), BLUE, MUTED).tolist()
    ax.hlines(places, 100 * table["low"], 100 * table["high"], colours)
    ax.scatter(100 * table["gain"], places, 22, colours, zorder=3)
    ax.axvline(0, color=MUTED, ls=":", lw=1)
    ax.set_yticks(places, _names(comparison))
    ax.set_ylim(len(table) - 0.5, -0.5)
    if is_own:
        ax.set_position((0.27, 0.15, 0.7, 0.83))
    return ax


def _names(comparison: Comparison) -> list[str]:
    pairs = zip(comparison.table["classifier"], comparison.table["transform"], strict=True)
    return [
        classifier if transform == "none" else f"{classifier} + {transform}"
        for classifier, transform in pairs
    ]


def _is_helped(comparison: Comparison) -> np.ndarray:
    return (comparison.is_clear & (comparison.table["gain"] > 0)).to_numpy()


def _methods(comparison: Comparison) -> str:
    return (
        f"We compared {counted(len(comparison.table), 'pairing')} of a "
        "classifier and a rotation for predicting "
        f"{comparison.target} from "
        f"{counted(len(comparison.columns), 'variable')} in {comparison.rows:,} rows, before "
        f"and after genetic selection or weighting as described by Huang et al., using evosift "
        f"{__version__} (seed {comparison.settings['seed']}). "
        f"Accuracy was estimated in {comparison.folds} "
        "stratified outer folds, with the whole search repeated in each. "
        "Gains were tested by Nadeau and Bengio's "
        "corrected resampled t-test, and p-values were adjusted by Holm's method."
    )
