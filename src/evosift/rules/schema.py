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

from evosift.data import table
from evosift.rules import expression, model

FORMAT = "evosift model"
VERSION = 1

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


class Variable(_Saved):
    stands_for = expression.Variable
    type: Literal["variable"]
    column: Name


class Compare(_Saved):
    stands_for = expression.Compare
    type: Literal["compare"]
    left: tuple["Operand", ...] = Field(min_length=1)
    relation: Literal["<", "<=", "=", "!=", ">=", ">"]
    right: tuple["Operand", ...] = Field(min_length=1)


class OneOf(_Saved):
    stands_for = expression.OneOf
    type: Literal["one_of"]
    column: Name
    levels: tuple[str, ...]


class Missing(_Saved):
    stands_for = expression.Missing
    type: Literal["missing"]
    column: Name


class Not(_Saved):
    stands_for = expression.Not
    type: Literal["not"]
    rule: "Rule"


class And(_Saved):
    stands_for = expression.And
    type: Literal["and"]
    parts: tuple["Rule", ...] = Field(min_length=1)


class Or(_Saved):
    stands_for = expression.Or
    type: Literal["or"]
    parts: tuple["Rule", ...] = Field(min_length=1)


def _operand_kind(value: Any) -> str:
    return "number" if not isinstance(value, dict) else "value" if value.get("type") == "variable" else "rule"


Rule = Annotated[Compare | OneOf | Missing | Not | And | Or, Field(discriminator="type")]
Operand = Annotated[
    Annotated[Number, Tag("number")] | Annotated[Variable, Tag("value")] | Annotated[Rule, Tag("rule")],
    Discriminator(_operand_kind),
]


class Column(_Saved):
    stands_for = table.Column
    name: Name
    kind: Literal["number", "boolean", "date", "category", "ordered"]
    levels: tuple[str, ...]
    alleles: tuple[str, str] | None


class Case(_Saved):
    stands_for = model.Case
    rule: Rule
    points: Points


class Term(_Saved):
    stands_for = model.Term
    cases: tuple[Case, ...] = Field(min_length=1)
    standing: Literal["established", "tentative", "covariate"]
    evidence: Number


class Slope(_Saved):
    stands_for = model.Slope
    column: Name
    low: Finite
    high: Finite
    points: Points


class Model(_Saved):
    stands_for = model.Model
    columns: tuple[Column, ...]
    target: str
    classes: Annotated[tuple[Scalar, ...], Field(min_length=1)] | None
    intercept: Points
    terms: tuple[Term, ...]
    slopes: tuple[Slope, ...]


class Candidate(_Saved):
    stands_for = model.Candidate
    model: Model
    size: StrictInt
    error: Number
    evidence: Number


class Fit(_Saved):
    stands_for = model.Fit
    front: tuple[Candidate, ...] = Field(min_length=1)
    chosen: StrictInt
    evidence: Number
    inputs: tuple[Name, ...]
    unproven: str | None
    notes: tuple[str, ...]
    searched: tuple[str, ...]
    partial: StrictBool
    exhaustive: StrictInt = 0
    missing: tuple[str, ...] = ()


class File(_Saved):
    format: str
    version: int
    written_by: str
    fit: Fit


def from_saved(value: Any) -> Any:
    """The fit, or part of one, that a checked piece of the file stands for."""
    if isinstance(value, _Saved):
        given = value.model_fields_set - {"type"}
        return value.stands_for(**{name: from_saved(getattr(value, name)) for name in given})
    if isinstance(value, tuple):
        return tuple(item if type(item) is str else from_saved(item) for item in value)
    return value
