"""A finding in plain words, for the terminal and the page alike."""

import re
from collections.abc import Sequence

import numpy as np

from evosift.outcomes.base import Outcome
from evosift.report.phrases import SCORE_NAMES, leading_score, mean, number, p_value, score
from evosift.rules.model import Model
from evosift.rules.printing import score_card
from evosift.stats.evidence import THRESHOLD, corrected_p_value
from evosift.stats.scores import Scores
from evosift.study.cells import Cells
from evosift.study.finding import Finding
from evosift.study.giveaways import Giveaway
from evosift.study.validation import HeldOut
from evosift.wording import counted, joined

_MOST_GIVEAWAYS = 4
_ODDS = ((30, "a billion"), (20, "a million"), (10, "a thousand"), (6.65, "a hundred"), (-np.inf, "20"))


def headline(finding: Finding) -> str:
    covariates, among = finding.settings["covariates"], counted(finding.columns, "column")
    target = finding.outcome.name + (f" beyond {some(covariates)}" if covariates else "")
    firm, weak = len(finding.established), len(finding.features) - len(finding.established)
    if firm:
        more = f", and {weak} more may help" if weak else ""
        return f"{firm} of {among} predict{'s' * (firm == 1)} {target}{more}"
    if weak:
        return f"{weak} of {among} tentatively predict{'s' * (weak == 1)} {target}"
    return f"Nothing found that predicts {target}"


def size(rows: int, groups: int | None) -> str:
    return counted(rows, "row") + (f" in {groups:,} groups" if groups and groups < rows else "")


def evidence(finding: Finding) -> str:
    tail = p_value(corrected_p_value(finding.evidence), "p")
    if not finding.features:
        return (
            f"Corrected for the search, the best candidate has {tail} "
            f"({max(finding.evidence, 0):,.1f} bits of evidence); "
            f"a finding needs 0.05 ({THRESHOLD:.1f} bits)."
        )
    odds = next(words for least, words in _ODDS if finding.evidence >= least)
    return (
        f"Corrected for the search, {tail} ({finding.evidence:,.1f} bits of evidence): "
        f"by chance alone, that happens less than once in {odds} runs."
    ) + " That is for the columns together: none is established by itself." * (
        not finding.full_model.established
    )


def cautions(finding: Finding) -> list[str]:
    """What a reader must know before believing the rest."""
    held_out, found = finding.held_out, []
    if finding.interrupted:
        missing = "" if held_out else ", without held-out figures"
        return [f"Partial result: the run was interrupted. This is the best found so far{missing}."]
    if finding.partial:
        found.append("Partial result: the time limit cut the search short, so a longer run may find more.")
    if held_out and finding.features and not beats_guessing(held_out.model, margin=0):
        found.append(
            "On held-out rows the model is not clearly better than guessing. Confirm it on new data."
        )
    is_blank = not finding.features and not finding.settings["covariates"]
    rivals = (held_out.regression, held_out.all_columns) if held_out else ()
    if is_blank and any(beats_guessing(scores, margin=0.05) for scores in rivals if scores):
        found.append(
            "No short rule was found, but a model on all columns does better than guessing: "
            "the outcome may depend a little on many columns."
        )
    return found


def giveaways(suspects: Sequence[Giveaway]) -> list[str]:
    shown, others = suspects[:_MOST_GIVEAWAYS], [suspect.column for suspect in suspects[_MOST_GIVEAWAYS:]]
    lines = [f"{one.column} nearly gives the outcome away by its {one.by}: {one.detail}." for one in shown]
    return lines + [f"The same goes for {some(others)}."] * bool(others)


def giveaway_advice(suspects: Sequence[Giveaway], target: str) -> str:
    subject, them = ("it is", "the column") if len(suspects) == 1 else ("they are", "the columns")
    return f"If {subject} recorded only after {target} is known, drop {them} from X."


def without_giveaways(finding: Finding) -> str:
    """One sentence on the second model."""
    second = finding.without_giveaways
    assert second is not None
    text = f"Without {some([suspect.column for suspect in finding.giveaways], 'or')}: {headline(second)}"
    return text + (f", with held-out {leading_score(second.held_out.model)}." if second.held_out else ".")


