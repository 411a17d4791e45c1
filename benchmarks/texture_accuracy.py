"""Texture features against reference values, and lung masks against LIDC's nodule outlines.

python -m benchmarks.texture_accuracy --data DATA [--write] [--quick]
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from mahotas.features import haralick
from scipy import ndimage
from skimage.feature import graycomatrix

from benchmarks.common import publish
from benchmarks.texture import PAGE, grey_levels, parse_options
from evosift.errors import InputError
from evosift.imaging import FEATURE_FAMILIES, read_outlines, read_slice, segment_lungs, texture_features
from evosift.imaging.dicom import read_header

IBSI_TAGS = {
    "first_order": "stat_mean stat_var - stat_skew stat_kurt",
    "glcm": "cm_energy cm_contrast cm_corr cm_joint_var cm_inv_diff_mom cm_sum_avg cm_sum_var cm_sum_entr"
    " cm_joint_entr cm_diff_var cm_diff_entr cm_info_corr1 cm_info_corr2 -",
    "glrlm": "rlm_sre rlm_lre rlm_glnu rlm_rlnu rlm_r_perc rlm_lgre rlm_hgre",
}


def phantom_table(folder):
    """First-order values are of the whole phantom; the others are averaged over its slices and directions."""
    voxels = pd.read_csv(folder / "phantom_voxels.csv").sort_values(["z", "y", "x"])
    shape = tuple(voxels[["z", "y", "x"]].max() + 1)
    image, mask = (voxels[column].to_numpy().reshape(shape) for column in ("grey_level", "mask"))
    as_they_are = {"bin_width": 1, "window": (1, 7), "wiener": 0}
    by_slice = pd.DataFrame(
        [texture_features(*pair, **as_they_are) for pair in zip(image, mask, strict=True)]
    )
    whole = texture_features(np.vstack(image), np.vstack(mask), **as_they_are)
    reference = pd.read_csv(folder / "reference_values.csv")
    expected = dict(zip(reference["tag"].str.removesuffix("_2D_avg"), reference["value"], strict=True))
    rows = []
    for family, names in FEATURE_FAMILIES.items():
        values = whole if family == "first_order" else by_slice.mean()
        for name, tag in zip(names, IBSI_TAGS[family].split(), strict=True):
            if tag != "-":
                agrees = float(f"{values[name]:.3g}") == expected[tag]
                rows.append((name, f"{values[name]:.5g}", expected[tag], "yes" if agrees else "NO"))
    return pd.DataFrame(rows, columns=["feature", "evosift", "IBSI", "equal to 3 figures"])


def maximal_correlation(levels):
    """Haralick's own formula, on scikit-image's matrices."""
    roots = []
    for counts in graycomatrix(levels, [1], np.arange(4) * np.pi / 4, symmetric=True)[1:, 1:, 0].T:
        joint = counts[counts.any(axis=1)][:, counts.any(axis=1)] / counts.sum()
        conditional = joint / joint.sum(axis=1, keepdims=True)
        roots.append(np.sort(np.linalg.eigvals(conditional @ conditional).real)[-2] ** 0.5)
    return np.mean(roots)


def peer_table(slices):
    names = [*FEATURE_FAMILIES["glcm"], "first_order_standard_deviation"]
    ours, theirs = [], []
    for ct, mask in slices:
        levels = grey_levels(ct.hounsfield, mask)
        thirteen = haralick(levels, ignore_zeros=True, return_mean=True, use_x_minus_y_variance=True)
        theirs.append([*thirteen, maximal_correlation(levels), ct.hounsfield[mask].std()])
        ours.append(pd.Series(texture_features(ct.hounsfield, mask, wiener=0))[names])
    gaps = np.abs(np.array(ours) / theirs - 1).max(axis=0)
    rows = [
        ("Haralick's first 13", "mahotas", gaps[:13].max()),
        ("maximal correlation", "Haralick's formula on scikit-image's matrices", gaps[13]),
        ("standard deviation", "NumPy", gaps[14]),
    ]
    return pd.DataFrame(rows, columns=["features", "checked against", "largest relative difference"])


def outline_shares(lidc, paths, slices):
    outlines = defaultdict(list)
    for annotation in (lidc / "annotations").glob("*.xml"):
        for outline in read_outlines(annotation)[1]:
            outlines[outline.uid].append(outline)
    return [
        mask[outline.mask(mask.shape)].mean()
        for path, (_, mask) in zip(paths, slices, strict=True)
        for outline in outlines[read_header(path).uid]
    ]


def planted_shares(slices, diameter, rng):
    """Half-round nodules of soft tissue, centred anywhere on the lungs' border: the hardest place."""
    shares = []
    for ct, mask in slices * 2:
        air = mask & (ndimage.uniform_filter(ct.hounsfield, 3) < -400)
        lung = ndimage.binary_fill_holes(ndimage.binary_closing(air, iterations=4))
        row, column = rng.choice(np.argwhere(lung & ~ndimage.binary_erosion(lung)))
        rows, columns = np.indices(lung.shape)
        nodule = lung & (np.hypot(rows - row, columns - column) * ct.spacing[0] < diameter / 2)
        planted = np.where(nodule, np.maximum(ct.hounsfield, 20), ct.hounsfield)
        shares.append(segment_lungs(planted, ct.spacing)[nodule].mean())
    return shares


