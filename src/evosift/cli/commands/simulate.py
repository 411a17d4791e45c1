from pathlib import Path
from typing import Literal

from evosift.cli.options import Seed
from evosift.cli.outputs import check_files
from evosift.cli.terminal import tell
from evosift.errors import InputError


def simulate(
    *,
    out: Path,
    study: bool = False,
    noise: float = 0.0,
    rows: int = 1000,
    true_columns: int = 3,
    agreement: Literal["strict", "literal"] = "strict",
    validation: Path | None = None,
    seed: Seed = 0,
) -> None:
    """Write simulated patients whose class follows a hidden rule of a few columns.

    Parameters
    ----------
    out
        The CSV file to write: 110 columns and the outcome, named class.
    study
        Write a clinical study instead: 19 columns, of which five cause the outcome, named complication.
    noise
        The chance that a label is flipped, up to 0.5.
    rows
        The number of patients.
    true_columns
        How many columns the rule uses.
    agreement
        How to check that no column predicts alone: by its best cut (strict), or read as true or false.
    validation
        Also write a second data set from the same rule to this file.
    """
    from evosift.io.writing import write_table
    from evosift.simulate import STUDY_TRUTH, make_problem, make_study

    check_files({"--out": out, "--validation": validation}, [])
    if study:
        if (noise, true_columns, agreement) != (0, 3, "strict"):
            raise InputError("--noise, --true-columns and --agreement are for a hidden rule, not --study")
        write_table(make_study(rows, random_state=seed), out)
        if validation:
            write_table(make_study(rows, second=True, random_state=[seed, 1]), validation)
        tell(STUDY_TRUTH)
        return
    problem = make_problem(rows, noise, true_columns=true_columns, agreement=agreement, random_state=seed)
    write_table(problem.X.join(problem.y), out)
    if validation:
        second = problem.resample(random_state=[seed, 1])
        write_table(second.X.join(second.y), validation)
    tell(f"class = 1 if {problem.rule}, with {noise:.0%} of the labels flipped")
