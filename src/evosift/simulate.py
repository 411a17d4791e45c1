"""Simulated patients: DeHaas et al.'s, whose class follows a random rule, and an ordinary clinical study."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from evosift.data.table import Table
from evosift.errors import InputError
from evosift.rules.expression import And, Compare, Not, Operand, Or, Rule, Variable, columns_of, holds
from evosift.rules.printing import format_rule
from evosift.rules.simplify import simplify

Agreement = Literal["strict", "literal"]

_YES_NO = """female married has_children lives_alone employed student veteran religious insured on_benefits
    owns_home has_car rural homeless_before drinks smokes uses_cannabis uses_opioids uses_stimulants gambles
    arrested on_probation theft assault vandalism self_harm suicide_attempt hospitalised confined restrained
    counselling group_therapy family_therapy buprenorphine methadone antidepressant antipsychotic lithium
    sedative case_manager guardian support_group family_history abuse_history head_injury chronic_pain
    diabetes hypertension asthma obese missed_visits emergency_visit has_pet volunteers""".split()  # noqa: SIM905
_GRADED = """sleep anxiety depression mania delusions hallucinations paranoia panic compulsions irritability
    anger guilt hopelessness apathy fatigue appetite concentration memory insight impulsivity craving
    withdrawal stress loneliness self_esteem money_skills health_skills transport_skills hygiene cooking
    housekeeping shopping communication work_skills adherence money_quality fun_quality family_quality
    friends_quality housing_quality safety_quality health_quality work_quality""".split()  # noqa: SIM905
_SHORT_GRADED = "education exercise diet social_contact family_support motivation coping trust".split()  # noqa: SIM905
_MOST_ATTEMPTS = 200_000
_FEWEST_ROWS, _MOST_ROWS = 50, 10_000_000
_SMALLEST_INFLUENCE = 0.05
"""Shuffling any true column must change this share of the classes, or it would be true in name only."""


@dataclass(frozen=True)
class Problem:
    X: pd.DataFrame
    y: pd.Series
    """The labels after noise, named `class`."""
    clean: pd.Series
    """The labels that the rule gives."""
    expression: Rule
    noise: float

    @property
    def features(self) -> list[Hashable]:
        return columns_of(self.expression)

    @property
    def rule(self) -> str:
        return format_rule(self.expression, Table.from_frame(self.X[self.features]).columns)

    def resample(self, rows: int | None = None, random_state: Any = None) -> "Problem":
        """New patients under the same rule and noise."""
        rng = np.random.default_rng(random_state)
        return self._labelled(make_patients(rows or len(self.X), rng), rng)

    def _labelled(self, X: pd.DataFrame, rng: Generator) -> "Problem":
        clean = pd.Series(
            holds(self.expression, Table.from_frame(X[self.features])).astype(int), name="class"
        )
        return replace(self, X=X, y=clean ^ (rng.random(len(X)) < self.noise).astype(int), clean=clean)


def make_problem(
    rows: int = 1000,
    noise: float = 0.0,
    *,
    true_columns: int = 3,
    tolerance: float = 0.1,
    agreement: Agreement = "strict",
    random_state: Any = None,
) -> Problem:
    """Draw patients, then random rules until one has classes within 1:3 and no column that predicts alone.

    A column's agreement with the class must stay under 0.5 + `tolerance`. "strict" measures it as the
    balanced accuracy of the column's best cut, "literal" as the accuracy of reading its value as true or
    false.
    """
    if not _FEWEST_ROWS <= rows <= _MOST_ROWS:
        raise InputError(f"rows must be from {_FEWEST_ROWS} to {_MOST_ROWS:,}, not {rows:,}")
    if not 0 <= noise <= 0.5:
        raise InputError(f"noise must be from 0 to 0.5, not {noise}")
    if not 2 <= true_columns <= 8:
        raise InputError(f"the number of true columns must be from 2 to 8, not {true_columns}")
    rng = np.random.default_rng(random_state)
    X = make_patients(rows, rng)
    table = Table.from_frame(X.iloc[:5000])
    for _ in range(_MOST_ATTEMPTS):
        chosen = table.take_columns(rng.choice(len(table.columns), true_columns, replace=False))
        rule = _random_rule(chosen, rng)
        if _is_acceptable(rule, chosen, 0.5 + tolerance, agreement, rng):
            return Problem(X, pd.Series(), pd.Series(), simplify(rule, chosen), noise)._labelled(X, rng)
    raise InputError(f"no rule met a tolerance of {tolerance}; allow more")


def make_patients(rows: int, rng: Generator) -> pd.DataFrame:
    """110 columns: 54 yes/no, 43 graded 0 to 8, 8 graded 0 to 4, and 5 wide ones."""
    columns = {name: rng.integers(2, size=rows) for name in _YES_NO}
    columns |= {name: rng.integers(9, size=rows) for name in _GRADED}
    columns |= {name: rng.integers(5, size=rows) for name in _SHORT_GRADED}
    age = rng.integers(18, 86, size=rows)
    columns["on_probation"] &= columns["arrested"]
    columns["restrained"] &= columns["hospitalised"]
    columns["married"] &= 1 - columns["lives_alone"]
    columns |= {
        "age": age,
        "age_at_onset": rng.integers(10, age + 1),
        "income": 100 * rng.integers(0, 200 + 600 * columns["employed"]),
        "weight": rng.integers(45, 100, size=rows) + 35 * columns["obese"],
        "days_in_hospital": rng.integers(1, 91, size=rows) * columns["hospitalised"],
    }
    return pd.DataFrame(columns)


def _random_rule(table: Table, rng: Generator) -> Rule:
    """A typed tree over and, or, not, <, >, = and +, whose leaves are each column and a few of 1, 2 and 3."""
    truths: list[Rule] = []
    numbers: list[tuple[Operand, ...]] = [(float(rng.integers(1, 4)),) for _ in range(rng.integers(3))]
    for column, values in zip(table.columns, table.values, strict=True):
        if values.max() <= 1:
            truths.append(Compare((Variable(column.name),), "=", (1.0,)))
        else:
            numbers.append((Variable(column.name),))

    def draw(choices: list[Any]) -> Any:
        return choices.pop(rng.integers(len(choices)))

    def comparable() -> tuple[Operand, ...]:
        return draw(numbers) if rng.integers(len(numbers) + len(truths)) < len(numbers) else (draw(truths),)

    while numbers or len(truths) > 1:
        function = ("and", "or", "not", "<", ">", "=", "+")[rng.integers(7)]
        if function in ("and", "or") and len(truths) > 1:
            truths.append((And if function == "and" else Or)((draw(truths), draw(truths))))
        elif function == "not" and truths:
            truths.append(Not(draw(truths)))
        elif function == "+" and len(numbers) > 1:
            numbers.append(draw(numbers) + draw(numbers))
        elif function in ("<", ">", "=") and len(numbers) + len(truths) > 1:
            truths.append(Compare(comparable(), function, comparable()))  # type: ignore[arg-type]
        elif len(numbers) + len(truths) == 1:
            numbers.append((float(rng.integers(1, 4)),))
    return truths[0]


def _is_acceptable(rule: Rule, table: Table, limit: float, agreement: Agreement, rng: Generator) -> bool:
    labels = holds(rule, table)
    measure = _strict_agreement if agreement == "strict" else _literal_agreement
    if not 0.25 <= labels.mean() <= 0.75 or any(measure(values, labels) >= limit for values in table.values):
        return False
    for position in range(len(table.columns)):
        shuffled = table.values.copy()
        rng.shuffle(shuffled[position])
        if (holds(rule, Table(table.columns, shuffled)) != labels).mean() < _SMALLEST_INFLUENCE:
            return False
    return True


def _literal_agreement(values: np.ndarray, labels: np.ndarray) -> float:
    return 0.5 + abs(float(((values != 0) == labels).mean()) - 0.5)


def _strict_agreement(values: np.ndarray, labels: np.ndarray) -> float:
    codes = values.astype(int)
    cases, controls = (
        np.bincount(codes[side], minlength=codes.max() + 1).cumsum() / side.sum()
        for side in (labels, ~labels)
    )
    return 0.5 + float(np.abs(cases - controls).max()) / 2


STUDY_TRUTH = (
    "The odds of a complication rise 1.5 times for each 10 years of age, 1.4 times for each doubling of crp, "
    "and 2.5 times in smokers. In diabetics they double at a bmi of 28, and again for each 5 more; in "
    "others, bmi does nothing. No other column matters."
)


def make_study(rows: int = 2000, *, second: bool = False, random_state: Any = None) -> pd.DataFrame:
    """Surgical patients, with an identifier, 19 columns, gaps, and the outcome `complication`.

    `STUDY_TRUTH` says what causes it. A `second` hospital has older patients, and 1.5 times the odds.
    """
    if not isinstance(rows, int | np.integer) or not 0 < rows <= _MOST_ROWS:
        raise InputError(f"the number of rows must be a whole number from 1 to {_MOST_ROWS:,}, not {rows!r}")
    rng = np.random.default_rng(random_state)

    def measured(mean: Any, spread: float, digits: int = 0, gaps: float = 0.0) -> np.ndarray:
        return np.where(rng.random(rows) < gaps, np.nan, rng.normal(mean, spread, rows).round(digits))

    def answered(chance: Any) -> np.ndarray:
        return np.where(rng.random(rows) < chance, "yes", "no")

    age, bmi = measured(61 + 7 * second, 13).clip(18, 97), measured(28, 5, 1).clip(16, 50)
    crp, is_male = np.exp(rng.normal(1.8, 1, rows)).round(1).clip(0.2), rng.random(rows) < 0.5
    smoker, diabetic = answered(0.25), answered(0.35)
    log_odds = (
        np.log(0.1 * (1.5 if second else 1))
        + np.log(1.5) * (age - 60) / 10
        + np.log(1.4) * np.log2(crp / 6)
        + np.log(2.5) * (smoker == "yes")
        + np.log(2) * (bmi - 23) / 5 * (diabetic == "yes")
    )
    return pd.DataFrame(
        {
            "patient_id": [f"{'AB'[second]}{number:05d}" for number in range(1, rows + 1)],
            "age": age,
            "sex": np.where(is_male, "male", "female"),
            "bmi": bmi,
            "smoker": smoker,
            "diabetic": diabetic,
            "hypertension": answered((age - 15) / 110),
            "statin": answered((age - 15) / 150),
            "surgery": rng.choice(["bowel", "hernia", "hip", "knee"], rows),
            "lives_alone": answered(0.3),
            "systolic_bp": measured(105 + 0.45 * age, 16),
            "heart_rate": measured(74, 11),
            "crp": crp,
            "white_cells": measured(6.5 + 0.6 * np.log(crp), 1.4, 1).clip(1),
            "albumin": measured(43 - 1.3 * np.log(crp), 3.5, gaps=0.12),
            "haemoglobin": measured(13 + 1.4 * is_male, 1.2, 1, gaps=0.03),
            "creatinine": measured(50 + 0.4 * age + 12 * is_male, 12),
            "sodium": measured(139, 3),
            "platelets": measured(260, 55),
            "prior_stays": rng.poisson(0.7, rows),
            "complication": answered(1 / (1 + np.exp(-log_odds))),
        }
    )
