"""Whether a fitted model meets the assumptions of its kind of outcome."""

import numpy as np

from evosift.data.dataset import Dataset
from evosift.rules.model import Model
from evosift.wording import joined


def check_assumptions(model: Model, dataset: Dataset) -> list[str]:
    """Notes. Terms on the same columns are checked together, under the columns' names."""
    if model.link is None:
        return []
    table, terms = dataset.source.read(model.columns), dict[str, list[np.ndarray]]()
    for term in model.terms:
        terms.setdefault(joined(term.features), []).extend(case.units(table) for case in term.cases)
    weights = dataset.row_weights / dataset.row_weights.mean()
    features = {name: np.array(lines, float) for name, lines in terms.items()}
    return dataset.outcome.weighted(weights).checks(features, model.scores(table), dataset.units)
