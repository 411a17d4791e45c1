"""Applies a printed model as a person would. It sees only the text, and shares no code with the package."""

import json
import operator
import re
from datetime import datetime

TOKEN = re.compile(
    r"""`(?:[^`]|``)*`|"(?:[^"\\]|\\.)*"|\d{4}-\d\d-\d\d(?:\ \d\d:\d\d:\d\d(?:\.\d+)?)?
    |[-+]?\d[\d.]*(?:e[-+]?\d+)?|\w+|[<>!]=|\S""",
    re.VERBOSE,
)
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
WORDS = {"true": 1, "false": 0, "True": True, "False": False}


def predict(text, row):
    """`row` maps names to values: None for a gap, and answers as the model spells them."""
    return Reader(text, row).model()


class Reader:
    def __init__(self, text, row):
        self.tokens = TOKEN.findall(re.sub(r"^nothing found( beyond the covariates|:)", "", text))
        self.row = row

    def take(self, *words):
        found = self.tokens[: len(words)] == list(words)
        del self.tokens[: len(words) * found]
        return found

    def skip_past(self, *words):
        while not self.take(*words):
            self.tokens.pop(0)

    def model(self):
        if "start" in self.tokens:
            return self.card()
        self.skip_past("=")
        first = self.outcome()
        if not self.take("if"):
            return first
        holds = self.rule()
        self.skip_past("otherwise")
        return first if holds else self.outcome()

    def outcome(self):
        value = self.value()
        if self.take("("):
            self.skip_past(")")
        return value

    def card(self):
        start = []
        while not self.take("to", "start"):
            start.append(self.value())
        classes, totals = start[: len(start) // 2], start[len(start) // 2 :]
        while self.tokens[0][0] in "+-":
            points = [self.value() for _ in totals]
            times = self.rule() if self.take("if") else self.units()
            totals = [total + times * point for total, point in zip(totals, points, strict=True)]
            self.skip_past("]")
        self.skip_past("=")
        if self.take("the", "total"):
            return totals[0]
        if classes:
            return classes[totals.index(max(totals))]
        above = self.value()
        self.skip_past("otherwise")
        return above if totals[0] > 0 else self.value()

    def units(self):
        self.skip_past("of")
        value, _, low, _, high = (
            self.value(),
            self.take("from"),
            self.value(),
            self.take("up", "to"),
            self.value(),
        )
        units = 0 if value is None else min(max(value, low), high) - low
        return units.total_seconds() if hasattr(units, "total_seconds") else units

    def rule(self):
        result = self.test()
        while (both := self.take("and")) or self.take("or"):
            result = (operator.and_ if both else operator.or_)(result, self.test())
        return result

    def test(self):
        if self.take("not"):
            return not self.value()
        left = self.sum()
        if self.take("is"):
            negated = self.take("not")
            return self.take("missing") and (left is None) != negated
        if self.take("in", "{"):
            answers = [self.value()]
            while self.take(","):
                answers.append(self.value())
            return self.take("}") and left in answers
        if not self.tokens or self.tokens[0] not in RELATIONS:
            return left
        relation, right = RELATIONS[self.tokens.pop(0)], self.sum()
        return left is not None and right is not None and bool(relation(left, right))

    def sum(self):
        total = self.value()
        while self.take("+"):
            more = self.value()
            total = None if total is None or more is None else total + more
        return total

    def value(self):
        token = self.tokens.pop(0)
        if token == "(":
            return (self.rule(), self.take(")"))[0]
        if token[0] == '"':
            return json.loads(token)
        if re.match(r"\d{4}-", token):
            return datetime.fromisoformat(token)
        if token[0] in "+-0123456789":
            return float(token)
        if token in WORDS:
            return WORDS[token]
        return self.row[token[1:-1].replace("``", "`") if token[0] == "`" else token]
