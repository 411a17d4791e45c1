"""`evosift demo`."""

from pathlib import Path

from evosift.cli.options import Jobs, Json, Seed
from evosift.cli.terminal import progress_bar, show, tell

NOISE = 0.2


def demo(*, out: Path | None = None, seed: Seed = 0, jobs: Jobs = -1, json: Json = False) -> None:
    """Hide a rule in a made-up table of patients, and find it again. Needs no file.

    Parameters
    ----------
    out
        Also write report.html, result.json and model.json in this folder.
    """
    from evosift.cli.finding_output import check_folder, deliver
    from evosift.simulate import make_problem
    from evosift.study.find import find

    if out is not None:
        check_folder(out, [])
    problem = make_problem(noise=NOISE, random_state=seed)
    rows, columns = problem.X.shape
    say = tell if json else show
    say(
        f"A made-up table of {rows:,} patients and {columns} columns, with {NOISE:.0%} of the labels wrong.\n"
        f"The hidden rule, none of whose columns predicts alone:\n\n    {problem.rule}\n"
    )
    with progress_bar("Searching (the first run also compiles)") as progress:
        finding = find(problem.X, problem.y, n_jobs=jobs, random_state=seed, progress=progress)
    deliver(finding, out, json, source="a made-up table")
    verdict = "exactly" if set(finding.features) == set(problem.features) else "not exactly"
    say(
        f"\nThese are {verdict} the hidden rule's columns. On your own "
        "table: evosift find FILE --target COLUMN"
    )
