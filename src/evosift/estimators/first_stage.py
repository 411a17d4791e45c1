"""What a rule search gets to see: all of X, a selector's columns, or a shortlist of variants."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from evosift.data.genotypes import Genotypes
from evosift.data.table import Table
from evosift.errors import require_columns
from evosift.search.sample import Sample
from evosift.search.screening import Shortlist, screen
from evosift.search.terms.adjustment import adjust_for


@dataclass(frozen=True)
class Narrowed:
    sample: Sample
    screened_from: int | None = None
    shortlist: Shortlist | None = None
    selector: Any = None


def select_columns(
    selector: Any,
    frame: pd.DataFrame,
    y: np.ndarray,
    sample: Sample,
    covariates: list[Hashable],
    rng: Generator,
    **row_data: Any,
) -> Narrowed:
    """Fit a copy of a scikit-learn selector on the usable columns, and keep those that it supports."""
    offered = [column.name for column in sample.table.columns if column.name not in covariates]
    selector = clone(selector)
    if selector.get_params().get("random_state", 0) is None:
        selector.set_params(random_state=int(rng.integers(2**31)))
    accepted = {
        name: value
        for name, value in row_data.items()
        if value is not None and has_fit_parameter(selector, name)
    }
    support = selector.fit(frame[offered], y, **accepted).get_support() if offered else []
    kept = [name for name, is_chosen in zip(offered, support, strict=True) if is_chosen] + covariates
    table = sample.table.take_columns(sample.table.positions[name] for name in kept)
    return Narrowed(replace(sample, table=table), len(offered), selector=selector)


def screen_variants(
    genotypes: Genotypes,
    covariates: list[Hashable],
    prepare: Callable[[Table], Sample],
    rng: Generator,
    **options: Any,
) -> Narrowed:
    """Scan the packed variants against what the covariates leave unexplained, and unpack only the best."""
    require_columns(covariates, genotypes.people.columns)
    people = genotypes.people[covariates].reset_index(drop=True)
    probe = genotypes.fingerprint().reset_index(drop=True)
    sample = prepare(Table.from_frame(pd.concat([probe, people], axis=1)))
    adjusted = sample.table.take_columns(sample.table.positions[name] for name in covariates)
    baseline = replace(adjust_for(adjusted, sample.outcome, rng), strata=sample.outcome.strata)
    expected = baseline.expected(sample.outcome) if baseline.has_covariates else None
    shortlist = screen(
        genotypes.take(sample.rows), sample.outcome.unexplained(expected, rng), rng=rng, **options
    )
    variants, alleles = Table.from_frame(shortlist.frame), genotypes.alleles(shortlist.variants)
    columns = tuple(replace(column, alleles=alleles[column.name]) for column in variants.columns)
    table = Table(columns + adjusted.columns, np.vstack([variants.values, adjusted.values]))
    return Narrowed(replace(sample, table=table), genotypes.shape[1], shortlist)
