"""Accuracy of predictions, in the target's unit."""

import numpy as np


def score(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float | None]:
    """R² = 1 − Σ(y − ŷ)² ÷ Σ(y − ȳ)², nRMSE = RMSE ÷ ȳ, RPIQ = IQR ÷ RMSE, bias = mean(ŷ − y).

    A metric that is undefined for these values is None.
    """
    errors = predicted - observed
    rmse = np.sqrt(np.mean(errors**2))
    with np.errstate(all="ignore"):
        metrics = {
            "r2": 1 - rmse**2 / observed.var(),
            "rmse": rmse,
            "mae": np.abs(errors).mean(),
            "nrmse": rmse / observed.mean(),
            "rpiq": np.subtract(*np.percentile(observed, [75, 25])) / rmse,
            "bias": errors.mean(),
        }
    return {name: float(value) if np.isfinite(value) else None for name, value in metrics.items()}
