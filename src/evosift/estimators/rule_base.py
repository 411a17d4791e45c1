"""What the rule estimators share: fitting, the results, saving and exports."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted, column_or_1d

from evosift.blas import one_blas_thread
from evosift.data.association import find_stand_ins
from evosift.data.dataset import Dataset
from evosift.data.frames import materialised
from evosift.data.novelty import read_new_rows
from evosift.data.profiles import Profile
from evosift.data.sources import column_source
from evosift.data.table import Table, as_frame, has_column_names, unnamed
from evosift.data.targets import state_outcome
from evosift.discovery.assumptions import check_assumptions
from evosift.discovery.effects import Sample, estimate_effects, with_effects
from evosift.discovery.first_stage import screen_variants, select_columns
from evosift.discovery.fitting import Request, fit_rules
from evosift.discovery.scoring import as_score, require_scorable
from evosift.errors import InputError
from evosift.outcomes.base import Label
from evosift.outcomes.kinds import Task, as_series, settled_task
from evosift.parameters import COMMON, HasMethods, check_parameters, count, generator, positive
from evosift.progress import Progress
from evosift.rules.card import model_card
from evosift.rules.effects import effect_table
from evosift.rules.model import Fit, Model
from evosift.rules.printing import format_model
from evosift.rules.python import to_python
from evosift.rules.r import to_r
from evosift.rules.saving import pick_model, save_fit
from evosift.rules.sql import to_sql
from evosift.rules.treatment import Treatment
from evosift.rules.verdicts import verdict_table
from evosift.search.budget import Budget
from evosift.search.trees.settings import TreeSettings

MAX_CLASSES = 100

_log = logging.getLogger("evosift")


class RuleModelBase(BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "max_conditions": [count(1, 200)],
        "points": ["boolean"],
        "covariates": ["array-like", str, None],
        "treatment": [Hashable],
        "control": [str, Real, "boolean", None],
        "effort": [positive(10_000)],
        "max_time": [positive(), None],
        "checkpoint": [str, PathLike, None],
        "selector": [HasMethods(["fit", "get_support"]), None],
        "gp": [TreeSettings, None],
        **COMMON,
    }
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"progress": UNUSED}
    _tasks: ClassVar[tuple[Task, ...]]
    """The kinds of outcome that it fits, the usual one first."""
    fit_: Fit

    def __init__(
        self,
        max_conditions: int = 10,
        *,
        task: Task = "auto",
        points: bool = False,
        covariates: Sequence[Hashable] | None = None,
        treatment: Hashable | None = None,
        control: Label | None = None,
        effort: float = 1.0,
        max_time: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        selector: Any = None,
        gp: TreeSettings | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.max_conditions = max_conditions
        self.task = task
        self.points = points
        self.covariates = covariates
        self.treatment = treatment
        self.control = control
        self.effort = effort
        self.max_time = max_time
        self.checkpoint = checkpoint
        self.selector = selector
        self.gp = gp
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        counts: Any = None,
        event: Any = None,
        exposure: Any = None,
        levels: Sequence[Hashable] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Search X, as it is, for a model of y. Rows are paired by position.

        Rows with the same value in `groups`, such as one patient's visits, are not taken to be independent.
        `counts` says how many people each row stands for.
        `event`, `exposure` and `levels` are for times, counts and ordered classes, as in `find`.
        A scan of packed genotypes, which can be long, calls `progress(done, total)`.
        """
        check_parameters(self)
        _check_shape(X)
        X, y = state_outcome(X, self._checked_outcome(y), event=event, exposure=exposure, levels=levels)
        task = settled_task(y, self.task, usual=self._tasks[0])
        if task not in self._tasks:
            if exposure is not None or levels is not None:
                raise InputError("`exposure=` is for a RuleRegressor, and `levels=` for a RuleClassifier")
            task = self._tasks[0]
        dataset = Dataset.checked(
            X, y, groups, sample_weight, task=task, covariates=self.covariates, counts=counts
        ).with_treatment(self.treatment, self.control)
        return self._fit_and_describe(dataset.prepared(), progress)

    @one_blas_thread()
    def _fit_and_describe(self, dataset: Dataset, progress: Progress | None) -> Self:
        fit = self._fit_dataset(dataset, progress, describes=True).fit_
        stand_ins = tuple(find_stand_ins(dataset, fit.model.features))
        fit = replace(fit, notes=(*fit.notes, *check_assumptions(fit.model, dataset)))
        self._names = dataset.source.names if dataset.source.variants else None
        self._sample: Sample | None = Sample.of(dataset, fit.columns)
        table = self._sample.table
        fit = replace(fit, profiles=tuple(map(Profile.of, table.columns, table.values)))
        if self._full_model:
            effects = tuple(estimate_effects(self._full_model, Sample.of(dataset, self._full_model.columns)))
            fit = replace(fit, front=tuple(replace(row, effects=effects) for row in fit.front))
        return self._adopt(replace(fit, verdicts=replace(fit.verdicts, stand_ins=stand_ins)))

    @one_blas_thread()
    def _fit_dataset(self, dataset: Dataset, progress: Progress | None = None, **request: bool) -> Self:
        """`fit`, for input that is checked and prepared already."""
        check_parameters(self)
        if classes := dataset.outcome.classes:
            dataset.outcome.require_variation()
            if len(classes) > MAX_CLASSES:
                raise InputError(f"the outcome has {len(classes):,} classes; the limit is {MAX_CLASSES}")
        if self.points:
            require_scorable(dataset)
        rng = generator(self.random_state)
        budget = Budget.for_table(
            len(dataset), dataset.source.shape[1], self.effort, self.max_time, self.n_jobs
        )
        table, shortlist, self.selector_ = dataset.table.without(dataset.covariates), None, None
        if (variants := dataset.source.variants) is not None:
            if self.selector is not None:
                raise InputError(
                    "a selector cannot be used on packed genotypes; pass genotypes.to_frame(...)"
                )
            options = {"n_jobs": self.n_jobs, "max_time": self.max_time, "checkpoint": self.checkpoint}
            table, shortlist = screen_variants(variants, dataset, rng, progress=progress, **options)
        elif self.selector is not None:
            table, self.selector_ = select_columns(self.selector, dataset, rng)
        history: list[tuple[str, int, float]] = []
        fit = fit_rules(
            dataset,
            table,
            Request(self.max_conditions, budget, self.gp, **request),
            rng,
            partial(self._record, history),
        )
        if shortlist and (coverage := shortlist.coverage):
            is_partial = fit.partial or shortlist.partial
            fit = replace(fit, searched=coverage.notes, exhaustive=coverage.exhaustive, partial=is_partial)
        self._full_model = fit.model if self.points and fit.model.terms else None
        if self._full_model:
            fit = as_score(fit, dataset, table, self.max_conditions, int(rng.integers(2**32)))
        self.interrupted_ = bool(shortlist and shortlist.interrupted)
        self.history_ = pd.DataFrame(history, columns=["stage", "generation", "bits"])
        return self._adopt(fit)

    @property
    def model_(self) -> Model:
        return self.fit_.model

    @property
    def features_(self) -> list[Hashable]:
        """The columns that the findings use; empty when nothing was found."""
        return self.model_.features

    @property
    def established_(self) -> list[Hashable]:
        """The columns that are proven to matter. `features_` also has the tentative ones."""
        return self.model_.established

    @property
    def verdicts_(self) -> pd.DataFrame:
        """Every input column's `verdict`, `evidence` in bits, uncorrected `p_value` and `stand_ins`."""
        return verdict_table(self.fit_, getattr(self, "_names", None))

    @property
    def effects_(self) -> pd.DataFrame:
        """Each line's unshrunk ratio or difference, with a 95% interval that allows for the search."""
        size = self.fit_.front[self.fit_.chosen].size
        if sample := getattr(self, "_sample", None):
            self.fit_ = with_effects(self.fit_, sample, [size])
        if (effects := self.fit_.front[self.fit_.chosen].effects) is None:
            raise AttributeError("this model was saved without its effects; fit it again to have them")
        return effect_table(effects)

    @property
    def treatment_(self) -> Treatment | None:
        """Each arm's effect, its `modifiers`, and its effects by subgroup; None without a `treatment`."""
        return self.fit_.treatment

    def _settled(self) -> Fit:
        """Effects wait until they are asked for. The rows that they need must not leave with the model."""
        if sample := getattr(self, "_sample", None):
            self.fit_ = with_effects(self.fit_, sample, [row.size for row in self.fit_.front])
            self._sample = None
        return self.fit_

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "fit_"):
            self._settled()
        return super().__getstate__()

    @property
    def evidence_(self) -> float:
        """Bits, after paying for the search. Unrelated labels reach b bits at most one time in 2^b."""
        return self.fit_.evidence

    @property
    def rule_(self) -> str:
        return format_model(self.model_)

    @property
    def pareto_front_(self) -> pd.DataFrame:
        """The best model of each size. `error` is on the training rows, so it is optimistic."""
        rows = [(row.size, row.error, row.evidence, format_model(row.model)) for row in self.fit_.front]
        return pd.DataFrame(rows, columns=["size", "error", "evidence", "rule"])

    def choose(self, size: int) -> Self:
        """Use the model of this size on the Pareto front from now on, without refitting."""
        check_is_fitted(self)
        model = pick_model(self.fit_, size)
        return self._adopt(
            replace(self.fit_, chosen=[row.model is model for row in self.fit_.front].index(True))
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model and its Pareto front as JSON, which `evosift.load` reads."""
        check_is_fitted(self)
        save_fit(self._settled(), path)

    def to_sql(
        self, dialect: str = "sqlite", probability: bool = False, threshold: float | None = None
    ) -> str:
        """One SQL expression whose value is the prediction, or the probability."""
        check_is_fitted(self)
        return to_sql(self.model_.deciding_at(threshold), dialect, probability)

    def to_python(self, threshold: float | None = None) -> str:
        """The source of a `predict(row)` function that needs only the standard library."""
        check_is_fitted(self)
        return to_python(self.model_.deciding_at(threshold))

    def to_r(self, threshold: float | None = None) -> str:
        """The source of an `evosift_predict(data)` function that needs only base R."""
        check_is_fitted(self)
        return to_r(self.model_.deciding_at(threshold))

    @property
    def _repr_html_(self) -> Any:
        return partial(model_card, self.model_) if hasattr(self, "fit_") else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": model_card(self.model_)} if hasattr(self, "fit_") else bundle

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _checked_outcome(self, y: Any) -> Any:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        values = np.asarray(cells := materialised(y))
        if values.ndim > 1 or values.dtype.kind == "c":
            values = column_or_1d(values, warn=True)
        is_ordered = (cells := as_series(cells, "outcome")).dtype == "category" and cells.cat.ordered
        return cells if is_ordered else as_series(values, str(getattr(y, "name", None) or "outcome"))

    def _record(
        self, history: list[tuple[str, int, float]], stage: str, generation: int, score: float
    ) -> None:
        history.append((stage, generation, score))
        if self.verbose:
            _log.warning("%s, generation %d: best score %.4g", *history[-1])

    def _adopt(self, fit: Fit) -> Self:
        self.fit_ = fit
        self.n_features_in_ = len(fit.inputs)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in fit.inputs) and list(fit.inputs) != unnamed(len(fit.inputs)):
            self.feature_names_in_ = np.array(fit.inputs, object)
        if fit.model.classes is not None:
            self.levels_ = np.array(
                fit.model.classes, object if isinstance(fit.model.classes[0], str) else None
            )
            # scikit-learn's scorers take the classes to be sorted, whatever their own order.
            self.classes_ = np.sort(self.levels_)
        return self

    def _table(self, X: Any) -> Table:
        """The model's columns from new rows: by name where both sides have names, otherwise by position."""
        check_is_fitted(self)
        columns, inputs = self.model_.columns, list(self.fit_.inputs)
        if (source := column_source(X)).variants is not None:
            return source.read(columns)
        frame = as_frame(X)
        was_unnamed = bool(inputs) and inputs == unnamed(len(inputs))
        if not has_column_names(X) or (was_unnamed and not set(inputs) & set(frame.columns)):
            if frame.shape[1] != len(inputs):
                raise InputError(
                    f"X has {frame.shape[1]} features, "
                    f"but {type(self).__name__} is expecting {len(inputs)} features as input"
                )
            frame = frame.set_axis(inputs, axis=1)
        return read_new_rows(frame, columns)


def _check_shape(X: Any) -> None:
    shape = X.shape if len(getattr(X, "shape", ())) == 2 else as_frame(X).shape
    for size, unit, least in ((shape[1], "feature", 1), (shape[0], "sample", 2)):
        if size < least:
            raise InputError(
                f"X has {size} {unit}(s) (shape={shape}) while a minimum of {least} is required."
            )
