"""Samples that would give each other away, and so must stay in one fold."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SAME_POSITION_M = 0.05


def link_groups(xy: np.ndarray, *labels: Sequence[str]) -> np.ndarray:
    """A group number for each sample. Samples that share a position or any non-empty label are joined, in chains."""
    positions, first, position_of = np.unique(xy, axis=0, return_index=True, return_inverse=True)
    pairs = [
        np.column_stack([np.arange(len(xy)), first[position_of]]),
        first[KDTree(positions).query_pairs(SAME_POSITION_M, output_type="ndarray")],
    ]
    for column in labels:
        leaders: dict[str, int] = {}
        linked = [(row, leaders.setdefault(label, row)) for row, label in enumerate(column) if label]
        pairs.append(np.array(linked, int).reshape(-1, 2))
    edges = np.vstack(pairs)
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(len(xy), len(xy)))
    return connected_components(graph, directed=False)[1]


def deal(groups: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold number for each sample: whole groups, largest first and otherwise at random, go to the smallest fold."""
    _, member_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    filled, fold_of = np.zeros(min(folds, len(sizes))), np.empty(len(sizes), int)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of[member_of]
