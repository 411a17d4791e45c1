"""A finding as text for the terminal."""

import textwrap

from evosift.cli.paragraphs import decision_table, effect_table, giveaways, score_table, stability, wrapped
from evosift.cli.treatment_summary import treatment_paragraphs
from evosift.report import finding_text as text
from evosift.study.finding import Finding


def summarise(finding: Finding) -> str:
    """Paragraphs, the most important first. Rules are never wrapped, so that they can be copied."""
    paragraphs = [wrapped(text.cautions(finding)), giveaways(finding.giveaways, finding.outcome.name)]
    if second := finding.without_giveaways:
        paragraphs += [wrapped([text.without_giveaways(finding)]), _indented(second.rule)]
    paragraphs += treatment_paragraphs(finding)
    paragraphs += _found(finding) if finding.features else _nothing(finding)
    paragraphs.append(wrapped([text.full_model(finding)]) if finding.fit.model.scale else "")
    paragraphs.append(effect_table(finding.effects))
    if held_out := finding.held_out:
        decisions = finding.tested.decisions if finding.tested and finding.features else ()
        title = f"Held out ({len(held_out.folds)} folds, 95% intervals)"
        paragraphs += [
            score_table(title, text.score_rows(held_out, finding.outcome)),
            decision_table("Held out, acting above a risk of", decisions),
            stability(finding.features, held_out.chosen, len(held_out.folds)),
        ]
    if finding.stand_ins:
        paragraphs.append(
            "Could stand in (share of variation explained):\n" + wrapped(text.stand_ins(finding), "  ")
        )
    paragraphs.append(wrapped([*finding.notes, *finding.fit.searched]))
    return "\n\n".join(filter(None, paragraphs))


def _found(finding: Finding) -> list[str]:
    opening = "With every column: " if finding.without_giveaways else ""
    tentative = [name for name in finding.features if name not in finding.established]
    lists = {"Established": finding.established, "Tentative": tentative}
    return [
        wrapped(
            [f"{opening}{text.headline(finding)} ({text.size(finding.rows, finding.groups)})."]
            + [f"{title}: {', '.join(map(str, names))}" for title, names in lists.items() if names]
        ),
        _indented(finding.rule),
        wrapped(filter(None, [text.spread(finding), text.evidence(finding)])),
    ]


def _nothing(finding: Finding) -> list[str]:
    unproven, reach = finding.fit.unproven, wrapped(text.reach(finding), "  ")
    return [
        wrapped([f"{text.headline(finding)}, among {finding.columns:,} columns.", text.evidence(finding)]),
        f"Best candidate, unproven (it could be chance):\n{_indented(unproven)}" if unproven else "",
        f"{wrapped([text.reach_introduction(finding)])}\n{reach}" if reach else "",
    ]


def _indented(block: str) -> str:
    return textwrap.indent(block, "    ")
