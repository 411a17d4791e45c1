from pathlib import Path
from typing import Literal

from evosift.cli.options import Seed
from evosift.cli.outputs import check_files
from evosift.cli.terminal import tell


def simulate(
    *,
    out: Path,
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
    from evosift.simulate import make_problem

    check_files({"--out": out, "--validation": validation}, [])
    problem = make_problem(rows, noise, true_columns=true_columns, agreement=agreement, random_state=seed)
    write_table(problem.X.join(problem.y), out)
    if validation:
        second = problem.resample(random_state=[seed, 1])
        write_table(second.X.join(second.y), validation)
    tell(f"class = 1 if {problem.rule}, with {noise:.0%} of the labels flipped")
