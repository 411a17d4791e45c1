"""Finding the lungs in one slice, by threshold and morphology. Sizes are in mm and square mm."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from evosift.errors import InputError
from evosift.imaging.air import sort_air
from evosift.imaging.morphology import connected_to_corners, grown
from evosift.imaging.slices import PADDING, as_slice

# Shapes are found on a grid of about this pitch, which also averages away the noise.
CELL = 1.5
USUAL_FIELD_OF_VIEW = 360.0

AIR_HU = -1000

SMALLEST_LUNG = 300
LARGEST_NODULE = 800
LARGEST_MASS = 2500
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
    coarse = _block_means(image, steps)
    air, outside = sort_air(coarse, cell)
    if np.bincount(ndimage.label(air)[0][air], minlength=1).max() * cell.prod() < SMALLEST_LUNG:
        raise InputError("no lung")
    lungs = np.zeros_like(air)
    for side in _sides(air):
        lungs |= _with_nodules(side, cell)
    return _enlarge(lungs & ~outside, image, steps)


def _pitch(spacing: float | tuple[float, float] | None, shape: tuple[int, ...]) -> np.ndarray:
    pitch = np.array(min(USUAL_FIELD_OF_VIEW / max(shape), 20) if spacing is None else spacing, float)
    if pitch.shape not in ((), (2,)) or not ((pitch >= 0.01) & (pitch <= 20)).all():
        raise InputError(f"the pixel spacing must be one or two numbers from 0.01 to 20 mm, not {spacing}")
    return np.broadcast_to(pitch, 2)


def _block_means(image: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The image on the coarse grid, NaN wherever a block holds padding."""
    unseen = ~(image > PADDING)
    corner = image[0, 0]
    if PADDING < corner <= AIR_HU and (image[[0, -1, -1], [-1, 0, -1]] == corner).all():
        # Some scanners pad with the value of air, which would join a lung at the rim to the room.
        unseen |= connected_to_corners(image == corner)
    image = np.where(unseen, np.nan, image)
    rows, columns = image.shape // steps * steps
    parts = (image[row : rows : steps[0], column : columns : steps[1]] for row, column in np.ndindex(*steps))
    return sum(parts) / steps.prod()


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
    lung = dents | grown(dents & (depth > 0)) | grown((dents | bays) & (depth > 2.5), 2)
    lung |= grown(bays & (depth > 6), 4)
    # A hole larger than a mass is the dome of the diaphragm.
    holes, _ = ndimage.label(~lung)
    padded[box] = lung | (np.bincount(holes.ravel()) * cell.prod() < LARGEST_MASS)[holes]
    return padded[margin[0] : -margin[0], margin[1] : -margin[1]]


def _round_pieces(mask: np.ndarray, depth: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The pieces with the size of a nodule, and about as deep as they are wide."""
    labels, count = ndimage.label(mask)
    areas = np.bincount(labels[mask], minlength=count + 1) * cell.prod()
    deepest = np.zeros(count + 1)
    np.maximum.at(deepest, labels[mask], depth[mask])
    return (areas < np.minimum(3 * deepest**2, LARGEST_NODULE))[labels]


def _enlarge(lungs: np.ndarray, image: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Back to pixels, with a margin of one pixel for the pleura, where small nodules lie flat."""
    rows, columns = (
        np.minimum(np.arange(image.shape[axis]) // steps[axis], lungs.shape[axis] - 1) for axis in (0, 1)
    )
    return grown(lungs.take(rows, axis=0).take(columns, axis=1)) & (image > PADDING)
