"""Joining a label table to the slices, by file, by instance UID or by patient."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from evosift.errors import InputError
from evosift.imaging.dicom import Header
from evosift.imaging.patients import trusted_ids
from evosift.io.cells.text import as_text
from evosift.io.names import find_columns, refuse_repeated
from evosift.io.reading import read_table
from evosift.wording import listed

# Column names, best first, compared without case, spaces or punctuation.
_KEYS = {
    "file": ("file", "filepath", "path", "filename", "imagepath", "imagefile", "image", "dicompath", "dicom"),
    "uid": ("sopinstanceuid", "sopuid"),
    "patient": (
        "patient",
        "patientid",
        "subject",
        "subjectid",
        "participant",
        "participantid",
        "caseid",
        "pid",
    ),
}
_TARGETS = ("nodule", "label", "class", "target", "outcome", "diagnosis")


def read_labels(path: Path, target: str | None, options: Mapping[str, Any]) -> pd.DataFrame:
    """File names and patients stay text, even those that look like numbers or dates."""
    return read_table(path, target=target, text=[*_KEYS["file"], *_KEYS["patient"]], **options)


class LabelTable:
    """A label table, and which of its rows each slice belongs to."""

    def __init__(self, table: pd.DataFrame, target: str | None, keep: Sequence[str]) -> None:
        by_name = {_squeezed(column): column for column in table.columns}
        found = {key: [by_name[name] for name in names if name in by_name] for key, names in _KEYS.items()}
        keys = {key: columns[0] for key, columns in found.items() if columns}
        if not keys:
            raise InputError(
                f"the label file needs a column named 'file' or 'patient'; it has {listed(table.columns, 8)}"
            )
        names = list(table.columns)
        keep = [names[place] for place in find_columns(keep, names)]
        target = target or _choose_target([name for name in names if name not in (*keys.values(), *keep)])
        self.target = names[find_columns([target], names)[0]]
        for name in (self.target, *keys.values()):
            refuse_repeated(name, table.attrs.get("repeated_names", ()))
        self.values = table[[*dict.fromkeys(name for name in keep if name != self.target), self.target]]
        self.keys = {key: _as_typed(table[column]) for key, column in keys.items()}
        self.patients = self.keys.get("patient", [""] * len(table))

    def rows(self, root: Path, home: Path, headers: Mapping[str, Header]) -> dict[str, list[int]]:
        """The rows that name each file under `root`. Paths in the table may start from `root` or `home`.

        A file has an empty list if a row might mean it, but might as well mean another.
        """
        owners = self._owners(root, headers)
        if "file" in self.keys:
            return self._rows_by_file(_Files(root, home, list(headers)), owners)
        key, names = (
            ("uid", {f: h.uid for f, h in headers.items()}) if "uid" in self.keys else ("patient", owners)
        )
        rows = defaultdict(list)
        for row, name in enumerate(self.keys[key]):
            rows[_folded(name)].append(row)
        return {file: rows[_folded(name)] for file, name in names.items() if name and _folded(name) in rows}

    def _owners(self, root: Path, headers: Mapping[str, Header]) -> dict[str, str]:
        """The table's patient that each file belongs to, going by its PatientID and then by its path."""
        known = {_folded(name) for name in self.patients if name}
        ids = trusted_ids(headers)
        owners = {}
        for file in headers:
            folders = (root.name, *PurePosixPath(file).parent.parts)
            by_id = {_folded(ids[file])} & known if file in ids else set()
            names = by_id or {_folded(name) for name in folders} & known
            if len(names) == 1:
                owners[file] = names.pop()
        return owners

    def _rows_by_file(self, files: "_Files", owners: Mapping[str, str]) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, (name, patient) in enumerate(zip(self.keys["file"], self.patients, strict=True)):
            matches = files.exactly(name)
            if not matches:
                matches = files.ending_in(name)
                if patient:
                    own = [file for file in matches if owners.get(file) == _folded(patient)]
                    matches = own or [file for file in matches if file not in owners]
            certain = files.are_copies(matches)
            for file in matches:
                rows.setdefault(file, []).extend([row] if certain else [])
        # In one patient's folder, a bare file name also fits the rows of the other patients.
        for file, claims in rows.items():
            rows[file] = [row for row in claims if _folded(self.patients[row]) == owners.get(file)] or claims
        return rows


class _Files:
    """Finds the files that a path in the label table can mean."""

    def __init__(self, root: Path, home: Path, files: list[str]) -> None:
        self.root, self.bases = root, (root, home)
        self.by_path = {os.path.normpath(root / file): file for file in files}
        self.by_tail: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self.by_parts: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for file in files:
            self.by_parts[_parts(file)].append(file)
            for tail in _tails(_parts(f"{root.name}/{file}")):
                self.by_tail[tail].append(file)

    def exactly(self, name: str) -> list[str]:
        paths = (os.path.normpath(base / name.replace("\\", "/")) for base in self.bases)
        return [self.by_path[path] for path in paths if path in self.by_path][:1]

    def ending_in(self, name: str) -> list[str]:
        """Files whose path ends in `name`, or whose path, with at least one folder, `name` ends in."""
        parts = _parts(name)
        if parts in self.by_tail:
            return self.by_tail[parts]
        for tail in _tails(parts):
            if tail[0] == self.root.name.casefold() and tail[1:] in self.by_parts:
                return self.by_parts[tail[1:]]
            if len(tail) > 1 and tail in self.by_parts:
                return self.by_parts[tail]
        return []

    def are_copies(self, files: list[str]) -> bool:
        return all(filecmp.cmp(self.root / files[0], self.root / file, shallow=False) for file in files[1:])


def _choose_target(columns: list[str]) -> str:
    likely = [name for name in columns if _squeezed(name) in _TARGETS] or columns
    if not likely:
        raise InputError("the label file has no column to be the label")
    if len(likely) > 1:
        raise InputError(f"say with `target=` which column is the label: {listed(likely, 8)}")
    return likely[0]


def _as_typed(cells: pd.Series) -> list[str]:
    return ["" if pd.isna(cell) else as_text(cell).strip() for cell in cells]


def _squeezed(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def _folded(name: str) -> str:
    """Spreadsheets drop leading zeros, so patient 007 is patient 7."""
    return (name.lstrip("0") or "0") if name.isdecimal() else name.casefold()


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/").casefold().removesuffix(".dcm")).parts


def _tails(parts: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    return (parts[start:] for start in range(len(parts)))
