"""Finding the header among a sheet's first rows: under titles, and above rows of units or questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from evosift.errors import InputError
from evosift.io.cells.dates import parse_date
from evosift.io.cells.numbers import is_list, parse_number, proven_marks
from evosift.io.cells.quantities import parse_quantity
from evosift.io.cells.text import GAPS_AMONG_NUMBERS, tidy
from evosift.io.settings import check_size
from evosift.wording import named

HEAD_ROWS = 120
_SAMPLED_COLUMNS = 40
_PLACEHOLDERS = {"response", "open-ended response"}  # under a question that has no options


@dataclass
class HeaderLayout:
    header: list[str]
    skipped: int  # rows above the data, the header included
    decimal: str | None  # the mark that the first rows prove
    notes: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)  # by column, from a row under the names


def find_layout(head: Sequence[list[str]], header_row: int | None) -> HeaderLayout:
    """Lay out a table from its first rows. `header_row` counts from 1, and 0 means that there is none."""
    width = max(map(len, head), default=0)
    check_size(0, width)
    sample = _Sample(head, width)
    if not sample.used:
        raise InputError("the file is empty")
    if header_row == 0:
        return HeaderLayout([""] * width, 0, sample.decimal(0))
    if header_row is not None and header_row > len(head):
        raise InputError(f"there is no row {header_row} to take the column names from")
    top = sample.header() if header_row is None else header_row - 1
    uppers = [top] if header_row else range(top + 1)
    if (upper := next((place for place in uppers if sample.heads_two_rows(place)), None)) is not None:
        names, top, last = _joined_names(head[upper], head[upper + 1]), upper, upper + 1
    elif header_row is None and sample.is_data(top):
        raise InputError(
            f"row {top + 1} looks like data, not column names; give `header_row=0` if the file has no names, "
            f"or `header_row={top + 1}` if these are the names"
        )
    else:
        names, last = list(head[top]), top
    start = last + 1
    while start < min(len(head), last + 3) and sample.is_caption(start):
        start += 1
    layout = HeaderLayout(names, start, sample.decimal(start))
    if above := [place + 1 for place in range(top) if any(sample.cells[place])]:
        layout.notes.append(
            f"The column names are in row {top + 1}; left out above it: {named('row', above)}."
        )
    if last > top:
        layout.notes.append(f"The columns are named by rows {top + 1} and {last + 1} together.")
    if start > last + 1:
        rows = named("row", range(last + 2, start + 1))
        layout.notes.append(f"Left out as units or questions under the column names: {rows}.")
        captions = (tidy(cell).strip("()[]") for cell in head[last + 1])
        layout.units = {column: text for column, text in enumerate(captions) if _is_unit(text)}
    _name_every_column(layout, [row for row in head[start:] if any(map(str.strip, row))])
    return layout


def _joined_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """A question also names the columns of its options, to its right."""
    names, question = [], ""
    for above, option in zip_longest(map(tidy, upper), map(tidy, lower), fillvalue=""):
        question = above or (question if option else "")
        if option.lower() in _PLACEHOLDERS or option == question:
            option = ""
        joint = " " if question.endswith(("?", ":")) else ": "
        names.append(joint.join(filter(None, [question, option])))
    return names


def _name_every_column(layout: HeaderLayout, body: list[list[str]]) -> None:
    """Where every row is longer than the header, it ends in a separator or, as in R, starts with a name."""
    width, lengths = len(layout.header), set(map(len, body))
    if len(body) < 2 or lengths != {width + 1}:
        return
    if not any(row[-1].strip() for row in body):
        layout.header.append("")
    elif len({row[0] for row in body}) == len(body) and (
        [row[0] for row in body[:2]] == ["1", "2"] or not any(parse_number(row[0]) for row in body)
    ):
        layout.header.insert(0, "")
        layout.notes.append("The header is one name short, so the first column was read as the rows' names.")


def _is_unit(text: str) -> bool:
    return bool(text and (number := parse_quantity(f"1 {text}")) and number.unit == text)


def _value_kind(cell: str) -> str | None:
    is_number = any(map(str.isdigit, cell)) and (number := parse_quantity(cell)) and not number.unit.isalpha()
    return "number" if is_number else "date" if parse_date(cell) else None


def _usual_kind(below: Counter[str]) -> str | None:
    """Whether most of a column's cells are numbers, or dates."""
    kinds: Counter[str | None] = Counter()
    for cell, count in list(below.items())[-12:]:
        kinds[_value_kind(cell)] += count
    return next((kind for kind, count in kinds.items() if count > 0.6 * kinds.total()), None)


