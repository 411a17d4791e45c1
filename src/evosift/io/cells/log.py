"""What was done to a table's columns, gathered into a few sentences."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from evosift.io.cells.columns import TextColumn
from evosift.wording import counted, listed, named, quoted

DECIMAL_COMMA = "Numbers were read with a decimal comma"
_MOST_DETAILS = 8


class Log:
    def __init__(self) -> None:
        self._columns: dict[str, list[str]] = defaultdict(list)
        self._strays: list[str] = []

    def did(self, what: str, name: str) -> None:
        self._columns[what].append(name)

    def gaps(self, spellings: Collection[str], name: str) -> None:
        for spelling in sorted(set(spellings) - {""}):
            self.did(f"{quoted(spelling)} was read as a gap", name)

    def strays(self, column: TextColumn, places: list[int], kind: str) -> None:
        rows = column.rows[np.isin(column.codes, places)]
        self._strays.append(
            f"Column {quoted(column.name)} holds {kind}s, so {counted(len(rows), 'other cell')} became "
            f"{'a gap' if len(rows) == 1 else 'gaps'}: {listed([column.cells[place] for place in places])} "
            f"({named('row', rows)})."
        )

    def notes(self) -> list[str]:
        notes = [f"{what} in {named('column', names)}." for what, names in self._columns.items()]
        notes += self._strays[:_MOST_DETAILS]
        if more := len(self._strays[_MOST_DETAILS:]):
            notes.append(f"Such cells also became gaps in {counted(more, 'more column')}.")
        return notes
