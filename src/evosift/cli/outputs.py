"""A command's result files: checked before the work, and replaced only when every file is ready."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from evosift.errors import InputError
from evosift.files import check_writable
from evosift.wording import joined

DEFAULT_FOLDER = Path("evosift-results")


def check_outputs(folder: Path, names: Iterable[str], inputs: Iterable[Path | None]) -> None:
    sources = [source for source in inputs if source is not None]
    for name in names:
        check_writable(folder / name, sources)


def check_files(by_option: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> list[Path]:
    """Check the output files that some options name, and return those that were given."""
    outputs = [path for path in by_option.values() if path is not None]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError(f"{joined(by_option)} must name different files")
    sources = [source for source in inputs if source is not None]
    for path in outputs:
        check_writable(path, sources)
    return outputs


def as_json(result: Mapping[str, Any]) -> str:
    """Strict JSON in ASCII, which any parser reads and no terminal obeys."""
    return json.dumps(result, indent=2, allow_nan=False) + "\n"
