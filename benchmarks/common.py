"""What every benchmark shares: the clock, and the tables that the docs include."""

import re
from pathlib import Path
from time import perf_counter

DOCS = Path(__file__).parent.parent / "docs"


def timed(function, *arguments, **options):
    """Return (result, seconds)."""
    start = perf_counter()
    result = function(*arguments, **options)
    return result, perf_counter() - start


def markdown(frame):
    """A DataFrame as a Markdown table, numbers to three significant figures."""

    def cell(value):
        if isinstance(value, float):
            return "" if value != value else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return str(value).replace("|", "\\|")

    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.astype(object).to_numpy().tolist()]
    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)


def publish(page, name, content, write):
    """Print a table or text. If `write`, also put it between the page's markers of that name."""
    text = content if isinstance(content, str) else markdown(content)
    print(f"\n{name}\n{text}", flush=True)
    if write:
        path = DOCS / page
        block = re.compile(rf"<!-- {re.escape(name)} -->.*?<!-- /{re.escape(name)} -->", re.DOTALL)
        filled = f"<!-- {name} -->\n\n{text}\n\n<!-- /{name} -->"
        updated, places = block.subn(lambda _: filled, path.read_text(encoding="utf-8"))
        if not places:
            raise SystemExit(f"{page} has no place for {name}")
        path.write_text(updated, encoding="utf-8")
