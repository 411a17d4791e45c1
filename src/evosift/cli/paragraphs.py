"""The paragraphs that the summaries of a finding and of a selection share."""

import textwrap
from collections.abc import Hashable, Iterable, Mapping, Sequence

from evosift.cli.flags import with_flags
from evosift.report import finding_text as text
from evosift.report.effect_text import explanation, with_interval
from evosift.report.phrases import SCORE_NAMES, has_width, percent, score
from evosift.rules.model import Effect
from evosift.stats.decisions import Decision
from evosift.stats.scores import Estimate, Scores
from evosift.study.giveaways import Giveaway

WIDTH = 100
_OTHERS_SHOWN = 5


def score_table(title: str, rows: Mapping[str, Scores]) -> str:
    names = list(next(iter(rows.values())))
    cells = [[title, *(SCORE_NAMES[name] for name in names)]]
    cells += [
        [f"  {label}", *(with_ends(name, scores[name]) for name in names)] for label, scores in rows.items()
    ]
    return aligned(cells)


def effect_table(effects: Sequence[Effect]) -> str:
    if not effects:
        return ""
    cells = [["Effects (95% intervals)", effects[0].measure, ""]]
    for effect in effects:
        figures = with_interval(effect.measure, effect.value, effect.low, effect.high)
        cells.append([f"  {effect.term}", figures, f"[{effect.standing}]"])
    return f"{aligned(cells)}\n{wrapped([' '.join(explanation(effects))])}"


def decision_table(title: str, decisions: Sequence[Decision]) -> str:
    cells = [[title, "flagged", "sensitivity", "specificity", "PPV", "NPV"]]
    for row in decisions:
        shares = (row.sensitivity, row.specificity, row.ppv, row.npv)
        figures = (percent(one.value) if one else "-" for one in shares)
        cells.append([f"  {100 * row.threshold:g}%", percent(row.flagged), *figures])
    return aligned(cells) if decisions else ""


def aligned(cells: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def with_ends(name: str, estimate: Estimate) -> str:
    value, low, high = (score(name, end) for end in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low}, {high})" if has_width(name, estimate) else value


def giveaways(suspects: Sequence[Giveaway], target: str) -> str:
    lines = [f"Warning: {line}" for line in text.giveaways(suspects)]
    return wrapped([*lines, text.giveaway_advice(suspects, target)]) if lines else ""


def stability(features: Sequence[Hashable], chosen: Mapping[Hashable, int], folds: int) -> str:
    others = [name for name in chosen if name not in features]
    lists = {"Folds that chose each column": features, "Chosen only in folds": others[:_OTHERS_SHOWN]}
    lines = [
        f"{title}: " + ", ".join(f"{name} {chosen.get(name, 0)}/{folds}" for name in names)
        for title, names in lists.items()
        if names
    ]
    if len(others) > _OTHERS_SHOWN:
        lines[-1] += f" and {len(others) - _OTHERS_SHOWN} more"
    return wrapped(lines)


def wrapped(sentences: Iterable[str], indent: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        WIDTH, indent, indent + "  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(with_flags(sentence)) for sentence in sentences)
