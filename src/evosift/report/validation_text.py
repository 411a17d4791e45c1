"""A second cohort's result in plain words, for the terminal and the page alike."""

from evosift.report.finding_text import beats_guessing, size, some
from evosift.report.phrases import SCORE_NAMES, interval, leading_score, mean, score
from evosift.stats.scores import Scores
from evosift.study.second_cohort import CALIBRATION, Validation
from evosift.version import __version__
from evosift.wording import joined


def headline(result: Validation) -> str:
    name, estimate = next(iter(result.scores.items()))
    figure = f"{SCORE_NAMES[name]} {score(name, estimate.value)}"
    return f"The model of {result.model.target} in a second cohort: {figure}"


def verdicts(result: Validation) -> list[str]:
    """What the figures mean."""
    slope, intercept = (result.scores.get(name) for name in CALIBRATION)
    lines = (
        [] if beats_guessing(result.scores, 0) else ["Here the model is not clearly better than guessing."]
    )
    if result.is_training:
        lines.insert(0, "These look like the rows that the model was fitted to, so the figures flatter it.")
    if intercept:
        side = "low" if intercept.low > 0 else "high" if intercept.high < 0 else ""
        predicted, observed = (mean(value, result.tested.outcome.is_rate) for value in result.tested.means())
        verdict = f"are too {side}" if side else "are not clearly too high or too low"
        lines.append(
            f"On average, predictions {verdict}: the {result.tested.paired} is {observed}, "
            f"against {predicted} predicted."
        )
    if slope and slope.high < 1:
        lines.append("Predictions are too extreme: rows differ less than the model says.")
    elif slope and slope.low > 1:
        lines.append("Predictions are too cautious: rows differ more than the model says.")
    elif slope:
        lines.append("Their spread fits: the interval of the calibration slope includes 1.")
    if result.moved:
        lines.append(f"Distributed otherwise than in training: {some(result.moved)}.")
    elif result.shifts:
        lines.append("None of the model's columns is clearly distributed otherwise than in training.")
    return lines


def methods(result: Validation) -> str:
    calibration: Scores = {name: result.scores[name] for name in CALIBRATION if name in result.scores}
    figures = [
        f"{SCORE_NAMES[name]} {score(name, one.value)} ({interval(name, one)})"
        for name, one in calibration.items()
    ]
    sentences = [
        f"We applied the model, unchanged, to a second cohort of {size(result.rows, result.groups)}, using "
        f"evosift {__version__}.",
        result.tested.outcome.account(),
        "Missing values were handled as in development.",
        f"It reached {leading_score(result.scores)}" + (f", with {joined(figures)}." if figures else "."),
        "The slope is the outcome's coefficient on the linear predictor, and the intercept is the shift of "
        "that predictor at which the mean prediction equals the observed mean." * bool(figures),
        "A predictor was taken to differ between the cohorts if its population stability index was above "
        "0.1, with Bonferroni-corrected p < 0.05." * bool(result.shifts),
    ]
    return " ".join(filter(None, sentences))
