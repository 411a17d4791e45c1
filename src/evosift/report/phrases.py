"""Numbers as a reader wants them, in the terminal and on the page alike."""

from evosift.stats.scores import Estimate, Scores

SCORE_NAMES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "r2": "R-squared",
    "deviance_explained": "deviance explained",
    "rmse": "RMSE",
    "concordance": "Harrell's C",
    "uno_concordance": "Uno's C",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
}


def percent(share: float) -> str:
    """Whole, except where that would pass for none or all."""
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.02 else f"{share:.0%}"


def mean(value: float, is_rate: bool) -> str:
    return percent(value) if is_rate else number(value)


def p_value(tail: float, name: str = "") -> str:
    """As journals print it; with a `name`, as an equation."""
    if tail != tail:
        return ""
    if tail < 0.001:
        return f"{name} < 0.001".lstrip()
    return (f"{name} = " if name else "") + (f"{tail:.2f}" if tail >= 0.1 else f"{tail:.3f}")


def number(value: float, compact: bool = False) -> str:
    """Three significant digits, but every digit before the point."""
    if compact:
        for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if 10 * size <= abs(value) < 1e13:
                return f"{value / size:.4g}{suffix}"
        return f"{value + 0.0:.4g}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"


def score(name: str, value: float) -> str:
    if name == "accuracy":
        return f"{value:.1%}"
    return number(value) if name == "rmse" or abs(value) >= 100 else f"{round(value, 3) + 0.0:.3f}"


def interval(name: str, estimate: Estimate) -> str:
    return f"{score(name, estimate.low)} to {score(name, estimate.high)}"


def has_width(name: str, estimate: Estimate) -> bool:
    """Whether the interval's ends differ once they are printed."""
    return score(name, estimate.low) != score(name, estimate.high)


def leading_score(scores: Scores) -> str:
    """The first figure with its interval: `AUC 0.810 (95% interval 0.780 to 0.840)`."""
    name, estimate = next(iter(scores.items()))
    within = f" (95% interval {interval(name, estimate)})" if has_width(name, estimate) else ""
    return f"{SCORE_NAMES[name]} {score(name, estimate.value)}{within}"
