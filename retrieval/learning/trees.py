"""Tree ensembles as plain arrays, which outlast the library that grew them and need no pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit


@dataclass(frozen=True)
class Trees:
    """All trees' nodes, end to end. A row goes left if its feature is at most the threshold. A leaf's left is -1."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray

    @classmethod
    def of_forest(cls, forest: Any) -> "Trees":
        grown = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])

        def children(side: str) -> np.ndarray:
            own = [getattr(tree, side) for tree in grown]
            return np.concatenate(
                [np.where(nodes < 0, -1, nodes + root) for nodes, root in zip(own, roots, strict=True)]
            )

        return cls(
            roots,
            np.concatenate([tree.feature for tree in grown]),
            np.concatenate([tree.threshold for tree in grown]),
            children("children_left"),
            children("children_right"),
            np.concatenate([tree.value.ravel() for tree in grown]) / len(grown),
        )

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(matrix, np.float32)
        return _walk(rows, self.roots, self.feature, self.threshold, self.left, self.right, self.value)


@njit(cache=True, nogil=True)
def _walk(
    rows: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    total = np.zeros(len(rows))
    for start in range(0, len(rows), 256):
        for root in roots:
            for row in range(start, min(start + 256, len(rows))):
                node = root
                while left[node] >= 0:
                    node = left[node] if rows[row, feature[node]] <= threshold[node] else right[node]
                total[row] += value[node]
    return total
