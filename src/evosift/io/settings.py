"""What the user says about a file, and the limits on what is read."""

from dataclasses import dataclass

from evosift.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 250_000
MAX_CELLS = 500_000_000
MAX_LINE = 32_000_000  # characters


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `read_table`, which describes them."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma", ".", ","):
            raise InputError(f"decimal must be 'point' or 'comma', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"the date order must be 'dmy' or 'mdy', not {self.date_order!r}")
        if self.header_row is not None and not 0 <= self.header_row <= 1000:
            raise InputError(f"the header row must be from 0 to 1,000, not {self.header_row}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n\0'):
            raise InputError(f"the separator must be one character or 'tab', not {self.separator!r}")

    @property
    def delimiter(self) -> str | None:
        return "\t" if self.separator in ("tab", "\\t") else self.separator

    @property
    def decimal_mark(self) -> str | None:
        return self.decimal and {"point": ".", "comma": ","}.get(self.decimal, self.decimal)


def check_size(rows: int, columns: int) -> None:
    for count, limit, what in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ]:
        if count > limit:
            raise InputError(f"the table has more than {limit:,} {what}, which is the limit")
