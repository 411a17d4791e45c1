"""What `find` returns, and its form in result.json."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from evosift.caching import cached_property
from evosift.estimators.rule_models import RuleModel
from evosift.outcomes.base import Outcome
from evosift.rules.model import Case, Effect, Fit, Model, Slope
from evosift.rules.printing import format_case, format_formula, format_model, format_rule
from evosift.rules.verdicts import verdict_table
from evosift.stats.evidence import THRESHOLD, corrected_p_value
from evosift.study.baseline_table import TableOne
from evosift.study.cells import Cells
from evosift.study.effect_curves import EffectCurve
from evosift.study.gains import GainCheck
from evosift.study.giveaways import Giveaway
from evosift.study.power import Detectable
from evosift.study.records import json_safe, score_record
from evosift.study.shapes import Shape
from evosift.study.tested import Tested
from evosift.study.validation import HeldOut
from evosift.version import __version__


@dataclass(frozen=True, repr=False, eq=False)
class Finding:
    """What `find` returns. `to_dict()` is result.json, and `evosift.write_report` draws it."""

    estimator: RuleModel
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
    shapes: tuple[Shape, ...] = ()
    curves: tuple[EffectCurve, ...] = ()
    table_one: TableOne | None = None
    detectable: tuple[Detectable, ...] = ()
    held_out: HeldOut | None = None
    """None only after an interruption."""
    gain_check: GainCheck | None = None
    giveaways: tuple[Giveaway, ...] = ()
    without_giveaways: "Finding | None" = None
    interrupted: bool = False

    @property
    def fit(self) -> Fit:
        return self.estimator.fit_

    @property
    def full_model(self) -> Model:
        """The model whose effects are given: the printed one, unless that is a bedside score."""
        return self.estimator._full_model or self.fit.model

    @cached_property
    def tested(self) -> Tested | None:
        if self.held_out is None:
            return None
        return Tested(self.outcome, self.held_out.predictions, self.held_out.folds, self.weights)

    @property
    def features(self) -> list[Hashable]:
        return self.fit.model.features

    @property
    def established(self) -> list[Hashable]:
        return self.fit.model.established

    @property
    def effects(self) -> tuple[Effect, ...]:
        """The rows of the estimator's `effects_`."""
        return self.fit.front[self.fit.chosen].effects or ()

    @property
    def stand_ins(self) -> dict[Hashable, dict[Hashable, float]]:
        """For each of the model's columns, the others that could take its place, with the share explained."""
        found: dict[Hashable, dict[Hashable, float]] = {}
        for name, other, share in self.fit.verdicts.stand_ins:
            if name in self.features:
                found.setdefault(name, {})[other] = share
        return found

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
        return _record(self)

    def __repr__(self) -> str:
        return f"Finding(features={self.features!r}, evidence={self.evidence:.1f}, rows={self.rows})"


def _record(finding: Finding) -> dict[str, Any]:
    fit, held_out, second = finding.fit, finding.held_out, finding.without_giveaways
    check = finding.gain_check
    return json_safe(
        {
            "target": finding.outcome.name,
            "classes": fit.model.classes,
            "giveaways": [asdict(giveaway) for giveaway in finding.giveaways],
            "features": finding.features,
            "established": finding.established,
            "rule": finding.rule,
            "evidence": finding.evidence,
            "p_value": corrected_p_value(finding.evidence),
            "threshold": THRESHOLD,
            "rows": finding.rows,
            "groups": finding.groups,
            "columns": finding.columns,
            "partial": finding.partial,
            "terms": _terms(fit.model),
            "score": fit.model.scale and asdict(fit.model.scale),
            "effects": [asdict(effect) for effect in finding.effects],
            "treatment": fit.treatment and asdict(fit.treatment) | {"held_out": check and asdict(check)},
            "verdicts": verdict_table(fit).reset_index().to_dict("records"),
            "held_out": held_out and _held_out(held_out),
            "decisions": finding.tested and finding.tested.decision_records(),
            "stability": held_out and held_out.chosen,
            "stand_ins": finding.stand_ins,
            "unproven": fit.unproven,
            "detectable": [asdict(effect) for effect in finding.detectable],
            "pareto_front": [
                {
                    "size": candidate.size,
                    "training_error": candidate.error,
                    "held_out_error": held_out and held_out.error_by_size[candidate.size],
                    "evidence": candidate.evidence,
                    "rule": format_model(candidate.model),
                }
                for candidate in fit.front
            ],
            "without_giveaways": second and _record(second),
            "left_out": finding.left_out,
            "searched": fit.searched,
            "notes": finding.notes,
            "settings": finding.settings,
            "version": __version__,
        }
    )


def _terms(model: Model) -> list[dict[str, Any]]:
    return [
        {
            "features": term.features,
            "standing": term.standing,
            "evidence": term.evidence,
            "cases": [_case(case, model) for case in term.cases],
        }
        for term in model.terms
    ]


def _case(case: Case | Slope, model: Model) -> dict[str, Any]:
    return {
        "text": format_case(case, model),
        "rule": case.within and format_rule(case.within, model.columns),
        "factors": [
            vars(factor) | {"formula": format_formula(factor.formula, model.columns)}
            for factor in case.factors
        ],
        "points": case.points,
    }


def _held_out(held_out: HeldOut) -> dict[str, Any]:
    return {
        "folds": len(held_out.folds),
        **score_record(held_out.model),
        "base_rate": score_record(held_out.base_rate),
        "full_model": held_out.full_model and score_record(held_out.full_model),
        "covariates": held_out.covariates and score_record(held_out.covariates),
        "all_columns": held_out.all_columns and score_record(held_out.all_columns),
        "regression": held_out.regression and score_record(held_out.regression),
    }
