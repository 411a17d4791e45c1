"""The options that several commands share. Importing this loads nothing heavy."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from evosift.cli.terminal import tell

if TYPE_CHECKING:
    import pandas as pd

    from evosift.io.settings import ReadOptions

File = Annotated[
    Path,
    Parameter(
        help="A table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS, gzipped or not; - is standard input.",
        allow_leading_hyphen=True,
    ),
]
ModelFile = Annotated[Path, Parameter(help="A model.json, or the folder that `evosift find` wrote it in.")]
Size = Annotated[
    int | None, Parameter(help="Use the model on the Pareto front with this many conditions instead.")
]
At = Annotated[
    float | None, Parameter(help="For a time to an event: the time by which to give the chance of no event.")
]
Threshold = Annotated[
    float | None, Parameter(help="Predict the second of two classes above this probability, not above 0.5.")
]
Out = Annotated[
    Path | None, Parameter(help="The file to write, in place of standard output.", allow_leading_hyphen=True)
]
Target = Annotated[str, Parameter(help="The column that holds the outcome.")]
Group = Annotated[
    str | None, Parameter(help="The column that names the patient, or other unit, with several rows.")
]
Ignore = Annotated[tuple[str, ...], Parameter(help="Columns to leave out.", show_default=False)]
Adjust = Annotated[
    tuple[str, ...],
    Parameter(help="Covariates, such as age or site: find what adds to them.", show_default=False),
]
Use = Annotated[
    tuple[str, ...],
    Parameter(help="Columns to search though they look like identifiers.", show_default=False),
]
Only = Annotated[tuple[str, ...], Parameter(help="Search these columns and no others.", show_default=False)]
Seed = Annotated[
    int,
    Parameter(help="The same seed gives the same result.", validator=validators.Number(gte=0, lt=2**32)),
]
Task = Annotated[
    Literal["auto", "classes", "number"],
    Parameter(help="Whether an outcome written as numbers is classes or a number."),
]
POSITIVE = Parameter(validator=validators.Number(gt=0, lt=float("inf")))
Json = Annotated[bool, Parameter(name="--json", help="Print the result as JSON, and nothing else.")]


def _some_workers(_: object, jobs: int | None) -> None:
    if jobs == 0:
        raise ValueError("Give a number of workers, or -1 for all cores.")


Jobs = Annotated[int, Parameter(help="Workers to use; -1 is all cores.", validator=_some_workers)]


@Parameter(name="*", group="Reading the file", show_default=False)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table, where the file itself does not say.

    Parameters
    ----------
    sheet
        The sheet of a workbook, by name or by number from 1.
    encoding
        The code page of a text file that is not UTF-8, UTF-16 or Windows-1252, such as cp1251.
    separator
        The character between fields, or 'tab'.
    header_row
        The row that holds the column names, from 1; 0 if there is none.
    decimal
        The decimal mark, which settles numbers such as 1,234.
    date_order
        Day first or month first, which settles dates such as 03/04/2020.
    missing
        A further code for a gap, such as 999. Repeat it for more.
    not_missing
        A usual code for a gap, such as NA, that is a real answer here.
    """

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    def read(
        self, file: Path, target: str | None = None, ignore: Iterable[str] = (), group: str | None = None
    ) -> "pd.DataFrame":
        """Read FILE. `target` picks a workbook's sheet; `ignore` and `group` are left as text."""
        from evosift.io.reading import read_table

        return read_table(file, target=target, group=group, text=ignore, **asdict(self))

    def settings(self) -> "ReadOptions":
        from evosift.io.settings import ReadOptions

        return ReadOptions(**asdict(self))


DEFAULT_READING = Reading()


def tell_notes(frame: "pd.DataFrame") -> None:
    """Say on standard error what was done in reading a table."""
    for note in frame.attrs.get("notes", ()):
        tell(note)
