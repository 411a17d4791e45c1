"""A model as Python source that needs only the standard library."""

from evosift.data.table import as_date
from evosift.outcomes.count import LARGEST_TOTAL
from evosift.outcomes.ordered import OrderedOutcome
from evosift.rules.amounts import Amount, Formula
from evosift.rules.expression import And, Compare, Missing, Not, OneOf, Operand, Or, Variable
from evosift.rules.model import Case, Model, Points, Slope
from evosift.rules.plain import to_plain
from evosift.rules.python_cells import helpers, reader

_HEAD = '''"""A model exported by evosift. A row maps column names to values; None or NaN is a gap."""

import datetime
import math
import re
'''
_LIMITED = """
def _limited(value, low, high, gap):
    return gap if math.isnan(value) else min(max(value, low), high)
"""
_PREDICT_NUMBER = '''
def predict(row):
    """The predicted value."""
    return _totals(row)[0]
'''
_PREDICT_AT_THRESHOLD = '''
def predict(row):
    """The second class if its probability is above THRESHOLD, and otherwise the first."""
    return CLASSES[_totals(row)[1] > math.log(THRESHOLD / (1 - THRESHOLD))]
'''
_PREDICT_CLASS = '''
def predict(row):
    """The most probable class."""
    totals = _totals(row)
    return CLASSES[totals.index(max(totals))]
'''
_PREDICT_PROBA = '''


def predict_proba(row):
    """Each class's probability."""
    totals = _totals(row)
    odds = [math.exp(total - max(totals)) for total in totals]
    return {label: share / sum(odds) for label, share in zip(CLASSES, odds)}
'''
_PREDICT_SURVIVAL = '''
def predict(row):
    """The log of the hazard ratio: higher is worse."""
    return _totals(row)[0]


def predict_survival(row, time):
    """The chance of no event up to and including a time."""
    hazard = max((level for start, level in BASELINE if start <= time), default=0.0)
    return math.exp(-hazard * math.exp(min(predict(row), 200)))
'''
_PREDICT_COUNT = f'''
def predict(row):
    """The mean count, for a unit of any exposure."""
    return math.exp(min(max(_totals(row)[0], -{LARGEST_TOTAL}), {LARGEST_TOTAL}))
'''
_PREDICT_ORDERED = '''
def predict(row):
    """The most probable level."""
    total = _totals(row)[0]
    return CLASSES[sum(total > limit for limit in LIMITS)]


def predict_proba(row):
    """Each level's probability."""
    total = _totals(row)[0]
    above = [1.0, *(1 / (1 + math.exp(min(cut - total, 700))) for cut in CUTS), 0.0]
    return {label: above[place] - above[place + 1] for place, label in enumerate(CLASSES)}
'''


def to_python(model: Model) -> str:
    """Source that defines `predict(row)` and, if apt, `predict_proba` or `predict_survival`."""
    constants = f"\nTARGET = {model.target!r}\n"
    if model.classes is not None:
        constants += f"CLASSES = {to_plain(model.classes)!r}\n"
    functions = _PREDICT_NUMBER if model.classes is None else _PREDICT_CLASS + _PREDICT_PROBA
    if model.threshold is not None:
        constants += f"THRESHOLD = {model.threshold!r}\n"
        functions = _PREDICT_AT_THRESHOLD + _PREDICT_PROBA
    elif (link := model.link) and link.task == "count":
        functions = _PREDICT_COUNT
    elif isinstance(outcome := model.outcome, OrderedOutcome):
        constants += f"CUTS = {outcome.cuts!r}\nLIMITS = {outcome.limits!r}\n"
        functions = _PREDICT_ORDERED
    elif link:
        constants += f"BASELINE = {list(zip(link.times, link.levels, strict=True))!r}\n"
        functions = _PREDICT_SURVIVAL
    pieces = [_HEAD + constants, functions]
    pieces.append(_Writer(model).totals())
    pieces += [_LIMITED] if model.amounts else []
    return "\n".join([*pieces, *helpers(model.columns)])


