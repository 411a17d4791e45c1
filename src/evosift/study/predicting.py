"""A model applied to a file: the file's own columns, with the predictions beside them."""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from evosift.data.novelty import remarks
from evosift.data.table import UNSEEN, Table, source_of
from evosift.errors import InputError
from evosift.io.cells.notation import Expected
from evosift.io.formats.tables import OpenTable, open_table
from evosift.io.names import find_columns, name_key, refuse_repeated
from evosift.io.records import is_redcap_export
from evosift.io.settings import ReadOptions
from evosift.rules.model import Model
from evosift.wording import counted, listed, named, quoted


class Predicted(NamedTuple):
    frames: Iterable[pd.DataFrame]  # some rows at a time
    notes: list[str]


@contextmanager
def predict_table(model: Model, path: str | os.PathLike[str], settings: ReadOptions) -> Iterator[Predicted]:
    """Go through the file twice: for the model's columns, read whole, and then to pass every column on.

    So any error comes before any output, and no row is read differently for being in another chunk.
    """
    with open_table(path, settings, needed_names(model)) as table:
        needed = read_needed(model, table)
        predictions, notes = _predict(model, needed)
        renamed = _make_room(table.names, predictions.columns)
        notes += [
            f"The file's own column {quoted(old)} is now {quoted(new)}." for old, new in renamed.items()
        ]
        yield Predicted(_beside(table.written(), predictions, renamed), needed.attrs["notes"] + notes)


def needed_names(model: Model) -> list[str]:
    wanted = (choice.question if (choice := one.notation.choice) else one.name for one in model.columns)
    return list(dict.fromkeys(map(str, wanted)))


def read_needed(model: Model, table: OpenTable) -> pd.DataFrame:
    """The model's columns, read as they were in training."""
    sources = _sources(model, table.names)
    names = list(map(str, sources))
    places = find_columns(names, table.names)
    if len(set(places)) < len(places):
        raise InputError(f"the model needs each of {listed(names)}, but the file has one column for two")
    for place in places:
        refuse_repeated(table.names[place], table.repeated)
    # With no other column, a row's place is all that identifies it, so even an empty one is kept.
    table.keeps_empty_rows = len(places) == len(table.names)
    needed = table.read(places, dict(zip(places, sources.values(), strict=True)))
    needed.columns = pd.Index(list(sources), dtype="O", tupleize_cols=False)
    if is_redcap_export(table.names) and len(places) > 1 and not needed.notna().all(axis=1).any():
        raise InputError(f"no row has all of {listed(names)}; join the rows of each REDCap record first")
    return needed


def predict_genotypes(model: Model, path: Path, pheno: Path | None) -> Predicted:
    """Variants are counted by the model's alleles, whichever way the file has them."""
    from evosift.io.genotype_files import read_genotypes

    genotypes = read_genotypes(path, pheno=pheno, keep_all=True)
    alleles = {str(column.name): column.alleles for column in model.columns if column.alleles}
    others = [column.name for column in model.columns if not column.alleles]
    if unknown := [name for name in others if name in genotypes.columns]:
        raise InputError(f"the model does not record which allele it counts for {listed(unknown)}")
    if absent := [name for name in others if name not in genotypes.people]:
        raise InputError(f"the model also needs the {named('column', absent)}; give a file with `pheno=`")
    parts = [genotypes.recoded(alleles), genotypes.people[others]]
    predictions, notes = _predict(model, pd.concat([part.reset_index(drop=True) for part in parts], axis=1))
    return Predicted(_beside([genotypes.samples], predictions, {}), [*genotypes.notes, *notes])


def _sources(model: Model, names: list[str]) -> dict[Hashable, Expected]:
    """The columns to look for in a file, and what each must hold."""
    sources = {}
    for column in model.columns:
        source = source_of(column, names)
        if source is None or name_key(source) == name_key(column.name):
            sources[column.name] = column.expected
        else:
            sources[source] = Expected("verbatim")
    return sources


def _predict(model: Model, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    table = Table.matching(frame, model.columns)
    outputs = model.outcome.output_columns(model.scores(table))
    if model.scale:
        outputs["score"] = model.points(table)[:, 0].astype(int)
    return pd.DataFrame(outputs), _account(table, frame)


def _account(table: Table, frame: pd.DataFrame) -> list[str]:
    is_text = np.array([column.is_text for column in table.columns], dtype=bool)
    gaps, unseen = np.isnan(table.values), (table.values == UNSEEN) & is_text[:, None]
    notes = [
        f"Predicted {counted(table.rows, 'row')}: {gaps.any(axis=0).sum():,} had gaps and "
        f"{unseen.any(axis=0).sum():,} had unseen answers in the columns that the model uses."
    ]
    return notes + remarks(table, frame)


def _make_room(names: list[str], added: Iterable[str]) -> dict[str, str]:
    """New names for the file's columns that are called as the predictions are."""
    renamed = {}
    for name in set(added).intersection(names):
        renamed[name] = name
        while renamed[name] in names:
            renamed[name] = "earlier " + renamed[name]
    return dict(sorted(renamed.items()))


def _beside(
    frames: Iterable[pd.DataFrame], predictions: pd.DataFrame, renamed: dict[str, str]
) -> Iterator[pd.DataFrame]:
    start = 0
    for frame in frames:
        rows = predictions.iloc[start : start + len(frame)]
        start += len(frame)
        if len(rows) < len(frame):
            break
        yield pd.concat([frame.rename(columns=renamed), rows.set_axis(frame.index)], axis=1)
    if start != len(predictions):
        raise InputError("the file changed while it was being read")
