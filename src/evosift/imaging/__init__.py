"""From CT slices to a table of texture features."""

from typing import TYPE_CHECKING, Any

from evosift.imaging.dicom import Slice, read_slice
from evosift.imaging.features import texture_features
from evosift.imaging.folder import TextureResult, texture_table
from evosift.imaging.formulas import FEATURE_FAMILIES, FEATURE_NAMES
from evosift.imaging.lidc import Outline, read_outlines
from evosift.imaging.segmentation import segment_lungs

if TYPE_CHECKING:
    from evosift.imaging.transformer import TextureExtractor

__all__ = [
    "FEATURE_FAMILIES",
    "FEATURE_NAMES",
    "Outline",
    "Slice",
    "TextureExtractor",
    "TextureResult",
    "read_outlines",
    "read_slice",
    "segment_lungs",
    "texture_features",
    "texture_table",
]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn would take as long as measuring fifty slices.
    if name == "TextureExtractor":
        from evosift.imaging.transformer import TextureExtractor

        return TextureExtractor
    raise AttributeError(f"module 'evosift.imaging' has no attribute {name!r}")
