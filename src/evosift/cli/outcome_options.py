"""The options that say what kind of outcome the target is. Importing this loads nothing heavy."""

import csv
from dataclasses import dataclass
from typing import Any, Literal

from cyclopts import Parameter


@Parameter(name="*", group="The kind of outcome", show_default=False)
@dataclass(frozen=True, kw_only=True)
class OutcomeKind:
    """What the target is, where its values alone do not say.

    Parameters
    ----------
    task
        How to read the target: as classes, ordered classes, a count or a number.
    time
        The column that holds how long each row was followed. The target is then its status at that time.
    event
        The status that means the event; the others are censored. Repeat it for more.
    exposure
        The column that holds what each count was counted over, such as years at risk.
    levels
        The target's values in order, the lowest first, with commas between.
    """

    task: Literal["auto", "classes", "ordered", "count", "number"] = "auto"
    time: str | None = None
    event: tuple[str, ...] = ()
    exposure: str | None = None
    levels: str | None = None

    def arguments(self) -> dict[str, Any]:
        """The keywords of `find` and `scan`."""
        return {"task": self.task, **self.settings()}

    def settings(self) -> dict[str, Any]:
        """Those that were given. A level with a comma in it is put in double quotes."""
        levels = None if self.levels is None else next(csv.reader([self.levels], skipinitialspace=True))
        given = {"time": self.time, "event": self.event or None, "exposure": self.exposure, "levels": levels}
        return {name: value for name, value in given.items() if value is not None}


DEFAULT_KIND = OutcomeKind()
