"""Predicts with small trees without walking them (after QuickScorer, Lucchese et al. 2015).

A tree's leaves are the bits of a word, left to right. A node that a row passes on the right rules out the leaves on its
left. For each feature and each gap between its thresholds, those rulings are combined ahead of time, so a row's leaf
is the first bit that survives one AND for each feature. Trees come in bundles whose masks fit the processor's cache.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe import numbers

trailing_zeros: Any = numbers.trailing_zeros

BUNDLE = 64
ROWS_TOGETHER = 2048
# Beyond this many bytes for each tree and row, walking is quicker.
MAX_BYTES = 400


@dataclass(frozen=True)
class LeafMasks:
    features: np.ndarray
    cuts: np.ndarray
    starts: np.ndarray
    rows_of_bins: np.ndarray
    masks: np.ndarray
    leaves: np.ndarray

    @classmethod
    def if_quicker(
        cls,
        roots: np.ndarray,
        feature: np.ndarray,
        threshold: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        value: np.ndarray,
    ) -> "LeafMasks | None":
        most = (np.diff([*roots, len(left)]).max() + 1) // 2
        word, splits = np.dtype(np.uint32 if most <= 32 else np.uint64), np.flatnonzero(left >= 0)
        features = np.unique(feature[splits])
        if most > 64 or not 0 < len(features) * word.itemsize <= MAX_BYTES:
            return None
        bundles = -(-len(roots) // BUNDLE)
        leaves = np.zeros((bundles * BUNDLE, 8 * word.itemsize))
        survivors = _number_leaves(roots, left, right, value, leaves).astype(word)
        tree_of = np.searchsorted(roots, splits, "right") - 1
        cuts = [np.unique(threshold[splits[feature[splits] == own]]) for own in features]
        # A feature's bins are the gaps between its cuts: one more than the cuts.
        starts = np.cumsum([0, *(len(own) + 1 for own in cuts)])
        rows_of_bins, tables, count = np.empty((bundles, starts[-1]), np.uint32), [], 0
        for bundle in range(bundles):
            in_bundle = np.flatnonzero(tree_of // BUNDLE == bundle)
            for at, own in enumerate(features):
                chosen = in_bundle[feature[splits[in_bundle]] == own]
                own_cuts, passed = np.unique(threshold[splits[chosen]], return_inverse=True)
                table = np.full((len(own_cuts) + 1, BUNDLE), 2 ** (8 * word.itemsize) - 1, word)
                np.bitwise_and.at(table, (passed + 1, tree_of[chosen] % BUNDLE), survivors[splits[chosen]])
                tables.append(np.bitwise_and.accumulate(table))
                rows_of_bins[bundle, starts[at] : starts[at + 1]] = count + np.array(
                    [0, *np.searchsorted(own_cuts, cuts[at], "right")]
                )
                count += len(table)
        padded = np.concatenate([np.append(own, np.float32(np.inf)) for own in cuts])
        return cls(features, padded, starts, rows_of_bins, np.concatenate(tables), leaves)

    def sum(self, rows: np.ndarray) -> np.ndarray:
        return _sum(rows, self.features, self.cuts, self.starts, self.rows_of_bins, self.masks, self.leaves)


@njit(cache=True, nogil=True)
def _number_leaves(
    roots: np.ndarray, left: np.ndarray, right: np.ndarray, value: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """Fills in each tree's leaf values, and returns for each node the leaves that survive going right there."""
    first, waiting = np.zeros(len(left), np.uint64), np.empty(128, np.int64)
    for tree in range(len(roots)):
        waiting[0], depth, count = roots[tree], 1, 0
        while depth:
            depth -= 1
            node = waiting[depth]
            first[node] = count
            if left[node] < 0:
                leaves[tree, count] = value[node]
                count += 1
            else:
                waiting[depth], waiting[depth + 1] = right[node], left[node]
                depth += 2
    one = np.uint64(1)
    return ~((one << first[right]) - (one << first))


@njit(cache=True, nogil=True)
def _sum(
    rows: np.ndarray,
    features: np.ndarray,
    cuts: np.ndarray,
    starts: np.ndarray,
    rows_of_bins: np.ndarray,
    masks: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    total, bins = np.zeros(len(rows)), np.empty((ROWS_TOGETHER, len(features)), np.uint32)
    alive = np.empty((4, BUNDLE), masks.dtype)
    for start in range(0, len(rows), ROWS_TOGETHER):
        count = min(ROWS_TOGETHER, len(rows) - start)
        for at in range(len(features)):
            bins[:, at], size = starts[at], starts[at + 1] - starts[at]
            while size > 1:  # a binary search with no branches, for all rows in step
                half = size // 2
                for row in range(count):
                    bins[row, at] += half * (
                        cuts[np.uint64(bins[row, at] + half - 1)] < rows[start + row, features[at]]
                    )
                size -= half
        for bundle in range(len(rows_of_bins)):
            lookup, values = rows_of_bins[bundle], leaves[bundle * BUNDLE : (bundle + 1) * BUNDLE]
            # Four rows at once, since each addition has to wait for the last.
            for row in range(0, count, 4):
                for lane in range(4):
                    own, mask = alive[lane], masks[lookup[bins[row + lane, 0]]]
                    for tree in range(BUNDLE):
                        own[tree] = mask[tree]
                    for at in range(1, len(features)):
                        mask = masks[lookup[bins[row + lane, at]]]
                        for tree in range(BUNDLE):
                            own[tree] &= mask[tree]
                last = start + count - 1
                a, b, c = total[start + row], total[min(start + row + 1, last)], total[min(start + row + 2, last)]
                d = total[min(start + row + 3, last)]
                for tree in range(BUNDLE):
                    a += values[tree, trailing_zeros(alive[0, tree])]
                    b += values[tree, trailing_zeros(alive[1, tree])]
                    c += values[tree, trailing_zeros(alive[2, tree])]
                    d += values[tree, trailing_zeros(alive[3, tree])]
                for lane, summed in enumerate((a, b, c, d)):
                    if row + lane < count:
                        total[start + row + lane] = summed
    return total
