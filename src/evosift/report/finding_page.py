"""What the page of a `Finding` shows."""

from typing import Any

from evosift.report import figures, finding_text, treatment_text
from evosift.report.drawing import as_svg
from evosift.rules.card import model_card
from evosift.rules.printing import format_model
from evosift.stats.evidence import THRESHOLD
from evosift.study.finding import Finding


def finding_context(finding: Finding) -> dict[str, Any]:
    held_out, cells, found = finding.held_out, finding.cells, bool(finding.features)
    is_drawn = {
        figures.plot_forest: finding.fit.treatment is not None,
        figures.plot_terms: bool(finding.shapes),
        figures.plot_cells: cells is not None and len(cells.axes) > 1,
        figures.plot_alone: cells is not None,
        figures.plot_roc: found and held_out is not None and "auc" in held_out.model,
        figures.plot_survival: found and held_out is not None and "brier" in held_out.model,
        figures.plot_calibration: found and held_out is not None,
        figures.plot_stability: held_out is not None and bool(found or held_out.chosen),
        figures.plot_front: len(finding.fit.front) > 1,
        figures.plot_progress: len(finding.estimator.history_) > 0,
    }
    return {
        "finding": finding,
        "title": finding_text.headline(finding),
        "notes": [*finding.notes, *finding.fit.searched],
        "methods": finding_text.methods(finding),
        "steady": held_out
        and sum(held_out.chosen.get(name) == len(held_out.folds) for name in finding.features),
        "threshold": THRESHOLD,
        "figures": {plot.__name__: as_svg(plot, finding) for plot, wanted in is_drawn.items() if wanted},
        "text": finding_text,
        "treatment_text": treatment_text,
        "model_card": model_card,
        "format_model": format_model,
    }
