"""Writing CSV that a spreadsheet opens safely, and that `read_table` reads back."""

import csv
import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from evosift.data.cells.numbers import parse_number
from evosift.data.cells.text import FORMULA
from evosift.files import replacing


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Write a frame, or frames with the same columns one under another, as UTF-8 without the index.

    None or "-" is standard output; a name that ends in .gz is gzipped. A file appears only once it is whole.
    Text that a spreadsheet would run as a formula gets an apostrophe before it, which `read_table` removes.
    """
    with _opened(path) as stream:
        for place, frame in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n")
            if place == 0:
                writer.writerow(guarded(str(name)) for name in frame.columns)
            writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))
            stream.write(text.getvalue().encode())


def guarded(text: str) -> str:
    return "'" + text if FORMULA.match(text) and not parse_number(text.strip()) else text


def _cells(column: pd.Series) -> list[object]:
    cells = column.astype(object).where(column.notna(), "").tolist()
    return cells if column.dtype.kind in "fiub" else [guarded(str(cell)) for cell in cells]


@contextmanager
def _opened(path: str | os.PathLike[str] | None) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if path is None or str(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(Path(path)) as scratch, scratch.open("wb") as stream:
        if Path(path).suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 3, stream, mtime=0) as packed:
                yield packed
        else:
            yield stream