def reach(finding: Finding) -> list[str]:
    """For "nothing found": how large an effect would have been found four times in five."""
    outcome, lines = finding.outcome, []
    for effect in finding.detectable:
        rule = "one column" if effect.columns == 1 else f"{effect.columns} columns together"
        if effect.low is None or effect.high is None:
            lines.append(f"{rule}: too few rows for any such effect")
        elif not outcome.is_rate:
            lines.append(f"{rule}: means of {number(effect.low)} against {number(effect.high)}")
        else:
            lines.append(f"{rule}: rates of {effect.low:.0%} against {effect.high:.0%}")
    return lines


def reach_introduction(finding: Finding) -> str:
    return (
        f"Weaker effects are not ruled out. With {size(finding.rows, finding.groups)}, a rule that splits "
        "the rows in half would usually have been found if the halves differed by about:"
    )


def spread(finding: Finding) -> str:
    """How far the outcome moves: across columns that only matter together, or else with the prediction."""
    cells, tested, covariates = finding.cells, finding.tested, finding.settings["covariates"]
    assert cells is not None

    def words(ends: tuple[float, float]) -> str:
        return " to ".join(mean(end, cells.is_rate) for end in ends)

    if only_together(cells):
        widest = max(_spans_alone(cells), key=np.ptp)
        return (
            f"Depending on {joined(axis.name for axis in cells.axes)}, the {'crude ' * bool(covariates)}"
            f"{cells.measure} runs from {words(cells.span)}. They matter together: by any one alone, it runs "
            f"at most from {words(widest)}."
        )
    if finding.held_out and (alone := finding.held_out.covariates):
        name, own = next(iter(finding.held_out.model.items()))
        return (
            f"Held out, {SCORE_NAMES[name]} is {score(name, own.value)}, against "
            f"{score(name, alone[name].value)} for {some(covariates)} alone."
        )
    if tested is None or (ends := tested.extremes()) is None:
        return ""
    return (
        f"From the fifth of the held-out rows with the lowest predictions to the fifth with the highest, "
        f"the {tested.measure} runs from {words(ends)}."
    )


def only_together(cells: Cells) -> bool:
    """Effects that merely add up would span the sum of their own spans."""
    return bool(np.ptp(_spans_alone(cells), axis=1).sum() < np.ptp(cells.span) / 2)


def _spans_alone(cells: Cells) -> list[tuple[float, float]]:
    return [cells.alone(position).span for position in range(len(cells.axes))]


def crude(finding: Finding) -> str:
    """What the cells leave out."""
    shown = {axis.name for axis in finding.cells.axes} if finding.cells else set()
    others = [column.name for column in finding.full_model.columns if column.name not in shown]
    return f"It is not adjusted for {some(others)}." if others else ""


def full_model(finding: Finding) -> str:
    """How the model behind a bedside score differs from it."""
    full, own = finding.full_model.features, finding.features
    sides = {
        "leaves out": [name for name in full if name not in own],
        "adds": [name for name in own if name not in full],
    }
    changes = joined(f"{verb} {some(names)}" for verb, names in sides.items() if names)
    return "The effects are those of the full model, from which the score was made." + (
        f" The score {changes}." if changes else ""
    )


def compares_tests(model: Model) -> bool:
    """Whether a line has `=` or `!=` beside a test in brackets, which needs explaining."""
    return any(re.search(r"\) !?= |= \(|!=", line.text) for line in score_card(model))


def score_rows(held_out: HeldOut, outcome: Outcome) -> dict[str, Scores]:
    rows = {
        "the score" if held_out.full_model else "this search": held_out.model,
        "the full model": held_out.full_model,
        "covariates alone": held_out.covariates,
        outcome.guess_name: held_out.base_rate,
        "elastic net, all columns": held_out.regression,
        "boosted trees, all columns": held_out.all_columns,
    }
    return {name: scores for name, scores in rows.items() if scores}


def stand_ins(finding: Finding) -> list[str]:
    return [
        f"{name}: {', '.join(f'{other} ({share:.0%})' for other, share in others.items())}"
        for name, others in finding.stand_ins.items()
    ]


def beats_guessing(scores: Scores, margin: float) -> bool:
    guessing = {"auc": 0.5, "concordance": 0.5, "r2": 0.0, "deviance_explained": 0.0}
    return any(scores[name].low > guessing[name] + margin for name in guessing.keys() & scores)


def some(names: list, word: str = "and", most: int = 6) -> str:
    return joined(
        names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"], word
    )
