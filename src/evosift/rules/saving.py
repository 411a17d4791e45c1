"""Saving a fit as model.json, and checking one before it is used."""

import json
import math
import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evosift.data.table import Column
from evosift.errors import InputError
from evosift.files import check_writable, replacing
from evosift.outcomes.base import Link
from evosift.rules import schema
from evosift.rules.amounts import Amount
from evosift.rules.expression import And, Compare, Missing, Not, OneOf, Operand, Or, Variable
from evosift.rules.migration import upgrade
from evosift.rules.model import Fit, Model
from evosift.rules.plain import to_plain
from evosift.version import __version__
from evosift.wording import quoted

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 40
MAX_CLASSES = 1000
_DATES = (-62_135_596_800, 253_402_300_799)  # the years 1 to 9999, in seconds


def dump_fit(fit: Fit) -> str:
    """The text of model.json. What could not be opened again is refused."""
    header = {"format": schema.FORMAT, "version": schema.VERSION, "written_by": __version__}
    text = json.dumps(header | {"fit": to_plain(fit)}, indent=1) + "\n"
    _parse(text.encode(), "the model")
    return text


def save_fit(fit: Fit, path: str | os.PathLike[str]) -> None:
    text = dump_fit(fit)
    check_writable(Path(path))
    with replacing(Path(path)) as scratch:
        scratch.write_text(text, encoding="utf-8")


def load_fit(path: str | os.PathLike[str]) -> Fit:
    """Open model.json, or the folder that holds it. Nothing in the file is ever run."""
    file = Path(path) / "model.json" if Path(path).is_dir() else Path(path)
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    return _parse(content, str(file))


def _parse(content: bytes, source: str) -> Fit:
    if len(content) > MAX_BYTES:
        raise InputError(f"{source} is larger than {MAX_BYTES >> 20} MB, which is the limit for a model")
    try:
        plain = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not a model file, or is damaged: it is not JSON ({error})") from error
    _check_version(plain, source)
    try:
        upgrade(plain)
        fit = schema.from_saved(schema.SavedFile.model_validate(plain).fit)
        _require(0 <= fit.chosen < len(fit.front), "the chosen row is not on the front")
        weighed = (fit.verdicts.columns, fit.verdicts.evidence, fit.verdicts.p_values)
        _require(len(set(map(len, weighed))) == 1, "the verdicts do not match their columns")
        for profile in fit.profiles:
            is_whole = len(profile.counts) == len(profile.cuts) + 2 and len(profile.quartiles) in (0, 3)
            _require(is_whole and profile.rows, "a column's counts do not match its cuts")
        for candidate in fit.front:
            _check_model(candidate.model)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(f"{source} is damaged: at {quoted(place, 100)}, {problem['msg'][:120]}") from error
    except (InputError, RecursionError) as error:
        raise InputError(f"{source} is damaged: {error}") from error
    return fit


def _check_version(plain: Any, source: str) -> None:
    if not isinstance(plain, dict) or plain.get("format") != schema.FORMAT:
        raise InputError(f"{source} is not an evosift model; `evosift find` writes one as model.json")
    version = plain.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{source} is damaged: it has no format version")
    if version > schema.VERSION:
        raise InputError(
            f"{source} has format version {version}, and this evosift reads up to {schema.VERSION}; "
            "install a newer evosift"
        )


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)


def _check_model(model: Model) -> None:
    columns = {column.name: column for column in model.columns}
    _require(len(columns) == len(model.columns), "a column is listed twice")
    spans = [column.span for column in model.columns if column.kind == "date" and column.span]
    _require(all(_is_date(end) for span in spans for end in span), "a date is out of range")
    classes = model.classes or ()
    _require(len(classes) <= MAX_CLASSES, f"it has more than {MAX_CLASSES:,} classes")
    _require(len(set(classes)) == len(classes), "a class is listed twice")
    cases = [case for term in model.terms for case in term.cases]
    width = len(classes) if len(classes) > 2 and not model.link else 1
    all_points = [model.intercept, *(case.points for case in cases)]
    _require(all(len(points) == width for points in all_points), "the points do not match the classes")
    _require(model.scale is None or width == 1, "a score cannot tell more than two classes apart")
    model.deciding_at(model.threshold)
    if link := model.link:
        _check_link(link, len(classes))
    for case in cases:
        if case.within:
            _check_operand(case.within, columns, 1)
    for amount in model.amounts:
        _check_amount(amount, columns)


def _check_link(link: Link, classes: int) -> None:
    _require(all(list(part) == sorted(part) for part in (link.levels, link.times)), "the link is unsorted")
    if link.task == "ordered":
        _require(len(link.levels) + 1 == classes > 1, "the cuts do not match the classes")
        return
    _require(
        not classes and bool(link.marks) == (link.task == "survival"), "the link does not match the outcome"
    )
    is_whole = len(link.levels) == len(link.times) and min(link.levels, default=0) >= 0
    _require(is_whole, "the baseline hazard does not match its times")


def _check_amount(amount: Amount, columns: Mapping[Hashable, Column]) -> None:
    formula = amount.formula
    _require(amount.low <= amount.typical <= amount.high and amount.per, "a slope has no range or no step")
    _require(not amount.is_logarithmic or min(amount.low, amount.origin) > 0, "a logarithm's range reaches 0")
    column = None if formula.column is None else _column(formula.column, columns)
    if column and column.kind == "date":
        _require(all(map(_is_date, (amount.low, amount.high, amount.origin))), "a date is out of range")
    elif not (column and column.kind == "ordered" and column.levels):
        for part in (*formula.added, *formula.subtracted, *filter(None, [formula.divisor])):
            _check_operand(part, columns, 1)


def _column(name: Hashable, columns: Mapping[Hashable, Column]) -> Column:
    _require(name in columns, f"it uses the column {quoted(name)}, which it does not list")
    return columns[name]


def _is_date(seconds: float) -> bool:
    return _DATES[0] <= seconds <= _DATES[1]


def _check_operand(operand: Operand, columns: Mapping[Hashable, Column], depth: int) -> None:
    _require(depth <= MAX_DEPTH, f"a rule is more than {MAX_DEPTH} levels deep, which is the limit")
    parts: tuple[Operand, ...] = ()
    match operand:
        case Compare((Variable(name),), _, (float() as cut,)) if _column(name, columns).kind == "date":
            _require(_is_date(cut), "a date is out of range")
        case Compare(left, _, right):
            parts = (*left, *right)
        case Variable(name):
            _require(_column(name, columns).kind in ("number", "boolean"), f"{quoted(name)} is not a number")
        case OneOf(name, levels):
            column = _column(name, columns)
            _require(column.is_text and set(levels) <= set(column.levels), f"{quoted(name)} lacks an answer")
        case Missing(name):
            _column(name, columns)
        case Not(inner):
            parts = (inner,)
        case And(rules) | Or(rules):
            parts = rules
        case _:
            _require(not math.isnan(operand), "a constant is not a number")
    for part in parts:
        _check_operand(part, columns, depth + 1)


def pick_model(fit: Fit, size: int | None) -> Model:
    """The chosen model, or the one on the Pareto front with `size` conditions."""
    if size is None:
        return fit.model
    for candidate in (fit.front[fit.chosen], *fit.front):
        if candidate.size == size:
            return candidate.model
    sizes = ", ".join(str(candidate.size) for candidate in fit.front)
    raise InputError(f"the Pareto front has no model of size {size}; its sizes are {sizes}")
