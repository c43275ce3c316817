"""A fitted model: named features in, predictions out."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from retrieval.learning.trees import Trees


@dataclass(frozen=True)
class Encoding:
    """The matrix that a learner sees. A class feature becomes a 0/1 column for each class: codes have no order."""

    features: list[str]
    classes: dict[str, list[float]]

    def matrix(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        parts = [
            columns[name][:, None] == self.classes[name] if name in self.classes else columns[name][:, None]
            for name in self.features
        ]
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    trees: Trees

    def predict(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """NaN where any feature is missing. A forest would gladly return a number there."""
        complete = np.logical_and.reduce([np.isfinite(columns[name]) for name in self.encoding.features])
        predicted = np.full(len(complete), np.nan)
        kept = {name: columns[name][complete] for name in self.encoding.features}
        predicted[complete] = self.trees.predict(self.encoding.matrix(kept))
        return predicted

    def save(self, path: Path) -> None:
        np.savez_compressed(path, encoding=json.dumps(asdict(self.encoding)), **asdict(self.trees))

    @classmethod
    def load(cls, path: Path) -> "Model":
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        return cls(Encoding(**json.loads(arrays.pop("encoding").item())), Trees(**arrays))
