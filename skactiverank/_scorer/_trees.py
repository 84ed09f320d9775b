"""Sums of small decision trees, held as plain arrays and evaluated with bit masks.

Number a tree's leaves from left to right. Each split that sends a row right
rules out the leaves of its left branch, and the row ends in the first leaf not
ruled out. The masks of all the splits on one column can be merged beforehand,
so a row costs one look-up per column, whatever the depth of the trees. This is
the idea of QuickScorer (Lucchese and others, SIGIR 2015).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._scorer._bins import N_CODES

MAX_LEAVES = 32
ORDERED = -1

_ALL_LEAVES = 2**MAX_LEAVES - 1
# A block's masks should stay in the processor's cache.
_BLOCK_MASKS = 2**16


def tree_matrix(codes: Ints, inputs: Ints) -> Floats:
    """Return what scikit-learn's trees are grown on; see `Features.tree_inputs`."""
    chosen = codes[:, inputs[:, 0]]
    tests = inputs[:, 1]
    matrix = np.where(tests == ORDERED, chosen, chosen == tests)
    return np.ascontiguousarray(matrix, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of trees over coded rows.

    Attributes
    ----------
    splits : ndarray of shape (n_splits, 5)
        The tree, the coded column, the lowest and highest code that go right,
        and a mask of the leaves that such a row can still reach.
    leaves : ndarray of shape (n_trees, 32)
        The values of each tree's leaves, from left to right.
    """

    splits: Ints
    leaves: Floats

    @classmethod
    def from_fitted(cls, fitted: Sequence[tuple[Any, Floats]], inputs: Ints) -> Self:
        """Export pairs of a scikit-learn `tree_` and a value for each of its nodes."""
        splits: list[tuple[int, int, int, int, int]] = []
        leaves = np.zeros((len(fitted), MAX_LEAVES))
        tests = inputs.tolist()
        for index, (tree, values) in enumerate(fitted):
            left, right = tree.children_left.tolist(), tree.children_right.tolist()
            features, thresholds = tree.feature.tolist(), tree.threshold.tolist()
            # A child's number always exceeds its parent's.
            sizes = [1] * len(left)
            for node in reversed(range(len(left))):
                if left[node] >= 0:
                    sizes[node] = sizes[left[node]] + sizes[right[node]]
            first = [0] * len(left)
            for node, child in enumerate(left):
                if child < 0:
                    leaves[index, first[node]] = values[node]
                    continue
                first[child] = first[node]
                first[right[node]] = first[node] + sizes[child]
                mask = _ALL_LEAVES ^ ((2 ** sizes[child] - 1) << first[node])
                column, code = tests[features[node]]
                if code == ORDERED:
                    low, high = int(thresholds[node]) + 1, N_CODES - 1
                else:
                    low = high = code
                splits.append((index, column, low, high, mask))
        return cls(np.array(splits, dtype=np.int64).reshape(-1, 5), leaves)

    def total(self, codes: Ints) -> Floats:
        """Return the sum of the trees' values for each coded row."""
        total = np.zeros(len(codes))
        for block, leaves in self.reached(codes):
            total[block] = self.leaves.take(leaves).sum(axis=1)
        return total

    def reached(self, codes: Ints) -> Iterator[tuple[slice, Ints]]:
        """Yield blocks of rows, and their leaf in each tree as a flat index of `leaves`."""
        n_trees = len(self.leaves)
        if not n_trees:
            return
        tables = [
            (masks, rows.take(codes[:, column]))
            for column, rows, masks in self._mask_tables()
        ]
        offsets = np.arange(n_trees) * MAX_LEAVES - 1
        step = max(_BLOCK_MASKS // n_trees, 1)
        for start in range(0, len(codes), step):
            block = slice(start, start + step)
            alive = np.full((len(codes[block]), n_trees), _ALL_LEAVES, dtype=np.uint32)
            for masks, rows in tables:
                alive &= masks.take(rows[block], axis=0)
            # x ^ (x - 1) sets the bits up to and including the lowest one set.
            yield block, np.bitwise_count(alive ^ (alive - np.uint32(1))) + offsets

    def _mask_tables(self) -> list[tuple[int, Ints, Ints]]:
        """Return, for each column, a table of masks and each code's row in it."""
        tables: list[tuple[int, Ints, Ints]] = []
        for column in np.unique(self.splits[:, 1]):
            tree, _, low, high, mask = self.splits[self.splits[:, 1] == column].T
            # Codes that no split tells apart share a row.
            starts = np.unique(np.concatenate([[0], low, high + 1]))
            rows = np.searchsorted(starts, np.arange(N_CODES), side="right") - 1
            masks = np.full((len(starts), len(self.leaves)), _ALL_LEAVES, np.uint32)
            mask = mask.astype(np.uint32)
            tail = high == N_CODES - 1
            np.bitwise_and.at(masks, (rows[low[tail]], tree[tail]), mask[tail])
            np.bitwise_and.accumulate(masks, axis=0, out=masks)
            np.bitwise_and.at(masks, (rows[low[~tail]], tree[~tail]), mask[~tail])
            tables.append((int(column), rows.astype(np.uint8), masks))
        return tables
