"""The texture features as a step of a scikit-learn pipeline."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from evosift.errors import InputError, MissingExtraError
from evosift.imaging.dicom import read_slice
from evosift.imaging.features import measure
from evosift.imaging.formulas import FEATURE_NAMES
from evosift.imaging.segmentation import segment_lungs
from evosift.imaging.settings import BIN_WIDTH, WIENER, WINDOW, TextureSettings
from evosift.imaging.slices import as_slice
from evosift.parallel import map_tasks


class TextureExtractor(TransformerMixin, BaseEstimator):
    """Turn CT slices into 26 texture features. It learns nothing, so it cannot leak between folds.

    Each sample is the path of a DICOM file, a 2-D array of Hounsfield units, or a tuple of either
    and its mask. A slice that cannot be measured is an `InputError` that names it, since a
    transformer may not drop rows.

    Parameters
    ----------
    spacing, bin_width, window, wiener
        As in `texture_features`. A DICOM file's own spacing comes first.
    n_jobs
        How many slices to work on at once.
    """

    def __init__(
        self,
        *,
        spacing: float | tuple[float, float] | None = None,
        bin_width: float = BIN_WIDTH,
        window: tuple[float, float] = WINDOW,
        wiener: int = WIENER,
        n_jobs: int | None = None,
    ) -> None:
        self.spacing = spacing
        self.bin_width = bin_width
        self.window = window
        self.wiener = wiener
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        """Check the settings."""
        self._settings()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A row of features for each slice."""
        if isinstance(X, str | PathLike):
            raise InputError("X must be a list of slices; for a folder, use texture_table")
        if getattr(X, "ndim", None) == 2:
            if X.shape[1] != 1:
                raise InputError("X must be a list of slices or one column of paths; put one slice in a list")
            X = np.asarray(X)[:, 0]
        rows = map_tasks(self._measure, self._settings(), enumerate(X), self.n_jobs)
        return np.array(list(rows)).reshape(-1, len(FEATURE_NAMES))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(FEATURE_NAMES, dtype=object)

    def _settings(self) -> TextureSettings:
        return TextureSettings(self.bin_width, self.window, self.wiener)

    def _measure(self, settings: TextureSettings, task: tuple[int, Any]) -> list[float]:
        place, sample = task
        source, mask = sample if isinstance(sample, tuple) and len(sample) == 2 else (sample, None)
        is_path = isinstance(source, str | PathLike)
        try:
            ct = read_slice(source) if is_path else None
            image = ct.hounsfield if ct else as_slice(source)
            spacing = ct.spacing if ct and ct.spacing else self.spacing
            return measure(image, segment_lungs(image, spacing) if mask is None else mask, settings)
        except MissingExtraError:
            raise
        except InputError as error:
            raise InputError(f"{source if is_path else f'slice {place}'}: {error}") from error

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags
