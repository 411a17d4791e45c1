"""GeneticSelector: the few columns that serve a model best, or that hold the most evidence."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import MetaEstimatorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evosift.data.frames import materialised
from evosift.data.table import has_column_names
from evosift.errors import InputError
from evosift.estimators.genetic_base import ANY_ARRAY, SHARED, GeneticBase
from evosift.estimators.objectives import (
    FILTERS,
    Objective,
    evidence_objective,
    filter_objective,
    model_objective,
)
from evosift.parameters import StrOptions, check_parameters, count, generator, non_negative
from evosift.search.recipe import Recipe
from evosift.selection.column_choices import groups_of, positions, refuse_moved_columns, refuse_named_columns
from evosift.selection.cross_validation import CrossValidation
from evosift.selection.folds import Rows
from evosift.selection.ledger import Entry, Ledger
from evosift.selection.native_models import may_take_gaps
from evosift.selection.relevance import copied_columns, related, relevance
from evosift.selection.subset_space import SubsetSpace
from evosift.selection.subsets import Choice, SubsetSearch, effort_for, smallest_within_noise, standard_error
from evosift.stats.evidence import THRESHOLD

MOST_SUBSETS = 2**20
"""The limit of an exhaustive search."""


class GeneticSelector(SelectorMixin, MetaEstimatorMixin, GeneticBase):
    """Select columns by a genetic search. Of subsets that score alike within noise, the smallest wins.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline, optional
        The model to select for. It is cloned, never changed.
    fitness : {"evidence", "mutual_information", "relief", "counter_propagation"} or callable, optional
        What to maximise when there is no estimator; by default the evidence, which finds interactions.
        A callable takes `(X, y, rng)` and returns a function from Boolean masks to scores.
    cv, scoring
        As in `cross_val_score`. With `groups`, a number of folds keeps each group whole.
    min_features, max_features : int
        Limits on the number of columns. With `min_features=0`, the evidence may select none.
    fixed_features : list of names or positions, optional
        Columns that every subset holds.
    feature_groups : list of lists of names or positions, optional
        Columns that go in or out together.
    tolerance : float
        How many standard errors of score to give up for a smaller subset. With 0 the best score wins.
    rotation : {"pca", "lda", "both"}, optional
        Select among rotated axes instead of columns.
    strategy : "auto", "exhaustive" or Recipe
        "auto" grows, evolves and prunes subsets, or tries all where they are few.
    population_size, generations : int, optional
        By default, set from the number of columns and the cost of a score.
    patience : int, "auto" or None
        Stop after so many generations with no better score. "auto" is None if `generations` is set.
    max_time : float, optional
        Seconds after which the best subset so far is returned.
    callback : callable, optional
        Called with each row of `history_`, as a dict. A true result stops the search.
    n_jobs, verbose, random_state
        As in scikit-learn. The result does not depend on `n_jobs`.

    Attributes
    ----------
    support_ : Boolean mask of the chosen columns.
    best_score_ : Their score in the search, which flatters them. Measure performance on other rows.
    pareto_front_ : DataFrame of `size`, `score`, `standard_error` and `features`.
    history_ : DataFrame of `generation`, `best_score`, `mean_score`, `size` and `evaluations`.
    n_evaluations_ : The number of distinct subsets tried.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SHARED,
        "fitness": [StrOptions({"evidence", *FILTERS}), callable, None],
        "min_features": [count(0)],
        "max_features": [count(1), None],
        "fixed_features": ["array-like", set, str, None],
        "feature_groups": ["array-like", dict, None],
        "tolerance": [non_negative()],
        "strategy": [StrOptions({"auto", "exhaustive"}), Recipe],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        fitness: str | Callable[..., Any] | None = None,
        cv: Any = 5,
        scoring: Any = None,
        min_features: int = 1,
        max_features: int | None = None,
        fixed_features: Any = None,
        feature_groups: Any = None,
        tolerance: float = 0.2,
        rotation: str | None = None,
        strategy: str | Recipe = "auto",
        population_size: int | None = None,
        generations: int | None = None,
        patience: int | str | None = "auto",
        max_time: float | None = None,
        callback: Callable[[dict[str, Any]], Any] | None = None,
        n_jobs: int | None = None,
        verbose: int | bool = 0,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.fitness = fitness
        self.cv = cv
        self.scoring = scoring
        self.min_features = min_features
        self.max_features = max_features
        self.fixed_features = fixed_features
        self.feature_groups = feature_groups
        self.tolerance = tolerance
        self.rotation = rotation
        self.strategy = strategy
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.max_time = max_time
        self.callback = callback
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search. `groups` labels rows that belong together, such as one patient's visits."""
        check_parameters(self)
        deadline = monotonic() + (self.max_time or np.inf)
        rng = generator(self.random_state)
        training = self._read(X, y, groups, sample_weight)
        # The evidence has its own reading of weights, in which copies of a row prove nothing more.
        codes = training.dataset.outcome.codes() if self._weighs_evidence else training.codes
        table = self._rotate(training.given if self._weighs_evidence else training.table, codes)
        names = list(table.X.columns) if hasattr(table.X, "columns") else list(self._rotated_names(None))
        space = self._space(table.X, names)
        objective = self._objective(table, training, rng)
        tolerance = 0.0 if isinstance(self.strategy, Recipe) else self.tolerance
        choose = partial(smallest_within_noise, tolerance=tolerance, score_error=objective.score_error)
        front = self._search(objective, space, table, codes, choose, deadline, rng).front()
        if not front:
            objective.explain()
            raise InputError("no subset of the columns could be scored: every score was NaN")
        self._fitted_to_plain = table.is_plain
        self._keep(choose(front), front, names, space)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the chosen columns. A DataFrame stays one, with its names and types."""
        check_is_fitted(self)
        refuse_moved_columns(self._unchecked_names, X := materialised(X))
        if self.rotation_ is not None:
            return self.rotation_.transform(X)[:, self.support_]
        if has_column_names(X):
            validate_data(self, X, skip_check_array=True, reset=False)
            columns = np.flatnonzero(self.support_).tolist()
            return X.iloc[:, columns] if hasattr(X, "iloc") else X[:, columns]
        finite = self._fitted_to_plain and not get_tags(self).input_tags.allow_nan
        X = validate_data(self, X, **{**ANY_ARRAY, "ensure_all_finite": finite}, reset=False)
        return X[:, self.support_]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self._rotated_names(input_features)[self.support_]

    def plot_front(self, ax: Any = None) -> Any:
        """Draw the best score at each size, and mark the chosen subset. Returns the matplotlib axes."""
        from evosift.selection.plots import plot_front

        return plot_front(self, ax)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _space(self, X: Any, names: list[Any]) -> SubsetSpace:
        if self.rotation and (self.fixed_features is not None or self.feature_groups is not None):
            raise InputError(
                "fixed_features and feature_groups name columns, which a rotation mixes together"
            )
        fixed = positions(self.fixed_features, names, "fixed_features")
        groups = groups_of(self.feature_groups, names)
        # A copy of a column holds nothing new, though it can sway a model by counting twice.
        spare = [] if isinstance(self.strategy, Recipe) else copied_columns(X, preferred=fixed)
        space = SubsetSpace(len(names), self.min_features, self.max_features, fixed, groups, spare)
        if self.strategy == "exhaustive" and space.more_than(MOST_SUBSETS):
            raise InputError(
                f"an exhaustive search tries at most {MOST_SUBSETS:,} subsets; lower max_features"
            )
        if self.estimator is not None:
            refuse_named_columns(self.estimator, {names[column] for column in np.flatnonzero(space.fixed)})
        return space

    def _objective(self, table: Rows, training: CrossValidation, rng: Generator) -> Objective:
        if self.estimator is not None:
            return model_objective(self.estimator, self.scoring, table, training, self.n_jobs, rng)
        if self.scoring is not None:
            raise InputError("scoring needs an estimator to score")
        if self._weighs_evidence:
            return evidence_objective(
                table.X, training.dataset, self.max_features, self.max_time, self.n_jobs, rng
            )
        return filter_objective(self.fitness, table, training, self.n_jobs, rng)

    def _search(
        self,
        objective: Objective,
        space: SubsetSpace,
        table: Rows,
        codes: np.ndarray,
        choose: Choice,
        deadline: float,
        rng: Generator,
    ) -> Ledger:
        exhaustive = effort_for(space.genes, cheap=objective.scorer.batch > 1).exhaustive
        steered = self.strategy == "auto" and space.more_than(exhaustive)
        scorer = objective.guide() if steered and objective.guide else objective.scorer
        effort = effort_for(space.genes, cheap=scorer.batch > 1)
        effort = replace(effort, population=self.population_size or effort.population)
        leeway = effort.leeway if steered else np.inf
        ledger = Ledger(scorer, leeway=leeway, deadline=deadline, smallest=self.min_features)
        with self._watching(ledger, effort.generations, effort.patience) as watch:
            search = SubsetSearch(space, ledger, effort, watch, rng)
            if steered:
                seeds = space.covering(objective.starts(table.X, codes, self.n_jobs, rng))
                promise = space.totals(relevance(table.X, codes))
                search.run(promise, seeds, choose)
            elif isinstance(self.strategy, Recipe):
                search.follow(self.strategy, limited=self.min_features > 1 or self.max_features is not None)
            else:
                search.try_all()
        judged = ledger.judged_by(objective.scorer, ledger.front()[::-1])
        if judged is not ledger and objective.scorer.batch > 1:
            search.polish(judged, related(promise, codes))
        return judged

    def _keep(self, chosen: Entry, front: list[Entry], names: list[Any], space: SubsetSpace) -> None:
        self.support_, self.best_score_ = chosen.individual, chosen.score
        self.pareto_front_ = pd.DataFrame(
            {
                "size": [entry.size for entry in front],
                "score": [entry.score for entry in front],
                "standard_error": [standard_error(entry.folds) for entry in front],
                "features": [
                    [names[column] for column in np.flatnonzero(entry.individual)] for entry in front
                ],
            }
        )
        if self._weighs_evidence and chosen.score < THRESHOLD:
            if self.min_features == 0:
                self.support_ = space.fixed
            else:
                warnings.warn(
                    f"Nothing found: the best columns hold {chosen.score:.1f} bits of evidence, and a "
                    f"finding needs {THRESHOLD:.1f}. They are kept because min_features is above 0.",
                    stacklevel=3,
                )

    @property
    def _weighs_evidence(self) -> bool:
        return self.estimator is None and self.fitness in (None, "evidence")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"] if self.rotation else ["float64", "float32"]
        if self.rotation is None:
            inputs = tags.input_tags
            inputs.sparse = self.estimator is None or get_tags(self.estimator).input_tags.sparse
            inputs.allow_nan = self.estimator is None or may_take_gaps(self.estimator)
            inputs.string = self.estimator is None
        return tags
