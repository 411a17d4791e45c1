"""A contact sheet of slices with their masks outlined."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from evosift.errors import InputError
from evosift.files import replacing

MAX_TILES = 120
_SIDE = 256
_SHOWN_HU = (-1100, 300)
_OUTLINE, _TEXT, _WARNING = (255, 60, 0), (255, 255, 255), (255, 210, 0)


def check_format(path: Path) -> None:
    if path.suffix.casefold() not in (".png", ".jpg", ".jpeg", ".pdf"):
        raise InputError(f"the preview's name must end in .png, .jpg or .pdf, not {path.name!r}")


def spread(files: Sequence[str]) -> set[str]:
    """The files that go on the sheet: all of them, or `MAX_TILES` evenly spaced."""
    places = np.linspace(0, len(files) - 1, min(len(files), MAX_TILES)).round().astype(int)
    return {files[place] for place in places}


def draw_tile(image: np.ndarray, mask: np.ndarray | None, caption: str, problem: str) -> Image.Image:
    grey = np.interp(image, _SHOWN_HU, (0, 255)).astype(np.uint8)
    tile = ImageOps.pad(Image.fromarray(grey), (_SIDE, _SIDE)).convert("RGB")
    if mask is not None:
        small = np.asarray(ImageOps.pad(Image.fromarray(mask != 0), (_SIDE, _SIDE)))
        tile.paste(_OUTLINE, mask=Image.fromarray(small & ~ndimage.binary_erosion(small)))
    pen = ImageDraw.Draw(tile)
    pen.text((4, 2), caption[-40:], _TEXT, stroke_width=1, stroke_fill="black")
    pen.text((4, _SIDE - 14), problem[:48], _WARNING, stroke_width=1, stroke_fill="black")
    return tile


def write_sheet(tiles: Sequence[Image.Image], path: Path) -> None:
    across = math.ceil(math.sqrt(len(tiles)))
    sheet = Image.new("RGB", (across * _SIDE, math.ceil(len(tiles) / across) * _SIDE))
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (place % across * _SIDE, place // across * _SIDE))
    with replacing(path) as scratch:
        sheet.save(scratch)
