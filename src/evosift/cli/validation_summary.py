"""A second cohort's result as text for the terminal."""

from evosift.cli.paragraphs import aligned, decision_table, with_ends, wrapped
from evosift.report import validation_text as text
from evosift.report.finding_text import size
from evosift.report.phrases import SCORE_NAMES
from evosift.report.tables import described
from evosift.study.second_cohort import Validation


def summarise(result: Validation) -> str:
    figures = [[f"  {SCORE_NAMES[name]}", with_ends(name, one)] for name, one in result.scores.items()]
    moved = [
        [f"  {name}", *cells]
        for shift in result.shifts
        if shift.has_moved
        for name, *cells in described(shift.column, (shift.before, shift.after))
    ]
    paragraphs = [
        wrapped([f"{text.headline(result)} ({size(result.rows, result.groups)}).", *text.verdicts(result)]),
        aligned([["With 95% intervals", ""], *figures]),
        decision_table("Acting above a risk of", result.tested.decisions),
        aligned([["Columns that moved", "", "training", "second cohort"], *moved]) if moved else "",
        wrapped(result.notes),
    ]
    return "\n\n".join(filter(None, paragraphs))
