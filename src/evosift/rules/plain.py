"""A fit as plain lists, dictionaries, numbers and text."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from evosift.errors import InputError
from evosift.rules import expression

_RULE_TYPES: dict[type, str] = {
    expression.Variable: "variable",
    expression.Compare: "compare",
    expression.OneOf: "one_of",
    expression.Missing: "missing",
    expression.Not: "not",
    expression.And: "and",
    expression.Or: "or",
}


def to_plain(value: Any) -> Any:
    """A fit, or any part of one, as what `json.dumps` takes."""
    if is_dataclass(value):
        tag = {"type": _RULE_TYPES[type(value)]} if type(value) in _RULE_TYPES else {}
        return tag | {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple | list):
        return [item if type(item) is str else to_plain(item) for item in value]
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(f"cannot save {value!r}: column names and classes must be text, numbers or Booleans")
