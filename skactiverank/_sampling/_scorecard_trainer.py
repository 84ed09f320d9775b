"""Fitting a scorecard on labelled rows, with bins that come from the whole pool."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from skactiverank._arrays import Floats
from skactiverank._scorecard import Layout, Scorecard, ScorecardModel, fit_card
from skactiverank._scorer import make_folds
from skactiverank._streams import Stream
from skactiverank._study import LabelledRows, Pool
from skactiverank.oracles._classes import plain


@dataclass(frozen=True)
class ScorecardTrainer:
    """Fits cards for one pool."""

    pool: Pool
    layout: Layout

    @classmethod
    def of(cls, scorecard: Scorecard, pool: Pool) -> Self:
        """Bin the pool, and refuse constraints that do not fit it."""
        return cls(pool, Layout.learn(pool.table, scorecard.monotonic_cst, pool.schema))

    @classmethod
    def check(cls, scorecard: Scorecard, pool: Pool, event: Any) -> None:
        """Refuse what would go wrong later, and say what the card will not see."""
        if scorecard.pos_label is not None and plain(scorecard.pos_label) != event:
            raise ValueError(
                f"The scorecard's pos_label is {scorecard.pos_label!r}, but the ranker's "
                f"event is {event!r}. Set pos_label on the ranker alone."
            )
        layout = cls.of(scorecard, pool).layout
        if layout.left_out and not layout.characteristics:
            raise ValueError(
                "A scorecard can bin no column of X, so no label was bought. Add numbers "
                "or categories, or use the default scorer, which reads text and vectors."
            )
        layout.warn_of_losses()

    def fit(self, known: LabelledRows) -> ScorecardModel:
        """Fit on these labels and the earlier ones, which together hold both classes."""
        pool, table = self.pool, self.pool.table
        slots = self.layout.slots(pool.training_table(known.rows))
        signs = self.layout.signs
        named = isinstance(table.data, pd.DataFrame) and not isinstance(
            table.raw, np.ndarray
        )
        return ScorecardModel(
            fit_card(self.layout, slots, pool.training_labels(known.y)),
            signs=[signs.get(j, 0) for j in range(table.n_columns)],
            names=[table.name(j) for j in range(table.n_columns)],
            named=named and all(isinstance(name, str) for name in table.data.columns),
        )

    def held_out(self, known: LabelledRows, n_folds: int) -> Floats | None:
        """Score each fold by a card fitted without it; None if one holds a whole class."""
        pool, scores = self.pool, np.empty(known.y.size)
        if known.y.size < 2:
            return None
        rng = Stream.FOLDS.generator(pool.seed, known.y.size)
        folds = make_folds(known.y, pool.groups_among(known.rows), n_folds, rng)
        for held in (folds == fold for fold in np.unique(folds)):
            if not pool.can_train(known.y[~held]):
                return None
            model = self.fit(known.where(~held))
            scores[held] = model.decision_function(pool.table.take(known.rows[held]))
        return scores
