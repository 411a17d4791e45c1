"""What the page of a `Selection` shows."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from evosift.data.usable import left_out_notes
from evosift.report import finding_text
from evosift.report.drawing import BLUE, MUTED, ORANGE, as_svg, chart, legend
from evosift.report.figures import draw_stability
from evosift.report.phrases import leading_score
from evosift.study.selection import Selection
from evosift.version import __version__
from evosift.wording import counted, joined


def selection_context(selection: Selection) -> dict[str, Any]:
    kept = f"{len(selection.features):,} of {counted(selection.columns, 'column')}"
    return {
        "selection": selection,
        "title": f"{kept} chosen to predict {selection.outcome.name}"
        if selection.beats_chance
        else f"Nothing found that predicts {selection.outcome.name}",
        "notes": [*selection.notes, *left_out_notes(selection.left_out)],
        "methods": _methods(selection),
        "scores": selection.scores,
        "stability": as_svg(draw_stability, None, selection.features, selection.chosen, len(selection.folds)),
        "front": as_svg(_restyled, selection.selector.plot_front, "columns"),
        "progress": as_svg(_restyled, selection.selector.plot_history, "generation"),
        "text": finding_text,
    }


def _restyled(plot: Callable[[Axes], Axes], x_label: str) -> Axes:
    """One of the selector's own plots, in the page's style."""
    ax = chart(None, x_label, "score in the search")
    ax.set_prop_cycle(color=[BLUE, ORANGE, MUTED])
    return legend(plot(ax))


def _methods(selection: Selection) -> str:
    settings, rival = selection.settings, selection.all_columns
    return (
        f"We selected among {counted(selection.columns, 'candidate variable')} in "
        f"{finding_text.size(selection.rows, selection.folds.unit_count)} "
        f"to predict {selection.outcome.name} "
        f"with the model '{settings['model']}', using the genetic algorithm of evosift {__version__} "
        f"(seed {settings['seed']}) with cross-validated {settings['scoring']} as its fitness. "
        f"It chose {joined(selection.features)}. Performance was "
        f"estimated in {len(selection.folds)} stratified "
        f"outer folds, with the whole selection repeated in each: {leading_score(selection.held_out)}."
        + (f" The same model on all variables reached {leading_score(rival)}." if rival else "")
    )
