"""What was done to a table's columns, gathered into a few sentences."""

from collections import defaultdict
from collections.abc import Collection

from evosift.wording import named, quoted


class Log:
    def __init__(self) -> None:
        self._columns: dict[str, dict[str, None]] = defaultdict(dict)

    def did(self, what: str, name: str) -> None:
        self._columns[what][name] = None

    def gaps(self, spellings: Collection[str], name: str) -> None:
        for spelling in sorted(set(spellings) - {""}):
            self.did(f"{quoted(spelling)} was read as a gap", name)

    def notes(self) -> list[str]:
        return [f"{what} in {named('column', names)}." for what, names in self._columns.items()]
