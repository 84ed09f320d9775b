"""The fitted scorer: a blend of a logistic model, a forest and boosted trees."""

from dataclasses import dataclass

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._pickling import pickled_as
from skactiverank._scorer._additive import Additive
from skactiverank._scorer._bins import Bins
from skactiverank._scorer._ensembles import forest_log_odds
from skactiverank._scorer._fallback import Fallback
from skactiverank._scorer._kernel import Kernel
from skactiverank._scorer._threads import one_blas_thread
from skactiverank._scorer._trees import Trees

_CHUNK_ROWS = 50_000


@pickled_as("Blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """A model of the log-odds of an event, made of plain arrays.

    Attributes
    ----------
    bins, kernel
        As in `Features`.
    additive, boosted
        Terms of the log-odds, with their weights in the blend folded in.
    forest, forest_weight
        Trees that add up to a mean vote, and the weight of its log-odds.
    fallback
        Mixes in the user's own score, if any.
    """

    bins: Bins
    kernel: Kernel
    additive: Additive
    boosted: Trees
    forest: Trees
    forest_weight: Floats
    fallback: Fallback

    def log_odds(self, X: Floats) -> Floats:
        """Return each row's log-odds of being an event.

        Parameters
        ----------
        X : ndarray of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)
            Finite, and the same to the last bit whatever the other rows are.
        """
        log_odds = np.empty(len(X))
        for start in range(0, len(X), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            log_odds[chunk] = self.coded_log_odds(self.bins.codes(X[chunk]))
        return log_odds

    @one_blas_thread()
    def coded_log_odds(self, codes: Ints) -> Floats:
        """Return `log_odds` of rows that `bins` has already coded."""
        blended = (
            self.additive.total(codes, self.kernel)
            + self.boosted.total(codes)
            + self.forest_weight * forest_log_odds(self.forest.total(codes))
        )
        return self.fallback.mix(codes, blended)
