"""A table whose cells are text: its names, and its rows without those that are not data."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from evosift.errors import InputError
from evosift.io.cells.numbers import parse_number
from evosift.io.formats.blocks import Block, block_of
from evosift.io.formats.layout import HeaderLayout
from evosift.wording import counted, named, quoted

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|median)\W*", re.IGNORECASE)
# These could also name a row, as SD does South Dakota, so they count only under one of the above.
_LESSER_SUMMARY = re.compile(r"(sd|se|std|stdev|min|max|n|count)\W*", re.IGNORECASE)
_FOOT_ROWS = 12
_SHORT = "Shorter than the header, and filled with gaps"


class Grid:
    """`read_blocks` is called with the grid for each pass over the rows under the header."""

    def __init__(
        self,
        layout: HeaderLayout,
        read_blocks: Callable[["Grid"], Iterable[Block]],
        point_is_decimal: bool,
        notes: Sequence[str] = (),
        fewest_rows: int = 0,
    ) -> None:
        self.layout = layout
        self.width = len(layout.header)
        self.point_is_decimal = point_is_decimal
        self.fewest_rows = fewest_rows
        self._read_blocks = read_blocks
        self._notes = [*notes, *layout.notes]
        self._rows: dict[str, list[int]] = defaultdict(list)

    def notes(self) -> list[str]:
        """What was done in the latest pass."""
        return self._notes + [f"{what}: {named('row', rows)}." for what, rows in self._rows.items() if rows]

    def blocks(self, keep_empty: bool) -> Iterator[Block]:
        self._rows.clear()
        blocks = iter(self._read_blocks(self))
        block = next(blocks, None) or block_of([], self.width, 1)
        for following in blocks:
            yield self._data_rows(block, keep_empty)
            block = following
        yield self._without_foot(self._data_rows(block, keep_empty))

    def squared(self, records: list[list[str]], first_row: int, may_be_short: bool = True) -> Block:
        """Records of any length as a block. Short ones end in gaps; long ones are refused."""
        for row, record in enumerate(records, start=first_row):
            if len(record) == self.width:
                continue
            if extra := [cell for cell in record[self.width :] if cell.strip()]:
                raise InputError(
                    f"row {row} has {len(record)} cells, but the header has {counted(self.width, 'name')} "
                    f"({quoted(extra[0])} is left over); a cell that holds the separator needs quotes"
                )
            if any(map(str.strip, record)) and any(self.layout.header[len(record) :]):
                if not may_be_short:
                    raise InputError(f"row {row} lacks a cell; between spaces, write a gap as NA")
                self._rows[_SHORT].append(row)
            record[:] = record[: self.width] + [""] * (self.width - len(record))
        return block_of(records, self.width, first_row)

    def _data_rows(self, block: Block, keep_empty: bool) -> Block:
        if not keep_empty:
            block = self._without(block, _rows_like(block, [""] * self.width), "Left out as empty")
        header = self.layout.header
        if self.width > 1 and not all(map(parse_number, filter(None, header))):
            same = _rows_like(block, header)
            # Under the names `A,B`, a row `A,B` is data if other rows also start with A.
            if same.any() and same.sum() == block.equals(0, header[0].strip()).sum():
                block = self._without(block, same, "Left out as a repeat of the header")
        return block

    def _without(self, block: Block, unwanted: np.ndarray, why: str) -> Block:
        self._rows[why] += block.rows[unwanted].tolist()
        return block.take(~unwanted) if unwanted.any() else block

    def _without_foot(self, block: Block) -> Block:
        """Drop totals and footnotes from the end."""
        end = count = len(block.rows)
        last = list(
            zip(*(block.tail(column, _FOOT_ROWS) for column in range(min(self.width, 50))), strict=True)
        )
        for place, row in zip(range(count - 1, 0, -1), reversed(last), strict=False):
            if self._is_foot(row, block):
                end = place
            elif not _LESSER_SUMMARY.fullmatch(row[0].strip()):
                break
        foot = block.rows[end:].tolist()
        self._rows[_SHORT] = [row for row in self._rows[_SHORT] if row not in foot]
        return self._without(block, np.arange(count) >= end, "Left out as totals or footnotes")

    def _is_foot(self, row: Sequence[str], block: Block) -> bool:
        filled = [(column, cell.strip()) for column, cell in enumerate(row) if cell.strip()]
        if not filled or self.width < 2:
            return False
        column, label = filled[0]
        if label.startswith("```"):
            return True
        words = [cell for _, cell in filled[1:] if cell != label and any(map(str.isalpha, cell))]
        is_total = _SUMMARY.fullmatch(label) and not words
        is_note = len(filled) == 1 and column == 0 and self.width > 2 and label.count(" ") >= 2
        return bool(is_total or is_note) and block.equals(column, label).sum() == 1


def _rows_like(block: Block, cells: Sequence[str]) -> np.ndarray:
    """Which rows hold exactly these cells. Nearly always the first column settles it."""
    same = block.equals(0, cells[0].strip())
    if same.any():
        block = block.take(same)
        rest = np.ones(len(block.rows), dtype=bool)
        for column, cell in enumerate(cells):
            if not (rest := rest & block.equals(column, cell.strip())).any():
                break
        same[same] = rest
    return same
