"""Formats that record each column's type: Parquet, SPSS, Stata and SAS."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evosift.errors import InputError, import_extra
from evosift.io.cells.text import tidy
from evosift.io.formats.labels import ValueLabels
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


_TIME_FORMAT = re.compile(r"([DM]?TIME|TIMEAMPM|HHMM|HOUR|MMSS|TOD|(IS|E|B)8601TM)[\d.]*|%tc[HhMS:.s_]+(am)?")


class TypedFile(NamedTuple):
    frame: pd.DataFrame  # declared missing values are gaps
    labels: dict[str, ValueLabels]
    notes: list[str]
    ordinal: frozenset[str] = frozenset()


def read_typed(path: Path, kind: str, encoding: str | None) -> TypedFile:
    with _guarded(kind):
        return TypedFile(_parquet(path), {}, []) if kind == "parquet" else _statistical(path, kind, encoding)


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


def _statistical(path: Path, kind: str, encoding: str | None) -> TypedFile:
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
    for name, storage in about.readstat_variable_types.items():
        if storage == "float" and frame[name].dtype.kind == "f":
            frame[name] = frame[name].astype(np.float32)
    forms = about.original_variable_types
    if timed := [name for name, form in forms.items() if _TIME_FORMAT.fullmatch(form or "")]:
        # pyreadstat would wrap them at 24 hours. Stata counts milliseconds, and the others seconds.
        counts, _ = read(str(path), usecols=timed, disable_datetime_conversion=True, **options)
        for name in timed:
            frame[name] = pd.to_timedelta(counts[name], "ms" if kind == "dta" else "s")
    labels = {
        name: ValueLabels(
            {code: tidy(text) for code, text in texts.items()}, about.variable_measure.get(name)
        )
        for name, texts in about.variable_value_labels.items()
    }
    ordinal = frozenset(name for name, measure in about.variable_measure.items() if measure == "ordinal")
    return TypedFile(frame, labels, notes, ordinal)


def _try_header_apart(path: Path, kind: str) -> None:
    """A damaged header can crash pyreadstat, which must not take the user's session with it."""
    trial = (
        f"import sys, pyreadstat as p; p.read_{kind}(sys.argv[1], metadataonly=True, output_format='dict')"
    )
    status = subprocess.run([sys.executable, "-P", "-c", trial, path], capture_output=True).returncode
    # 1 is an ordinary exception, which the real read will raise again with its message.
    if status not in (0, 1):
        raise InputError(f"the file cannot be read as {_TITLES[kind]}: its header is damaged")
