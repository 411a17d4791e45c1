"""Printing a finding and writing its files, for `find` and `demo`."""

from collections.abc import Iterable
from pathlib import Path

from evosift.cli.finding_summary import summarise
from evosift.cli.flags import with_flags
from evosift.cli.outputs import as_json, check_outputs
from evosift.cli.terminal import show, tell
from evosift.io.writing import write_files
from evosift.rules.saving import dump_fit
from evosift.study.finding import Finding

FILES = ("report.html", "result.json", "model.json")


def check_folder(out: Path, inputs: Iterable[Path | None]) -> None:
    # matplotlib takes a while to load, and `demo` seldom needs it.
    from evosift.report.page import EXTRAS

    check_outputs(out, [*FILES, *EXTRAS], inputs)


def deliver(finding: Finding, out: Path | None, json: bool, source: str) -> None:
    """Write the files before printing, as a closed pipe would end the run."""
    result = as_json(finding.to_dict())
    if out is not None:
        if finding.interrupted and any((out / name).exists() for name in FILES):
            # A finished run is worth more than an interrupted one.
            out /= "partial"
        from evosift.report.page import EXTRAS, report_files

        files = report_files(finding, source, with_flags)
        write_files(out, {**files, "result.json": result, "model.json": dump_fit(finding.fit)}, EXTRAS)
    show(result.rstrip() if json else summarise(finding))
    if out is not None:
        tell(f"\nWrote {', '.join(FILES)}, tables and figures in {out}")
    if finding.interrupted:
        raise KeyboardInterrupt
