"""The default scorer's log-odds, column by column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import exprel

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._base._pickling import pickled_as
from skactiverank._models._blend._ensembles import forest_log_odds
from skactiverank._models._blend._features import squared_distances
from skactiverank._models._blend._model import Blend
from skactiverank._models._blend._trees import MAX_LEAVES, Trees
from skactiverank._models._parts import through

# Gives a node that no sampled row reached the plain mean of its leaves.
_TRACE = 1e-6
_PATH_ROWS = 256

# A row takes several numbers for each landmark, however few its columns are.
_BLOCK_ROWS = 2048


def rows_per_leaf(trees: Trees, codes: Ints) -> Ints:
    """Count the coded rows that end in each leaf, in the shape of `trees.leaves`."""
    counts = [np.bincount(ends, minlength=MAX_LEAVES) for ends in trees.reached(codes)]
    return np.array(counts, dtype=np.int64).reshape(trees.leaves.shape)


@dataclass(frozen=True, eq=False)
class Paths:
    """A sum of trees, as its mean over the pool and the steps from there to each leaf.

    A node's value is the mean of the pool rows that reach it, and each step from a node
    to its child is credited to the column that was split on (Saabas's method). That
    depends on the leaf alone, so a row costs one look-up for each tree.
    """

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
        for start in range(0, len(codes), _PATH_ROWS):
            leaves = reached[:, start : start + _PATH_ROWS].T + offsets
            starts = np.arange(len(leaves) + 1) * len(reached)
            ends_in = sparse.csr_array(
                (np.ones(leaves.size), leaves.ravel(), starts),
                shape=(len(leaves), self.steps.shape[0]),
            )
            parts[start : start + _PATH_ROWS] = (ends_in @ self.steps).toarray()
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


@pickled_as("Background")
@dataclass(frozen=True, eq=False)
class Background:
    """The pool as a scorer sees it: means and counts, and no row.

    Attributes
    ----------
    table_means : ndarray of shape (n_coded,)
        The mean of each additive table.
    centre, variances : ndarray of shape (n_axes,)
        The pool's place and spread in the kernel's space.
    boosted_rows, forest_rows : ndarray of shape (n_trees, 32)
        The rows in each leaf.
    prior_mean : float
        The mean log-odds by the prior score alone.
    """

    table_means: Floats
    centre: Floats
    variances: Floats
    boosted_rows: Ints
    forest_rows: Ints
    prior_mean: float

    @classmethod
    def learn(cls, scorer: Blend, X: Floats) -> Self:
        """Summarise an encoded sample of the pool."""
        codes = scorer.bins.codes(X)
        points = scorer.kernel.points(codes)
        return cls(
            _looked_up(scorer, codes).mean(axis=0),
            points.mean(axis=0),
            points.var(axis=0),
            rows_per_leaf(scorer.boosted, codes),
            rows_per_leaf(scorer.forest, codes),
            float(scorer.fallback.alone(codes).mean()),
        )


class BlendParts:
    """Splits a scorer's log-odds, less `base`, among the user's columns.

    `owners` numbers the user's column behind each column that the scorer is given.
    """

    def __init__(self, scorer: Blend, background: Background, owners: Ints) -> None:
        self.scorer, self.background = scorer, background
        n_coded, kernel = len(scorer.bins.edges), scorer.kernel
        self._boosted = Paths.of(scorer.boosted, background.boosted_rows, n_coded)
        self._forest = Paths.of(scorer.forest, background.forest_rows, n_coded)
        # Every coded column is two halves, so a contrast goes half to each of its pair.
        halves = np.vstack(
            [np.column_stack([owners, owners]), owners[scorer.bins.pairs]]
        )
        self._to_users = _adding(np.arange(n_coded).repeat(2), halves.ravel(), 0.5)
        self._prior = int(owners[int(scorer.fallback.column)])
        self._from_axes = _adding(
            np.arange(kernel.columns.size), kernel.columns, 1.0, n_coded
        )
        away = ((background.centre - kernel.landmarks) ** 2 + background.variances).sum(
            1
        )
        self._usual_logs = -away / kernel.spread
        self._blended_base = float(
            scorer.additive.constant
            + background.table_means.sum()
            + np.exp(self._usual_logs) @ scorer.additive.heights
            + self._boosted.base
            + scorer.forest_weight * forest_log_odds(np.array(self._forest.base))
        )
        self.base = float(self._mixed(self._blended_base, background.prior_mean))

    @one_blas_thread()
    def __call__(self, X: Floats, added: Floats) -> Floats:
        """Return the parts of encoded rows, given what each user's column adds besides."""
        blocks = (slice(k, k + _BLOCK_ROWS) for k in range(0, len(X), _BLOCK_ROWS))
        return np.vstack([self._of_block(X[block], added[block]) for block in blocks])

    def _of_block(self, X: Floats, added: Floats) -> Floats:
        scorer = self.scorer
        codes = scorer.bins.codes(X)
        direct = (
            _looked_up(scorer, codes)
            - self.background.table_means
            + self._of_kernel(codes) @ self._from_axes
            + self._boosted.parts(codes)
        )
        votes = through(
            lambda share: forest_log_odds(share.clip(0, 1)),
            self._forest.base,
            self._forest.parts(codes) @ self._to_users,
        )
        parts = direct @ self._to_users + scorer.forest_weight * votes + added
        return parts if scorer.fallback.share == 0 else self._with_prior(parts, codes)

    def _of_kernel(self, codes: Ints) -> Floats:
        """Share each bump's change among the axes as they share that of its logarithm."""
        kernel, usual = self.scorer.kernel, self.background
        points = kernel.points(codes)
        logs = squared_distances(points, kernel.landmarks) / -kernel.spread
        # The change in each bump for a unit change in its logarithm.
        rates = np.exp(np.maximum(logs, self._usual_logs)) * exprel(
            -np.abs(logs - self._usual_logs)
        )
        rates *= self.scorer.additive.heights
        moves = points - usual.centre
        toward = 2 * moves * (rates @ (kernel.landmarks - usual.centre))
        outward = (moves**2 - usual.variances) * rates.sum(axis=1, keepdims=True)
        return np.asarray((toward - outward) / kernel.spread)

    def _with_prior(self, parts: Floats, codes: Ints) -> Floats:
        """Give the blend and the prior score's own model their two Shapley values."""
        own, usual = self.scorer.fallback.alone(codes), self.background.prior_mean
        base, mixed = self._blended_base, self._mixed
        shared = through(lambda b: (mixed(b, own) + mixed(b, usual)) / 2, base, parts)
        for blended in (base, base + parts.sum(axis=1)):
            shared[:, self._prior] += (mixed(blended, own) - mixed(blended, usual)) / 2
        return shared

    def _mixed(self, blended: Floats | float, own: Floats | float) -> Floats:
        return self.scorer.fallback.mixed(np.asarray(blended), np.asarray(own))


def _looked_up(scorer: Blend, codes: Ints) -> Floats:
    return np.take_along_axis(scorer.additive.tables.T, codes, axis=0)


def _adding(
    sources: Ints, targets: Ints, weight: float, width: int | None = None
) -> sparse.csr_array:
    """Return the matrix that adds each source column to its target."""
    shape = None if width is None else (sources.size, width)
    return sparse.csr_array((np.full(sources.size, weight), (sources, targets)), shape)
