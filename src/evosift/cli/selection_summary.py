"""A selection as text for the terminal."""

from evosift.cli.paragraphs import giveaways, score_table, stability, wrapped
from evosift.data.usable import left_out_notes
from evosift.report.finding_text import size
from evosift.study.selection import Selection
from evosift.wording import counted


def summarise(selection: Selection) -> str:
    folds, target = len(selection.folds), selection.outcome.name
    doubt = f"Nothing found: on held-out rows, the selection predicts {target} no better than chance."
    headline = (
        f"Selected {len(selection.features):,} of {counted(selection.columns, 'column')} to predict {target} "
        f"with {selection.settings['model']} ({size(selection.rows, selection.folds.unit_count)}): "
        + ", ".join(map(str, selection.features))
    )
    paragraphs = [
        giveaways(selection.giveaways, target),
        wrapped([headline] if selection.beats_chance else [doubt, headline]),
        score_table(f"Held out ({folds} folds, 95% intervals)", selection.scores),
        stability(selection.features, selection.chosen, folds),
        wrapped([*selection.notes, *left_out_notes(selection.left_out)]),
    ]
    return "\n\n".join(filter(None, paragraphs))
