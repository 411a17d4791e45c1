from typing import Literal

from evosift.cli.options import At, ModelFile, Out, Size
from evosift.cli.terminal import plain


def export(
    model: ModelFile,
    /,
    *,
    to: Literal["sql", "python", "text"],
    dialect: Literal["sqlite", "postgresql", "postgres", "duckdb"] | None = None,
    probability: bool = False,
    at: At = None,
    size: Size = None,
    out: Out = None,
) -> None:
    """Write a saved model as SQL, as Python or as text.

    Parameters
    ----------
    to
        One SQL expression, a Python module with no dependency, or the score card.
    dialect
        The database that the SQL is for; sqlite if not given.
    probability
        Make the SQL give the probability of the second class (of the predicted one, with more than two),
        or of no event yet.
    """
    import sys

    from evosift.errors import InputError
    from evosift.files import check_writable, replacing
    from evosift.rules.printing import format_model
    from evosift.rules.python import to_python
    from evosift.rules.saving import load_fit, pick_model
    from evosift.rules.sql import to_sql

    if to != "sql" and (dialect or probability):
        raise InputError("--dialect and --probability go with --to sql")
    chosen = pick_model(load_fit(model), size).at(at)
    if to == "sql":
        text = to_sql(chosen, dialect or "sqlite", probability) + "\n"
    else:
        text = to_python(chosen) if to == "python" else format_model(chosen) + "\n"
    if out is None or str(out) == "-":
        # Code that goes to a file or a pipe must keep its names exactly.
        sys.stdout.buffer.write((plain(text) if sys.stdout.isatty() else text).encode())
        return
    check_writable(out, [model, model / "model.json"])
    with replacing(out) as scratch:
        scratch.write_bytes(text.encode())
