"""Effects in words and figures, for the terminal and the report."""

from collections.abc import Sequence

import numpy as np

from evosift.rules.model import Effect


def figure(value: float, spread: float) -> str:
    """To two decimals, or as many as tell apart values that are `spread` apart."""
    if not 1e-6 < abs(value) < 1e9:
        return f"{value:.2g}"
    scale = int(np.floor(np.log10(max(spread, 1e-6 * abs(value)))))
    return f"{value:,.{2 if -1 <= scale <= 0 else max(1 - scale, 0)}f}"


def with_interval(measure: str, value: float, low: float, high: float) -> str:
    """Such as `0.69 (0.55, 0.87)`."""
    # Ratios keep two decimals up to 100, and two significant figures when they are small.
    spreads = [
        high - low if measure == "difference" else min(high - low, end if end >= 100 else min(end, 1))
        for end in (value, low, high)
    ]
    return "{} ({}, {})".format(*map(figure, (value, low, high), spreads))


def explanation(effects: Sequence[Effect]) -> list[str]:
    sentences = ["Each effect is adjusted for the others and, unlike the points, not shrunk."]
    if any(effect.kind == "bend" for effect in effects):
        sentences.append("Where lines of one column overlap, their effects combine.")
    alone = {effect.features[0] for effect in effects if len(effect.features) == 1}
    if any(len(effect.features) > 1 and alone.intersection(effect.features) for effect in effects):
        sentences.append(
            "A line of several columns combines with their own lines, which hold where it is off."
        )
    if any(effect.standing != "covariate" for effect in effects):
        sentences.append("The intervals allow for the terms having been picked by a search.")
    if any(
        effect.standing == "established" and effect.low < (effect.measure != "difference") < effect.high
        for effect in effects
    ):
        sentences.append(
            "A term that was only just established may owe much of its size to luck, so its interval can "
            "include no effect."
        )
    return sentences
