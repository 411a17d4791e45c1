"""Random models over awkward columns, and rows that sit on their cuts."""

import math

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from evosift.data.table import Column, as_date
from evosift.io.cells.notation import Notation
from evosift.rules.amounts import Amount, Formula
from evosift.rules.expression import RELATIONS, And, Compare, Missing, Not, OneOf, Or, Variable
from evosift.rules.model import Candidate, Case, Fit, Model, Slope, Term, Verdicts

NAMES = [
    *["age", "order", "in", "dose [mg]", 'say "hi"', "it's", "a`b", "=1+1", "$x$", "<b>", "größe", "a.b"],
    *["back\\slash", "100%?", "x; DROP TABLE t; --", "{0}", '"""', "*/", "年齢", "two\nlines", 7],
]
ANSWERS = [
    *["yes", "no", "Often", "O'Neil", 'a "b"', "=SUM(A1)", "a\\", "50%", "[x]*", "<i>", "a, b", "-", "None"],
    *["Zürich", "Москва", "İzmir", "ΟΔΟΣ", "Straße?", "2", "007", "NA", "AG", "}", "x if y"],
]
LEVELS = st.one_of(
    st.lists(st.sampled_from(ANSWERS), min_size=1, max_size=4, unique=True).map(tuple),
    st.sampled_from([("AA", "Aa", "aa"), ("AA", "AG", "GG")]),
)
CLASSES = [None, ("no", "yes"), (False, True), (2, 7), (0.5, 1.5), ("it's", '"b"', "=c"), (3, 1, 2, 0)]
NUMBERS = st.one_of(
    st.sampled_from([0.0, 1.0, 2.0, -1.0, 0.1, 0.2, 0.3, 0.1 + 0.2, 1.0000001, 1.0000002, 1e-9, 1e22]),
    st.floats(-1e30, 1e30).filter(lambda value: not 0 < abs(value) < 1e-30),
)
POINTS = st.one_of(
    st.sampled_from([0.0, 0.1, 0.2, -0.3, 1.0, -1.0]), st.floats(-9, 9).map(lambda x: round(x, 17))
)
SECONDS = st.sampled_from([0.0, -86400.0, 1584144000.0, 1584181800.0, 1584181800.25, 1584181800.999999])


@st.composite
def columns(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=6, max_size=6, unique=True))
    kinds = ["number", "number", "boolean", "date", "category", "ordered"]
    notation = Notation(missing=draw(st.sampled_from([(), ("0.2", "unseen", "2020-03-14")])))
    return tuple(
        Column(name, kind, draw(LEVELS) if kind in ("category", "ordered") else (), notation=notation)
        for name, kind in zip(names, kinds, strict=True)
    )


def rules(columns, cuts):
    first, second, truth, date, *texts = columns
    relations = st.sampled_from(list(RELATIONS))
    variables = st.sampled_from([Variable(column.name) for column in (first, second, truth)])

    def alone(variable, constants):
        return st.builds(Compare, st.tuples(variable), relations, st.tuples(constants))

    def one_of(column):
        levels = st.lists(st.sampled_from(column.levels), min_size=1, unique=True).map(tuple)
        return st.builds(OneOf, st.just(column.name), levels)

    def joined(inner):
        parts = st.lists(inner, min_size=2, max_size=3).map(tuple)
        left = st.lists(variables | inner, min_size=1, max_size=3).map(tuple)
        right = st.lists(variables | inner | cuts, min_size=1, max_size=2).map(tuple)
        return st.one_of(
            inner.map(Not), parts.map(And), parts.map(Or), st.builds(Compare, left, relations, right)
        )

    leaves = st.one_of(
        alone(variables, cuts),
        alone(st.just(Variable(truth.name)), st.sampled_from([0.0, 1.0])),
        alone(st.just(Variable(date.name)), SECONDS),
        st.sampled_from(texts).flatmap(one_of),
        st.sampled_from([Missing(column.name) for column in columns]),
    )
    return leaves | joined(leaves | joined(leaves))


