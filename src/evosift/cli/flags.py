"""Messages from the library name Python keywords, in backticks. The command line shows its flags instead."""

import re

_KEYWORD = re.compile(r"`([a-z_]+)=(?:'([\w-]+)'|(\d+))?`")
_IRREGULAR = {"groups": "group", "covariates": "adjust", "sample_weight": "weight", "text": "ignore"}
_DROPPING = re.compile(r"drop the column(s?) from X")


def with_flags(message: str) -> str:
    """`date_order='dmy'` becomes --date-order dmy."""

    def flag(match: re.Match[str]) -> str:
        name = _IRREGULAR.get(match[1], match[1]).replace("_", "-")
        return f"--{name} {match[2] or match[3] or ''}".rstrip()

    return _DROPPING.sub(r"leave the column\1 out with --ignore", _KEYWORD.sub(flag, message))
