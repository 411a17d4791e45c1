"""A picture of a scan: the best combinations, their evidence, and where on the genome their members lie."""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evosift.files import replacing
from evosift.stats.evidence import THRESHOLD
from evosift.wording import printable

FOUND, UNPROVEN = "#1f6fb2", "#a0a7ad"
LONGEST_NAME = 24


def plot_scan(table: pd.DataFrame, top: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the evidence of a scan's best combinations against the threshold for a finding.

    Parameters
    ----------
    table
        What `scan` returned.
    top
        How many rows to draw.
    ax
        Axes to draw on. By default they belong to a new figure, `ax.figure`, which pyplot does not know of.
    """
    best = table.head(top)
    if ax is None:
        ax = Figure(figsize=(9, 1.5 + 0.27 * len(best)), layout="constrained").subplots()
    evidence, rows = best["evidence"].to_numpy(float), np.arange(len(best))
    colours = np.where(evidence > THRESHOLD, FOUND, UNPROVEN)
    ax.grid(axis="y", color="#e6e9eb")
    ax.scatter(evidence, rows, c=colours, zorder=3)
    ax.axvline(THRESHOLD, color="black", linestyle="--", linewidth=0.8)
    ax.set_yticks(rows, _labels(best), parse_math=False, fontsize=9)
    ax.set_ylim(max(len(best), 1) - 0.4, -0.6)
    ax.set_xlabel(f"Evidence in bits (a finding is above {THRESHOLD:.1f})")
    ax.set_title("Best combinations" + (" of a partial scan" if "partial" in table else ""), loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save_scan_figure(table: pd.DataFrame, path: Path) -> None:
    """Write `plot_scan` as PNG, SVG or PDF, the same bytes each time."""
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix.lower())
    figure = plot_scan(table).figure.figure
    with matplotlib.rc_context({"svg.hashsalt": "evosift"}), replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=150, metadata=undated)


def _labels(table: pd.DataFrame) -> list[str]:
    places = [name.removeprefix("feature_") for name in table.columns if name.startswith("feature_")]
    return [" + ".join(_member(row, place) for place in places) for _, row in table.iterrows()]


def _member(row: pd.Series, place: str) -> str:
    name = printable(str(row[f"feature_{place}"]))
    if len(name) > LONGEST_NAME:
        name = name[: LONGEST_NAME - 3] + "..."
    if f"position_{place}" not in row:
        return name
    return f"{name} ({row[f'chromosome_{place}']}:{row[f'position_{place}']})"
