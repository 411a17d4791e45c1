"""GeneticWeighter: a weight for each column of a distance-based model."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from evosift.data.frames import materialised
from evosift.errors import InputError
from evosift.estimators.genetic_base import SHARED, GeneticBase
from evosift.estimators.objectives import Objective, build_fitness, model_objective
from evosift.parameters import StrOptions, check_parameters, generator
from evosift.search.recipe import Recipe
from evosift.selection.column_choices import refuse_moved_columns
from evosift.selection.ledger import Ledger
from evosift.selection.native_models import may_take_gaps, split_preparation
from evosift.selection.relevance import relevance
from evosift.selection.weights import follow_recipe, search_weights
from evosift.selection.wrapper import OneScore


class GeneticWeighter(TransformerMixin, MetaEstimatorMixin, GeneticBase):
    """Multiply each column by the weight that serves a distance-based model best.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline, optional
        The model to weigh for; by default five nearest neighbours on standardised columns. A scaler
        would undo the weights, so a pipeline's leading scalers and imputers run first, in `transform` too.
    fitness : callable, optional
        In place of an estimator: takes `(X, y, rng)` and returns a function from weights to scores.
    strategy : "auto" or Recipe
        "auto" evolves weights from 0 to 1.
    cv, scoring, rotation, population_size, generations, patience, max_time, callback
        As in `GeneticSelector`.
    n_jobs, verbose, random_state
        As in `GeneticSelector`.

    Attributes
    ----------
    weights_ : A weight for each column, or for each rotated axis.
    best_score_ : Their score in the search, which flatters them. Measure performance on other rows.
    history_, n_evaluations_ : As in `GeneticSelector`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SHARED,
        "fitness": [callable, None],
        "strategy": [StrOptions({"auto"}), Recipe],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        fitness: Callable[..., Any] | None = None,
        cv: Any = 5,
        scoring: Any = None,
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
        table = training.table
        steps, model = self._parts(training.dataset.outcome.is_categorical)
        self.preparation_ = [_keeping_columns(step) for step in steps]
        table = self._rotate(replace(table, X=self._prepare(table.X, fitting=True)), training.codes)
        if self.fitness is None:
            objective = model_objective(model, self.scoring, table, training, self.n_jobs, rng, weighing=True)
        else:
            objective = Objective(OneScore(build_fitness(self.fitness, table, training, rng), self.n_jobs))
        best = self._search(objective, table.X, training.codes, deadline, rng).best
        if best is None:
            objective.explain()
            raise InputError("no weights could be scored: every score was NaN")
        self.weights_, self.best_score_ = best.individual, best.score
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Scale and rotate the columns as in `fit`, and multiply them by their weights."""
        check_is_fitted(self)
        refuse_moved_columns(self._unchecked_names, X := materialised(X))
        X = self._prepare(validate_data(self, X, ensure_all_finite=False, reset=False), fitting=False)
        return (X if self.rotation_ is None else self.rotation_.transform(X)) * self.weights_

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self._rotated_names(input_features)

    def _parts(self, is_categorical: bool) -> tuple[list[Any], Any]:
        """The steps before the weights, and the model after them."""
        if self.estimator is None and self.fitness is None:
            return [StandardScaler()], KNeighborsClassifier() if is_categorical else KNeighborsRegressor()
        return split_preparation(self.estimator)

    def _prepare(self, X: Any, *, fitting: bool) -> np.ndarray:
        X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
        for step in self.preparation_:
            X = step.fit_transform(X) if fitting else step.transform(X)
        return check_array(X, ensure_all_finite=not get_tags(self).input_tags.allow_nan, input_name="X")

    def _search(
        self, objective: Objective, X: np.ndarray, codes: np.ndarray, deadline: float, rng: Generator
    ) -> Ledger:
        steered = self.strategy == "auto"
        scorer = objective.guide() if steered and objective.guide else objective.scorer
        ledger = Ledger(scorer, leeway=1.0 if steered else np.inf, deadline=deadline)
        cheap = scorer.batch > 1
        size = self.population_size or (30 if cheap else 12)
        with self._watching(ledger, generations=20, patience=5 if cheap else 3) as watch:
            if isinstance(self.strategy, Recipe):
                follow_recipe(self.strategy, X.shape[1], size, ledger, watch, rng)
            else:
                search_weights(relevance(X, codes), size, ledger, watch, rng)
        return ledger.judged_by(objective.scorer, ledger.front()[-1:])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.estimator is not None and may_take_gaps(self.estimator)
        return tags


def _keeping_columns(step: Any) -> Any:
    copy = clone(step).set_output(transform="default")
    if isinstance(copy, SimpleImputer):
        copy.set_params(keep_empty_features=True)
    return copy.set_params(copy=True)