def mask_table(lidc, paths, slices):
    rng = np.random.default_rng(2026)
    kinds = {"radiologists' outlines": outline_shares(lidc, paths, slices)}
    kinds |= {f"planted on the border, {size} mm": planted_shares(slices, size, rng) for size in (6, 12, 24)}
    rows = [
        (kind, len(shares), f"{np.mean(np.array(shares) >= 0.9):.0%}", f"{min(shares):.0%}")
        for kind, shares in kinds.items()
    ]
    return pd.DataFrame(rows, columns=["nodules", "count", "with 90% or more in the mask", "worst"])


def outside_text(slices):
    outside = 0
    for ct, mask in slices:
        labels, _ = ndimage.label(ndimage.binary_opening(ct.hounsfield > -500))
        body = ndimage.binary_fill_holes(labels == np.bincount(labels[labels > 0]).argmax())
        outside += int((mask & ~body).sum())
    tissue = np.mean([(ct.hounsfield[mask] > -400).mean() for ct, mask in slices])
    return (
        f"Across the {len(slices)} masks, {outside} pixels lie outside the body."
        f" On average {tissue:.0%} of a mask is denser than -400 HU."
    )


def compressed_table(folder):
    plain = read_slice(folder / "uncompressed.dcm").hounsfield
    rows = []
    for path in sorted(folder.iterdir()):
        ct = read_slice(path)
        try:
            found = f"{segment_lungs(ct.hounsfield, ct.spacing).sum()} pixels of lung"
        except InputError as error:
            found = str(error)
        rows.append((path.stem, int((ct.hounsfield != plain).sum()), found))
    return pd.DataFrame(rows, columns=["stored as", "pixels that differ", "segmentation"])


def main():
    options = parse_options(__doc__)
    data = options.data / "ct"
    paths = sorted((data / "lidc/slices").rglob("*.dcm"))[:: 5 if options.quick else 1]
    slices = [(ct, segment_lungs(ct.hounsfield, ct.spacing)) for ct in map(read_slice, paths)]
    publish(PAGE, "texture-ibsi", phantom_table(data / "ibsi"), options.write)
    publish(PAGE, "texture-peers", peer_table(slices), options.write)
    publish(PAGE, "texture-masks", mask_table(data / "lidc", paths, slices), options.write)
    publish(PAGE, "texture-outside", outside_text(slices), options.write)
    publish(PAGE, "texture-compressed", compressed_table(data / "compressed"), options.write)


if __name__ == "__main__":
    main()
