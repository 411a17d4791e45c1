"""A model's score card as HTML, for notebooks and the report."""

from collections.abc import Iterable
from html import escape

import numpy as np

from evosift.rules.model import Model
from evosift.rules.printing import (
    RANGES,
    Line,
    format_model,
    format_number,
    ranges,
    reading,
    score_card,
    score_heading,
    score_risks,
)

# Colours are translucent or inherited, so that the card suits light and dark notebooks.
_STYLE = """<style>
.evosift-card{max-width:60rem;overflow-wrap:anywhere;line-height:1.45}
.evosift-card .line{display:flex;flex-wrap:wrap;gap:.15em .8em;align-items:baseline;padding:.5em 0;
 border-bottom:1px solid #8883;break-inside:avoid}
.evosift-card .points{min-width:3.9em;text-align:right;font-weight:700;font-variant-numeric:tabular-nums}
.evosift-card .test{flex:1 1 9em;font-family:ui-monospace,Menlo,Consolas,monospace;font-size:.92em}
.evosift-card .standing{float:right;margin:.15em 0 0 .8em;padding:0 .7em;border-radius:1em;background:#8882;
 font:.82em/1.5 system-ui,sans-serif}
.evosift-card .established{background:#1b9e6b33}
.evosift-card .tentative{background:#e0a02030}
.evosift-card .wide{overflow-x:auto}
.evosift-card table{width:auto;border-collapse:collapse;font-variant-numeric:tabular-nums}
.evosift-card th,.evosift-card td{padding:.35em .6em;border-bottom:1px solid #8883;text-align:right}
.evosift-card td{overflow-wrap:normal}
.evosift-card td.test{min-width:14em;width:100%;text-align:left;overflow-wrap:anywhere}
.evosift-card .risks th,.evosift-card .risks td{padding:.1em .9em;font-size:.9em;text-align:right}
.evosift-card .reading{margin:.8em 0 .4em;font-size:.92em}
.evosift-card .ranges{margin:.8em 0 0;font-size:.85em;opacity:.75}
.evosift-card .ranges span{display:block;padding-left:1em}
.evosift-card .scale{display:flex;max-width:30em;text-align:center;font-size:.85em}
.evosift-card .scale span{flex:1;padding:.2em 0;background:#8881}
</style>"""
_TOTALS = np.arange(-3.0, 4.0)


def model_card(model: Model) -> str:
    """The lines whose points are added up, and how to read the total. Every name and value is escaped."""
    if not model.terms:
        body = f'<p class="test">{escape(format_model(model))}</p>'
    elif model.scale:
        body = f'{_lines(model)}{_risks(model)}<p class="ranges">{escape(reading(model))}</p>'
    else:
        body = f'{_lines(model)}<p class="reading">Add up the points. {escape(reading(model))}</p>'
        body += _scale(model) + _ranges(model)
    return f'{_STYLE}<div class="evosift-card">{body}</div>'


def _lines(model: Model) -> str:
    if len(model.intercept) == 1:
        return "".join(
            f'<div class="line"><span class="points">{_signed(line.points[0])}</span>'
            f'<span class="test">{_test(line)}</span></div>'
            for line in score_card(model)
        )
    head = _row("th", [f"Points for {model.target} =", *map(str, model.classes or ())])
    rows = "".join(
        f'<tr><td class="test">{_test(line)}</td>{_row("td", map(_signed, line.points))}</tr>'
        for line in score_card(model)
    )
    return f'<div class="wide"><table><thead><tr>{head}</tr></thead>{rows}</table></div>'


def _test(line: Line) -> str:
    standing = f'<span class="standing {line.standing}">{line.standing}</span>' if line.standing else ""
    return escape(line.text) + standing


def _row(tag: str, cells: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)


def _risks(model: Model) -> str:
    head, *rows = score_risks(model)
    body = "".join(f"<tr>{_row('td', row)}</tr>" for row in rows)
    return (
        f'<p class="reading">{escape(score_heading(model))}</p>'
        f'<table class="risks"><thead><tr>{_row("th", head)}</tr></thead>{body}</table>'
    )


def _ranges(model: Model) -> str:
    entries = "".join(f"<span>{escape(entry)}</span>" for entry in ranges(model))
    return f'<p class="ranges">{RANGES}{entries}</p>' if entries else ""


def _scale(model: Model) -> str:
    """Totals with their probabilities, so that two classes can be scored without a calculator."""
    if model.classes is None or len(model.classes) != 2:
        return ""
    steps = zip(_TOTALS, model.outcome.predictions(_TOTALS[:, None])[:, 1], strict=True)
    cells = "".join(f"<span><b>{_signed(total)}</b><br>{chance:.0%}</span>" for total, chance in steps)
    return f'<div class="scale"><span>total<br>P</span>{cells}</div>'


def _signed(value: float) -> str:
    return ("+" if value > 0 else "") + format_number(value)
