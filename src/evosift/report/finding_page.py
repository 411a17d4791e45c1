"""What the page of a `Finding` shows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from evosift.report import effect_text, figures, finding_text, tables, treatment_text
from evosift.report.curve_figure import caption, drawn_curves
from evosift.report.drawing import as_svg
from evosift.report.methods_text import methods
from evosift.rules.card import model_card
from evosift.rules.printing import format_model
from evosift.stats.evidence import corrected_p_value
from evosift.stats.scores import Scores
from evosift.study.cells import is_joint
from evosift.study.finding import Finding
from evosift.study.tested import Tested

_MOST_VERDICTS, _FIRST_COLUMNS = 500, 12

Plots = dict[Callable[..., Axes], bool]
"""Whether each is drawn."""


def finding_context(finding: Finding) -> dict[str, Any]:
    held_out, cells, curves = finding.held_out, finding.cells, drawn_curves(finding)
    has_grid = any(map(is_joint, finding.full_model.terms)) and cells is not None and len(cells.axes) > 1
    is_drawn: Plots = {
        figures.plot_cells: has_grid,
        figures.plot_alone: has_grid and cells is not None and finding_text.only_together(cells),
        figures.plot_forest: finding.fit.treatment is not None,
        figures.plot_front: len(finding.fit.front) > 1,
    }
    frames, treatment = _tables(finding), finding.fit.treatment
    if held_out and finding.tested:
        plots, more = tested_parts(finding.tested, finding_text.score_rows(held_out, finding.outcome))
        is_drawn |= plots if finding.features else {}
        frames |= more if finding.features else {"performance": more["performance"]}
    curve_figures = {
        f"plot_curve_{which + 1}": as_svg(figures.plot_curve, finding, None, which)
        for which in range(len(curves))
    }
    names = {column.name for column in finding.full_model.columns}
    # The curves show the rest, with their bands.
    shapes = tuple(
        shape
        for shape in finding.shapes
        if shape.column.name not in names or (len(shape.curves) > 1 and finding.outcome.channels == 1)
    )
    curve_figures |= drawn({figures.plot_terms: bool(shapes)}, replace(finding, shapes=shapes))
    return {
        "finding": finding,
        "title": f"The effect of {treatment.column} on {finding.outcome.name}"
        if treatment
        else finding_text.headline(finding),
        "notes": [*finding.notes, *finding.fit.searched],
        "methods": methods(finding),
        "steady": held_out
        and sum(held_out.chosen.get(name) == len(held_out.folds) for name in finding.features),
        "p_value": corrected_p_value(finding.evidence),
        "figures": drawn(is_drawn, finding) | curve_figures,
        "curves": [(curve.column.name, caption(curve)) for curve in curves],
        "tables": frames,
        "most_verdicts": _MOST_VERDICTS,
        "first_lines": _first_lines(finding, frames["table1"]) if finding.table_one else 0,
        "text": finding_text,
        "treatment_text": treatment_text,
        "effect_text": effect_text,
        "model_card": model_card,
        "format_model": format_model,
    }


def tested_parts(tested: Tested, rows: Mapping[str, Scores]) -> tuple[Plots, dict[str, pd.DataFrame]]:
    """The figures and tables that held-out rows and a second cohort both get."""
    scores = next(iter(rows.values()))
    plots: Plots = {
        figures.plot_roc: "auc" in scores,
        figures.plot_survival: "brier" in scores,
        figures.plot_calibration: True,
        figures.plot_net_benefit: bool(tested.decisions),
    }
    decisions = {"decisions": tables.decisions(tested.decisions)} if tested.decisions else {}
    return plots, {"performance": tables.performance(rows), **decisions}


def drawn(plots: Plots, result: Any) -> dict[str, str]:
    return {plot.__name__: as_svg(plot, result) for plot, is_wanted in plots.items() if is_wanted}


def _tables(finding: Finding) -> dict[str, pd.DataFrame]:
    frames = {"verdicts": tables.verdicts(finding)}
    if finding.effects:
        frames["effects"] = tables.effects(finding)
    if finding.fit.treatment:
        frames["treatment"] = treatment_text.frame(finding.fit.treatment)
    if finding.table_one:
        frames["table1"] = tables.table_one(finding.table_one)
    if scale := finding.fit.model.scale:
        frames["score"] = pd.DataFrame(map(vars, scale.tallies))
    return frames


def _first_lines(finding: Finding, table: pd.DataFrame) -> int:
    """How much of Table 1 is not folded away: the model's columns, and a few more."""
    column_number = (table["column"] != table["column"].shift()).cumsum() - 1
    return int((column_number <= max(len(finding.full_model.columns), _FIRST_COLUMNS)).sum())
