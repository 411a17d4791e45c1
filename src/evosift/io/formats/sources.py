"""Where a table's bytes come from: a file, a gzipped file, a pipe or standard input."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from evosift.errors import InputError

MAX_UNPACKED = 16 * 2**30
_SIGNATURES = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"$FL2@": "sav",
    b"$FL3@": "sav",
    b"<stata_dta>": "dta",
    bytes(12) + b"\xc2\xea\x81\x60": "sas7bdat",
    b"HEADER RECORD*******LIB": "xport",
}
_SUFFIXES = {".dta": "dta", ".por": "por", ".parquet": "parquet", ".sav": "sav", ".sas7bdat": "sas7bdat"}


@contextmanager
def plain_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an unpacked file that can be read more than once. Pipes and gzip go through a temporary one."""
    with ExitStack() as stack:

        def copy(stream: IO[bytes] | gzip.GzipFile, name: str) -> Path:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="evosift-"))) / name
            with scratch.open("wb") as sink:
                while piece := stream.read(2**20):
                    if sink.write(piece) and sink.tell() > MAX_UNPACKED:
                        raise InputError(
                            f"{path} holds more than {MAX_UNPACKED >> 30} GB, which is the limit"
                        )
            return scratch

        try:
            file = copy(sys.stdin.buffer, "input") if str(path) == "-" else Path(path).expanduser()
            if not file.is_file():
                with file.open("rb") as pipe:
                    file = copy(pipe, file.name)
            if _start(file).startswith(b"\x1f\x8b"):
                with gzip.open(file) as packed:
                    file = copy(packed, file.stem)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from error
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from error
        yield file


def file_format(path: Path) -> str:
    """Go by the first bytes, because a CSV file is often named .xls, and standard input has no name."""
    start = _start(path)
    by_name = _SUFFIXES.get(path.suffix.lower(), "text") if start else "text"
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), by_name)


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(32)