class _Writer:
    """Users' text appears only in literals made by `repr`. Values are held in variables named by place."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.columns = {column.name: column for column in model.columns}
        self.variables = {column.name: f"x{place}" for place, column in enumerate(model.columns, start=1)}

    def totals(self) -> str:
        model = self.model
        lines = [f"{self.variables[column.name]} = {reader(column)}" for column in model.columns]
        lines.append(f"totals = {self._points(model.intercept)!r}")
        for term in model.terms:
            for case in term.cases:
                lines += self._case(case)
        if scale := model.scale:
            lines.append(f"totals[-1] = {scale.offset!r} + {scale.per_point!r} * totals[-1]")
        return "\ndef _totals(row):\n" + "".join(f"    {line}\n" for line in [*lines, "return totals"])

    def _points(self, points: Points) -> list[float]:
        """Of two classes, the first scores zero."""
        has_zero = self.model.classes is not None and len(points) == 1 and not self.model.link
        return [0.0] * has_zero + list(map(float, points))

    def _case(self, case: Case | Slope) -> list[str]:
        added = [(place, value) for place, value in enumerate(self._points(case.points)) if value]
        lines = [f"units = {' * '.join(map(self._units, case.factors))}"] if case.factors else []
        factor = "units * " if case.factors else ""
        lines += [f"totals[{place}] += {factor}{value!r}" for place, value in added or [(0, 0.0)]]
        if case.within:
            return [f"if {self._operand(case.within)}:", *(f"    {line}" for line in lines)]
        return lines

    def _units(self, amount: Amount) -> str:
        limits = f"{_float(amount.low)}, {_float(amount.high)}, gap={_float(amount.typical)}"
        value = f"_limited({self._formula(amount.formula)}, {limits})"
        if amount.is_logarithmic:
            return f"math.log2({value} / {_float(amount.origin)})"
        value = f"({value} - {_float(amount.origin)})" if amount.origin else value
        return f"({value} / {_float(amount.per)})" if amount.per != 1 else value

    def _formula(self, formula: Formula) -> str:
        value = self._sum(formula.added)
        if formula.column is not None and (column := self.columns[formula.column]).is_text:
            places = {column.key(level): place for place, level in enumerate(column.levels)}
            return f"{places!r}.get({value}, math.nan)"
        if formula.subtracted:
            value = f"{value} - ({self._sum(formula.subtracted)})"
        if formula.divisor:
            divisor = self._operand(formula.divisor)
            value = f"({value}) / {divisor} if {divisor} > 0 else math.nan"
        return value

    def _operand(self, operand: Operand) -> str:
        match operand:
            case Variable(name):
                return self.variables[name]
            case Compare(left, relation, right):
                first, second = self._sum(left), self._sum(right)
                if isinstance(cut := right[0], float | int) and self._is_date(left[0]):
                    second = f"_date({as_date(cut).isoformat(' ')!r})"
                if relation == "!=":  # Python calls NaN unequal to everything
                    return f"abs({first} - ({second})) > 0"
                return f"{first} {'==' if relation == '=' else relation} {second}"
            case OneOf(name, levels):
                return f"{self.variables[name]} in {tuple(map(self.columns[name].key, map(str, levels)))!r}"
            case Missing(name):
                value = self.variables[name]
                return f"{value} is None" if self.columns[name].is_text else f"math.isnan({value})"
            case Not(inner):
                return f"not ({self._operand(inner)})"
            case And(parts) | Or(parts):
                return (" and " if isinstance(operand, And) else " or ").join(map(self._grouped, parts))
        return _float(operand)

    def _is_date(self, operand: Operand) -> bool:
        return isinstance(operand, Variable) and self.columns[operand.column].kind == "date"

    def _grouped(self, operand: Operand) -> str:
        text = self._operand(operand)
        return text if isinstance(operand, Variable | float | int) else f"({text})"

    def _sum(self, operands: tuple[Operand, ...]) -> str:
        return " + ".join(map(self._grouped, operands))


def _float(value: float) -> str:
    return repr(float(value)).replace("inf", "math.inf")
