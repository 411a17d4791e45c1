"""Mistakes that the user can put right."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data or a setting cannot be used. The message is one line and names the cause."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs the '{extra}' extra: run pip install \".[{extra}]\" in evosift's folder ({error})"
        ) from error


def require_columns(wanted: Iterable[Hashable], present: Iterable[Hashable]) -> None:
    """Refuse the first wanted name that is absent, suggesting the nearest one."""
    names = list(present)
    known = set(names)
    for name in wanted:
        if name not in known:
            folded = {str(other).casefold(): other for other in names}
            close = get_close_matches(str(name).casefold(), folded, n=1)
            listed = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
            hint = f"did you mean {folded[close[0]]!r}?" if close else f"the columns are {listed}"
            raise InputError(f"there is no column {name!r}; {hint}")
