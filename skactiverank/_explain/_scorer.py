"""The default scorer's log-odds, column by column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import exprel

from skactiverank._arrays import Floats, Ints
from skactiverank._explain._paths import Paths, rows_per_leaf
from skactiverank._explain._sharing import through
from skactiverank._pickling import pickled_as
from skactiverank._scorer import Blend
from skactiverank._scorer._ensembles import forest_log_odds
from skactiverank._scorer._kernel import squared_distances
from skactiverank._scorer._threads import one_blas_thread

# A row takes several numbers for each landmark, however few its columns are.
_BLOCK_ROWS = 2048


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
    def __call__(self, X: Floats) -> Floats:
        """Return the parts of encoded rows."""
        starts = range(0, len(X), _BLOCK_ROWS)
        return np.vstack([self._of_block(X[k : k + _BLOCK_ROWS]) for k in starts])

    def _of_block(self, X: Floats) -> Floats:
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
        parts = direct @ self._to_users + scorer.forest_weight * votes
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
