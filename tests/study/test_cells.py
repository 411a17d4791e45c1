import numpy as np
import pandas as pd
import pytest

from evosift.data.table import Table
from evosift.outcomes.numeric import NumericOutcome
from evosift.report.finding_text import only_together
from evosift.rules.expression import And, Compare, Missing, OneOf, Variable, holds
from evosift.rules.model import Case, Model, Term
from evosift.study.cells import tabulate

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.integers(2, size=(800, 5)), columns=list("abcde")).assign(
    age=np.where(RNG.random(800) < 0.1, np.nan, RNG.integers(20, 80, 800)),
    town=RNG.choice(list("pqrstu"), 800),
    seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(20, size=800), "D"),
)
TABLE = Table.from_frame(FRAME)


def at_least(name, cut):
    return Compare((Variable(name),), ">=", (float(cut),))


def cells_of(rule, y=None, weights=None):
    model = Model(TABLE.columns, "y", None, (0.0,), (Term((Case(rule, (1.0,)),), "established"),))
    values = holds(rule, TABLE) if y is None else y
    return tabulate(model, TABLE, NumericOutcome("y", np.asarray(values, float)), weights)


@pytest.mark.parametrize(
    ("rule", "levels"),
    [
        (at_least("age", 50), ("20 to 49", "50 to 79", "missing")),
        (Missing("age"), ("not missing", "missing")),
        (OneOf("town", ("q", "s")), ("4 answers: p, ...", "q, s")),
        (
            at_least("seen", pd.Timestamp("2020-01-20").timestamp()),
            ("2020-01-01 to 2020-01-19", "2020-01-20"),
        ),
        (Compare(tuple(map(Variable, "abcde")), "=", (2.0,)), ("does not hold", "holds")),
    ],
)
def test_columns_are_cut_where_the_rule_cuts_them(rule, levels):
    cells = cells_of(rule)
    assert [axis.levels for axis in cells.axes] == [levels]
    assert set(cells.means) == {0, 1} and cells.rows.sum() == 800


def test_means_are_weighted_and_counts_are_not():
    cells = cells_of(at_least("a", 1), y=FRAME["b"], weights=FRAME["b"].to_numpy(float))
    assert cells.means.tolist() == [1, 1] and cells.rows.sum() == 800


def test_only_an_interaction_is_said_to_matter_together():
    rule = And(tuple(at_least(name, 1) for name in "abc"))
    total = FRAME["a"] + FRAME["b"] + FRAME["c"]
    assert only_together(cells_of(rule, total % 2))
    assert not only_together(cells_of(rule, total)) and cells_of(rule, total).span == (0, 3)
