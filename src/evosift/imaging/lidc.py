"""The nodules that LIDC-IDRI's radiologists outlined, from its annotation XML."""

from collections import defaultdict
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from evosift.errors import InputError, import_extra


@dataclass
class Outline:
    """One reader's drawing of one nodule on one slice. Each ring is an array of (row, column) points."""

    uid: str
    z: float | None
    rings: list[np.ndarray] = field(default_factory=list)
    holes: list[np.ndarray] = field(default_factory=list)

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        """The pixels on and within the outline, less those of its exclusions."""
        draw = import_extra("skimage.draw", "imaging")
        mask = np.zeros(shape, bool)
        for rings, inside in ((self.rings, True), (self.holes, False)):
            for ring in rings:
                mask[draw.polygon(ring[:, 0], ring[:, 1], shape)] = inside
        return mask


def read_outlines(path: str | PathLike[str]) -> tuple[str, list[Outline]]:
    """The series UID of an annotation file, and its outlines. A mark of one point is not an outline."""
    try:
        root = ElementTree.parse(path).getroot()
        series = root.findtext("{*}ResponseHeader/{*}SeriesInstanceUid", "").strip()
        nodules = root.iterfind("{*}readingSession/{*}unblindedReadNodule")
        outlines = [outline for nodule in nodules for outline in _outlines(nodule)]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{Path(path).name} is damaged: {error}") from error
    if not series or root.find("{*}readingSession") is None:
        raise InputError(f"{Path(path).name} is not an LIDC annotation of a CT series")
    return series, outlines


def _outlines(nodule: ElementTree.Element) -> list[Outline]:
    by_slice: dict[tuple[str, str], list[ElementTree.Element]] = defaultdict(list)
    for roi in nodule.iterfind("{*}roi"):
        by_slice[_text(roi, "imageSOP_UID"), _text(roi, "imageZposition")].append(roi)
    outlines = []
    for (uid, z), rois in by_slice.items():
        outline = Outline(uid, float(z) if z else None)
        for roi in rois:
            rows, columns = (
                [float(at.text or "") for at in roi.iterfind(f".//{{*}}{axis}Coord")] for axis in "yx"
            )
            if len(rows) > 1:
                excluded = _text(roi, "inclusion").upper() == "FALSE"
                (outline.holes if excluded else outline.rings).append(np.column_stack([rows, columns]))
        if outline.rings:
            outlines.append(outline)
    return outlines


def _text(element: ElementTree.Element, tag: str) -> str:
    return element.findtext(f"{{*}}{tag}", "").strip()
