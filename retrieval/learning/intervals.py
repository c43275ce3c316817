"""90% conformal intervals, from out-of-fold errors. They are wider where errors were larger."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

COVERAGE = 0.9
# A few dozen errors say little about how they vary, so the fitted widths are drawn towards a constant one.
SHRINK = 0.3


@dataclass(frozen=True)
class Intervals:
    """The half-width rises with the prediction, from `lowest`, and with the dissimilarity."""

    lowest: float
    coefficients: np.ndarray

    def half_width(self, predicted: np.ndarray, dissimilarity: np.ndarray) -> np.ndarray:
        constant, by_level, by_distance = self.coefficients
        return constant + by_level * np.maximum(predicted - self.lowest, 0) + by_distance * dissimilarity


def calibrate(observed: np.ndarray, predicted: np.ndarray, dissimilarity: np.ndarray) -> Intervals:
    errors, lowest = np.abs(observed - predicted), float(predicted.min())
    typical = max(errors.mean(), 1e-12)
    fitted, _ = nnls(np.column_stack([np.ones(len(errors)), predicted - lowest, dissimilarity]), errors)
    # Far from the samples, errors must be allowed to grow even if the samples never showed it.
    floor = np.array([0.8 * typical, 0, 0.2 * typical / max(dissimilarity.mean(), 0.05)])
    shape = Intervals(lowest, (1 - SHRINK) * fitted + SHRINK * floor)
    scores = np.sort(errors / shape.half_width(predicted, dissimilarity))
    return Intervals(
        lowest, shape.coefficients * scores[min(int(np.ceil((len(scores) + 1) * COVERAGE)), len(scores)) - 1]
    )
