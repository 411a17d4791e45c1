"""Finding the lungs in one slice, by threshold and morphology. Sizes are in millimetres."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from evosift.errors import InputError
from evosift.imaging.settings import PADDING, as_slice

# Shapes are found on a grid of about this pitch, which also averages away the noise.
CELL = 1.5
USUAL_FIELD_OF_VIEW = 360.0

TISSUE_HU = -500
VESSEL_HU = -800
GAS_HU = -920
AIR_HU = -1000

SMALLEST_PIECE = 80
SMALLEST_LUNG = 300
LARGEST_AIRWAY = 800
AIRWAY_OFFSET = 22
LARGEST_GAS_POCKET = 5000
LARGEST_SKIN_FOLD = 1500
LARGEST_NODULE = 800
DENT_RADIUS = 20.0
WALL_RADIUS = 60.0


def segment_lungs(image: ArrayLike, spacing: float | tuple[float, float] | None = None) -> np.ndarray:
    """A Boolean mask of the lungs with their vessels and nodules, those on the chest wall included.

    Parameters
    ----------
    image
        An axial slice in Hounsfield units.
    spacing
        Millimetres between pixels, or between (rows, columns). By default the image is 360 mm across.

    Raises
    ------
    InputError
        If the slice has no lung.
    """
    image = as_slice(image)
    pitch = _pitch(spacing, image.shape)
    steps = np.clip(np.rint(CELL / pitch), 1, image.shape).astype(int)
    cell = pitch * steps
    coarse = _shrink(image, steps)
    air, outside = _dark_pieces(coarse, cell)
    if air.sum() * cell.prod() < SMALLEST_LUNG:
        raise InputError("no lung")
    lungs = np.zeros_like(air)
    for side in _sides(air):
        lungs |= _with_nodules(side, cell)
    lungs = lungs & ~outside
    return _enlarge(lungs, image, steps)


def _pitch(spacing: float | tuple[float, float] | None, shape: tuple[int, ...]) -> np.ndarray:
    pitch = np.array(USUAL_FIELD_OF_VIEW / max(shape) if spacing is None else spacing, float)
    if pitch.shape not in ((), (2,)) or not ((pitch >= 0.01) & (pitch <= 20)).all():
        raise InputError(f"the pixel spacing must be one or two numbers from 0.01 to 20 mm, not {spacing}")
    return np.broadcast_to(pitch, 2)


def _shrink(image: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Block means, which are NaN wherever a block holds padding."""
    unseen = ~(image > PADDING)
    corner = image[0, 0]
    if PADDING < corner <= AIR_HU and (image[[0, -1, -1], [-1, 0, -1]] == corner).all():
        # Some scanners pad with the value of air, which would join a lung at the rim to the room.
        unseen |= connected_to_corners(image == corner)
    image = np.where(unseen, np.nan, image)
    rows, columns = image.shape // steps * steps
    parts = (image[row : rows : steps[0], column : columns : steps[1]] for row, column in np.ndindex(*steps))
    return sum(parts) / steps.prod()


