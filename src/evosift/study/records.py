"""What the result.json of every study is made of."""

from dataclasses import asdict
from typing import Any

import numpy as np

from evosift.stats.scores import Scores


def score_record(scores: Scores) -> dict[str, Any]:
    return {name: asdict(estimate) for name, estimate in scores.items()}


def json_safe(value: Any) -> Any:
    """Only what strict JSON holds: text keys, lists, and null for a number that is not finite."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {str(key): json_safe(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(inner) for inner in value]
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
