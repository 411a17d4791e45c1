"""Finding and reading the user's own masks."""

from pathlib import Path

import numpy as np
from PIL import Image

from evosift.errors import InputError
from evosift.imaging.slices import check_size

_SUFFIXES = (".png", ".npy", ".tif", ".tiff", ".bmp")


def mask_for(file: str, masks: Path) -> np.ndarray:
    """The mask of the slice at the relative path `file`: `a/1.dcm` has `a/1.png` or `a/1.dcm.png`."""
    if not masks.is_dir():
        return _read(masks)
    # Names such as 1.2.840.113 have no extension, so only a real one is dropped.
    bare = file[:-4] if file.casefold().endswith((".dcm", ".ima")) else file
    for path in (masks / f"{name}{suffix}" for name in (file, bare) for suffix in _SUFFIXES):
        if path.is_file():
            return _read(path)
    raise InputError(f"no mask: {bare}.png is not in {masks}, nor as {', '.join(_SUFFIXES[1:])}")


def _read(path: Path) -> np.ndarray:
    try:
        if path.suffix.casefold() == ".npy":
            return np.load(path, mmap_mode="r").squeeze()
        with Image.open(path) as picture:
            check_size(picture.size[::-1])
            if len(picture.getbands()) == 1:
                return np.asarray(picture)
            colours = np.asarray(picture.convert("RGBA"))
            return colours[..., :3].any(axis=2) & (colours[..., 3] > 0)
    except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"its mask {path.name} cannot be read: {error}") from error
