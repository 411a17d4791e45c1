"""Bringing the JSON of an older model file up to the present format, before it is checked."""

from typing import Any

from evosift.errors import InputError


def upgrade(plain: dict[str, Any]) -> None:
    try:
        if plain["version"] == 1:
            _from_version_1(plain["fit"])
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"it is not laid out as version 1 of the format is ({error!r})") from error


def _from_version_1(fit: dict[str, Any]) -> None:
    """Version 1 had one list of codes for a gap. Only covariates had slopes, added after all the terms."""
    notation: dict[str, Any] = {"unit": None, "missing": fit.pop("missing", []), "limits": [], "choice": None}
    fit["verdicts"] = {"columns": [], "evidence": [], "p_values": [], "stand_ins": []}
    for candidate in fit["front"]:
        model = candidate["model"]
        for column in model["columns"]:
            column.update(span=None, notation=notation)
        for slope in model.pop("slopes"):
            model["terms"].append({"cases": [_slope(**slope)], "standing": "covariate", "evidence": 0.0})


def _slope(column: Any, low: Any, high: Any, points: Any) -> dict[str, Any]:
    """Points for each unit above `low`, up to `high`; a gap got none."""
    formula = {"added": [{"type": "variable", "column": column}], "subtracted": [], "divisor": None}
    scale = {"low": low, "high": high, "typical": low, "origin": low, "per": 1.0, "is_logarithmic": False}
    return {"factors": [{"formula": formula, **scale}], "points": points, "within": None}
