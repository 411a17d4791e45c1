"""How far a scan has come, and the file that lets it carry on from there."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from evosift.errors import InputError
from evosift.files import check_writable, replacing
from evosift.scans.tiling import ScanProgress
from evosift.version import __version__


class Checkpoint:
    def __init__(self, path: Path, identity: Iterable[np.ndarray]) -> None:
        """`identity` holds everything that the scan's result depends on."""
        check_writable(path)
        self.path, digest = path, sha256(__version__.encode())
        for array in identity:
            digest.update(np.ascontiguousarray(array).data)
        self.fingerprint = digest.hexdigest()

    def load(self) -> ScanProgress | None:
        if not self.path.exists() or self.path.stat().st_size == 0:
            return None
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as saved:
                fingerprint = str(saved["fingerprint"])
                state = ScanProgress(int(saved["tiles"]), int(saved["tested"]), saved["hits"])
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

    def save(self, state: ScanProgress) -> None:
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            np.savez(
                file, fingerprint=self.fingerprint, tiles=state.tiles, tested=state.tested, hits=state.hits
            )
