"""Writing CSV that a spreadsheet opens safely, and that `read_table` reads back."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from evosift.files import replacing
from evosift.io.formats.fields import csv_lines, field

_CELLS_AT_A_TIME = 4_000_000


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Write a frame, or frames with the same columns one under another, as UTF-8 without the index.

    None or "-" is standard output; a name that ends in .gz is gzipped. A file appears only once it is whole.
    Text that a spreadsheet would run as a formula gets an apostrophe before it, which `read_table` removes.
    """
    with _opened(path) as stream:
        for place, frame in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            if place == 0:
                header = ",".join(field(str(name)) for name in frame.columns) or '""'
                stream.write(f"{header}\n".encode(errors="replace"))
            step = max(1, _CELLS_AT_A_TIME // max(1, frame.shape[1]))
            for start in range(0, len(frame), step):
                rows = frame if len(frame) <= step else frame.iloc[start : start + step]
                stream.write(csv_lines([column for _, column in rows.items()]))


def write_files(folder: Path, files: Mapping[str, str | pd.DataFrame], owned: Iterable[str] = ()) -> None:
    """Replace nothing until all are whole. An `owned` file that is not among them is stale, and goes."""
    with ExitStack() as stack:
        for name, content in files.items():
            scratch = stack.enter_context(replacing(folder / name))
            if isinstance(content, str):
                scratch.write_text(content, encoding="utf-8")
            else:
                write_table(content, scratch)
    for name in owned:
        if name not in files:
            (folder / name).unlink(missing_ok=True)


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
