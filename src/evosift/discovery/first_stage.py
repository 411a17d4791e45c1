"""What a rule search gets to see: all of X, a selector's columns, or a shortlist of variants."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.discovery.fitting import adjust_for, make_fitter
from evosift.io.genotypes import Genotypes
from evosift.scans.screening import Shortlist, screen
from evosift.search.baseline import fit_design


def select_columns(selector: Any, dataset: Dataset, rng: Generator) -> tuple[Table, Any]:
    """Fit a copy of a scikit-learn selector on the usable columns. Returns its columns, and the copy."""
    offered = [column.name for column in dataset.table.without(dataset.covariates).columns]
    selector, outcome = clone(selector), dataset.outcome
    if selector.get_params().get("random_state", 0) is None:
        selector.set_params(random_state=int(rng.integers(2**31)))
    row_data = {"groups": dataset.groups, "sample_weight": dataset.weights}
    accepted = {
        name: value
        for name, value in row_data.items()
        if value is not None and has_fit_parameter(selector, name)
    }
    y = np.array(outcome.classes)[outcome.values] if outcome.is_categorical else outcome.values
    support = selector.fit(dataset.frame[offered], y, **accepted).get_support() if offered else []
    return dataset.table.only(
        name for name, is_chosen in zip(offered, support, strict=True) if is_chosen
    ), selector


def screen_variants(
    genotypes: Genotypes, dataset: Dataset, rng: Generator, **options: Any
) -> tuple[Table, Shortlist]:
    """Scan the packed variants against what the covariates leave unexplained, and unpack only the best."""
    fitter = make_fitter(dataset, adjust_for(dataset, rng))
    # The scan adjusts classes itself, which loses less than recoding them would. Groups wait for the search.
    outcome, design = fitter.outcome, fitter.base
    if outcome.is_categorical and not outcome.has_link:
        shortlist = screen(genotypes, outcome.values, design, rng=rng, **options)
    else:
        codes = outcome.unexplained(fit_design(design, outcome, fitter.weights).expected, rng)
        shortlist = screen(genotypes, codes, rng=rng, **options)
    variants, alleles = Table.from_frame(shortlist.frame), genotypes.alleles(shortlist.variants)
    columns = tuple(replace(column, alleles=alleles[column.name]) for column in variants.columns)
    return Table(columns, variants.values), shortlist
