"""The points that a model gives along each of its sloped or stepped columns."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evosift.errors import InputError
from evosift.report.drawing import BLUE, MUTED, ORANGE, chart, sheet, shorten, write
from evosift.study.cells import value_label
from evosift.study.finding import Finding
from evosift.study.shapes import Shape

MOST_PANELS = 10
_COLOURS = (BLUE, ORANGE, "#1b9e6b", "#7b5ea7", MUTED)
_TITLE, _KEY, _PLOT, _TICKS = 0.26, 0.17, 1.15, 0.3
"""Heights, in inches."""
_AXIS = 0.115
"""The share of the width that the points' labels take."""


def plot_terms(finding: Finding, ax: Axes | None = None) -> Axes:
    """A panel for each column or formula, all on one scale. The marks at the foot are its deciles."""
    if not finding.shapes:
        raise InputError(
            "the model has no slope, and no step in a single column, so there are no terms to draw"
        )
    shapes, left_off = finding.shapes[:MOST_PANELS], len(finding.shapes[MOST_PANELS:])
    across = min(2, len(shapes))
    rows = [shapes[start : start + across] for start in range(0, len(shapes), across)]
    heads = [_TITLE + _KEY * max(sum(map(bool, shape.curves)) for shape in row) for row in rows]
    inches = sum(heads) + len(rows) * (_PLOT + _TICKS) + _TITLE * bool(left_off)
    ax = sheet(ax, inches)
    points = np.concatenate([curve for shape in shapes for curve in shape.curves.values()])
    limits = (points.min() - 0.14 * np.ptp(points), points.max() + 0.06 * np.ptp(points))
    top, width = 0.0, (1 - _AXIS) / across
    for row, head in zip(rows, heads, strict=True):
        for place, shape in enumerate(row):
            left = _AXIS + place * width
            _draw_head(ax, shape, left, top, width - 0.03)
            bounds = (left, 1 - (top + head + _PLOT) / inches, width - 0.05, _PLOT / inches)
            panel = chart(ax.inset_axes(bounds), "", "")
            panel.set_ylim(limits)
            panel.tick_params(labelleft=place == 0, labelsize=8)
            _draw_shape(panel, shape)
        top += head + _PLOT + _TICKS
    if left_off:
        write(ax, _AXIS, top + _TITLE / 2, f"and {left_off:,} more", weight="bold")
    return ax


def _draw_head(ax: Axes, shape: Shape, left: float, top: float, room: float) -> None:
    write(ax, left, top + _TITLE / 2, str(shape.column.name), room=room, weight="bold")
    for place, name in enumerate(filter(None, shape.curves)):
        write(ax, left, top + _TITLE + _KEY * (place + 0.3), name, room=room, color=_COLOURS[place], size=8)


def _draw_shape(panel: Axes, shape: Shape) -> None:
    column, values = shape.column, shape.values
    marker = "o" if len(values) <= 12 else None
    panel.axhline(0, color=MUTED, lw=0.8, ls=":")
    for curve, colour in zip(shape.curves.values(), _COLOURS, strict=False):
        panel.plot(values, curve, color=colour, lw=1.8, marker=marker, ms=3.5)
    foot = panel.get_xaxis_transform()
    panel.plot(shape.deciles, np.full(len(shape.deciles), 0.03), "|", color=MUTED, ms=5, transform=foot)
    panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if column.kind == "number":
        is_whole = bool((values == values.round()).all())
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=is_whole))
        return
    ends = values[[0, -1]]
    panel.set_xticks(ends, [shorten(value_label(column, end), 11) for end in ends], parse_math=False)
    for label, side in zip(panel.get_xticklabels(), ("left", "right"), strict=True):
        label.set(horizontalalignment=side)
