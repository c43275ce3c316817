"""Which stored values are data."""

from collections.abc import Sequence

import numpy as np

# Programs fill gaps with these whatever the nodata tag says, and with 1e20 or ±3.4e38.
FILL_VALUES = (-9999, -10000, -32767, -32768, -99999)
LARGEST_REAL_VALUE = 1e19


def is_real(stored: np.ndarray, nodata: Sequence[float]) -> np.ndarray:
    real = np.abs(stored) < LARGEST_REAL_VALUE if stored.dtype.kind == "f" else np.ones(stored.shape, bool)
    for value in nodata:
        if abs(value) < LARGEST_REAL_VALUE:
            real &= stored != value
    if stored.dtype.kind != "u" and (stored <= max(FILL_VALUES)).any():
        real &= ~np.isin(stored, FILL_VALUES)
    return real
