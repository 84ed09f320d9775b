"""Sums of small decision trees, held as plain arrays.

Number a tree's leaves from left to right. Each split that sends a row right
rules out the leaves of its left branch, and the row ends in the first leaf not
ruled out. So a few rows can try every split of every tree at once, with bit masks.
This is the idea of QuickScorer (Lucchese and others, SIGIR 2015). Many rows go
faster split by split, at three passes over one byte a row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._scorer._bins import N_CODES

MAX_LEAVES = 32
ORDERED = -1

_ALL_LEAVES = 2**MAX_LEAVES - 1
# From this many rows, a Python loop over the splits pays; from that many, over the trees.
_MANY_ROWS, _SOME_ROWS = 2000, 200
# A block's masks should stay in the processor's cache.
_BLOCK_MASKS = 2**19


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
    def from_fitted(cls, fitted: Sequence[tuple[Any, Floats, Ints]]) -> Self:
        """Export scikit-learn `tree_`s, each with its nodes' values and its inputs."""
        splits: list[tuple[int, int, int, int, int]] = []
        leaves = np.zeros((len(fitted), MAX_LEAVES))
        for index, (tree, values, inputs) in enumerate(fitted):
            tests = inputs.tolist()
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
        """Return the sum of the trees' values for each coded row, added in order."""
        reached = self.reached(codes)
        if len(reached) and len(codes) < _SOME_ROWS:
            return np.take_along_axis(self.leaves, reached, 1).cumsum(axis=0)[-1]
        total = np.zeros(len(codes))
        for values, leaves in zip(self.leaves, reached, strict=True):
            total += values.take(leaves)
        return total

    def reached(self, codes: Ints) -> Ints:
        """Return the leaf that each coded row ends in, shape (n_trees, n_rows)."""
        reached = np.zeros((len(self.leaves), len(codes)), dtype=np.uint8)
        if len(self.splits):
            fill = self._by_masks if len(codes) < _MANY_ROWS else self._split_by_split
            fill(np.ascontiguousarray(codes.T, dtype=np.uint8), reached)
        return reached

    def left_branches(self) -> tuple[Ints, Ints]:
        """Return each split's first leaf, and the first of its right branch."""
        left = self.splits[:, 4] ^ _ALL_LEAVES
        first = np.bitwise_count((left & -left) - 1).astype(np.int64)
        return first, first + np.bitwise_count(left)

    def _by_masks(self, columns: Ints, reached: Ints) -> None:
        tree, column, low, high, mask = self.splits.T
        starts = np.flatnonzero(np.diff(tree, prepend=-1))
        low, width = low.astype(np.uint8), (high - low).astype(np.uint8)
        left = (mask ^ _ALL_LEAVES).astype(np.uint32)
        step = max(_BLOCK_MASKS // len(tree), 1)
        for start in range(0, columns.shape[1], step):
            block = slice(start, start + step)
            # Bytes wrap around, so a code below `low` comes out above `width`.
            goes_right = columns[:, block].take(column, axis=0).T - low <= width
            ruled_out = np.multiply(goes_right, left, order="C")
            gone = np.bitwise_or.reduceat(ruled_out, starts, axis=1)
            # The first leaf left is the number of ones that the mask ends in.
            reached[tree[starts], block] = np.bitwise_count(gone & ~(gone + 1)).T

    def _split_by_split(self, columns: Ints, reached: Ints) -> None:
        """Work up from the leaves: a right branch has the higher numbers."""
        splits = np.column_stack([self.splits[:, :4], *self.left_branches()])
        below: dict[int, Any] = {}  # the leaf within the branch that starts at a leaf
        # A parent is listed before its children, and a tree's root before all others.
        roots = np.diff(splits[:, 0], prepend=-1) != 0
        for (tree, column, low, high, first, middle), is_root in zip(
            splits[::-1].tolist(), roots[::-1].tolist(), strict=True
        ):
            codes = columns[column]
            leaf = (codes == low if low == high else codes >= low).view(np.uint8)
            leaf *= below.pop(middle, middle)
            left = below.pop(first) if first in below else np.full_like(leaf, first)
            np.maximum(leaf, left, out=leaf)
            if is_root:
                reached[tree] = leaf
            else:
                below[first] = leaf
