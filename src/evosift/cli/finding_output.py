"""Printing a finding and writing its files, for `find` and `demo`."""

from pathlib import Path

from evosift.cli.finding_summary import summarise
from evosift.cli.flags import with_flags
from evosift.cli.outputs import as_json, write_outputs
from evosift.cli.terminal import show, tell
from evosift.rules.saving import dump_fit
from evosift.study.finding import Finding

FILES = ("report.html", "result.json", "model.json")


def deliver(finding: Finding, out: Path | None, json: bool, source: str) -> None:
    """Write the files before printing, as a closed pipe would end the run."""
    result = as_json(finding.to_dict())
    if out is not None:
        if finding.interrupted and any((out / name).exists() for name in FILES):
            # A finished run is worth more than an interrupted one.
            out /= "partial"
        texts = (_page(finding, source), result, dump_fit(finding.fit))
        write_outputs(out, dict(zip(FILES, texts, strict=True)))
    show(result.rstrip() if json else summarise(finding))
    if out is not None:
        tell(f"\nWrote {', '.join(FILES)} in {out}")
    if finding.interrupted:
        raise KeyboardInterrupt


def _page(finding: Finding, source: str) -> str:
    # matplotlib takes a while to load, and `demo` seldom needs it.
    from evosift.report.page import render_report

    return render_report(finding, source, with_flags)
