"""A column of cells, held as its distinct texts so that each is looked at once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.caching import cached_property
from evosift.io.cells.text import spelled
from evosift.wording import quoted


@dataclass(frozen=True)
class TextColumn:
    name: str
    cells: list[str]
    codes: np.ndarray  # each row's place among the cells; -1 for a gap
    rows: np.ndarray  # each row's number in the file

    @classmethod
    def of(cls, name: Hashable, cells: pd.Series) -> "TextColumn":
        """From a typed column, whose rows count from 1."""
        if cells.dtype == object and types.infer_dtype(cells) != "string":
            cells = pd.Series(
                [cell if types.is_hashable(cell) else str(cell) for cell in cells], dtype=object
            )
        codes, distinct = pd.factorize(cells)
        return cls(str(name), list(map(spelled, distinct)), codes, np.arange(1, len(codes) + 1))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.cells) + 1)[1:]

    def without(self, gaps: Sequence[bool]) -> "TextColumn":
        if not any(gaps):
            return self
        kept = ~np.array([*gaps, True])
        places = np.where(kept, np.cumsum(kept) - 1, -1)
        return TextColumn(self.name, list(compress(self.cells, kept)), places[self.codes], self.rows)

    def spread(self, values: Sequence[Any], dtype: Any) -> Any:
        """One value for each distinct cell becomes one for each row."""
        return pd.array(values, dtype=dtype).take(self.codes, allow_fill=bool(self.codes.min(initial=0) < 0))

    def cite(self, place: int) -> str:
        return f"{quoted(self.cells[place])} in row {self.rows[np.argmax(self.codes == place)]}"


def narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers without gaps as integers."""
    if len(values) and not values[0].is_integer():
        return values
    is_whole = (values == np.rint(values)).all() and np.abs(values).max(initial=0) < 2**53
    return values.astype(np.int64) if is_whole else values
