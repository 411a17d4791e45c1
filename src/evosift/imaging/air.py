"""Telling the air of the lungs from that of the room, the table, the airways and the gut."""

import numpy as np
from scipy import ndimage

from evosift.imaging.morphology import filled, flanked, grown, shrunk

TISSUE_HU = -500
# Lung is denser than this, except in emphysema, which is still denser than the next.
GAS_HU = -920
EMPHYSEMA_HU = -980
VESSEL_CONTRAST = 200

# Areas are in square millimetres.
SMALLEST_PIECE = 80
LARGEST_AIRWAY = 800
LARGEST_SKIN_FOLD = 1500
LARGEST_GAS_POCKET = 5000
AIRWAY_OFFSET_MM = 22


def sort_air(image: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the air in the lungs and of that outside the body. `image` is NaN on padding."""
    unseen = np.isnan(image)
    rim = ~shrunk(~unseen, 3)
    # Opening removes the table's shell, blankets and leads.
    thick = grown(~grown(~(image > TISSUE_HU)))
    lung, outside = np.zeros_like(thick), np.zeros_like(thick)
    if not thick.any():
        return lung, outside
    body = _body(thick, rim)
    within = flanked(body, 0) | flanked(body, 1)
    labels, _ = ndimage.label(image <= TISSUE_HU)
    areas = np.bincount(labels.ravel()) * cell.prod()
    inner, outer = [], []
    for label in np.flatnonzero(areas[1:] >= SMALLEST_PIECE) + 1:
        piece, large = labels == label, areas[label] > LARGEST_SKIN_FOLD
        inside = within[piece].mean()
        if (large and inside > 0.25) if rim[piece].any() else inside > 0.5:
            inner.append(label)
        else:
            outside |= piece
            outer += [label] if large else []

    skin = grown(outside, 4)
    middle = np.flatnonzero(body.any(axis=0))[[0, -1]].mean()
    for label in inner:
        piece, area = labels == label, areas[label]
        offset = abs(np.flatnonzero(piece.any(axis=0))[[0, -1]].mean() - middle) * cell[1]
        is_airway = area < LARGEST_AIRWAY and offset < AIRWAY_OFFSET_MM
        is_fold = area < LARGEST_SKIN_FOLD and skin[piece].any()
        is_whole_lung = area > LARGEST_GAS_POCKET and not rim[piece].any()
        if is_whole_lung or (not is_airway and not is_fold and _is_parenchyma(image, piece)):
            lung |= piece
    # A field of view so small that no lung is whole may show no chest wall beyond a lung at all.
    if (lung & rim).any() or lung.sum() * cell.prod() < LARGEST_SKIN_FOLD:
        lung |= np.isin(labels, [label for label in outer if _is_cut_lung(image, labels == label, body)])
    return lung, outside & ~lung


def _body(thick: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """The largest piece of tissue, with those that the field of view has cut from it."""
    labels, count = ndimage.label(thick)
    cut_off, bulky = (np.bincount(labels[part], minlength=count + 1) > 0 for part in (rim, shrunk(thick, 3)))
    bulky[labels[[0, 0, -1, -1], [0, -1, 0, -1]]] = True
    chosen = cut_off & bulky
    chosen[np.bincount(labels[thick]).argmax()] = True
    return chosen[labels] & thick


def _density(image: np.ndarray, piece: np.ndarray) -> float:
    core = shrunk(piece)
    return float(np.median(image[core if core.any() else piece]))


def _is_parenchyma(image: np.ndarray, piece: np.ndarray) -> bool:
    density = _density(image, piece)
    return density > GAS_HU or (density > EMPHYSEMA_HU and _has_vessels(image, piece, density))


def _is_cut_lung(image: np.ndarray, piece: np.ndarray, body: np.ndarray) -> bool:
    """A mattress can be as dense as lung, but the body is on only one side of it."""
    density = _density(image, piece)
    if density <= GAS_HU or not _has_vessels(image, piece, density):
        return False
    whole = filled(piece)
    border = body[grown(whole, 2) & ~whole & ~np.isnan(image)]
    return bool(border.sum() > 0.65 * len(border))


def _has_vessels(image: np.ndarray, piece: np.ndarray, density: float) -> bool:
    deep = image[shrunk(filled(piece), 3)]
    return bool((deep > density + VESSEL_CONTRAST).sum() > max(0.01 * len(deep), 10))
