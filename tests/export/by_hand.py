"""Applies a printed model as a person would. It sees only the text, and shares no code with the package."""

import json
import math
import operator
import re
from datetime import datetime, timedelta

TOKEN = re.compile(
    r"""`(?:[^`]|``)*`|"(?:[^"\\]|\\.)*"|\d{4}-\d\d-\d\d(?:\ \d\d:\d\d:\d\d(?:\.\d+)?)?
    |[-+]?\d[\d.]*(?:e[-+]?\d+)?|count\(|\w+|[<>!]=|\S""",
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


def is_constant(token):
    return re.match(r'"|-?\d', token)


class Reader:
    def __init__(self, text, row):
        text, _, foot = text.partition("\nA value outside its range counts as the nearer end:")
        self.row, self.ranges, self.tokens = row, {}, TOKEN.findall(foot)
        while self.tokens:
            self.range()
        self.tokens = TOKEN.findall(re.sub(r"^nothing found( beyond the covariates|:)", "", text))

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
        if self.take("P", "("):
            self.skip_past(";")
            return self.value()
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

    def range(self):
        name, _ = self.formula()
        entry = self.ranges[name] = {"steps": None}
        _, low, _, high = self.take("from"), self.value(), self.take("to"), self.value()
        entry.update(low=low, high=high)
        while self.take(";"):
            if self.take("the", "steps", ",", "from", "0", ",", "are"):
                entry["steps"] = [self.value()]
                while self.take(","):
                    entry["steps"].append(self.value())
            elif not self.take("doublings", "count", "from", "1"):
                self.skip_past("counts", "as")
                entry["gap"] = self.value()

    def formula(self):
        """Its text, by which the foot of the card knows it, and its value."""
        before = list(self.tokens)
        value = self.part()
        return tuple(before[: len(before) - len(self.tokens)]), value

    def part(self):
        if self.take("count("):
            total = self.rule()
            while self.take(","):
                total += self.rule()
            return (total, self.take(")"))[0]
        return self.value()

    def units(self):
        assert self.take("for", "each")
        units = self.amount()
        if self.take("times", "each"):
            units *= self.amount()
        return units * self.rule() if self.take(",", "if") else units

    def amount(self):
        is_log = self.take("doubling")
        per = self.value() if self.tokens[0][0].isdigit() else 1
        per *= 86400 if self.tokens[0] in ("day", "days") else 1
        self.skip_past("of")
        name, value, sign, origin = self.counted()
        entry = self.ranges.get(name, {"low": -math.inf, "high": math.inf, "steps": None})

        def number(value):
            if isinstance(value, datetime):
                return (value - datetime(1970, 1, 1)) // timedelta(microseconds=1) / 1e6
            if isinstance(value, str):
                return entry["steps"].index(value) if value in entry["steps"] else None
            return value

        low, high, gap = (number(entry.get(key)) for key in ("low", "high", "gap"))
        if self.take("above") or self.take("after"):
            origin = self.value()
            low = max(low, number(origin))
        elif self.take("below") or self.take("before"):
            sign, origin = -1, self.value()
            high = min(high, number(origin))
        if self.take("(", "taken", "as"):
            while not self.take(")"):
                if self.take("at", "least"):
                    low = number(self.value())
                elif self.take("at", "most"):
                    high = number(self.value())
                elif not (self.take(",") or self.take("for", "a", "gap")):
                    gap = number(self.value())
        value = min(max(gap if number(value) is None else number(value), low), high)
        if is_log:
            return math.log2(value / (1 if origin is None else number(origin)))
        return sign * (value - (0 if origin is None else number(origin))) / per

    def counted(self):
        """The formula's text and value; and the sign and origin, if they stand in a bracket with it."""
        before = list(self.tokens)
        if self.take("("):
            if is_constant(self.tokens[0]):
                origin, _, (name, value), _ = self.value(), self.take("-"), self.formula(), self.take(")")
                return name, value, -1, origin
            name, value = self.formula()
            if self.tokens[0] in "+-/" and is_constant(self.tokens[1]):
                symbol, origin, _ = self.tokens.pop(0), self.value(), self.take(")")
                return name, value, 1, -origin if symbol == "+" else origin
            self.tokens = before
        return *self.formula(), 1, None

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
        if self.take("-"):
            less = self.value()
            total = None if total is None or less is None else total - less
        if self.take("/"):
            divisor = self.value()
            total = None if total is None or divisor is None or divisor <= 0 else total / divisor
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
