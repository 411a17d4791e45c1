"""The rule estimators: a readable model of the few columns that matter, or "nothing found"."""

from os import PathLike
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from evosift.data.dataset import Dataset
from evosift.estimators.rule_base import RuleModelBase
from evosift.outcomes.base import Link, Outcome
from evosift.outcomes.follow_up import as_pairs, as_times, follow_ups
from evosift.outcomes.kinds import Task
from evosift.outcomes.survival import SurvivalOutcome
from evosift.parameters import StrOptions
from evosift.rules.saving import load_fit
from evosift.stats.folds import Folds


def _constraints(tasks: tuple[Task, ...]) -> dict[str, list[Any]]:
    return RuleModelBase._parameter_constraints | {"task": [StrOptions({"auto", *tasks})]}


class RuleClassifier(ClassifierMixin, RuleModelBase):
    """Finds the few columns that predict a class, alone or only together, and the rule that links them.

    The model is one rule, or a sum of points over several. Below 4.3 bits of evidence nothing is found, and
    it predicts the base rate.

    Parameters
    ----------
    max_conditions
        The most conditions that the model may have.
    task
        "classes", or "ordered" for proportional odds, which an ordered pandas category gets by default.
    points
        Give a bedside score: yes/no lines with whole points from -5 to 5, and the risk for each sum.
    covariates
        Names of columns to adjust for. They are always in the model, and findings must add to them.
    treatment, control
        The column of a trial's arms, and the arm that the others are compared with. Its effect is always
        estimated, and whatever modifies it is searched for.
    effort
        Scales the work spent on interactions.
    max_time
        Seconds after which the search keeps the best so far, and marks it as partial.
    checkpoint
        A file in which a long scan of packed genotypes saves its progress, and from which it resumes.
    selector
        A scikit-learn selector that picks the columns to search.
    gp
        Evolve a single rule by plain genetic programming with these settings, whatever its evidence.
    n_jobs
        Threads for the scans. The result does not depend on it.
    verbose
        Log each generation's best score to the `evosift` logger.
    random_state
        The seed.
    """

    _tasks = ("classes", "ordered")
    _parameter_constraints = _constraints(_tasks)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        table = self._table(X)
        return self.model_.predictions(table)[:, pd.Index(self.levels_).get_indexer(self.classes_)]

    def predict(self, X: Any, threshold: float | None = None) -> np.ndarray:
        """With a `threshold`, the second of two classes wherever its probability is above that."""
        table = self._table(X)
        return self.levels_[self.model_.deciding_at(threshold).predict(table)]

    def _checked_outcome(self, y: Any) -> Any:
        labels = super()._checked_outcome(y)
        if (
            labels.dtype.kind == "f"
            and labels.notna().all()
            and labels.nunique() > 2
            and self.task != "ordered"
        ):
            check_classification_targets(labels)
        return labels


class RuleRegressor(RegressorMixin, RuleModelBase):
    """RuleClassifier's search for a numeric outcome: points are in the outcome's units.

    With `task="count"`, or an `exposure` in `fit`, it is a negative binomial regression of counts. Points are
    then log rate ratios, and a prediction is the mean count for one unit of exposure.
    """

    _tasks = ("number", "count")
    _parameter_constraints = _constraints(_tasks)

    def predict(self, X: Any) -> np.ndarray:
        table = self._table(X)
        return self.model_.predict(table)


class RuleSurvival(RuleModelBase):
    """RuleClassifier's search for the time to an event, by Cox's model: points are log hazard ratios.

    y is scikit-survival's array of (event, time), or two such columns.
    """

    _tasks = ("survival",)
    _parameter_constraints = _constraints(_tasks)

    def predict(self, X: Any) -> np.ndarray:
        """The log of the hazard ratio: higher is worse."""
        table = self._table(X)
        return self.model_.predict(table)

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """The chance of no event up to and including each time, as rows by times."""
        table = self._table(X)
        return cast("SurvivalOutcome", self.model_.outcome).chances(
            self.model_.scores(table), as_times(times)
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance."""
        risks, link = self.predict(X), cast("Link", self.model_.link)
        data = Dataset.checked(
            risks[:, None], follow_ups(y, known=link.events), None, sample_weight, task="survival"
        )
        rows, places = (
            cast("SurvivalOutcome", data.outcome.weighted(data.weights)).rows,
            np.arange(len(risks)),
        )
        concordance = rows.concordance(risks, Folds(0 * places, places))
        return concordance.value if concordance else np.nan

    def _checked_outcome(self, y: Any) -> Any:
        return as_pairs(y)


RuleModel = RuleClassifier | RuleRegressor | RuleSurvival


def load(path: str | PathLike[str]) -> RuleModel:
    """Open a model that `save` or `evosift find` wrote. No code in the file is run."""
    fit = load_fit(path)
    return rule_estimator(fit.model.outcome)._adopt(fit)


def rule_estimator(outcome: Outcome, **parameters: Any) -> RuleModel:
    """The estimator for this kind of outcome."""
    kind: Any = next(kind for kind in get_args(RuleModel) if outcome.task in kind._tasks)
    return kind(task="auto" if outcome.task == kind._tasks[0] else outcome.task, **parameters)
