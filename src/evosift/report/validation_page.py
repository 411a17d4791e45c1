"""What the page of a `Validation` shows."""

from typing import Any

import pandas as pd

from evosift.report import finding_text, tables, validation_text
from evosift.report.finding_page import drawn, tested_parts
from evosift.rules.card import model_card
from evosift.study.second_cohort import Validation


def validation_context(result: Validation) -> dict[str, Any]:
    plots, frames = tested_parts(result.tested, {"second cohort": result.scores})
    lines = [
        [*line, shift.index, shift.has_moved]
        for shift in result.shifts
        for line in tables.described(shift.column, (shift.before, shift.after))
    ]
    columns = ["column", "shown as", "training", "second cohort", "stability index", "moved"]
    return {
        "result": result,
        "title": validation_text.headline(result),
        "size": finding_text.size(result.rows, result.groups),
        "verdicts": validation_text.verdicts(result),
        "notes": result.notes,
        "methods": validation_text.methods(result),
        "figures": drawn(plots, result),
        "tables": frames | ({"shifts": pd.DataFrame(lines, columns=columns)} if lines else {}),
        "model_card": model_card,
    }
