"""The outcome in each cell of the columns that act together, and by each of them alone."""

from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from evosift.errors import InputError
from evosift.report.drawing import INK, LETTERS, MUTED, Bar, draw_bars, sheet, shorten, write
from evosift.report.phrases import number
from evosift.study.cells import Axis, Cells
from evosift.study.finding import Finding

_COLOURS = LinearSegmentedColormap.from_list("below_to_above", ["#5b9bd5", "#f3f2ef", "#f08f4a"])
_LABELS = 0.3
"""The share of the width that the rows' labels take."""
_HEAD, _TITLE, _ROW = 0.68, 0.3, 0.4
"""Heights, in inches."""


def plot_cells(finding: Finding, ax: Axes | None = None) -> Axes:
    """A grid of the outcome's rate or mean, with the number of rows, coloured by distance from the whole."""
    cells = _cells(finding)
    if len(cells.axes) == 1:
        return plot_alone(finding, ax)
    across = min(range(len(cells.axes)), key=lambda at: _awkwardness_across(cells.axes[at]))
    *outer, down = sorted(set(range(len(cells.axes))) - {across}, key=lambda at: len(cells.axes[at].levels))
    means, rows = (array.transpose(*outer, down, across) for array in (cells.means, cells.rows))
    blocks = [block for block in product(*map(range, rows.shape[:-2])) if rows[block].any()]
    ax = sheet(ax, _HEAD + _TITLE * len(blocks) * len(outer) + _ROW * rows.any(axis=-1).sum() + 0.03)
    _draw_head(ax, cells.axes[across], cells.axes[down])
    top = _HEAD
    for block in blocks:
        for axis, level in zip((cells.axes[at] for at in outer), block, strict=True):
            title = f"{shorten(str(axis.name), 26)}: {axis.levels[level]}"
            write(ax, 0.005, top + 0.6 * _TITLE, title, weight="bold")
            top += _TITLE
        for label, row_means, counts in zip(cells.axes[down].levels, means[block], rows[block], strict=True):
            if counts.any():
                _draw_row(ax, top, label, row_means, counts, cells)
                top += _ROW
    return ax


def plot_alone(finding: Finding, ax: Axes | None = None) -> Axes:
    """The outcome's rate or mean by each of those columns alone. The dotted line is that of all rows."""
    cells = _cells(finding)
    bars: list[Bar | str] = []
    for position, axis in enumerate(cells.axes):
        alone = cells.alone(position)
        bars.append(str(axis.name))
        bars += [
            Bar(level, mean, f"{_value(mean, cells)}  n={rows:,}", "#8793a3")
            for level, mean, rows in zip(axis.levels, alone.means, alone.rows, strict=True)
            if not np.isnan(mean)
        ]
    limits = (0, 1) if cells.is_rate else (min(0, np.nanmin(cells.means)), np.nanmax(cells.means))
    return draw_bars(ax, bars, limits, cells.overall)


def _draw_head(ax: Axes, across: Axis, down: Axis) -> None:
    width = (1 - _LABELS) / len(across.levels)
    write(
        ax, (1 + _LABELS) / 2, 0.16, str(across.name), room=1 - _LABELS, lines=2, ha="center", weight="bold"
    )
    write(
        ax,
        _LABELS - 0.02,
        _HEAD - 0.24,
        str(down.name),
        room=_LABELS - 0.02,
        lines=3,
        ha="right",
        weight="bold",
    )
    for place, level in enumerate(across.levels):
        x = _LABELS + width * (place + 0.5)
        write(ax, x, _HEAD - 0.18, level, room=0.97 * width, lines=2, ha="center")


def _draw_row(ax: Axes, top: float, label: str, means: np.ndarray, counts: np.ndarray, cells: Cells) -> None:
    write(ax, _LABELS - 0.02, top + _ROW / 2, label, room=_LABELS - 0.02, lines=2, ha="right")
    width = (1 - _LABELS) / len(means)
    reach = max(np.nanmax(np.abs(cells.means - cells.overall)), 1e-300)
    for place, (mean, count) in enumerate(zip(means, counts, strict=True)):
        left = _LABELS + width * place
        if np.isnan(mean):
            write(ax, left + width / 2, top + _ROW / 2, "none", ha="center", color=MUTED, size=8)
            continue
        colour = _COLOURS(0.5 + (mean - cells.overall) / (2 * reach))
        ax.add_artist(Rectangle((left, top), width, _ROW, facecolor=colour, edgecolor="white", linewidth=2))
        write(ax, left + width / 2, top + 0.14, _value(mean, cells), ha="center", weight="bold", size=10)
        write(ax, left + width / 2, top + 0.29, f"n={count:,}", ha="center", color=INK, size=8)


def _awkwardness_across(axis: Axis) -> tuple[int, int]:
    """Of the axes whose labels fit side by side, the one with most levels gives the shortest grid."""
    return max(len(axis.levels) * max(7, *map(len, axis.levels)), LETTERS), -len(axis.levels)


def _value(mean: float, cells: Cells) -> str:
    return f"{mean:.0%}" if cells.is_rate else number(float(f"{mean:.3g}"), compact=True)


def _cells(finding: Finding) -> Cells:
    if finding.cells is None:
        raise InputError("nothing was found, so there are no cells to draw")
    return finding.cells
