"""SHAP values of any model, by sampling orders of its features (Štrumbelj and Kononenko 2014).

One estimator serves forests, boosters, the Gaussian process and their blend alike.
"""

from collections.abc import Callable

import numpy as np

Predict = Callable[[np.ndarray], np.ndarray]


def shap_values(predict: Predict, rows: np.ndarray, background: np.ndarray, orders: int, seed: int) -> np.ndarray:
    """A row's features replace a background row's one by one, in a random order and in its reverse."""
    rng, (count, width) = np.random.default_rng(seed), rows.shape
    values = np.zeros((count, width))
    for _ in range(orders):
        others = background[rng.permutation(np.resize(rng.permutation(len(background)), count))]
        forwards = rng.permuted(np.tile(np.arange(width), (count, 1)), axis=1)
        for turn in (forwards, width - 1 - forwards):
            mixed = np.where(turn[:, None, :] < np.arange(width + 1)[:, None], rows[:, None, :], others[:, None, :])
            steps = np.diff(predict(mixed.reshape(-1, width)).reshape(count, width + 1))
            values += np.take_along_axis(steps, turn, axis=1)
    return values / (2 * orders)


def importance(predict: Predict, rows: np.ndarray, seed: int, most_rows: int = 60, orders: int = 2) -> np.ndarray:
    """Mean |SHAP| of each feature."""
    some = rows[np.random.default_rng(seed).permutation(len(rows))[:most_rows]]
    return np.abs(shap_values(predict, some, rows, orders, seed)).mean(axis=0)
