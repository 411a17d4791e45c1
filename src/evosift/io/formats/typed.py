"""Formats that record each column's type: Parquet, SPSS, Stata and SAS."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import InputError, import_extra
from evosift.io.cells.text import tidy
from evosift.io.settings import check_size
from evosift.wording import named

_TITLES = {
    "parquet": "Parquet",
    "sav": "SPSS",
    "por": "SPSS",
    "dta": "Stata",
    "sas7bdat": "SAS",
    "xport": "SAS",
}


def read_typed(path: Path, kind: str, encoding: str | None) -> tuple[pd.DataFrame, list[str]]:
    """The file's columns, with value labels applied and declared missing values as gaps, and notes."""
    with _guarded(kind):
        return (_parquet(path), []) if kind == "parquet" else _statistical(path, kind, encoding)


@contextmanager
def _guarded(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # these readers raise many types for a damaged file
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"the file cannot be read as {_TITLES[kind]}: {cause}") from error


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        # Integers with gaps stay exact as objects, for they may be identifiers.
        frame = table.to_pandas(date_as_object=False, integer_object_nulls=True)
    return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)


def _statistical(path: Path, kind: str, encoding: str | None) -> tuple[pd.DataFrame, list[str]]:
    pyreadstat = import_extra("pyreadstat", "stats")
    _try_header_apart(path, kind)
    read = getattr(pyreadstat, f"read_{kind}")
    options: dict[str, Any] = {"encoding": encoding} if encoding else {}
    _, about = read(
        str(path), metadataonly=True, **options, **({"user_missing": True} if kind == "sav" else {})
    )
    check_size(about.number_rows or 0, about.number_columns)
    catalog = path.with_suffix(".sas7bcat")
    if kind == "sas7bdat" and catalog.is_file():
        formats = pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
        used = about.variable_to_label.items()
        about.variable_value_labels = {name: formats[key] for name, key in used if key in formats}
    frame, _ = read(str(path), **options)
    notes = []
    if about.missing_ranges:
        notes.append(f"Values declared missing were read as gaps in {named('column', about.missing_ranges)}.")
    labelled = []
    for name, labels in about.variable_value_labels.items():
        answers = _labelled(frame[name], labels, about.variable_measure.get(name))
        if answers is not None:
            frame[name] = answers
            labelled.append(name)
    if labelled:
        notes.append(f"Value labels stand for the codes in {named('column', labelled)}.")
    return frame, notes


def _try_header_apart(path: Path, kind: str) -> None:
    """A damaged header can crash pyreadstat, which must not take the user's session with it."""
    trial = (
        f"import sys, pyreadstat as p; p.read_{kind}(sys.argv[1], metadataonly=True, output_format='dict')"
    )
    status = subprocess.run([sys.executable, "-P", "-c", trial, path], capture_output=True).returncode
    # 1 is an ordinary exception, which the real read will raise again with its message.
    if status not in (0, 1):
        raise InputError(f"the file cannot be read as {_TITLES[kind]}: its header is damaged")


def _labelled(values: pd.Series, labels: dict[Any, str], measure: str | None) -> pd.Categorical | None:
    """The column as answers, or None for a measurement, whose labels mark only its ends or special values."""
    codes, seen = pd.factorize(values.mask(values == ""), sort=True)
    covered = sum(value in labels for value in seen)
    if measure == "scale" or not covered:
        return None
    if measure not in ("nominal", "ordinal") and covered < len(seen):
        return None
    if len(seen) - covered > 20 and values.dtype.kind in "fiu":
        return None
    texts = [tidy(labels.get(value, "")) or str(value).removesuffix(".0") for value in seen]
    places, answers = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(np.append(places, -1)[codes], pd.Index(answers), measure == "ordinal")
