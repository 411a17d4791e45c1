"""The checks that a whole study adds to those of a single fit."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.data.dataset import Dataset
from evosift.data.identifiers import refuse_hidden_groups
from evosift.data.repeats import copy_groups
from evosift.errors import InputError, require_columns
from evosift.io.records import refuse_split_records
from evosift.outcomes.base import Label
from evosift.outcomes.kinds import Task, as_series

FEWEST_ROWS = 10
_MOST_CROSSED = 30


def study_dataset(
    X: Any,
    y: Any,
    groups: Any,
    weights: Any,
    covariates: Sequence[Hashable] | None,
    task: Task,
    *,
    counts: Any = None,
    use: Sequence[Hashable] = (),
    only: Sequence[Hashable] = (),
    treatment: Hashable | None = None,
    control: Label | None = None,
) -> Dataset:
    """Check the input, and leave out rows with no outcome and columns that cannot be used."""
    y = as_series(y)
    known = int(y.notna().sum())
    require_rows(known if counts is None else FEWEST_ROWS * known)
    given = Dataset.checked(
        X, y, groups, weights, task=task, covariates=covariates, counts=counts, skip_gaps=True
    ).with_treatment(treatment, control)
    require_rows(len(given))
    use, only = ([names] if isinstance(names, str) else list(names) for names in (use, only))
    if (use or only) and given.source.variants is not None:
        raise InputError("`use=` and `only=` name the columns of a table, not variants")
    require_columns([*use, *only], given.source.names if use or only else ())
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
    dataset = replace(given, notes=tuple(notes)).prepared(use, only)
    if not dataset.searched_columns and not dataset.arms:
        reasons = "".join(f"; {name!r}: {why}" for name, why in list(dataset.left_out.items())[:3])
        raise InputError(f"there is no column to search{reasons}")
    if given.groups is None and given.source.variants is None:
        copies = copy_groups(given.table.without(dataset.left_out), outcome.summary()[1])
        refuse_hidden_groups(given.table, outcome, copies, [*given.covariates, *use, *only])
    if counts is None:
        _refuse_counts_as_weights(dataset)
    return dataset


def require_rows(known: int) -> None:
    if known < FEWEST_ROWS:
        raise InputError(f"too few rows: {known} have an outcome, and at least {FEWEST_ROWS} are needed")


def _refuse_counts_as_weights(dataset: Dataset) -> None:
    """A table of counts has one row for most combinations of answers and outcome, and never two."""
    weights = dataset.weights
    if weights is None or weights.max() <= 1 or (weights % 1).any() or dataset.source.variants is not None:
        return
    rows = pd.DataFrame(np.vstack([dataset.table.values[:_MOST_CROSSED], dataset.outcome.values]).T)
    if rows.nunique(dropna=False).astype(float).prod() <= 4 * len(rows) and not rows.duplicated().any():
        raise InputError(
            "the weights look like counts of people, as each row is one combination of answers: give them as "
            "`counts=`; if they are sampling weights, divide them by their sum"
        )
