"""A model as R source that needs no package, and predicts a whole data frame at once."""

import textwrap

from evosift.outcomes.count import LARGEST_TOTAL
from evosift.rules.amounts import Amount, Formula
from evosift.rules.expression import And, Compare, Missing, Not, OneOf, Operand, Or, Variable
from evosift.rules.model import Case, Model, Slope
from evosift.rules.plain import to_plain
from evosift.rules.r_cells import helpers, literal, reader, vector

_HEAD = "# A model exported by evosift. `data` is a data frame with the model's columns; NA is a gap.\n"
_SHARED = """
holds <- function(test) !is.na(test) & test
limited <- function(value, low, high, gap) ifelse(is.na(value), gap, pmin(pmax(value, low), high))
"""
_NUMBER = """
# The predicted values.
evosift_predict <- function(data) evosift_totals(data)[, 1]
"""
_TWO_CLASSES = """
# The second class where its probability is above the threshold, and otherwise the first.
evosift_predict <- function(data, threshold = evosift_threshold) {
  evosift_classes[1 + (evosift_totals(data)[, 1] > log(threshold / (1 - threshold)))]
}

# Each class's probability, as rows by classes.
evosift_predict_proba <- function(data) {
  total <- evosift_totals(data)[, 1]
  `colnames<-`(cbind(stats::plogis(-total), stats::plogis(total)), evosift_classes)
}
"""
_CLASSES = """
# The most probable classes.
evosift_predict <- function(data) evosift_classes[apply(evosift_totals(data), 1, which.max)]

# Each class's probability, as rows by classes.
evosift_predict_proba <- function(data) {
  totals <- evosift_totals(data)
  odds <- exp(totals - apply(totals, 1, max))
  `colnames<-`(odds / rowSums(odds), evosift_classes)
}
"""
_SURVIVAL = """
# The logs of the hazard ratios: higher is worse.
evosift_predict <- function(data) evosift_totals(data)[, 1]

# The chances of no event up to and including each time, as rows by times.
evosift_predict_survival <- function(data, times) {
  hazards <- c(0, evosift_levels)[1 + findInterval(times, evosift_times)]
  exp(-outer(exp(pmin(evosift_predict(data), 200)), hazards))
}
"""
_COUNT = f"""
# The mean counts, for a unit of any exposure.
evosift_predict <- function(data) {{
  exp(pmin(pmax(evosift_totals(data)[, 1], -{LARGEST_TOTAL}), {LARGEST_TOTAL}))
}}
"""
_ORDERED = """
# The median levels.
evosift_predict <- function(data) {
  evosift_classes[1 + findInterval(evosift_totals(data)[, 1], evosift_levels, left.open = TRUE)]
}

# Each level's probability, as rows by levels.
evosift_predict_proba <- function(data) {
  above <- stats::plogis(outer(evosift_totals(data)[, 1], evosift_levels, "-"))
  `colnames<-`(cbind(1, above) - cbind(above, 0), evosift_classes)
}
"""
_BY_LINK = {"survival": _SURVIVAL, "count": _COUNT, "ordered": _ORDERED}


def to_r(model: Model) -> str:
    """Source that defines `evosift_predict(data)`, and what else suits the kind of outcome."""
    constants, functions = {}, _NUMBER
    if model.classes is not None:
        constants["classes"] = vector(to_plain(model.classes))
    if link := model.link:
        constants |= {
            name: vector(getattr(link, name)) for name in ("levels", "times") if getattr(link, name)
        }
        functions = _BY_LINK[link.task]
    elif len(model.intercept) > 1:
        functions = _CLASSES
    elif model.classes is not None:
        constants["threshold"], functions = literal(model.threshold or 0.5), _TWO_CLASSES
    head = (
        _HEAD
        + "\n" * bool(constants)
        + "".join(f"evosift_{n} <- {value}\n" for n, value in constants.items())
    )
    body = "".join(
        [_SHARED, *helpers(model.columns), "\n", *(f"{line}\n" for line in _Writer(model).lines())]
    )
    totals = f"evosift_totals <- function(data) {{{textwrap.indent(body, '  ')}}}\n"
    return f"{head}{functions}\n# The score card: each row's total.\n{totals}"


class _Writer:
    """Values are held in variables named by place. Every rule is TRUE or FALSE, never NA."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.columns = {column.name: column for column in model.columns}
        self.variables = {column.name: f"x{place}" for place, column in enumerate(model.columns, start=1)}

    def lines(self) -> list[str]:
        model = self.model
        lines = [f"{self.variables[column.name]} <- {reader(column)}" for column in model.columns]
        lines.append(f"totals <- outer(rep(1, nrow(data)), {vector(model.intercept)})")
        lines += [
            f"totals <- totals + outer({self._case(case)}, {vector(case.points)})"
            for term in model.terms
            for case in term.cases
        ]
        scale = model.scale
        return [
            *lines,
            f"{literal(scale.offset)} + {literal(scale.per_point)} * totals" if scale else "totals",
        ]

    def _case(self, case: Case | Slope) -> str:
        return " * ".join(
            [*map(self._units, case.factors), *([self._operand(case.within)] if case.within else [])]
        )

    def _units(self, amount: Amount) -> str:
        limits = ", ".join(map(literal, (amount.low, amount.high, amount.typical)))
        value = f"limited({self._formula(amount.formula)}, {limits})"
        if amount.is_logarithmic:
            return f"log2({value} / {literal(amount.origin)})"
        return f"(({value} - {literal(amount.origin)}) / {literal(amount.per)})"

    def _formula(self, formula: Formula) -> str:
        value = self._sum(formula.added)
        if formula.column is not None and self.columns[formula.column].is_text:
            return f"ifelse({value} < 0, NA, {value})"
        if formula.subtracted:
            value += f" - ({self._sum(formula.subtracted)})"
        if formula.divisor:
            divisor = self._operand(formula.divisor)
            return f"({value}) / ifelse({divisor} > 0, {divisor}, NA)"
        return value

    def _operand(self, operand: Operand) -> str:
        match operand:
            case Variable(name):
                return self.variables[name]
            case Compare(left, relation, right):
                return f"holds({self._sum(left)} {'==' if relation == '=' else relation} {self._sum(right)})"
            case OneOf(name, levels):
                return f"({self.variables[name]} %in% {vector(map(self.columns[name].levels.index, levels))})"
            case Missing(name):
                return f"is.na({self.variables[name]})"
            case Not(inner):
                return f"(!{self._operand(inner)})"
            case And(parts) | Or(parts):
                return (
                    "(" + (" & " if isinstance(operand, And) else " | ").join(map(self._operand, parts)) + ")"
                )
        return literal(operand)

    def _sum(self, operands: tuple[Operand, ...]) -> str:
        return " + ".join(map(self._operand, operands))