def connected_to_corners(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    chosen = np.zeros(count + 1, bool)
    chosen[labels[[0, 0, -1, -1], [0, -1, 0, -1]]] = True
    return chosen[labels] & mask


def _dark_pieces(image: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The air of the lungs, and that of the room and the table. Airways and the gut are in neither."""
    rim = _grown(np.pad(np.isnan(image), 1, constant_values=True), 3)[1:-1, 1:-1]
    body = _body(image > TISSUE_HU, rim)
    lung, outside = np.zeros_like(body), np.zeros_like(body)
    if not body.any():
        return lung, outside
    within = _flanked(body, 0) | _flanked(body, 1)
    middle = np.flatnonzero(body.any(axis=0))[[0, -1]].mean()
    labels, _ = ndimage.label(image <= TISSUE_HU)
    areas = np.bincount(labels.ravel()) * cell.prod()
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if areas[label] < SMALLEST_PIECE:
            continue
        piece = labels[box] == label
        inside = within[box][piece].mean()
        enclosed = not rim[box][piece].any()
        if inside < (0.5 if enclosed else 0.25) or (not enclosed and areas[label] < LARGEST_SKIN_FOLD):
            outside[box] |= piece
            continue
        offset = abs((box[1].start + box[1].stop - 1) / 2 - middle) * cell[1]
        if areas[label] < LARGEST_AIRWAY and offset < AIRWAY_OFFSET:
            continue
        if (enclosed and areas[label] > LARGEST_GAS_POCKET) or _is_parenchyma(image[box], piece):
            lung[box] |= piece
    return lung, outside


def _body(tissue: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """The largest piece of thick tissue, with the large pieces that the field of view has cut from it."""
    labels, _ = ndimage.label(_grown(~_grown(~tissue)))
    areas = np.bincount(labels.ravel())
    areas[0] = 0
    cut_off = np.bincount(labels[rim], minlength=len(areas)) > 0
    return ((areas == areas.max()) | (cut_off & (areas > 0.15 * areas.max())))[labels] & tissue


def _flanked(mask: np.ndarray, axis: int) -> np.ndarray:
    """The cells that have some of the mask on both sides along an axis."""
    behind = np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return np.logical_or.accumulate(mask, axis) & behind


def _is_parenchyma(image: np.ndarray, piece: np.ndarray) -> bool:
    """Lung is denser than gas or, where emphysema has thinned it, still has vessels."""
    core = ~_grown(np.pad(~piece, 1, constant_values=True))[1:-1, 1:-1]
    density = np.median(image[core if core.any() else piece])
    if density > GAS_HU:
        return True
    deep = ndimage.binary_erosion(ndimage.binary_fill_holes(piece), iterations=3)
    return bool(density > AIR_HU + 20 and (image[deep] > VESSEL_HU).sum() > max(0.01 * deep.sum(), 10))


def _sides(air: np.ndarray) -> list[np.ndarray]:
    """The two lungs apart, so that closing one does not reach across the heart to the other."""
    depths, cuts = zip(*(_valley(air.sum(axis=axis)) for axis in (0, 1)), strict=True)
    if max(depths) == 0:
        return [air]
    if depths[1] > 2 * depths[0]:  # The patient lies on one side.
        return [side.T for side in _sides(air.T)]
    before = np.broadcast_to(np.arange(air.shape[1]) < cuts[0], air.shape)
    labels, _ = ndimage.label(air)
    share = np.bincount(labels[air], before[air]) / np.maximum(np.bincount(labels[air]), 1)
    # Only a piece that is both lungs joined is cut; any other goes whole to the side that has most of it.
    first = air & np.where((np.abs(share - 0.5) < 0.35)[labels], before, (share > 0.5)[labels])
    return [side for side in (first, air & ~first) if side.any()]


def _valley(profile: np.ndarray) -> tuple[int, int]:
    """The depth and place of the deepest dip, if it falls below half of the peaks on both sides."""
    shoulders = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    depths = np.where(2 * profile < shoulders, shoulders - profile, 0)
    deepest = np.flatnonzero(depths == depths.max())
    return depths.max(), deepest[len(deepest) // 2]


def _with_nodules(air: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """One lung with the dents filled that nodules and vessels make in its border."""
    margin = np.ceil(WALL_RADIUS / cell).astype(int) + 1
    padded = np.pad(air, margin[:, None])
    (tight,) = ndimage.find_objects(padded.view(np.uint8))
    box = tuple(
        slice(span.start - extra, span.stop + extra) for span, extra in zip(tight, margin, strict=True)
    )
    depth = ndimage.distance_transform_edt(~padded[box], cell)
    dents, bays = (
        ndimage.distance_transform_edt(depth <= radius, cell) > radius
        for radius in (DENT_RADIUS, WALL_RADIUS)
    )
    # The larger ball follows the chest wall closely, but also takes long slivers of heart and liver.
    bays = _round_pieces(bays & (depth > 2.5), depth, cell)
    # A ball sags into the dent that it spans, so each filling grows outward, the deeper the further.
    lung = dents | _grown(dents & (depth > 0)) | _grown((dents | bays) & (depth > 2.5), 2)
    padded[box] = ndimage.binary_fill_holes(lung | _grown(bays & (depth > 6), 4))
    return padded[margin[0] : -margin[0], margin[1] : -margin[1]]


def _round_pieces(mask: np.ndarray, depth: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The pieces with the size of a nodule, and about as deep as they are wide."""
    labels, count = ndimage.label(mask)
    areas = np.bincount(labels[mask], minlength=count + 1) * cell.prod()
    deepest = np.zeros(count + 1)
    np.maximum.at(deepest, labels[mask], depth[mask])
    return (areas < np.minimum(3 * deepest**2, LARGEST_NODULE))[labels]


def _grown(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """Dilation by an octagon. Shifted copies are far faster than `ndimage.binary_dilation`."""
    for step in range(steps):
        tall = mask.copy()
        tall[1:] |= mask[:-1]
        tall[:-1] |= mask[1:]
        source = mask if step % 2 else tall.copy()
        tall[:, 1:] |= source[:, :-1]
        tall[:, :-1] |= source[:, 1:]
        mask = tall
    return mask


def _enlarge(lungs: np.ndarray, image: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Back to pixels, with a margin of one pixel for the pleura, where small nodules lie flat."""
    rows, columns = (
        np.minimum(np.arange(image.shape[axis]) // steps[axis], lungs.shape[axis] - 1) for axis in (0, 1)
    )
    return _grown(lungs.take(rows, axis=0).take(columns, axis=1), 1) & (image > PADDING)
