"""Sums of small decision trees, held as plain arrays.

Number a tree's leaves from left to right. Each split that sends a row right
rules out the leaves of its left branch, and the row ends in the first leaf not
ruled out. So a few rows can try every split of every tree at once, with bit masks.
This is the idea of QuickScorer (Lucchese and others, SIGIR 2015). Many rows go
faster split by split, at two or three passes over one byte a row.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._models._blend._codes import N_CODES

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


@pickled_as("Trees")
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
        if len(self.leaves) and len(codes) < _SOME_ROWS:
            reached = self._by_masks(codes)
            return np.take_along_axis(self.leaves, reached, 1).cumsum(axis=0)[-1]
        total = np.zeros(len(codes))
        for values, leaves in zip(self.leaves, self._by_tree(codes), strict=True):
            total += values.take(leaves)
        return total

    def reached(self, codes: Ints) -> Ints:
        """Return the leaf that each coded row ends in, shape (n_trees, n_rows)."""
        reached = np.array(list(self._by_tree(codes)), dtype=np.uint8)
        return reached.reshape(len(self.leaves), len(codes))

    def _by_tree(self, codes: Ints) -> Iterable[Ints]:
        is_few = len(codes) < _MANY_ROWS
        return self._by_masks(codes) if is_few else self._split_by_split(codes)

    def left_branches(self) -> tuple[Ints, Ints]:
        """Return each split's first leaf, and the first of its right branch."""
        left = self.splits[:, 4] ^ _ALL_LEAVES
        first = np.bitwise_count((left & -left) - 1).astype(np.int64)
        return first, first + np.bitwise_count(left)

    def _by_masks(self, codes: Ints) -> Ints:
        columns = np.ascontiguousarray(codes.T, dtype=np.uint8)
        reached = np.zeros((len(self.leaves), len(codes)), dtype=np.uint8)
        if not len(self.splits):
            return reached
        tree, column, low, high, mask = self.splits.T
        starts = np.flatnonzero(np.diff(tree, prepend=-1))
        low, width = low.astype(np.uint8), (high - low).astype(np.uint8)
        left = (mask ^ _ALL_LEAVES).astype(np.uint32)
        step = max(_BLOCK_MASKS // len(tree), 1)
        for start in range(0, len(codes), step):
            block = slice(start, start + step)
            # Bytes wrap around, so a code below `low` comes out above `width`.
            goes_right = columns[:, block].take(column, axis=0).T - low <= width
            ruled_out = np.multiply(goes_right, left, order="C")
            gone = np.bitwise_or.reduceat(ruled_out, starts, axis=1)
            # The first leaf left is the number of ones that the mask ends in.
            reached[tree[starts], block] = np.bitwise_count(gone & ~(gone + 1)).T
        return reached

    def _split_by_split(self, codes: Ints) -> Iterator[Ints]:
        """Work up from the leaves: a right branch has the higher numbers."""
        columns = list(np.ascontiguousarray(codes.T, dtype=np.uint8))
        splits = np.column_stack([self.splits[:, 1:4], *self.left_branches()])
        ends = np.searchsorted(self.splits[:, 0], np.arange(len(self.leaves) + 1))
        for start, end in pairwise(ends):
            # By a branch's first leaf: each row's leaf in it, counted from that one. So a
            # branch that is one leaf needs no entry, and no pass over the rows.
            below: dict[int, Any] = {}
            # A parent is listed before its children.
            for column, low, high, first, middle in splits[start:end][::-1].tolist():
                values, n_left = columns[column], middle - first
                leaf = (values == low if low == high else values >= low).view(np.uint8)
                if (right := below.pop(middle, None)) is not None:
                    right += n_left
                    leaf *= right
                elif n_left > 1:
                    leaf *= n_left
                if n_left > 1:
                    np.maximum(leaf, below[first], out=leaf)
                below[first] = leaf
            yield below[0] if below else np.zeros(len(codes), dtype=np.uint8)
