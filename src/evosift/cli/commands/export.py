from typing import Literal

from evosift.cli.options import At, ModelFile, Out, Size, Threshold
from evosift.cli.terminal import plain


def export(
    model: ModelFile,
    /,
    *,
    to: Literal["sql", "python", "r", "text"],
    dialect: Literal["sqlite", "postgresql", "postgres", "duckdb"] | None = None,
    probability: bool = False,
    at: At = None,
    threshold: Threshold = None,
    size: Size = None,
    out: Out = None,
) -> None:
    """Write a saved model as SQL, as Python, as R or as text.

    Parameters
    ----------
    to
        One SQL expression, Python or R source with no dependency, or the score card.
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
    from evosift.rules.r import to_r
    from evosift.rules.saving import load_fit, pick_model
    from evosift.rules.sql import to_sql

    if to != "sql" and (dialect or probability):
        raise InputError("--dialect and --probability go with --to sql")
    if probability and threshold is not None:
        raise InputError("--threshold changes the predicted class, not --probability; give one of them")
    chosen = pick_model(load_fit(model), size).at(at).deciding_at(threshold)
    if to == "sql":
        text = to_sql(chosen, dialect or "sqlite", probability) + "\n"
    else:
        text = format_model(chosen) + "\n" if to == "text" else {"python": to_python, "r": to_r}[to](chosen)
    if out is None or str(out) == "-":
        # Code that goes to a file or a pipe must keep its names exactly.
        sys.stdout.buffer.write((plain(text) if sys.stdout.isatty() else text).encode())
        return
    check_writable(out, [model, model / "model.json"])
    with replacing(out) as scratch:
        scratch.write_bytes(text.encode())
