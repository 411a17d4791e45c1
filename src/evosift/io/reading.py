"""Reading a table from the file as it was saved."""

import os
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import pandas as pd

from evosift.errors import InputError
from evosift.io.cells.notation import Expected, Kind, Notation
from evosift.io.formats.tables import open_table
from evosift.io.names import find_columns, match_names, refuse_repeated, separated
from evosift.io.records import refuse_split_records
from evosift.io.settings import ReadOptions
from evosift.wording import counted, quoted


def read_table(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    group: str | None = None,
    text: str | Iterable[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: str | Iterable[object] = (),
    not_missing: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet, SPSS, Stata or SAS, gzipped or not, into typed columns.

    Parameters
    ----------
    path
        The file, or "-" for standard input.
    target
        The outcome's column. In a workbook, it picks the sheet.
    group
        A column of identifiers, which is read as text even where most of them are numbers.
    text
        Columns to keep as they were written, apart from outer spaces. Absent names are passed over.
    sheet
        The sheet of a workbook, by name or by number from 1.
    encoding
        The code page of a text file that is not UTF-8, UTF-16 or Windows-1252.
    separator
        The character between fields.
    header_row
        The row that holds the column names, from 1; 0 if there is none.
    decimal : {"point", "comma"}
        Settles numbers such as 1,234.
    date_order : {"dmy", "mdy"}
        Settles dates such as 03/04/2020.
    missing
        Further codes for a gap, such as 999.
    not_missing
        Usual codes for a gap, such as "NA", that are real answers here.

    Returns
    -------
    pandas.DataFrame
        Numbers, dates, Booleans and text. `attrs["notes"]` says in plain sentences what was done.

    Raises
    ------
    InputError
        If the file cannot be read, or could be read in two ways.
    """
    settings = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        header_row=header_row,
        decimal=decimal,
        date_order=date_order,
        missing=_texts(missing),
        not_missing=_texts(not_missing),
    )
    return read_with_notations(path, settings, target, group, _texts(text))[0]


def read_with_notations(
    path: str | os.PathLike[str],
    settings: ReadOptions,
    target: str | None,
    group: str | None,
    text: Iterable[str],
) -> tuple[pd.DataFrame, dict[str, Notation]]:
    """`read_table`, and how each column was written, which a model of the table should keep."""
    with open_table(path, settings, [] if target is None else [target]) as table:
        kinds: dict[str, Kind | None] = {} if target is None else {target: None}
        kinds |= dict.fromkeys(map(str, separated(text, table.names)), "verbatim")
        kinds |= {} if group is None else {group: "answers"}
        places = zip(match_names(kinds, table.names), kinds.values(), strict=True)
        expected = {place: Expected(kind) for place, kind in places if place is not None}
        return table.read(range(len(table.names)), expected), table.notations


def _texts(values: str | Iterable[object]) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values)) if several else (str(values),)


class TableRoles(NamedTuple):
    X: pd.DataFrame  # its attrs["notes"] are the table's, and the count of rows left out
    y: pd.Series
    groups: pd.Series | None


def split_table(
    frame: pd.DataFrame, target: Hashable, group: Hashable | None = None, ignore: Iterable[Hashable] = ()
) -> TableRoles:
    """Part a table into columns, outcome and groups. Rows with no outcome are left out, and counted.

    A name may differ from its column's in case and spaces. The rows keep their labels.
    """
    names = list(frame.columns)
    roles = find_columns([target] if group is None else [target, group], names)
    ignored = find_columns(separated(ignore, names), names)
    repeated = [*frame.attrs.get("repeated_names", ()), *frame.columns[frame.columns.duplicated()]]
    for place in roles:
        refuse_repeated(names[place], repeated)
    if roles[0] in [*roles[1:], *ignored]:
        raise InputError(
            f"column {quoted(target)} is the target, so it cannot also be the group or be ignored"
        )
    notes = list(frame.attrs.get("notes", ()))
    known = frame.iloc[:, roles[0]].notna().to_numpy()
    if not known.any():
        raise InputError(f"the target {quoted(target)} is empty in every row")
    if not known.all():
        refuse_split_records(frame, frame.iloc[:, roles[0]], [names[place] for place in (*roles, *ignored)])
        notes.append(f"Left out {counted(int((~known).sum()), 'row')} with no value for {quoted(target)}.")
        frame = frame[known]
    apart = {*roles, *ignored}
    if len(apart) == len(names):
        raise InputError(f"there is no column left to predict {quoted(target)} from")
    X = frame.iloc[:, [place for place in range(len(names)) if place not in apart]]
    X.attrs = {**frame.attrs, "notes": notes}
    groups = None if group is None else _groups(frame.iloc[:, roles[1]])
    return TableRoles(X, _outcome(frame.iloc[:, roles[0]]), groups)


def _outcome(y: pd.Series) -> pd.Series:
    """With its gaps gone, the outcome gets the type that it would have had without them."""
    if isinstance(y.dtype, pd.CategoricalDtype):
        return y.cat.remove_unused_categories()
    if isinstance(y.dtype, pd.BooleanDtype):
        return y.astype(bool)
    whole = y.dtype.kind == "f" and (y % 1 == 0).all() and y.abs().max() < 2**53
    return y.astype("int64") if whole else y


def _groups(groups: pd.Series) -> pd.Series:
    if gaps := int(groups.isna().sum()):
        raise InputError(
            f"the group {quoted(groups.name)} is empty in {counted(gaps, 'row')}; every row needs one"
        )
    return groups
