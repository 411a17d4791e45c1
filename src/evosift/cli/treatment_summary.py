"""A treatment's effects as text for the terminal."""

from evosift.cli.paragraphs import aligned, wrapped
from evosift.report import treatment_text as text
from evosift.study.finding import Finding


def treatment_paragraphs(finding: Finding) -> list[str]:
    if (treatment := finding.fit.treatment) is None:
        return []
    tables = []
    for title, rows in text.blocks(treatment, with_prognostic=False).items():
        cells = text.table(treatment, rows)
        tables.append(f"{title}\n" + aligned([[f"  {first}", *others] for first, *others in cells]))
    return [
        wrapped(["Treatment (95% intervals)"]) + "\n" + wrapped(text.overall(treatment), "  "),
        wrapped([text.imbalance(treatment)]),
        wrapped(filter(None, [text.modifiers(treatment), text.held_out(finding.gain_check)])),
        "\n".join([*tables, wrapped([text.table_note(treatment)])]),
    ]
