"""Reading a model's columns in exported R as `predict` reads them."""

import math
from collections.abc import Iterable, Sequence

from evosift.data.table import Column
from evosift.io.cells.choices import squeezed
from evosift.io.cells.text import DECIMAL, GAPS_AMONG_NUMBERS, TRUTHS
from evosift.rules.python_cells import reading_options


def literal(value: object) -> str:
    """Users' text appears only in these, in ASCII, so that the file reads alike in any locale."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if not math.isfinite(value):
            return {math.inf: "Inf", -math.inf: "-Inf"}.get(value, "NA")
        # R may misread the last bit of a long decimal, but never of a hexadecimal one.
        is_short = float(f"{value:.15g}") == value
        return repr(float(value) + 0.0).removesuffix(".0") if is_short else float(value).hex()
    return '"' + "".join(map(_escaped, str(value).replace("\0", ""))) + '"'


def vector(values: Iterable[object]) -> str:
    return f"c({', '.join(map(literal, values))})"


def _escaped(letter: str) -> str:
    if letter in '\\"':
        return "\\" + letter
    return letter if letter.isascii() and letter.isprintable() else f"\\U{{{ord(letter):x}}}"


_COLUMN = """
# read.csv changes names such as "dose [mg]", unless it is told check.names = FALSE.
cells <- function(name) {
  place <- stats::na.omit(match(c(name, make.names(name)), names(data)))
  if (!length(place)) stop("the data have no column '", name, "'", call. = FALSE)
  data[[place[1]]]
}
"""
_READ = f"""
# A column as numbers, with NA for a gap. A cell that is neither is refused.
read <- function(name, parse, missing = NULL, gap_values = NULL, ...) {{
  x <- cells(name)
  text <- tolower(trimws(gsub("\\\\s+", " ", as.character(x))))
  gaps <- c(missing, {vector(sorted(GAPS_AMONG_NUMBERS))})
  is_gap <- is.na(x) | (text %in% gaps & (is.character(x) || is.factor(x)))
  value <- suppressWarnings(parse(x, text, ...))
  if (any(wrong <- is.na(value) & !is_gap)) {{
    stop("column '", name, "' has '", x[wrong][1], "', unlike its cells in training", call. = FALSE)
  }}
  replace(value, is_gap | value %in% gap_values, NA)
}}
"""
_NUMBER = """
number <- function(x, text, units = NULL, limits = NULL, limit_values = NULL,
                   is_time = FALSE, is_binary = FALSE) {
  if (inherits(x, "difftime") && is_time) return(as.numeric(x, units = "days"))
  if (is.numeric(x)) return(as.numeric(x))
  value <- as.numeric(text)
  if (length(units)) value[is.finite(value) & value != 0] <- NA
  for (unit in units) {
    has_unit <- is.na(value) & (endsWith(text, unit) | startsWith(text, unit))
    bare <- trimws(sub(unit, "", text[has_unit], fixed = TRUE))
    value[has_unit] <- as.numeric(paste0(bare, if (unit == "%") "e-2"))
  }
  words <- c(limits, if (is_binary) c("true", "yes", "false", "no"))
  known <- c(limit_values, 1, 1, 0, 0)[match(gsub(" ", "", text), words)]
  ifelse(is.na(known), value, known)
}
"""
_TRUTH = f"""
truth <- function(x, text) {{
  {vector(map(float, TRUTHS.values()))}[match(sub("\\\\.0$", "", text), {vector(TRUTHS)})]
}}
"""
_DATE = r"""
# Seconds since 1970. A time without a zone is UTC.
moment <- function(x, text) {
  if (inherits(x, "Date")) return(86400 * as.numeric(x))
  if (inherits(x, "POSIXt")) return(as.numeric(as.POSIXct(x)))
  iso <- paste0("^(\\d{4}-\\d\\d-\\d\\d)(?:[ t](\\d\\d):(\\d\\d)(?::([0-9.]+))?)?",
                " ?(?:z|([+-])(\\d\\d):?(\\d\\d)?)?$")
  piece <- function(place) ifelse(grepl(iso, text, perl = TRUE), sub(iso, place, text, perl = TRUE), NA)
  part <- function(place) as.numeric(paste0("0", piece(place)))
  zone <- ifelse(piece("\\5") == "-", -1, 1) * (3600 * part("\\6") + 60 * part("\\7"))
  days <- as.numeric(as.Date(as.character(piece("\\1")), "%Y-%m-%d"))
  86400 * days + 3600 * part("\\2") + 60 * part("\\3") - zone + part("\\4")
}
"""
_ANSWER = f"""
# Each answer's place among those of training, from 0; NA for a gap, and -1 for another answer.
answer <- function(name, spellings, places, is_literal) {{
  key <- function(text) {{
    if (is_literal) return(text)
    text <- tolower(trimws(text, whitespace = " "))
    is_decimal <- grepl({literal(f"^{DECIMAL}$")}, text)
    replace(text, is_decimal, sprintf("%.17g", as.numeric(text[is_decimal]) + 0))
  }}
  x <- cells(name)
  found <- match(key(if (is.numeric(x)) sprintf("%.15g", x) else as.character(x)), key(spellings))
  # read.csv takes a column of F, as for female, to be FALSE.
  if (is.logical(x)) found <- ifelse(is.na(found), match(key(ifelse(x, "T", "F")), key(spellings)), found)
  ifelse(is.na(x), NA, ifelse(is.na(found), -1, places[found]))
}}
"""
_TICKED = r"""
# Whether an option is among the several answers in the question's cell.
ticked <- function(name, question, separator, option) {
  if (any(c(name, make.names(name)) %in% names(data))) return(read(name, truth))
  text <- tolower(as.character(cells(question)))
  if (separator != " ") text <- gsub(" ", "", text)
  vapply(strsplit(text, separator, fixed = TRUE), function(answers) as.numeric(option %in% answers), 0)
}
"""
_PARSERS = {"number": _NUMBER, "boolean": _TRUTH, "date": _DATE}


def helpers(columns: Sequence[Column]) -> list[str]:
    """The functions that the readers of these columns call."""
    kinds = {column.kind for column in columns}
    sources = [_COLUMN] * bool(columns) + [_READ] * any(not column.is_text for column in columns)
    sources += [source for kind, source in _PARSERS.items() if kind in kinds]
    sources += [_ANSWER] * any(column.is_text for column in columns)
    return sources + [_TICKED] * any(column.notation.choice for column in columns)


def reader(column: Column) -> str:
    """An expression for the column's values in `data`."""
    name, notation = literal(str(column.name)), column.notation
    if column.is_text:
        spellings = column.spellings
        return (
            f"answer({name}, {vector(spellings)}, {vector(spellings.values())}, {literal(column.is_literal)})"
        )
    if choice := notation.choice:
        parts = (choice.question, choice.separator, squeezed(choice.option, choice.separator))
        return f"ticked({name}, {', '.join(map(literal, parts))})"
    given = [name, {"number": "number", "boolean": "truth", "date": "moment"}[column.kind]]
    for key, value in reading_options(column).items():
        if isinstance(value, dict):
            given.append(f"limit_values = {vector(value.values())}")
        given.append(f"{key} = {vector(value) if isinstance(value, Iterable) else literal(value)}")
    return f"read({', '.join(given)})"