class _Sample:
    """Some columns of the first rows, and what is usual in each."""

    def __init__(self, head: Sequence[list[str]], width: int) -> None:
        half = _SAMPLED_COLUMNS // 2
        columns = sorted({*range(min(width, half)), *range(width - 1, -1, -max(1, width // half))})
        self.cells = [[tidy(row[column]) if column < len(row) else "" for column in columns] for row in head]
        self._head = head
        self._known_fits: dict[int, dict[int, bool]] = {}
        self.filled = [sum(map(bool, row)) for row in self.cells]
        self.used = max(self.filled, default=0)

    def header(self) -> int:
        top = next(place for place, count in enumerate(self.filled) if count > self.used / 2)
        if top and any(self.cells[top - 1][1:]) and self._is_like_those_below(top):
            return top - 1  # a header that leaves many columns unnamed
        for place in range(top + 1, min(len(self.cells) - 1, top + 20)):
            after_a_break = not self.filled[place - 1] and not any(map(_value_kind, self.cells[place]))
            fuller = self.filled[place] > max(self.filled[top:place])
            if (after_a_break or fuller) and self.filled[place] >= self.filled[top]:
                # A full row of names under a row of groups, or under details of the export.
                if self._is_names(place) and (after_a_break or not self._lacks_only_first_name(top)):
                    top = place
            elif self.filled[place] and place > top + 8:
                break
        return top

    def _lacks_only_first_name(self, place: int) -> bool:
        return self.used > 2 and self.filled[place] == self.used - 1 and not self.cells[place][0]

    def _is_names(self, place: int) -> bool:
        names = [cell for cell in self.cells[place] if cell]
        fits = self._fits(place)
        return len(set(names)) == len(names) >= self.used - 1 and bool(fits) and not any(fits.values())

    def _fits(self, place: int) -> dict[int, bool]:
        """For each filled cell above a column of values or of repeated answers, whether it is one of them."""
        if place in self._known_fits:
            return self._known_fits[place]
        fits = self._known_fits[place] = {}
        for column, cell in enumerate(self.cells[place]):
            below = self._below(place, column)
            if cell.lower() in GAPS_AMONG_NUMBERS or not below:
                continue
            if kind := _usual_kind(below):
                fits[column] = _value_kind(cell) == kind
            elif len(below) <= below.total() / 3 or cell.casefold() in below:
                fits[column] = cell.casefold() in below
        return fits

    def _below(self, place: int, column: int) -> Counter[str]:
        cells = (row[column].casefold() for row in self.cells[place + 1 :])
        return Counter(cell for cell in cells if cell not in GAPS_AMONG_NUMBERS)

    def _is_like_those_below(self, place: int) -> bool:
        """Years or wavelengths in order are names, although they are numbers above numbers."""
        fits = self._fits(place)
        numbers = [number.value(".") or 0 for cell in self.cells[place] if (number := parse_number(cell))]
        in_order = len(numbers) > (2 if place else 1) and sorted(set(numbers)) in (numbers, numbers[::-1])
        return bool(fits) and all(fits.values()) and not (in_order and len(numbers) >= len(fits))

    def heads_two_rows(self, place: int) -> bool:
        """Whether this row has questions, and the next their options, so that neither names every column."""
        if place + 1 >= len(self.cells):
            return False
        upper, lower = ([cell.strip() for cell in row] for row in self._head[place : place + 2])
        pairs = list(zip_longest(upper, lower, fillvalue=""))
        questions, options = [cell for cell in upper if cell], [cell for cell in lower if cell]
        first = next((column for column, cell in enumerate(upper) if cell), 0)
        has_span = len(set(questions)) < len(questions) or any(low and not up for up, low in pairs[first:])
        if any(option.lower() in _PLACEHOLDERS for option in options) and (has_span or not pairs[0][1]):
            return len(questions) > 1
        lacks_names = len(set(options)) < len(options) or any(up and not low for up, low in pairs)
        is_needed = lacks_names or any(question.endswith("?") for question in questions)
        if not (has_span and is_needed and len(questions) > 1) or any(map(parse_date, questions[:2])):
            return False
        fits = self._fits(place + 1)
        # The cells under a box that can be ticked repeat its name, or are empty.
        boxes = [column for column in fits if self._is_box(place + 1, column)]
        others = [fit for column, fit in fits.items() if column not in boxes]
        return not any(others) and len(others) + len(boxes) > 1

    def _is_box(self, place: int, column: int) -> bool:
        name, *below = (row[column] for row in self.cells[place:])
        return set(below) == {name, ""} and not _value_kind(name)

    def is_data(self, place: int) -> bool:
        has_values = any(map(_value_kind, self.cells[place]))
        return has_values and self._is_like_those_below(place) and len(self._fits(place)) > 1

    def is_caption(self, place: int) -> bool:
        """Whether a row under the header holds units or question texts."""
        if self.filled[place] and not "".join(self.cells[place]).strip("-=:"):
            return not any(set(row) & set(self.cells[place]) - {""} for row in self.cells[place + 1 :])
        fits = self._fits(place)
        if not fits or any(fits.values()):
            return False
        cells = self.cells[place]
        over_values = sum(bool(_usual_kind(self._below(place, column))) for column in fits)
        questions = sum(cells[column].endswith("?") for column in fits)
        is_one_unit = over_values == self.filled[place] and self.used > 1
        is_wordy = any(len(cells[column]) > 20 or (len(fits) > 2 and " " in cells[column]) for column in fits)
        return bool(
            len(fits) > 4 or (len(fits) > 1 and (over_values or is_wordy)) or questions or is_one_unit
        )

    def decimal(self, start: int) -> str | None:
        columns = [set(cells) for cells in zip(*self.cells[start:], strict=True)]
        cells = {cell for cells in columns if not any(map(is_list, cells)) for cell in cells}
        # Without a comma, only a second point could prove that the decimal mark is one.
        doubtful = [cell for cell in cells if "," in cell or cell.count(".") > 1]
        plain = (proven_marks([parse_number(cell)]) for cell in cells.difference(doubtful) if "." in cell)
        marks = proven_marks(map(parse_number, doubtful)) | next(filter(None, plain), set())
        return marks.pop() if len(marks) == 1 else None
