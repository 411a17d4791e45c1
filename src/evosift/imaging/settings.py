"""How a slice is filtered and binned."""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from evosift.errors import InputError

MAX_LEVELS = 512
MAX_WIENER = 15

BIN_WIDTH = 25.0
WINDOW = (-1000.0, 400.0)
WIENER = 3


@dataclass(frozen=True)
class TextureSettings:
    """Bins are fixed in Hounsfield units, so that a grey level means the same tissue in every slice."""

    bin_width: float = BIN_WIDTH
    window: tuple[float, float] = WINDOW
    wiener: int = WIENER

    def __post_init__(self) -> None:
        if np.shape(self.window) != (2,) or not -math.inf < self.window[0] < self.window[1] < math.inf:
            raise InputError(f"the window must be two numbers, the lower first, not {self.window}")
        span = self.window[1] - self.window[0]
        if not span / MAX_LEVELS <= self.bin_width < span:
            raise InputError(
                f"a bin width of {self.bin_width:g} must cut the window of {span:g} HU"
                f" into 2 to {MAX_LEVELS} grey levels"
            )
        if not isinstance(self.wiener, Integral) or self.wiener not in (0, *range(1, MAX_WIENER + 1, 2)):
            raise InputError(f"wiener must be 0 or an odd number up to {MAX_WIENER}, not {self.wiener!r}")

    @property
    def n_levels(self) -> int:
        return math.ceil((self.window[1] - self.window[0]) / self.bin_width)

    def grey_levels(self, values: np.ndarray) -> np.ndarray:
        """Levels from 1. Values beyond the window join the end bins."""
        bins = (values - self.window[0]) / self.bin_width
        return bins.clip(0, self.n_levels - 1, out=bins).astype(np.uint16) + np.uint16(1)

    def __str__(self) -> str:
        low, high = self.window
        smoothing = f"{self.wiener} x {self.wiener} Wiener filter" if self.wiener > 1 else "no filter"
        return f"{smoothing}; {self.n_levels} grey levels of {self.bin_width:g} HU from {low:g} to {high:g}"
