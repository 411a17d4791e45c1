"""A finding in plain words, for the terminal and the page alike."""

from collections.abc import Sequence

import numpy as np

from evosift.outcomes.base import Outcome
from evosift.report import treatment_text
from evosift.report.phrases import leading_score, number
from evosift.stats.evidence import THRESHOLD
from evosift.stats.scores import Scores
from evosift.study.cells import Cells
from evosift.study.finding import Finding
from evosift.study.giveaways import Giveaway
from evosift.study.validation import TREES, HeldOut
from evosift.version import __version__
from evosift.wording import counted, joined

_MOST_GIVEAWAYS = 4
_ODDS = ((30, "a billion"), (20, "a million"), (10, "a thousand"), (6.65, "a hundred"), (-np.inf, "20"))


def headline(finding: Finding) -> str:
    covariates, among = finding.settings["covariates"], counted(finding.columns, "column")
    target = finding.outcome.name + (f" beyond {_some(covariates)}" if covariates else "")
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
    bits = f"{finding.evidence:,.1f} bits"
    if not finding.features:
        return f"The best evidence is {bits}, after paying for the search; a finding needs {THRESHOLD:.1f}."
    odds = next(words for least, words in _ODDS if finding.evidence >= least)
    return (
        f"The evidence is {bits}, after paying for the search: "
        f"chance alone reaches that less than once in {odds} runs."
    )


def cautions(finding: Finding) -> list[str]:
    """What a reader must know before believing the rest."""
    held_out, found = finding.held_out, []
    if finding.interrupted:
        missing = "" if held_out else ", without held-out figures"
        return [f"Partial result: the run was interrupted. This is the best found so far{missing}."]
    if finding.partial:
        found.append("Partial result: the time limit cut the search short, so a longer run may find more.")
    if held_out and finding.features and not _beats_guessing(held_out.model, margin=0):
        found.append(
            "On held-out rows the model is not clearly better than guessing. Confirm it on new data."
        )
    is_blank = not finding.features and not finding.settings["covariates"]
    if held_out and is_blank and held_out.all_columns and _beats_guessing(held_out.all_columns, margin=0.05):
        found.append(
            "No short rule was found, but a forest on all columns does better than guessing: "
            "the outcome may depend a little on many columns."
        )
    return found


def giveaways(suspects: Sequence[Giveaway]) -> list[str]:
    shown, others = suspects[:_MOST_GIVEAWAYS], [suspect.column for suspect in suspects[_MOST_GIVEAWAYS:]]
    lines = [f"{one.column} nearly gives the outcome away by its {one.by}: {one.detail}." for one in shown]
    return lines + [f"The same goes for {_some(others)}."] * bool(others)


def giveaway_advice(suspects: Sequence[Giveaway], target: str) -> str:
    subject, them = ("it is", "the column") if len(suspects) == 1 else ("they are", "the columns")
    return f"If {subject} recorded only after {target} is known, drop {them} from X."


def without_giveaways(finding: Finding) -> str:
    """One sentence on the second model."""
    second = finding.without_giveaways
    assert second is not None
    text = f"Without {_some([suspect.column for suspect in finding.giveaways], 'or')}: {headline(second)}"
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


def together(cells: Cells) -> str:
    """How far the outcome moves across the cells and, if that is much less, by any one column."""

    def words(ends: tuple[float, float]) -> str:
        return " to ".join(f"{end:.0%}" if cells.is_rate else number(end) for end in ends)

    names = joined(axis.name for axis in cells.axes)
    text = f"Depending on {names}, the {cells.measure} runs from {words(cells.span)}."
    alone = [cells.alone(position).span for position in range(len(cells.axes))]
    # Effects that merely add up would span the sum of their own spans.
    if np.ptp(alone, axis=1).sum() < np.ptp(cells.span) / 2:
        widest = max(alone, key=lambda ends: ends[1] - ends[0])
        text += f" They matter together: by any one alone, it runs at most from {words(widest)}."
    return text


def score_rows(held_out: HeldOut, outcome: Outcome) -> dict[str, Scores]:
    rows = {
        "this search": held_out.model,
        "covariates alone": held_out.covariates,
        outcome.guess_name: held_out.base_rate,
        "forest on all columns": held_out.all_columns,
    }
    return {name: scores for name, scores in rows.items() if scores}


def stand_ins(finding: Finding) -> list[str]:
    return [
        f"{name}: {', '.join(f'{other} ({share:.0%})' for other, share in others.items())}"
        for name, others in finding.stand_ins.items()
    ]


def methods(finding: Finding) -> str:
    """A paragraph for a paper."""
    settings, held_out = finding.settings, finding.held_out
    sentences = [
        f"We searched {counted(finding.columns, 'candidate variable')} in "
        f"{size(finding.rows, finding.groups)} for those that predict "
        f"{finding.outcome.name}, using evosift {__version__} (seed {settings['seed']}).",
        f"The model is a {finding.outcome.model_name} with at most {settings['max_conditions']} conditions.",
        "Its terms (slopes, bends, steps, categories, products, formulas and Boolean rules) were chosen by a "
        "genetic algorithm.",
        f"The analysis was adjusted for {joined(settings['covariates'])}." if settings["covariates"] else "",
        "Rows were weighted." if finding.weights is not None else "",
        "Each term was given a score test against the others, with a saddlepoint tail and a weighted "
        "Bonferroni correction for every term that could have been tried.",
        "Evidence is -log2 of the corrected p-value; "
        f"a finding required {THRESHOLD:.1f} bits (a family-wise error rate of at most 5%).",
        f"The model used {joined(finding.features)} ({finding.evidence:,.1f} bits)."
        if finding.features
        else f"No term reached that threshold (best: {finding.evidence:,.1f} bits).",
        treatment_text.methods(finding.fit.treatment) if finding.fit.treatment else "",
        "The search was stopped early." if finding.partial else "",
    ]
    if held_out:
        grouping = ", keeping groups whole" if finding.groups else ""
        forest = held_out.all_columns
        sentences += [
            f"Performance was estimated by {len(held_out.folds)}-fold stratified cross-validation{grouping}, "
            f"with the whole search repeated in each fold: {leading_score(held_out.model)}.",
            f"A {TREES}-tree random forest on all variables reached {leading_score(forest)}."
            if forest
            else "",
        ]
    if second := finding.without_giveaways:
        names = _some([suspect.column for suspect in finding.giveaways])
        result = f": {leading_score(second.held_out.model)}" if second.held_out else ""
        sentences.append(
            f"As {names} nearly determined the outcome, the analysis was repeated on the rest{result}."
        )
    return " ".join(filter(None, sentences))


def _beats_guessing(scores: Scores, margin: float) -> bool:
    guessing = {"auc": 0.5, "concordance": 0.5, "r2": 0.0, "deviance_explained": 0.0}
    return any(scores[name].low > guessing[name] + margin for name in guessing.keys() & scores)


def _some(names: list, word: str = "and", most: int = 6) -> str:
    return joined(
        names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"], word
    )
