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
_BLOCK_ROWS = 256


def rows_per_leaf(trees: Trees, codes: Ints) -> Ints:
    """Count the coded rows that end in each leaf, in the shape of `trees.leaves`."""
    counts = [np.bincount(ends, minlength=MAX_LEAVES) for ends in trees.reached(codes)]
    return np.array(counts, dtype=np.int64).reshape(trees.leaves.shape)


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
        parts, reached = np.zeros(codes.shape), self.trees.reached(codes)
        offsets = MAX_LEAVES * np.arange(len(reached))
        for start in range(0, len(codes), _BLOCK_ROWS):
            leaves = reached[:, start : start + _BLOCK_ROWS].T + offsets
            starts = np.arange(len(leaves) + 1) * len(reached)
            ends_in = sparse.csr_array(
                (np.ones(leaves.size), leaves.ravel(), starts),
                shape=(len(leaves), self.steps.shape[0]),
            )
            parts[start : start + _BLOCK_ROWS] = (ends_in @ self.steps).toarray()
        return parts


def _spans(trees: Trees, n_leaves: Ints) -> tuple[Ints, Ints, Ints]:
    """Return each split's first leaf, the first of its right branch, and its end."""
    tree, (first, middle) = trees.splits[:, 0], trees.left_branches()
    # The widest branch that starts at each leaf, among the splits so far.
    reach = np.zeros(trees.leaves.shape, dtype=np.int64)
    reach[:, 0], end = n_leaves, np.empty_like(first)
    # A parent is listed before its children, so all trees take their kth split at once.
    turn = np.arange(tree.size) - np.searchsorted(tree, tree)
    for now in (turn == k for k in range(MAX_LEAVES)):
        end[now] = reach[tree[now], first[now]]
        reach[tree[now], first[now]] = middle[now]
        reach[tree[now], middle[now]] = end[now]
    return first, middle, end
