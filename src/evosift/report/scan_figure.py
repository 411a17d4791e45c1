"""A picture of a scan: the best combinations, their evidence, and where on the genome their members lie."""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evosift.errors import InputError
from evosift.files import replacing
from evosift.stats.evidence import THRESHOLD
from evosift.wording import printable

FOUND, UNPROVEN = "#1f6fb2", "#a0a7ad"
LONGEST_NAME, ROWS_DRAWN = 24, 20
WIDTH_INCHES, QQ_INCHES = 9, 4


def plot_scan(table: pd.DataFrame, top: int = ROWS_DRAWN, ax: Axes | None = None) -> Axes:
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
        ax = Figure(figsize=(WIDTH_INCHES, _height(best)), layout="constrained").subplots()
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


def plot_qq(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the p-values of a scan's variants, each tested alone after adjustment, against those of chance.

    Parameters
    ----------
    table
        What `scan` returned, for 100 or more variants.
    ax
        Axes to draw on. By default they belong to a new figure.
    """
    if table.attrs.get("inflation") is None:
        raise InputError("a QQ plot needs the table that `scan` returned for 100 or more common variants")
    if ax is None:
        ax = Figure(figsize=(QQ_INCHES, QQ_INCHES), layout="constrained").subplots()
    points = table.attrs["qq"]
    ax.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=0.8)
    ax.scatter(points["expected"], points["observed"], s=12, color=FOUND, zorder=3)
    ax.set(xlabel="Expected -log10 p", ylabel="Observed -log10 p", xlim=0, ylim=0)
    ax.set_title(f"Single variants: inflation {table.attrs['inflation']:.2f}", loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save_scan_figure(table: pd.DataFrame, path: Path) -> None:
    """Write `plot_scan`, and any `plot_qq` under it, as PNG, SVG or PDF, the same bytes each time."""
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix.lower())
    heights = [_height(table.head(ROWS_DRAWN)), *[QQ_INCHES] * (table.attrs.get("inflation") is not None)]
    figure = Figure(figsize=(WIDTH_INCHES, sum(heights)), layout="constrained")
    axes = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    plot_scan(table, ax=axes[0])
    if len(axes) > 1:
        plot_qq(table, axes[1])
    with matplotlib.rc_context({"svg.hashsalt": "evosift"}), replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=150, metadata=undated)


def _height(best: pd.DataFrame) -> float:
    return 1.5 + 0.27 * len(best)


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
