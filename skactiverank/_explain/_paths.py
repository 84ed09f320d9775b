"""What each column does to a row on its way down a sum of trees.

A node's value is the mean of the pool rows that reach it, and each step from a node to
its child is credited to the column that was split on (Saabas's method). That depends
on the leaf alone, so a row costs one look-up for each tree.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from skactiverank._arrays import Floats, Ints
from skactiverank._scorer._trees import MAX_LEAVES, Trees

# Gives a node that no sampled row reached the plain mean of its leaves.
_TRACE = 1e-6


def rows_per_leaf(trees: Trees, codes: Ints) -> Ints:
    """Count the coded rows that end in each leaf, in the shape of `trees.leaves`."""
    counts = np.zeros(trees.leaves.size, dtype=np.int64)
    for _, reached in trees.reached(codes):
        counts += np.bincount(reached.ravel(), minlength=counts.size)
    return counts.reshape(trees.leaves.shape)


@dataclass(frozen=True, eq=False)
class Paths:
    """A sum of trees, as its mean over the pool and the steps from there to each leaf."""

    trees: Trees
    base: float
    steps: sparse.csr_array
    """A row for each leaf, and a column for each coded column."""

    @classmethod
    def of(cls, trees: Trees, n_rows: Ints, n_coded: int) -> Self:
        """Work out the steps, given the pool's `rows_per_leaf`."""
        tree, column = trees.splits[:, :2].T
        n_leaves = np.bincount(tree, minlength=len(n_rows)) + 1
        weights = (n_rows + _TRACE) * (np.arange(MAX_LEAVES) < n_leaves[:, None])
        first, middle, end = _spans(trees, n_leaves)
        leaf = np.arange(MAX_LEAVES)
        left = (first[:, None] <= leaf) & (leaf < middle[:, None])
        right = (middle[:, None] <= leaf) & (leaf < end[:, None])

        def mean(under: np.ndarray) -> Floats:
            mass = weights[tree] * under
            return np.average(trees.leaves[tree], 1, mass, keepdims=True)

        moves = np.where(left, mean(left), mean(right)) - mean(left | right)
        split, place = np.nonzero(left | right)
        steps = sparse.csr_array(
            (moves[split, place], (tree[split] * MAX_LEAVES + place, column[split])),
            shape=(trees.leaves.size, n_coded),
        )
        return cls(trees, float(np.average(trees.leaves, 1, weights).sum()), steps)

    def parts(self, codes: Ints) -> Floats:
        """Return parts, by coded column, that add up to the trees' sum less `base`."""
        parts = np.zeros(codes.shape)
        for block, reached in self.trees.reached(codes):
            starts = np.arange(len(reached) + 1) * reached.shape[1]
            ends_in = sparse.csr_array(
                (np.ones(reached.size), reached.ravel(), starts),
                shape=(len(reached), self.steps.shape[0]),
            )
            parts[block] = (ends_in @ self.steps).toarray()
        return parts


def _spans(trees: Trees, n_leaves: Ints) -> Ints:
    """Return each split's first leaf, the first of its right branch, and its end."""
    ends = {(tree, 0): size for tree, size in enumerate(n_leaves.tolist())}
    spans = []
    # A parent is listed before its children, and its mask lacks its left branch.
    for tree, mask in trees.splits[:, [0, 4]].tolist():
        left = mask ^ (2**MAX_LEAVES - 1)
        first, middle = (left & -left).bit_length() - 1, left.bit_length()
        spans.append((first, middle, ends[tree, first]))
        ends[tree, first], ends[tree, middle] = middle, ends[tree, first]
    return np.array(spans, dtype=np.int64).reshape(-1, 3).T
