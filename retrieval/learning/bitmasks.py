"""Predicts with small trees without walking them (after QuickScorer, Lucchese et al. 2015).

A tree's leaves are the bits of a word, left to right. A node that a row passes on the right rules out the leaves on its
left. For each feature and each gap between its thresholds, those rulings are combined ahead of time, so a row's leaf
is the first bit that survives one AND for each feature. Trees come in bundles whose masks fit the processor's cache.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit
from numba.core import cgutils
from numba.core.types import void
from numba.extending import intrinsic

BUNDLE = 64
SLOTS = 64
ROWS_TOGETHER = 8192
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
        # Each row of masks starts on a cache line.
        spare = np.empty((count + 1) * BUNDLE, word)
        masks = spare[-spare.ctypes.data % 64 // word.itemsize :][: count * BUNDLE].reshape(count, BUNDLE)
        return cls(features, padded, starts, rows_of_bins, np.concatenate(tables, out=masks), leaves)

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


def _emit_leaf_finder(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Written as vector instructions, because the compiler would otherwise keep the masks in memory."""
    masks, lookup, bins, reached = (
        context.make_array(kind)(context, builder, own)
        for kind, own in zip(signature.args[:4], arguments[:4], strict=True)
    )
    bundle, row, slot = arguments[4:]
    word = context.get_value_type(signature.args[0].dtype)
    words, numbers = ir.VectorType(word, BUNDLE), ir.VectorType(ir.IntType(8), BUNDLE)

    def row_of(array: Any, number: Any) -> Any:
        return builder.gep(array.data, [builder.mul(number, builder.extract_value(array.shape, 1))])

    def index_at(pointer: Any, at: Any) -> Any:
        return builder.zext(builder.load(builder.gep(pointer, [at])), row.type)

    alive = cgutils.alloca_once_value(builder, ir.Constant(words, [-1] * BUNDLE))
    with cgutils.for_range(builder, builder.extract_value(bins.shape, 1)) as features:
        mask = row_of(masks, index_at(row_of(lookup, bundle), index_at(row_of(bins, row), features.index)))
        loaded = builder.load(builder.bitcast(mask, words.as_pointer()), align=4)
        builder.store(builder.and_(builder.load(alive), loaded), alive)
    kind = ir.FunctionType(words, [words, ir.IntType(1)])
    first_bit = cgutils.get_or_insert_function(builder.module, kind, f"llvm.cttz.v{BUNDLE}i{word.width}")
    found = builder.trunc(builder.call(first_bit, [builder.load(alive), cgutils.true_bit]), numbers)
    builder.store(found, builder.bitcast(row_of(reached, slot), numbers.as_pointer()), align=1)
    return context.get_dummy_value()


def _leaf_finder(_: Any, masks: Any, lookup: Any, bins: Any, reached: Any, bundle: Any, row: Any, slot: Any) -> Any:
    return void(masks, lookup, bins, reached, bundle, row, slot), _emit_leaf_finder


# Writes the leaf that a row reaches in each of a bundle's trees to `reached[slot]`.
_find_leaves: Any = intrinsic(_leaf_finder)


@njit(cache=True, nogil=True)
def _add_bundles(masks: np.ndarray, lookup: np.ndarray, bins: np.ndarray, leaves: np.ndarray, sums: np.ndarray) -> None:
    """Leaves are found for many rows before any is added up, so that the reads of their masks overlap."""
    reached = np.zeros((SLOTS, BUNDLE), np.uint8)
    for bundle in range(len(lookup)):
        values = leaves[bundle * BUNDLE : (bundle + 1) * BUNDLE]
        for start in range(0, len(sums), SLOTS):
            count = min(SLOTS, len(sums) - start)
            for slot in range(count):
                _find_leaves(masks, lookup, bins, reached, bundle, start + slot, slot)
            for slot in range(count):
                a = b = c = d = 0.0
                for tree in range(0, BUNDLE, 4):
                    a += values[tree, reached[slot, tree]]
                    b += values[tree + 1, reached[slot, tree + 1]]
                    c += values[tree + 2, reached[slot, tree + 2]]
                    d += values[tree + 3, reached[slot, tree + 3]]
                sums[start + slot] += (a + b) + (c + d)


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
    column, found = np.empty(ROWS_TOGETHER, np.float32), np.empty(ROWS_TOGETHER, np.uint32)
    for start in range(0, len(rows), ROWS_TOGETHER):
        count = min(ROWS_TOGETHER, len(rows) - start)
        for at in range(len(features)):
            for row in range(count):
                column[row], found[row] = rows[start + row, features[at]], starts[at]
            size = starts[at + 1] - starts[at]
            while size > 1:  # a binary search with no branches, for all rows in step
                half = np.uint32(size // 2)
                for row in range(count):
                    found[row] += half * np.uint32(cuts[np.uint32(found[row] + half - np.uint32(1))] < column[row])
                size -= half
            for row in range(count):
                bins[row, at] = found[row]
        _add_bundles(masks, rows_of_bins, bins, leaves, total[start : start + count])
    return total
