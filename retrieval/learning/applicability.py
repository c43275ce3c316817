"""How unlike the training samples a place is (Meyer and Pebesma 2021)."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.spatial.distance import pdist

ROWS_FOR_THE_MEAN = 1000


@dataclass(frozen=True)
class Applicability:
    """`known` is (features, samples), scaled so that the mean distance between samples is 1."""

    centre: np.ndarray
    scale: np.ndarray
    known: np.ndarray
    threshold: float

    def dissimilarity(self, matrix: np.ndarray) -> np.ndarray:
        return _nearest(np.ascontiguousarray((matrix - self.centre) * self.scale, np.float32), self.known)


def threshold_of(dissimilarities: np.ndarray) -> float:
    low, high = np.percentile(dissimilarities, [25, 75])
    return float(min(high + 1.5 * (high - low), dissimilarities.max()))


def fit(matrix: np.ndarray, importance: np.ndarray, folds: np.ndarray) -> tuple[Applicability, np.ndarray]:
    """Also returns each training sample's own dissimilarity, to the samples of the other folds."""
    spread, centre = matrix.std(axis=0), matrix.mean(axis=0)
    weights = importance if importance.any() else np.ones(len(importance))
    scale = weights / np.where(spread > 0, spread, 1)
    scale = (scale / (pdist(matrix[:: len(matrix) // ROWS_FOR_THE_MEAN + 1] * scale).mean() or 1)).astype(np.float32)
    scaled, own = np.ascontiguousarray((matrix - centre) * scale, np.float32), np.empty(len(matrix))
    for fold in np.unique(folds):
        own[folds == fold] = _nearest(scaled[folds == fold], np.ascontiguousarray(scaled[folds != fold].T))
    # With classes alone, most samples have a twin, and any other place at all is extrapolation.
    return Applicability(centre, scale, np.ascontiguousarray(scaled.T), max(threshold_of(own), 1e-3)), own


@njit(cache=True, nogil=True, fastmath=True)
def _nearest(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    nearest, apart = np.empty(len(rows)), np.empty(known.shape[1], np.float32)
    for i in range(len(rows)):
        apart[:] = 0
        for feature in range(rows.shape[1]):
            own, others = rows[i, feature], known[feature]
            for j in range(len(apart)):
                apart[j] += (own - others[j]) * (own - others[j])
        least = apart[0]
        for j in range(len(apart)):
            least = min(least, apart[j])
        nearest[i] = np.sqrt(least)
    return nearest
