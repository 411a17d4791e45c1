"""A finding as text for the terminal."""

import textwrap
from collections.abc import Hashable, Iterable, Mapping, Sequence

from evosift.data.usable import left_out_notes
from evosift.report import finding_text as text
from evosift.report.phrases import SCORE_NAMES, has_width, score
from evosift.study.association import Giveaway
from evosift.study.finding import Finding
from evosift.study.scores import Estimate, Scores

WIDTH = 100
_OTHERS_SHOWN = 5


def summarise(finding: Finding) -> str:
    """Paragraphs, the most important first. Rules are never wrapped, so that they can be copied."""
    paragraphs = [wrapped(text.cautions(finding)), giveaways(finding.giveaways, finding.outcome.name)]
    if second := finding.without_giveaways:
        paragraphs += [wrapped([text.without_giveaways(finding)]), _indented(second.rule)]
    paragraphs += _found(finding) if finding.features else _nothing(finding)
    if held_out := finding.held_out:
        title = f"Held out ({len(held_out.folds)} folds, 95% intervals)"
        paragraphs += [
            score_table(title, text.score_rows(held_out)),
            stability(finding.features, held_out.chosen, len(held_out.folds)),
        ]
    if finding.stand_ins:
        paragraphs.append(
            "Could stand in (share of variation explained):\n" + wrapped(text.stand_ins(finding), "  ")
        )
    paragraphs.append(wrapped([*finding.notes, *left_out_notes(finding.left_out), *finding.fit.searched]))
    return "\n\n".join(filter(None, paragraphs))


def score_table(title: str, rows: Mapping[str, Scores]) -> str:
    names = list(next(iter(rows.values())))
    cells = [[title, *(SCORE_NAMES[name] for name in names)]]
    cells += [
        [f"  {label}", *(_estimate(name, scores[name]) for name in names)] for label, scores in rows.items()
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _estimate(name: str, estimate: Estimate) -> str:
    value, low, high = (score(name, end) for end in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low}, {high})" if has_width(name, estimate) else value


def giveaways(suspects: Sequence[Giveaway], target: str) -> str:
    lines = [f"Warning: {line}" for line in text.giveaways(suspects)]
    return wrapped([*lines, text.giveaway_advice(suspects, target)]) if lines else ""


def _found(finding: Finding) -> list[str]:
    assert finding.cells is not None
    opening = "With every column: " if finding.without_giveaways else ""
    tentative = [name for name in finding.features if name not in finding.established]
    lists = {"Established": finding.established, "Tentative": tentative}
    return [
        wrapped(
            [f"{opening}{text.headline(finding)} ({text.size(finding.rows, finding.groups)})."]
            + [f"{title}: {', '.join(map(str, names))}" for title, names in lists.items() if names]
        ),
        _indented(finding.rule),
        wrapped([text.together(finding.cells), text.evidence(finding)]),
    ]


def _nothing(finding: Finding) -> list[str]:
    unproven, reach = finding.fit.unproven, wrapped(text.reach(finding), "  ")
    return [
        wrapped([f"{text.headline(finding)}, among {finding.columns:,} columns.", text.evidence(finding)]),
        f"Best candidate, unproven (it could be chance):\n{_indented(unproven)}" if unproven else "",
        f"{wrapped([text.reach_introduction(finding)])}\n{reach}" if reach else "",
    ]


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
    return "\n".join(map(wrapper.fill, sentences))


def _indented(block: str) -> str:
    return textwrap.indent(block, "    ")
