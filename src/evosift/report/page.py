"""A result as one HTML file that needs no network and no script."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evosift.files import check_writable, replacing
from evosift.report import phrases
from evosift.report.comparison_page import comparison_context
from evosift.report.finding_page import finding_context
from evosift.report.selection_page import selection_context
from evosift.study.comparison import Comparison
from evosift.study.finding import Finding
from evosift.study.selection import Selection
from evosift.version import __version__

Result = Finding | Selection | Comparison
_PAGES: dict[type, tuple[str, Callable[[Any], dict[str, Any]]]] = {
    Finding: ("finding.html", finding_context),
    Selection: ("selection.html", selection_context),
    Comparison: ("comparison.html", comparison_context),
}


def render_report(result: Result, source: str | None = None, reword: Callable[[str], str] = str) -> str:
    """The page for a result of `find`, `select` or `compare`.

    `source` names the data at its top, and `reword` adapts notes and advice to the caller's interface.
    """
    if type(result) not in _PAGES:
        raise TypeError(
            f"a report needs a result such as evosift.find returns, not a {type(result).__name__}"
        )
    template, context = _PAGES[type(result)]
    environment = Environment(
        loader=PackageLoader("evosift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(phrases=phrases, reword=reword, version=__version__)
    return environment.get_template(template).render(context(result), source=source, settings=result.settings)


def write_report(result: Result, path: str | Path, source: str | None = None) -> None:
    """Write the page for a result. An earlier file is replaced only once the new one is whole."""
    check_writable(Path(path))
    page = render_report(result, source)
    with replacing(Path(path)) as scratch:
        scratch.write_text(page, encoding="utf-8")
