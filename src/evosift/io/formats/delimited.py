"""CSV, TSV and other text with a separator."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from evosift.errors import InputError
from evosift.io.formats.arrow import parse
from evosift.io.formats.blocks import Block
from evosift.io.formats.grids import Grid
from evosift.io.formats.layout import HEAD_ROWS, find_layout
from evosift.io.settings import MAX_LINE, ReadOptions, check_size

PIECE = 2**24  # characters parsed at a time
HUGE = 2**28  # bytes, above which lines are counted first, to refuse a table before it fills the memory
_HEAD = 2**19
_FEWEST_HEAD_ROWS = 12
_SEPARATORS = "\t;|,"  # on a tie the comma loses, because it also stands in numbers and sentences
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_PLINK_HEADER = re.compile(r"\s*#?FID +IID\s")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]")


def open_text(path: Path, settings: ReadOptions) -> Grid:
    encoding = _encoding(path, settings.encoding)
    with _decoded(path, encoding) as stream:
        lines = _first_lines(stream, HEAD_ROWS + (settings.header_row or 0))
        _refuse_other_content("".join(lines[:20])[:4096])
        declared = _DECLARED.fullmatch(lines[0]) if lines else None
        separator = settings.delimiter or (declared[1] if declared else _likeliest_separator(lines))
        head = list(_records(lines, stream, separator, 1))
    if declared:
        head[0] = []
    layout = find_layout(head, settings.header_row)
    point_is_decimal = (settings.decimal_mark or layout.decimal or ("," if separator == ";" else ".")) == "."
    notes = (
        []
        if encoding.startswith("utf-8")
        else [f"The text was read as {encoding}; `encoding=` changes that."]
    )
    rows = _sure_lines(path, encoding) - layout.skipped if path.stat().st_size > HUGE else 0
    return Grid(layout, partial(_blocks, path, encoding, separator), point_is_decimal, notes, rows)


def _sure_lines(path: Path, encoding: str) -> int:
    """Count lines without parsing. Line ends near a quote may lie within a cell, and are passed over."""
    with _decoded(path, encoding) as stream:
        return sum(text.count("\n") for text in iter(partial(stream.read, 2**20), "") if '"' not in text)


def _encoding(path: Path, given: str | None) -> str:
    """Judge by the first piece that is not plain ASCII, so that a large file need not be held in memory."""
    if given:
        try:
            "".encode(given)
            return codecs.lookup(given).name
        except (LookupError, ValueError) as error:
            raise InputError(f"there is no encoding {given!r}; try a name such as utf-8 or cp1251") from error
    with path.open("rb") as stream:
        piece = next((piece for piece in iter(partial(stream.read, 2**20), b"") if not piece.isascii()), None)
        if piece is None:
            return "utf-8"
        while piece[-1] > 127 and len(piece) < 2**21 and (more := stream.read(4)):
            piece += more  # never end in the middle of a letter
    from bs4.dammit import UnicodeDammit

    # Latin-1 takes any bytes, so it ends the list before the library guesses, or logs that it gave up.
    found = UnicodeDammit(piece, user_encodings=["utf-8", "windows-1252", "latin-1"]).original_encoding
    return found if found and found != "latin-1" else "utf-8"


@contextmanager
def _decoded(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as stream:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream
    except UnicodeError as error:
        raise InputError(
            f"the file is not {encoding} text throughout; name its code page with `encoding=`"
        ) from error


def _line(stream: TextIO) -> str:
    line = stream.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise InputError(f"a line is longer than {MAX_LINE:,} characters, which is the limit")
    return line


def _first_lines(stream: TextIO, most: int) -> list[str]:
    lines: list[str] = []
    size, fewest = 0, most - HEAD_ROWS + _FEWEST_HEAD_ROWS
    while len(lines) < most and (size < _HEAD or len(lines) < fewest) and (line := _line(stream)):
        lines.append(line)
        size += len(line)
    return lines


def _refuse_other_content(start: str) -> None:
    if len(_BINARY.findall(start)) > max(4, len(start) / 20) or start.startswith("%PDF"):
        raise InputError(
            "the file is not a table in a known format; if it is UTF-16, give `encoding='utf-16-le'`"
        )
    if re.match(r'\s*(<(\?xml|!doctype|html|table)|\[\s*\{|\{\s*"[^"]*"\s*:)', start, re.IGNORECASE):
        raise InputError("the file is HTML, XML or JSON, not a table; save it as CSV or as a workbook")


def _likeliest_separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells. Titles mislead `csv.Sniffer`."""
    if lines and _PLINK_HEADER.match(lines[0]):
        return " "
    scores = {separator: _agreement(_widths(lines, separator)) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < (0.9 if best == "\t" else 0.5):
        widths = _widths(lines, " ")
        # R leaves the column of row names out of the header.
        if len(widths) > 1 and min(widths) > 1 and widths[1] - widths[0] in (0, 1):
            usual = widths[1:].count(widths[1]) / len(widths[1:])
            best = " " if usual > 0.9 else best
    return best if best == " " or scores[best] > 0.3 else ","


def _widths(lines: list[str], separator: str) -> list[int]:
    if separator != " " and not any(separator in line for line in lines[:40]):
        return []
    try:
        return [len(record) for record in islice(_reader(lines, separator), 60) if any(record)]
    except csv.Error:
        return []


def _agreement(widths: list[int]) -> float:
    """Rows may lack their last cells, so each line with the separator counts, the header a little more."""
    counts = Counter(width for width in widths if width > 1)
    return (max(counts.values()) + counts.total() + (widths[0] > 1)) / (2 * len(widths) + 1) if counts else 0


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":  # any run of spaces and tabs
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(lines: Iterable[str], rest: TextIO, separator: str, row: int) -> Iterator[list[str]]:
    """The records that start in `lines`. The last may run on into `rest`."""
    lines = list(lines)
    count = len(lines)

    def run_on() -> Iterator[str]:
        while line := _line(rest):
            lines.append(line)
            yield line

    reader = _reader(chain(lines[:], run_on()), separator)
    try:
        while (start := reader.line_num) < count:
            record = next(reader)
            if reader.line_num > start + 1:
                # A stray quote would swallow the rows below, so a cell of several lines must be well formed.
                next(_reader(lines[start : reader.line_num], separator, strict=True))
            yield record
            row += 1
    except csv.Error as error:
        raise InputError(f"row {row} has a quote that is never closed, or a huge cell ({error})") from error


def _pieces(stream: TextIO) -> Iterator[str]:
    """Whole lines. A short last piece joins the one before, so that footnotes are seen under their table."""
    while text := stream.read(PIECE):
        more = stream.read(PIECE // 64)
        last_line = _line(stream)
        text += more + last_line
        yield text.rstrip("\n") + "\n" if not last_line and text.endswith("\n\n") else text


def _blocks(path: Path, encoding: str, separator: str, grid: Grid) -> Iterator[Block]:
    check_size(0, grid.width)
    with _decoded(path, encoding) as stream:
        for row in range(1, grid.layout.skipped + 1):
            list(_records([_line(stream)], stream, separator, row))
        row = grid.layout.skipped + 1
        for text in _pieces(stream):
            if (block := parse(text, separator, grid.width, row)) is None:
                check_size(text.count("\n"), grid.width)  # short rows are about to be filled out
                # Ragged rows and stray quotes are split record by record, so that an error can name its row.
                records = list(_records(io.StringIO(text), stream, separator, row))
                block = grid.squared(records, row, may_be_short=separator != " ")
            row += len(block.rows)
            yield block
