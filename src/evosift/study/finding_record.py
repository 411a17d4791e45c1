"""A finding as the plain values of result.json."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import evosift
from evosift.fitness.evidence import THRESHOLD
from evosift.rules.model import Model
from evosift.rules.printing import format_model, format_rule
from evosift.study.records import json_safe, score_record
from evosift.study.validation import HeldOut

if TYPE_CHECKING:
    from evosift.study.finding import Finding


def record(finding: "Finding") -> dict[str, Any]:
    fit, held_out, second = finding.fit, finding.held_out, finding.without_giveaways
    return json_safe(
        {
            "target": finding.outcome.name,
            "classes": fit.model.classes,
            "giveaways": [asdict(giveaway) for giveaway in finding.giveaways],
            "features": finding.features,
            "established": finding.established,
            "rule": finding.rule,
            "evidence": finding.evidence,
            "threshold": THRESHOLD,
            "rows": finding.rows,
            "groups": finding.groups,
            "columns": finding.columns,
            "partial": finding.partial,
            "terms": _terms(fit.model),
            "held_out": held_out and _held_out(held_out),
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
            "without_giveaways": second and record(second),
            "left_out": finding.left_out,
            "searched": fit.searched,
            "notes": finding.notes,
            "settings": finding.settings,
            "version": evosift.__version__,
        }
    )


def _terms(model: Model) -> list[dict[str, Any]]:
    return [
        {
            "features": term.features,
            "standing": term.standing,
            "evidence": term.evidence,
            "cases": [
                {"rule": format_rule(case.rule, model.columns), "points": case.points} for case in term.cases
            ],
        }
        for term in model.terms
    ]


def _held_out(held_out: HeldOut) -> dict[str, Any]:
    return {
        "folds": len(held_out.folds),
        **score_record(held_out.model),
        "base_rate": score_record(held_out.base_rate),
        "covariates": held_out.covariates and score_record(held_out.covariates),
        "all_columns": held_out.all_columns and score_record(held_out.all_columns),
    }