def formulas(columns, cuts):
    first, second, truth, date, _, ordered = (Variable(column.name) for column in columns)
    numbers, tests = st.sampled_from([first, second, truth]), rules(columns, cuts)

    def several(parts, fewest):
        return st.lists(parts, min_size=fewest, max_size=2).map(tuple)

    return st.one_of(
        st.sampled_from([first, second, truth, date, ordered]).map(lambda alone: Formula((alone,))),
        st.builds(Formula, several(numbers | tests, 1), several(numbers, 0), st.none() | numbers),
        st.builds(Formula, several(tests, 1)),
    )


@st.composite
def amounts(draw, formula, columns):
    is_date = formula.column == columns[3].name
    marks = SECONDS if is_date else st.sampled_from([-1.5, 0.0, 0.1, 0.25, 1.0, 2.0, 30.0])
    low, typical, high = sorted(draw(st.tuples(marks, marks, marks)))
    origin = draw(st.sampled_from([low, high, 0.0, 1.0]) | marks)
    if not is_date and min(low, origin) > 0 and draw(st.booleans()):
        return Amount(formula, low, high, typical, origin, is_logarithmic=True)
    steps = [86400.0, 30 * 86400.0, 3600.0] if is_date else [1.0, 10.0, 0.1]
    return Amount(
        formula, low, high, typical, origin, draw(st.sampled_from(steps)) * draw(st.sampled_from([1, -1]))
    )


@st.composite
def models_with_rows(draw):
    described, classes = draw(columns()), draw(st.sampled_from(CLASSES))
    cuts = draw(st.lists(NUMBERS, min_size=2, max_size=4))
    points = st.tuples(*[POINTS] * (len(classes) if classes and len(classes) > 2 else 1))
    terms = []
    for rule in draw(st.lists(rules(described, st.sampled_from(cuts)), max_size=4)):
        cases = [rule, Not(rule)] if draw(st.booleans()) else [rule]
        terms.append(Term(tuple(Case(case, draw(points)) for case in cases), "established", 5.0))
    for formula in draw(st.lists(formulas(described, st.sampled_from(cuts)), max_size=3)):
        own = amounts(formula, described)
        other = formulas(described, st.sampled_from(cuts)).flatmap(lambda one: amounts(one, described))
        within = st.none() | rules(described, st.sampled_from(cuts))
        slopes = st.builds(Slope, st.tuples(own) | st.tuples(own, other), points, within)
        cases = draw(st.lists(slopes, min_size=1, max_size=2))
        gap = [Case(Missing(formula.mentions[0]), draw(points))] * draw(st.booleans())
        terms.append(Term((*cases, *gap), draw(st.sampled_from(["tentative", "covariate"])), 1.0))
    model = Model(described, "the outcome", classes, draw(points), tuple(draw(st.permutations(terms))))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    return model, pd.DataFrame({column.name: cells(column, cuts, rng) for column in described})


def cells(column, cuts, rng, rows=40):
    if column.kind == "number":
        near = [math.nextafter(cut, side) for cut in cuts if cut for side in (-math.inf, math.inf)]
        values, dtype = [*cuts, *cuts, *near, 0.1, 0.2, 1.0], float
    elif column.kind == "boolean":
        values, dtype = [True, False], "boolean"
    elif column.kind == "date":
        moments = [as_date(seconds) for seconds in SECONDS.elements]
        values, dtype = [*moments, as_date(1584181800.000001), as_date(1584181801)], "datetime64[us]"
    else:
        shouted = [f" {level.upper()} " for level in column.levels if level.upper().lower() == level.lower()]
        others = [] if column.is_literal else [*shouted, "GA", "2.0", "7", "1", "n/a"]
        values, dtype = [*column.levels, *column.levels, *others, "unseen", "new", ""], object
    return pd.Series(
        [[*values, None][place] for place in rng.integers(len(values) + 1, size=rows)], dtype=dtype
    )


def as_fit(model):
    empty = Model((), model.target, model.classes, model.intercept)
    front = (Candidate(empty, 0, 0.5, -math.inf), Candidate(model, 3, 0.1, 20.0))
    names = tuple(column.name for column in model.columns)
    verdicts = Verdicts(names, (-math.inf,) * len(names), (0.5,) * len(names), ((names[0], "twin", 0.9),))
    return Fit(front, 1, 20.0, names, verdicts=verdicts)
