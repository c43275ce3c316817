"""Fits a random forest, and measures it on samples that it has not seen."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from retrieval.learning.model import Encoding, Model
from retrieval.learning.trees import Trees

TREES = 500


@dataclass(frozen=True)
class Trained:
    model: Model
    held_out: np.ndarray
    fitted: np.ndarray


def train(
    columns: Mapping[str, np.ndarray],
    categorical: Collection[str],
    target: np.ndarray,
    folds: np.ndarray,
    seed: int,
    progress: Callable[[float, str], None],
) -> Trained:
    def fit(rows: np.ndarray) -> Model:
        own = {name: values[rows] for name, values in columns.items()}
        encoding = Encoding(list(own), {name: np.unique(own[name]).tolist() for name in categorical})
        forest = RandomForestRegressor(TREES, random_state=seed, n_jobs=-1)
        return Model(encoding, Trees.of_forest(forest.fit(encoding.matrix(own), target[rows])))

    held_out, numbers = np.empty(len(target)), np.unique(folds)
    for done, fold in enumerate(numbers):
        progress(done / (len(numbers) + 1), f"Fold {done + 1} of {len(numbers)}")
        held_out[folds == fold] = fit(folds != fold).predict(columns)[folds == fold]
    progress(len(numbers) / (len(numbers) + 1), "Fitting on all samples")
    model = fit(np.ones(len(target), bool))
    return Trained(model, held_out, model.predict(columns))
