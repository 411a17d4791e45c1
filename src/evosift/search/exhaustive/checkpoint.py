"""How far a scan has come, and the file that lets it carry on from there."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

import evosift
from evosift.errors import InputError
from evosift.files import check_writable, replacing
from evosift.search.exhaustive.tiles import Scan


@dataclass(frozen=True)
class State:
    tiles: int
    """Tiles finish in order, so their number says which are done."""
    tested: int
    hits: np.ndarray

    @classmethod
    def start(cls, scan: Scan) -> "State":
        return cls(0, 0, np.empty(0, scan.hit_type))


class Checkpoint:
    def __init__(self, path: Path, scan: Scan) -> None:
        check_writable(path)
        self.path, self.scan = path, scan
        digest = sha256(repr((evosift.__version__, scan.order, scan.pool, scan.anchors, scan.edge)).encode())
        for array in (scan.panel.planes, scan.panel.layout.slots, *scan.outcome.test_arguments):
            digest.update(np.ascontiguousarray(array).data)
        self.fingerprint = digest.hexdigest()

    def load(self) -> State:
        if not self.path.exists() or self.path.stat().st_size == 0:
            return State.start(self.scan)
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as saved:
                fingerprint = str(saved["fingerprint"])
                state = State(int(saved["tiles"]), int(saved["tested"]), saved["hits"])
        except (BadZipFile, EOFError, KeyError, NotImplementedError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.path} is not a checkpoint of a scan, or is damaged; name another file"
            ) from error
        if fingerprint != self.fingerprint:
            raise InputError(
                f"the checkpoint {self.path} comes from other data, other settings or another version of "
                "evosift; delete it, or name another file"
            )
        return state

    def save(self, state: State) -> None:
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            np.savez(
                file, fingerprint=self.fingerprint, tiles=state.tiles, tested=state.tested, hits=state.hits
            )
