"""A second cohort read from a file, with the model's columns as they were read in training."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from evosift.data.novelty import remarks
from evosift.data.sources import column_source
from evosift.data.table import Table
from evosift.errors import InputError
from evosift.io.cells.notation import Expected
from evosift.io.cells.text import as_text
from evosift.io.formats.tables import open_table
from evosift.io.names import find_columns
from evosift.io.settings import ReadOptions
from evosift.rules.model import Model
from evosift.study.predicting import needed_names, read_needed


class NewCohort(NamedTuple):
    table: Table
    roles: dict[str, pd.Series]
    """The other columns that were asked for, such as the `target`."""
    notes: list[str]


def read_cohort(model: Model, path: Path, names: Mapping[str, str], settings: ReadOptions) -> NewCohort:
    kinds = {"group": Expected("verbatim")}
    if model.classes:
        kinds["target"] = Expected("answers", tuple(map(as_text, model.classes)))
    with open_table(path, settings, [*needed_names(model), *names.values()]) as file:
        places = {role: _place(role, name, file.names) for role, name in names.items()}
        needed = read_needed(model, file)
        others = file.read(
            list(dict.fromkeys(places.values())),
            {at: kinds.get(role, Expected()) for role, at in places.items()},
        )
        roles = {role: others[file.names[place]] for role, place in places.items()}
    table = Table.matching(needed if model.columns else others, model.columns)
    notes = dict.fromkeys([*needed.attrs["notes"], *others.attrs["notes"], *remarks(table, needed)])
    return NewCohort(table, roles, list(notes))


def _place(role: str, name: str, present: list[str]) -> int:
    try:
        return find_columns([name], present)[0]
    except InputError as error:
        raise InputError(f"for `{role}=`, {error}") from error


def read_genotyped_cohort(
    model: Model, path: Path, names: Mapping[str, str], pheno: Path | None
) -> NewCohort:
    from evosift.io.genotype_files import read_genotypes

    genotypes = read_genotypes(path, pheno=pheno, target=names["target"], keep_all=True)
    people, others = genotypes.people, {role: name for role, name in names.items() if role != "target"}
    places = find_columns(list(others.values()), list(people.columns))
    roles = {role: people.iloc[:, place] for role, place in zip(others, places, strict=True)}
    table = column_source(genotypes).read(model.columns)
    return NewCohort(table, {"target": genotypes.outcome, **roles}, list(genotypes.notes))
