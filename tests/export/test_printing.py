import textwrap

import pytest

from evosift.data.table import Column
from evosift.rules.amounts import Amount, Formula
from evosift.rules.card import model_card
from evosift.rules.expression import Missing, OneOf, Variable
from evosift.rules.model import Case, Model, Slope, Term
from evosift.rules.printing import format_model

DAY, NEW_YEAR = 86400.0, 1577836800.0


def alone(name):
    return Formula((Variable(name),))


def term(*cases):
    return Term(cases, "established", 9.0)


def slope(points, *factors, within=None):
    return Slope(factors, (points,), within)


DIABETIC, SMOKER = OneOf("diabetic", ("yes",)), OneOf("smoker", ("yes",))
AGE, BMI = alone("age"), alone("bmi")
EVERY_FORM = Model(
    (
        *(Column(name, "number") for name in ("age", "crp", "bmi", "after", "before")),
        *(Column(name, "category", ("no", "yes")) for name in ("diabetic", "smoker")),
        Column("seen", "date"),
        Column("pain", "ordered", ("none", "mild", "severe")),
    ),
    "y",
    None,
    (-2.0,),
    (
        term(slope(0.31, Amount(AGE, 18, 90, 52, per=10)), Case(Missing("age"), (0.5,))),
        term(slope(0.4, Amount(AGE, 50, 90, 52, 50, 10), within=DIABETIC)),
        term(slope(0.7, Amount(alone("crp"), 0.2, 80, 3, 1, is_logarithmic=True))),
        term(slope(0.2, Amount(BMI, 30, 45, 30, 30)), slope(0.1, Amount(BMI, 16, 30, 26, 30, -1))),
        term(slope(0.1, Amount(AGE, 18, 90, 52, 50, 10), Amount(BMI, 16, 45, 26, 25, 5))),
        term(slope(1.1, Amount(Formula((Variable("after"),), (Variable("before"),)), -9, 12, 1, per=5))),
        term(slope(2.0, Amount(Formula((Variable("after"),), (), Variable("before")), 0.5, 2, 1))),
        term(slope(0.6, Amount(Formula((DIABETIC, SMOKER)), 0, 2, 1))),
        term(slope(0.1, Amount(alone("seen"), NEW_YEAR, NEW_YEAR + 366 * DAY, NEW_YEAR, NEW_YEAR, 30 * DAY))),
        term(slope(0.3, Amount(alone("pain"), 0, 2, 1))),
    ),
)


def test_every_form_of_term_reads_plainly():
    assert format_model(EVERY_FORM).replace("  [established]", "") == textwrap.dedent(
        """\
           -2  to start
        +0.31  for each 10 of age
         +0.5  if age is missing
         +0.4  for each 10 of age above 50, if diabetic = "yes"
         +0.7  for each doubling of crp
         +0.2  for each 1 of bmi above 30
         +0.1  for each 1 of bmi below 30
         +0.1  for each 10 of (age - 50) times each 5 of (bmi - 25)
         +1.1  for each 5 of (after - before)
           +2  for each 1 of (after / before)
         +0.6  for each 1 of count(diabetic = "yes", smoker = "yes")
         +0.1  for each 30 days of seen after 2020-01-01
         +0.3  for each step of pain
        y = the total
        A value outside its range counts as the nearer end:
          age from 18 to 90; a gap counts as 52
          crp from 0.2 to 80; a gap counts as 3; doublings count from 1
          bmi from 16 to 45; a gap counts as 26
          (after - before) from -9 to 12; a gap counts as 1
          (after / before) from 0.5 to 2; a gap or before <= 0 counts as 1
          seen from 2020-01-01 to 2021-01-01; a gap counts as 2020-01-01
          pain from "none" to "severe"; the steps, from 0, are "none", "mild", "severe"; \
a gap or another answer counts as "mild"
        """.rstrip()
    )
    assert "a gap or before &lt;= 0 counts as 1" in model_card(EVERY_FORM)


@pytest.mark.parametrize(
    ("classes", "start", "points", "text"),
    [
        (None, 0.0, 1e-7, 'y = 1e-07 if smoker = "yes", otherwise 0'),
        (None, 1e12, 0.5, '+0.5  if smoker = "yes"'),
        ((0, 1), -3.0, 1.5, 'P(y = 1) = 18.2% if smoker = "yes", otherwise 4.7%; 0 is always likelier'),
        ((0, 1), -1.0, 3.0, 'y = 1 (88.1%) if smoker = "yes", otherwise 0 (73.1%)'),
    ],
)
def test_a_single_rule_never_says_the_same_on_both_sides(classes, start, points, text):
    assert text in format_model(
        Model(EVERY_FORM.columns, "y", classes, (start,), (term(Case(SMOKER, (points,))),))
    )
