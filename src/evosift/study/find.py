"""The whole study of one outcome: the model, and how far to trust it."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from evosift.blas import one_blas_thread
from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.data.kind_checks import check_kind
from evosift.data.targets import state_outcome
from evosift.discovery.effects import Sample
from evosift.errors import InputError
from evosift.estimators.rule_models import RuleModel, rule_estimator
from evosift.outcomes.base import Label
from evosift.outcomes.kinds import Task, settled_task
from evosift.stats.folds import Folds
from evosift.study.baseline_table import describe_rows
from evosift.study.cells import tabulate
from evosift.study.effect_curves import trace_effects
from evosift.study.finding import Finding
from evosift.study.gains import check_gains
from evosift.study.giveaways import Giveaway, find_giveaways
from evosift.study.intake import study_dataset
from evosift.study.power import detectable_effects
from evosift.study.shapes import trace_shapes
from evosift.study.validation import validate


@one_blas_thread()
def find(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    counts: Any = None,
    covariates: Sequence[Hashable] | None = None,
    treatment: Hashable | None = None,
    control: Label | None = None,
    use: Sequence[Hashable] = (),
    only: Sequence[Hashable] = (),
    task: Task = "auto",
    time: Any = None,
    event: Any = None,
    exposure: Any = None,
    levels: Sequence[Hashable] | None = None,
    points: bool = False,
    compare: bool = True,
    max_conditions: int = 10,
    effort: float = 1.0,
    max_time: float | None = None,
    checkpoint: str | Path | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Finding:
    """Fit a rule model, and repeat the whole fit in five outer folds to see how well it holds up.

    Parameters
    ----------
    X, y
        A table as it is, or `Genotypes`; and the outcome. Rows with no outcome are left out.
    groups
        Each row's patient, family or site. A group is never split, and its rows count for less.
    sample_weight
        Sampling weights, used in the fit and in the held-out figures.
    counts
        How many people each row stands for, in a table of frequencies.
    use, only
        Columns to search though they look like identifiers; and the only columns to search.
    covariates
        Columns of X to adjust for: the finding is what adds to them.
    treatment, control
        The column of X with a trial's arms, and the arm that the others are compared with.
    task
        "classes", "ordered", "count" or "number" settles how the outcome is read.
    time, event
        For the time to an event: each row's follow-up, or its column in X; and the value of y that means the
        event. Instead, y may have both, as for `RuleSurvival`.
    exposure
        What each count was counted over, such as years at risk; or its column in X.
    levels
        The outcome's values in order, the lowest first.
    compare
        Whether each fold also fits a regression and boosted trees on all columns.
    points, max_conditions, effort, checkpoint, n_jobs
        As for `RuleClassifier`. Only the fit on all rows is checkpointed.
    max_time
        Seconds for all the searches together, shared evenly among them.
    random_state
        The same seed gives the same result, whatever `n_jobs`.
    progress
        Called with the work done and its total. Their ratio only grows; their unit can change.
    """
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"the seed must be a whole number, 0 or more, not {random_state!r}")
    if max_time is not None and not (isinstance(max_time, Real) and max_time > 0):
        raise InputError(f"max_time must be a number of seconds above 0, not {max_time!r}")
    X, y = state_outcome(X, y, time=time, event=event, exposure=exposure, levels=levels)
    settled = settled_task(y, task)
    dataset = study_dataset(
        X,
        y,
        groups,
        sample_weight,
        covariates,
        settled,
        counts=counts,
        use=use,
        only=only,
        treatment=treatment,
        control=control,
    )
    dataset = check_kind(dataset, y, task, [use] if isinstance(use, str) else use)
    outcome, folds = dataset.outcome, dataset.folds(random_state)
    suspects = (
        [] if dataset.source.variants else find_giveaways(Binned.from_table(dataset.table), outcome, folds)
    )
    suspects = [suspect for suspect in suspects if suspect.column not in dataset.covariates]
    fits = (len(folds) + 1) * (2 if 0 < len(suspects) < dataset.searched_columns else 1)
    done = itertools.count(1)
    study = _Study(
        folds=folds,
        settings={
            "seed": int(random_state),
            "task": outcome.task,
            "covariates": list(dataset.covariates),
            **({"treatment": treatment, "control": dataset.arms.labels[0]} if dataset.arms else {}),
            "max_conditions": max_conditions,
            **({"points": points} if points else {}),
            "effort": effort,
            "max_time": max_time,
        },
        seconds_each=None if max_time is None else max_time / fits,
        n_jobs=n_jobs,
        compare=compare,
        advance=lambda: progress(next(done), fits) if progress else None,
        scanned=lambda tested, tests: progress(tested, tests * fits) if progress else None,
    )
    finding = study.run(dataset, checkpoint)
    return study.add_giveaways(finding, dataset, suspects) if suspects and finding.features else finding


@dataclass(frozen=True)
class _Study:
    folds: Folds
    settings: dict[str, Any]
    seconds_each: float | None
    n_jobs: int | None
    compare: bool
    advance: Callable[[], None]
    scanned: Callable[[int, int], None]
    """Progress within the first fit, if it scans genotypes."""

    def run(self, dataset: Dataset, checkpoint: str | Path | None) -> Finding:
        estimator = rule_estimator(
            dataset.outcome,
            max_conditions=self.settings["max_conditions"],
            covariates=list(dataset.covariates) or None,
            treatment=self.settings.get("treatment"),
            control=self.settings.get("control"),
            points=self.settings.get("points", False),
            effort=self.settings["effort"],
            max_time=self.seconds_each,
            checkpoint=checkpoint,
            n_jobs=self.n_jobs,
            random_state=self.settings["seed"],
        )._fit_and_describe(dataset, self.scanned)
        self.advance()
        # An interruption from here on still leaves the model.
        with suppress(KeyboardInterrupt):
            if not estimator.interrupted_:
                held_out = validate(
                    estimator, dataset, self.folds, self.settings["seed"], self.advance, self.compare
                )
                check = check_gains(estimator.fit_, dataset, held_out.gains)
                return replace(self._describe(estimator, dataset), held_out=held_out, gain_check=check)
        return replace(self._describe(estimator, dataset), interrupted=True)

    def add_giveaways(self, finding: Finding, dataset: Dataset, suspects: list[Giveaway]) -> Finding:
        finding = replace(finding, giveaways=tuple(suspects))
        rest = dataset.without([suspect.column for suspect in suspects])
        if finding.interrupted or not rest.searched_columns:
            return finding
        try:
            second = self.run(rest, checkpoint=None)
        except KeyboardInterrupt:
            return replace(finding, interrupted=True)
        return replace(finding, without_giveaways=second, interrupted=second.interrupted)

    def _describe(self, estimator: RuleModel, dataset: Dataset) -> Finding:
        model, units, columns = estimator._settled().model, self.folds.unit_count, dataset.searched_columns
        notes = tuple(
            dict.fromkeys([*dataset.notes, *estimator.fit_.notes, *dataset.source.describe(model.features)])
        )
        outcome, weights = dataset.outcome, dataset.weights
        groups = None if dataset.groups is None else len(np.unique(dataset.groups))
        finding = Finding(
            estimator, outcome, weights, groups, columns, dataset.left_out, notes, self.settings
        )
        full = finding.full_model
        curves = trace_effects(full, Sample.of(dataset, full.columns))
        finding = replace(finding, curves=curves, table_one=describe_rows(dataset, full))
        if model.features:
            table = dataset.source.read(full.columns)
            cells = tabulate(full, table, outcome, weights)
            return replace(finding, cells=cells, shapes=trace_shapes(full, table))
        if estimator.fit_.partial or not columns:
            # A search that was cut short could have missed an effect of any size.
            return finding
        # Unequal weights waste rows, by Kish's formula.
        efficiency = 1.0 if weights is None else weights.mean() ** 2 / (weights**2).mean()
        effects = detectable_effects(outcome, units * efficiency, columns)
        scanned = estimator.fit_.exhaustive
        return replace(finding, detectable=tuple(effect for effect in effects if effect.columns <= scanned))
