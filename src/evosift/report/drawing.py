"""What all figures share: their size, colours and labels, and their conversion to SVG."""

import io
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evosift.report.phrases import number
from evosift.wording import printable

INK, MUTED, FAINT, BLUE, ORANGE = "#1c2430", "#5b6675", "#dde2e8", "#2166ac", "#d6600f"
WIDTH = 4.2
"""Inches. At this width, 9-point text is still readable on a phone."""
LETTERS = 53
"""How many letters fit across a figure."""


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    note: str
    colour: Any = BLUE


def chart(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    """Style `ax`, or new axes on a figure that pyplot does not know of."""
    ax = ax or Figure(figsize=(WIDTH, 3.1)).add_axes((0.155, 0.15, 0.81, 0.765))
    ax.set_xlabel(shorten(x_label, 40), color=MUTED, size=9.5, parse_math=False)
    ax.set_ylabel(shorten(y_label, 28), color=MUTED, size=9.5, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT)
    ax.tick_params(labelsize=9, labelcolor=MUTED, length=0)
    ax.grid(color=FAINT, linewidth=0.5)
    ax.set_axisbelow(True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(lambda value, _: number(value, compact=True))
    return ax


def sheet(ax: Axes | None, inches: float) -> Axes:
    """Blank axes, on which x runs from 0 to 1 and y down from 0 to `inches`."""
    ax = ax or Figure(figsize=(WIDTH, inches)).add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, 1), ylim=(inches, 0))
    ax.set_axis_off()
    return ax


def write(
    ax: Axes, x: float, y: float, text: str, *, room: float = 0.98, lines: int = 1, **look: Any
) -> None:
    """Write users' text as it is, wrapped and cut to fit `room`, a share of the figure's width."""
    letters = LETTERS * room / (1.15 if "weight" in look else 1)
    parts = _wrap(printable(text), int(letters * len(text) / (_width(text) or 1)), lines)
    look = {"size": 9, "color": INK, **look}
    for place, part in enumerate(parts):
        at = y + (place - (len(parts) - 1) / 2) * 0.145
        ax.text(x, at, shorten(part, letters), parse_math=False, va="center", **look)


def shorten(text: str, letters: float) -> str:
    text = printable(text)
    if _width(text) <= letters:
        return text
    text = text[: int(2 * letters)]
    while text and _width(text + "…") > letters:
        text = text[:-1]
    return text + "…"


def legend(ax: Axes) -> Axes:
    """In a row above the axes, where it can hide no data."""
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, fontsize=9,
        borderaxespad=0, handlelength=1.4, handletextpad=0.5, columnspacing=1.2,
    )  # fmt: skip
    return ax


def draw_bars(
    ax: Axes | None, rows: Sequence[Bar | str], limits: tuple[float, float], mark: float | None = None
) -> Axes:
    """Labelled horizontal bars, with headings among them and a dashed line at `mark`."""
    step, start, span = 0.3, 0.38, 0.32
    ax = sheet(ax, step * len(rows) + 0.08)

    def length(value: float) -> float:
        return span * (value - limits[0]) / (limits[1] - limits[0] or 1)

    for place, row in enumerate(rows):
        y = step * (place + 0.6)
        if isinstance(row, str):
            write(ax, 0.005, y, row, weight="bold")
            continue
        write(ax, start - 0.02, y, row.label, room=start - 0.02, lines=2, ha="right")
        ax.barh([y, y], [span, length(row.value)], 0.17, start, color=["#eef1f4", row.colour])
        write(ax, start + span + 0.02, y, row.note, color=MUTED, size=8.5)
        if mark is not None:
            ax.plot([start + length(mark)] * 2, [y - step / 2, y + step / 2], ":", color=INK, linewidth=1)
    return ax


def as_svg(plot: Callable[..., Axes], *arguments: Any) -> str:
    """Draw a figure for a page: the same bytes on every run, whatever the user's matplotlib settings."""
    text = io.StringIO()
    with (
        style.context(["default", {"svg.fonttype": "none", "svg.hashsalt": "evosift"}]),
        warnings.catch_warnings(),
    ):
        # The browser draws the text, with fonts that matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = plot(*arguments).get_figure(root=True)
        assert figure is not None
        figure.savefig(
            text,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _wrap(text: str, letters: int, lines: int) -> list[str]:
    """Break at spaces, hyphens and underscores. The last line takes whatever is left."""
    marked = text.replace("_", "_\t")
    parts = textwrap.wrap(
        marked, letters + 1, expand_tabs=False, replace_whitespace=False, drop_whitespace=False
    )
    parts = [part.replace("\t", "").strip() for part in (*parts[: lines - 1], "".join(parts[lines - 1 :]))]
    return [part for part in parts if part]


def _width(text: str) -> float:
    """In ordinary letters, as the widest of the usual fonts sets them."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.7
    if letter in "fijlrt .,:;'!|/()[]-":
        return 0.62
    return 1.0 if letter.isascii() and (letter.islower() or letter.isdigit() or letter == "_") else 1.3
