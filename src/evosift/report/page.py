"""A result as one HTML file that needs no network and no script."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evosift.files import check_writable
from evosift.io.writing import write_files
from evosift.report import figures, phrases
from evosift.report.comparison_page import comparison_context
from evosift.report.curve_figure import MOST_CURVES
from evosift.report.finding_page import finding_context
from evosift.report.selection_page import selection_context
from evosift.report.validation_page import validation_context
from evosift.study.comparison import Comparison
from evosift.study.finding import Finding
from evosift.study.second_cohort import Validation
from evosift.study.selection import Selection
from evosift.version import __version__

Result = Finding | Validation | Selection | Comparison
_PAGES: dict[type, tuple[str, Callable[[Any], dict[str, Any]]]] = {
    Finding: ("finding.html", finding_context),
    Validation: ("validation.html", validation_context),
    Selection: ("selection.html", selection_context),
    Comparison: ("comparison.html", comparison_context),
}
_TABLES = ("effects", "treatment", "verdicts", "table1", "score", "performance", "decisions", "shifts")
_FIGURES = (*figures.__all__, *(f"plot_curve_{number}" for number in range(1, MOST_CURVES + 1)))
_PLACES = {
    **{name: f"tables/{name}.csv" for name in _TABLES},
    **{name: f"figures/{name.removeprefix('plot_')}.svg" for name in _FIGURES},
}
EXTRAS = tuple(_PLACES.values())
"""Every file that a report may have beside its page."""


def render_report(result: Result, source: str | None = None, reword: Callable[[str], str] = str) -> str:
    return report_files(result, source, reword)["report.html"]


def report_files(result: Result, source: str | None, reword: Callable[[str], str]) -> dict[str, Any]:
    """The page for a result, with its tables as DataFrames and its figures as SVG, by their files' names.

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
    parts = context(result)
    page = environment.get_template(template).render(parts, source=source, settings=result.settings)
    extras = {**parts.get("tables", {}), **parts.get("figures", {})}
    return {"report.html": page} | {_PLACES[name]: part for name, part in extras.items() if name in _PLACES}


def write_report(
    result: Result, path: str | Path, source: str | None = None, extras: str | Path | None = None
) -> None:
    """Write the page for a result; and in the folder `extras`, its tables as CSV and its figures as SVG.

    An earlier file is replaced only once the new one is whole.
    """
    check_writable(Path(path))
    files = report_files(result, source, str)
    write_files(Path(path).parent, {Path(path).name: files.pop("report.html")})
    if extras is not None:
        for name in files:
            check_writable(Path(extras) / name)
        write_files(Path(extras), files, EXTRAS)
