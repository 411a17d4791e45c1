"""The layout of model.json. It changes only with the format's version, whatever happens to the classes."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Strict,
    StrictBool,
    StrictInt,
    Tag,
)

from evosift.data import profiles, table
from evosift.io.cells import choices, notation
from evosift.outcomes import base
from evosift.rules import amounts, expression, model, treatment

FORMAT = "evosift model"
VERSION = 2

_NOT_FINITE = {"inf", "-inf", "nan"}


def _spelled(value: Any) -> Any:
    """JSON has no infinity, so it is written as text."""
    return float(value) if isinstance(value, str) and value in _NOT_FINITE else value


Number = Annotated[float, Strict(), BeforeValidator(_spelled)]
Finite = Annotated[float, Strict(), Field(allow_inf_nan=False)]
Scalar = str | StrictBool | StrictInt | Finite
Name = Scalar | tuple[Scalar, ...]
Points = tuple[Finite, ...]


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    stands_for: ClassVar[type]


class SavedVariable(_Saved):
    stands_for = expression.Variable
    type: Literal["variable"]
    column: Name


class SavedCompare(_Saved):
    stands_for = expression.Compare
    type: Literal["compare"]
    left: tuple["Operand", ...] = Field(min_length=1)
    relation: Literal["<", "<=", "=", "!=", ">=", ">"]
    right: tuple["Operand", ...] = Field(min_length=1)


class SavedOneOf(_Saved):
    stands_for = expression.OneOf
    type: Literal["one_of"]
    column: Name
    levels: tuple[str, ...]


class SavedMissing(_Saved):
    stands_for = expression.Missing
    type: Literal["missing"]
    column: Name


class SavedNot(_Saved):
    stands_for = expression.Not
    type: Literal["not"]
    rule: "Rule"


class SavedAnd(_Saved):
    stands_for = expression.And
    type: Literal["and"]
    parts: tuple["Rule", ...] = Field(min_length=1)


class SavedOr(_Saved):
    stands_for = expression.Or
    type: Literal["or"]
    parts: tuple["Rule", ...] = Field(min_length=1)


def _operand_kind(value: Any) -> str:
    return "number" if not isinstance(value, dict) else "value" if value.get("type") == "variable" else "rule"


Rule = Annotated[
    SavedCompare | SavedOneOf | SavedMissing | SavedNot | SavedAnd | SavedOr, Field(discriminator="type")
]
Operand = Annotated[
    Annotated[Number, Tag("number")] | Annotated[SavedVariable, Tag("value")] | Annotated[Rule, Tag("rule")],
    Discriminator(_operand_kind),
]


class SavedChoice(_Saved):
    stands_for = choices.Choice
    question: str
    separator: str = Field(min_length=1, max_length=1)
    option: str
    others: tuple[str, ...]


class SavedNotation(_Saved):
    stands_for = notation.Notation
    unit: str | None
    missing: tuple[str, ...]
    limits: tuple[tuple[str, Finite], ...]
    heading_unit: str = ""
    has_decimal_comma: StrictBool = False
    codes: tuple[tuple[str, str], ...] = ()
    choice: SavedChoice | None


class SavedColumn(_Saved):
    stands_for = table.Column
    name: Name
    kind: Literal["number", "boolean", "date", "category", "ordered"]
    levels: tuple[str, ...]
    alleles: tuple[str, str] | None
    span: tuple[Finite, Finite] | None
    notation: SavedNotation


class SavedCase(_Saved):
    stands_for = model.Case
    rule: Rule
    points: Points


class SavedFormula(_Saved):
    stands_for = amounts.Formula
    added: tuple[Annotated[SavedVariable | Rule, Field(discriminator="type")], ...] = Field(min_length=1)
    subtracted: tuple[SavedVariable, ...]
    divisor: SavedVariable | None


class SavedAmount(_Saved):
    stands_for = amounts.Amount
    formula: SavedFormula
    low: Finite
    high: Finite
    typical: Finite
    origin: Finite
    per: Finite
    is_logarithmic: StrictBool


class SavedSlope(_Saved):
    stands_for = model.Slope
    factors: tuple[SavedAmount, ...] = Field(min_length=1, max_length=2)
    points: Points
    within: Rule | None


def _line_kind(value: Any) -> str:
    return "slope" if isinstance(value, dict) and "factors" in value else "case"


Line = Annotated[
    Annotated[SavedCase, Tag("case")] | Annotated[SavedSlope, Tag("slope")], Discriminator(_line_kind)
]


class SavedTerm(_Saved):
    stands_for = model.Term
    cases: tuple[Line, ...] = Field(min_length=1)
    standing: Literal["established", "tentative", "covariate"]
    evidence: Number
    code_length: Number = 0.0


class SavedLink(_Saved):
    stands_for = base.Link
    task: Literal["survival", "count", "ordered"]
    levels: Points
    times: Points
    marks: Points
    events: tuple[str, ...]
    column: str


class SavedTally(_Saved):
    stands_for = model.Tally
    score: StrictInt
    rows: StrictInt
    predicted: Finite
    observed: Finite


class SavedScale(_Saved):
    stands_for = model.Scale
    offset: Finite
    per_point: Finite
    measure: str
    tallies: tuple[SavedTally, ...]


class SavedModel(_Saved):
    stands_for = model.Model
    columns: tuple[SavedColumn, ...]
    target: str
    classes: Annotated[tuple[Scalar, ...], Field(min_length=1)] | None
    intercept: Points
    terms: tuple[SavedTerm, ...]
    link: SavedLink | None = None
    scale: SavedScale | None = None
    threshold: Finite | None = None


class SavedEffect(_Saved):
    stands_for = model.Effect
    term: str
    features: tuple[Name, ...]
    kind: str
    per: Number
    measure: str
    value: Number
    low: Number
    high: Number
    standing: Literal["established", "tentative", "covariate"]


class SavedCandidate(_Saved):
    stands_for = model.Candidate
    model: SavedModel
    size: StrictInt
    error: Number
    evidence: Number
    effects: tuple[SavedEffect, ...] | None = None


class SavedVerdicts(_Saved):
    stands_for = model.Verdicts
    columns: tuple[Name, ...]
    evidence: tuple[Number, ...]
    p_values: tuple[Number, ...]
    stand_ins: tuple[tuple[Name, Name, Number], ...]


class SavedArmEffect(_Saved):
    stands_for = treatment.ArmEffect
    arm: Scalar
    contrast: str
    measure: str
    value: Number
    low: Number
    high: Number
    p_value: Number
    rows: StrictInt
    summary: str
    control_mean: Number
    arm_mean: Number
    difference: Number
    difference_low: Number
    difference_high: Number


class SavedSubgroup(_Saved):
    stands_for = treatment.Subgroup
    rule: str
    columns: tuple[Name, ...]
    is_modifier: StrictBool
    effects: tuple[SavedArmEffect, ...]


class SavedTreatment(_Saved):
    stands_for = treatment.Treatment
    column: Name
    control: Scalar
    effects: tuple[SavedArmEffect, ...]
    modifiers: tuple[Name, ...]
    evidence: Number
    detectable: Number
    subgroups: tuple[SavedSubgroup, ...]
    confounders: tuple[Name, ...]
    crude: tuple[SavedArmEffect, ...]


class SavedProfile(_Saved):
    stands_for = profiles.Profile
    name: Name
    cuts: Points
    quartiles: Points
    counts: tuple[Annotated[StrictInt, Field(ge=0)], ...]


class SavedFit(_Saved):
    stands_for = model.Fit
    front: tuple[SavedCandidate, ...] = Field(min_length=1)
    chosen: StrictInt
    evidence: Number
    inputs: tuple[Name, ...]
    unproven: str | None
    notes: tuple[str, ...]
    searched: tuple[str, ...]
    partial: StrictBool
    exhaustive: StrictInt = 0
    verdicts: SavedVerdicts
    treatment: SavedTreatment | None = None
    profiles: tuple[SavedProfile, ...] = ()


class SavedFile(_Saved):
    format: str
    version: int
    written_by: str
    fit: SavedFit


def from_saved(value: Any) -> Any:
    """The fit, or part of one, that a checked piece of the file stands for."""
    if isinstance(value, _Saved):
        given = value.model_fields_set - {"type"}
        return value.stands_for(**{name: from_saved(getattr(value, name)) for name in given})
    if isinstance(value, tuple):
        return tuple(item if type(item) is str else from_saved(item) for item in value)
    return value
