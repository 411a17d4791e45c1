"""External validation: a fitted model, unchanged, on rows from another time or place."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.dataset import Dataset
from evosift.data.profiles import Profile
from evosift.data.table import UNSEEN, Column, Table
from evosift.data.targets import restate_outcome
from evosift.errors import InputError
from evosift.estimators.rule_models import RuleModel, load
from evosift.io.cells.text import as_text
from evosift.outcomes.base import Outcome
from evosift.rules.model import Fit, Model
from evosift.stats.calibration import calibration_intercept, calibration_slope
from evosift.stats.folds import Folds
from evosift.stats.scores import Estimate, Scores
from evosift.study.finding import Finding
from evosift.study.intake import require_rows
from evosift.study.records import json_safe
from evosift.study.tested import Tested
from evosift.version import __version__
from evosift.wording import listed, quoted

CALIBRATION = ("calibration_slope", "calibration_intercept")
_STABLE, _LEVEL = 0.1, 0.05
"""A column has moved if its stability index is above the usual 0.1, and that is more than chance."""


@dataclass(frozen=True)
class Shift:
    column: Column
    before: Profile
    after: Profile
    index: float
    """The population stability index."""
    p_value: float
    has_moved: bool


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """What `validate` returns. `to_dict()` is result.json, and `evosift.write_report` draws it."""

    model: Model
    tested: Tested
    scores: Scores
    """The figures of `held_out`, then calibration's slope and intercept where they exist."""
    shifts: tuple[Shift, ...]
    groups: int | None
    notes: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def rows(self) -> int:
        return len(self.tested.predictions)

    @property
    def moved(self) -> list[Hashable]:
        """The model's columns whose distribution differs from that of training."""
        return [shift.column.name for shift in self.shifts if shift.has_moved]

    @property
    def is_training(self) -> bool:
        """Whether every column is spread over its bins exactly as in training."""
        return bool(self.shifts) and all(shift.before == shift.after for shift in self.shifts)

    def __getitem__(self, figure: str) -> Estimate:
        return self.scores[figure]

    def to_dict(self) -> dict[str, Any]:
        figures = {name: asdict(estimate) for name, estimate in self.scores.items()}
        shifts = [
            {"column": one.column.name, "index": one.index, "p_value": one.p_value, "moved": one.has_moved}
            for one in self.shifts
        ]
        return json_safe(
            {
                "target": self.tested.outcome.name,
                "classes": self.model.classes,
                "rows": self.rows,
                "groups": self.groups,
                **figures,
                **{name: None for name in CALIBRATION if name not in figures},
                "moved": self.moved,
                "shifts": shifts,
                "decisions": self.tested.decision_records(),
                "notes": self.notes,
                "settings": self.settings,
                "version": __version__,
            }
        )

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={estimate.value:.3g}" for name, estimate in self.scores.items())
        return f"Validation({figures}, moved={self.moved!r})"


def validate(
    model: RuleModel | Finding | str | os.PathLike[str],
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    time: Any = None,
    event: Any = None,
    exposure: Any = None,
) -> Validation:
    """Test a fitted model on a second cohort: discrimination, calibration, and the columns that moved.

    Parameters
    ----------
    model
        A fitted rule estimator, what `find` returned, or the path of a model.json.
    X, y
        The new rows, as for `predict`; and their outcome. Rows with no outcome are left out.
    groups, sample_weight, time, event, exposure
        As for `find`. The last three default to the names and the status that the model was fitted with.
    """
    estimator = model.estimator if isinstance(model, Finding) else model
    estimator = load(estimator) if isinstance(estimator, str | os.PathLike) else estimator
    if not isinstance(estimator, RuleModel):
        raise InputError(f"validate needs a rule model or its file, not a {type(model).__name__}")
    table = estimator._table(X)
    cells = restate_outcome(estimator.model_.link, X, y, time=time, event=event, exposure=exposure)
    return validate_rows(estimator.fit_, estimator.model_, table, cells, groups, sample_weight)


def validate_rows(
    fit: Fit, model: Model, table: Table, y: pd.Series, groups: Any, weights: Any, notes: Sequence[str] = ()
) -> Validation:
    """`table` has the model's columns, and `y` states the outcome's kind."""
    saved = model.outcome
    cells = y if saved.classes is None else _class_codes(y, saved)
    require_rows(int(cells.notna().sum()))
    # Only the rows' places are needed of X.
    task = saved.task if saved.classes is None else "number"
    data = Dataset.checked(np.empty((table.rows, 0)), cells, groups, weights, task=task, skip_gaps=True)  # type: ignore[arg-type]
    data = data if data.weights is None else data.take(np.flatnonzero(data.weights))
    table = table if data.positions is None else Table(table.columns, table.values[:, data.positions])
    data.outcome.require_variation()
    outcome, units = saved.on_rows(data.outcome), data.units
    if units is not None and not units.max():
        raise InputError("all rows belong to one group; intervals need at least 2")
    folds = Folds(np.zeros(len(data), int), np.arange(len(data)) if units is None else units)
    totals = model.scores(table)
    tested = Tested(outcome, outcome.predictions(totals), folds, data.weights)
    scores = outcome.score(tested.predictions, folds, data.weights) | _calibration(tested, totals, units)
    notes = [*notes, *data.notes, *([] if saved.classes else outcome.notes())]
    if model.columns and not fit.profiles:
        notes.append("The model was saved without its columns' distributions, so none could be compared.")
    group_count = None if units is None else folds.unit_count
    return Validation(
        model, tested, scores, _shifts(fit, table), group_count, tuple(notes), {"task": saved.task}
    )


def _class_codes(y: pd.Series, saved: Outcome) -> pd.Series:
    """Labels match as any answers do: whatever their case, and `1` for `yes`."""
    levels = tuple(map(as_text, saved.classes or ()))
    codes = Column(y.name, "category", levels).convert(y)
    if (codes == UNSEEN).any():
        raise InputError(
            f"the model predicts {listed(saved.classes or (), 8)}, but {quoted(y.name)} also holds "
            f"{listed(y[codes == UNSEEN].unique().tolist())}; write the outcome as it was in training"
        )
    return pd.Series(codes, name=y.name)


def _calibration(tested: Tested, totals: np.ndarray, units: np.ndarray | None) -> Scores:
    outcome, totals = tested.outcome.weighted(tested.weights).with_one_total(totals)
    if not np.ptp(outcome.values):
        return {}
    standard, _, scale = outcome.standardised()
    slope = calibration_slope(totals[:, 0] / scale, standard, tested.weights, units)
    predicted, observed = outcome.calibration_pairs(outcome.predictions(totals))
    # A number's totals can be of any size, so the search for the shift steps by their error.
    step = float(np.abs(observed - predicted).mean() or 1) if outcome.has_dispersion else 1.0
    shift = calibration_intercept(
        lambda steps: outcome.calibration_pairs(outcome.predictions(totals + steps * step))[0],
        observed,
        tested.folds,
        tested.weights,
    )
    intercept = shift and Estimate(step * shift.value, step * shift.low, step * shift.high)
    return {name: figure for name, figure in zip(CALIBRATION, (slope, intercept), strict=True) if figure}


def _shifts(fit: Fit, table: Table) -> tuple[Shift, ...]:
    shifts = []
    for before in (profile for profile in fit.profiles if profile.name in table.positions):
        after = before.on(table[before.name])
        index, p_value = before.distance(after)
        has_moved = index > _STABLE and p_value * len(table.columns) < _LEVEL
        shifts.append(Shift(table.column(before.name), before, after, index, p_value, has_moved))
    return tuple(sorted(shifts, key=lambda shift: -shift.index))
