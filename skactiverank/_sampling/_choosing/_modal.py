"""The choice of rows by one of modAL's strategies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._arrays import Ints
from skactiverank._ranking import Scorer
from skactiverank._study import Pool


@dataclass(frozen=True)
class ModalStrategy:
    """Calls one of modAL's functions on a plain classifier.

    Its `ActiveLearner` class does not work with current scikit-learn.
    """

    query: Callable[..., Any]

    @classmethod
    def uncertainty(cls) -> Self:
        """Return modAL's uncertainty sampling."""
        try:
            from modAL.uncertainty import uncertainty_sampling
        except ImportError as error:
            raise ImportError(
                "UncertaintySamplingRanker needs modAL. Install skactiverank with the "
                "extra `modal`, or run `pip install modAL-python`. The package named "
                "`modAL` is an unrelated project."
            ) from error
        return cls(uncertainty_sampling)

    def choose(
        self,
        pool: Pool,
        model: Scorer | None,
        free: Ints,
        n: int,
        rng: np.random.Generator,
    ) -> Ints:
        """Return n of the free rows; with no model yet, at random."""
        # Among tied rows modAL takes a contiguous block, which shuffling makes random.
        free = rng.permutation(free)
        if model is None or n == free.size:
            return free[:n]
        classifier = model.shown(np.arange(2), 1)
        with _global_seed(int(rng.integers(2**31))):
            answer = self.query(classifier, pool.table.take(free).raw, n_instances=n)
        picks = np.asarray(answer[0] if isinstance(answer, tuple) else answer)
        if picks.shape != (n,) or np.intersect1d(picks, np.arange(free.size)).size != n:
            raise ValueError(f"query_strategy must return {n} distinct positions in X.")
        return free[picks]


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Seed the global state that modAL breaks ties with, and put it back after."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
