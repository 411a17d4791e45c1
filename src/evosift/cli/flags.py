"""The command line's flags: in place of the Python keywords in messages, and with several names each."""

import re
from collections.abc import Sequence
from os.path import isfile

_KEYWORD = re.compile(r"`([a-z_]+)=(?:'([\w-]+)'|(\d+))?`")
_IRREGULAR = {"groups": "group", "covariates": "adjust", "sample_weight": "weight", "text": "ignore"}
_DROPPING = re.compile(r"drop the column(s?) from X")
_TAKE_NAMES = {"--ignore", "--adjust", "--use", "--only"}


def with_flags(message: str) -> str:
    """`date_order='dmy'` becomes --date-order dmy."""

    def flag(match: re.Match[str]) -> str:
        name = _IRREGULAR.get(match[1], match[1]).replace("_", "-")
        return f"--{name} {match[2] or match[3] or ''}".rstrip()

    return _DROPPING.sub(r"leave the column\1 out with --ignore", _KEYWORD.sub(flag, message))


def one_name_each(words: Sequence[str]) -> list[str]:
    """`--ignore a b` becomes `--ignore a --ignore b`. FILE may still follow the names."""
    spread, flag = list[str](), None
    has_file = len(words) > 1 and not words[1].startswith("--")
    for word in words:
        # Unlike `Path.is_file`, this takes a name that is too long for a file, as a survey's question may be.
        is_file = not has_file and isfile(word)  # noqa: PTH113
        if word.startswith("-") or (is_file and spread[-1:] != [flag]):
            flag = word if word in _TAKE_NAMES else None
        elif flag and spread[-1] != flag:
            spread.append(flag)
        spread.append(word)
    return spread
