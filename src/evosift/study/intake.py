"""The checks that a whole study adds to those of a single fit."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api import types

from evosift.data.dataset import Dataset
from evosift.data.identifiers import refuse_hidden_groups
from evosift.data.repeats import copy_groups
from evosift.errors import InputError
from evosift.io.records import refuse_split_records
from evosift.outcomes.kinds import Task, as_series

FEWEST_ROWS = 10


def study_dataset(
    X: Any, y: Any, groups: Any, weights: Any, covariates: Sequence[Hashable] | None, task: Task
) -> Dataset:
    """Check the input, and leave out rows with no outcome and columns that cannot be used."""
    y = as_series(y)
    if (known := y.notna().sum()) < FEWEST_ROWS:
        raise InputError(f"too few rows: {known} have an outcome, and at least {FEWEST_ROWS} are needed")
    given = Dataset.checked(X, y, groups, weights, task=task, covariates=covariates, skip_gaps=True)
    if isinstance(X, pd.DataFrame) and known < len(y):
        refuse_split_records(X, y)
    outcome, notes = given.outcome, [*given.source.notes, *given.notes]
    outcome.require_variation()
    classes = len(outcome.classes or ())
    if 2 * classes > len(given):
        raise InputError(
            f"the outcome {outcome.name!r} has {classes:,} different values in {len(given):,} rows, "
            "too many to be classes"
        )
    if task == "auto" and classes > 2 and types.is_numeric_dtype(y):
        notes.append(
            f"The numbers in {outcome.name!r} were read as classes; `task='number'` reads them as a scale."
        )
    dataset = replace(given, notes=tuple(notes)).prepared()
    if not dataset.searched_columns:
        reasons = "".join(f"; {name!r}: {why}" for name, why in list(dataset.left_out.items())[:3])
        raise InputError(f"there is no column to search{reasons}")
    if given.groups is None and given.source.variants is None:
        copies = copy_groups(given.table.without(dataset.left_out))
        refuse_hidden_groups(given.table, outcome, copies, given.covariates)
    return dataset
