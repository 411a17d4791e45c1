"""The whole study of one outcome: the model, and how far to trust it."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from evosift.data import linkage
from evosift.data.binning import Binned
from evosift.data.genotypes import Genotypes
from evosift.errors import InputError
from evosift.estimators.rule_models import RuleClassifier, RuleRegressor
from evosift.rules.model import Fit
from evosift.study.association import MOST_STAND_INS, Giveaway, find_giveaways, find_stand_ins
from evosift.study.cells import Cells, tabulate
from evosift.study.cohort import Cohort, prepare
from evosift.study.finding_record import record
from evosift.study.folds import Folds, outer_folds
from evosift.study.outcome import Outcome, Task
from evosift.study.power import Detectable, detectable_effects
from evosift.study.validation import HeldOut, validate


@dataclass(frozen=True, repr=False, eq=False)
class Finding:
    """What `find` returns. `to_dict()` is result.json, and `evosift.write_report` draws it."""

    estimator: RuleClassifier | RuleRegressor
    """Fitted on all rows, ready to predict, save and export."""
    outcome: Outcome
    weights: np.ndarray | None
    groups: int | None
    """The number of groups, if any were given."""
    columns: int
    """The number of columns that were searched."""
    left_out: dict[Hashable, str]
    notes: tuple[str, ...]
    settings: dict[str, Any]
    cells: Cells | None = None
    detectable: tuple[Detectable, ...] = ()
    held_out: HeldOut | None = None
    """None only after an interruption."""
    stand_ins: dict[Hashable, dict[Hashable, float]] = field(default_factory=dict)
    giveaways: tuple[Giveaway, ...] = ()
    without_giveaways: "Finding | None" = None
    interrupted: bool = False

    @property
    def fit(self) -> Fit:
        return self.estimator.fit_

    @property
    def features(self) -> list[Hashable]:
        return self.fit.model.features

    @property
    def established(self) -> list[Hashable]:
        """The features of terms that pass the evidence test by themselves."""
        terms = [term for term in self.fit.model.terms if term.standing == "established"]
        return [name for name in self.features if any(name in term.features for term in terms)]

    @property
    def rule(self) -> str:
        return self.estimator.rule_

    @property
    def evidence(self) -> float:
        return self.fit.evidence

    @property
    def rows(self) -> int:
        return len(self.outcome.values)

    @property
    def partial(self) -> bool:
        """Whether the time limit or an interruption cut any search short."""
        return self.interrupted or self.fit.partial or (self.held_out is not None and self.held_out.partial)

    def to_dict(self) -> dict[str, Any]:
        return record(self)

    def __repr__(self) -> str:
        return f"Finding(features={self.features!r}, evidence={self.evidence:.1f}, rows={self.rows})"


def find(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    covariates: Sequence[Hashable] | None = None,
    task: Task = "auto",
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
    covariates
        Columns of X to adjust for: the finding is what adds to them.
    task
        "classes" or "number" settles how a numeric outcome is read.
    max_conditions, effort, checkpoint, n_jobs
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
    covariates = [covariates] if isinstance(covariates, str) else covariates
    cohort = prepare(X, y, groups, sample_weight, [] if covariates is None else list(covariates), task)
    outcome = cohort.outcome
    folds = outer_folds(outcome.values, cohort.units, numeric=outcome.classes is None, seed=random_state)
    binned = None if cohort.table is None else Binned.from_table(cohort.table)
    suspects = [] if binned is None else find_giveaways(binned, outcome, folds)
    suspects = [suspect for suspect in suspects if suspect.column not in cohort.covariates]
    fits = (len(folds) + 1) * (2 if 0 < len(suspects) < cohort.searched_columns else 1)
    done = itertools.count(1)
    study = _Study(
        folds=folds,
        settings={
            "seed": int(random_state),
            "task": "number" if outcome.classes is None else "classes",
            "covariates": cohort.covariates,
            "max_conditions": max_conditions,
            "effort": effort,
            "max_time": max_time,
        },
        seconds_each=None if max_time is None else max_time / fits,
        n_jobs=n_jobs,
        advance=lambda: progress(next(done), fits) if progress else None,
        scanned=lambda tested, tests: progress(tested, tests * fits) if progress else None,
    )
    finding = study.run(cohort, binned, checkpoint)
    return study.add_giveaways(finding, cohort, suspects) if suspects and finding.features else finding


@dataclass(frozen=True)
class _Study:
    folds: Folds
    settings: dict[str, Any]
    seconds_each: float | None
    n_jobs: int | None
    advance: Callable[[], None]
    scanned: Callable[[int, int], None]
    """Progress within the first fit, if it scans genotypes."""

    def run(self, cohort: Cohort, binned: Binned | None, checkpoint: str | Path | None) -> Finding:
        estimator = (RuleRegressor if cohort.outcome.classes is None else RuleClassifier)(
            max_conditions=self.settings["max_conditions"],
            covariates=cohort.covariates or None,
            effort=self.settings["effort"],
            max_time=self.seconds_each,
            checkpoint=checkpoint,
            n_jobs=self.n_jobs,
            random_state=self.settings["seed"],
        ).fit(cohort.X, cohort.y, groups=cohort.groups, sample_weight=cohort.weights, progress=self.scanned)
        self.advance()
        finding = self._describe(estimator, cohort)
        # An interruption from here on still leaves the model.
        with suppress(KeyboardInterrupt):
            if not estimator.interrupted_:
                codes = None if binned is None else binned.codes
                return replace(
                    finding,
                    held_out=validate(
                        estimator, cohort, codes, self.folds, self.settings["seed"], self.advance
                    ),
                    stand_ins=self._stand_ins(cohort, binned, finding.features),
                )
        return replace(finding, interrupted=True)

    def add_giveaways(self, finding: Finding, cohort: Cohort, suspects: list[Giveaway]) -> Finding:
        finding = replace(finding, giveaways=tuple(suspects))
        rest = cohort.without([suspect.column for suspect in suspects])
        if finding.interrupted or not rest.searched_columns or rest.table is None:
            return finding
        try:
            second = self.run(rest, Binned.from_table(rest.table), checkpoint=None)
        except KeyboardInterrupt:
            return replace(finding, interrupted=True)
        return replace(finding, without_giveaways=second, interrupted=second.interrupted)

    def _describe(self, estimator: RuleClassifier | RuleRegressor, cohort: Cohort) -> Finding:
        model, units, columns = estimator.fit_.model, self.folds.unit_count, cohort.searched_columns
        notes = tuple(
            dict.fromkeys([*cohort.notes, *estimator.fit_.notes, *cohort.describe_variants(model.features)])
        )
        outcome, weights = cohort.outcome, cohort.weights
        groups = None if cohort.groups is None else len(np.unique(cohort.groups))
        finding = Finding(estimator, outcome, weights, groups, columns, cohort.left_out, notes, self.settings)
        if model.features:
            table = cohort.read(model.columns, np.arange(finding.rows))
            return replace(finding, cells=tabulate(model, table, outcome, weights))
        if estimator.fit_.partial:
            # A search that was cut short could have missed an effect of any size.
            return finding
        # Unequal weights waste rows, by Kish's formula.
        efficiency = 1.0 if weights is None else weights.mean() ** 2 / (weights**2).mean()
        effects = detectable_effects(outcome, units * efficiency, columns)
        scanned = estimator.fit_.exhaustive
        return replace(finding, detectable=tuple(effect for effect in effects if effect.columns <= scanned))

    def _stand_ins(
        self, cohort: Cohort, binned: Binned | None, features: list[Hashable]
    ) -> dict[Hashable, dict[Hashable, float]]:
        if binned is not None:
            found = find_stand_ins(binned, features, self.folds)
        else:
            assert isinstance(cohort.X, Genotypes)
            linked = {
                name: linkage.stand_ins(cohort.X, name).drop(features, errors="ignore") for name in features
            }
            found = {name: r2.head(MOST_STAND_INS).to_dict() for name, r2 in linked.items()}
        return {name: others for name, others in found.items() if others}
