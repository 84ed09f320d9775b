"""Random generators derived from one seed, so that none has to be stored."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """What a generator is for. Stored campaigns rely on these numbers."""

    SIMULATED_LABELS = 0
    POLICY = 1
    FEATURES = 2
    SCORER = 3
    SET_ASIDE = 4
    BATCH = 5
    DECK = 6
    ESTIMATE = 7
    REHEARSAL = 8
    DASK_SAMPLE = 10
    FOLDS = 11
    PRESUMED = 12

    def generator(self, seed: int, *step: int) -> np.random.Generator:
        """Return this stream's generator for a seed and, if given, one step of it."""
        return np.random.default_rng([seed, int(self), *step])
