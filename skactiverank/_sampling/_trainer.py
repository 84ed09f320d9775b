"""Fitting a scorer, ours or the user's, on labelled rows of the pool."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._ranking import DefaultModel, Model, UserModel
from skactiverank._scorer import fit_scorer
from skactiverank._streams import Stream
from skactiverank._study import LabelledRows, Pool, Settings

_REHEARSAL_ROWS = 100
# Early on, classifiers that cross-validate inside or need neighbours may refuse to
# work. Our scorer then chooses the rows.
_FEW_OF_A_CLASS = 10


@dataclass(frozen=True)
class ScorerTrainer:
    """Fits the user's `estimator`, or our scorer if that is None."""

    estimator: Any
    n_jobs: int | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return the trainer that the settings ask for."""
        return cls(settings.estimator, settings.n_jobs)

    def check(self, pool: Pool) -> None:
        """Say what our scorer will not see, or try the user's, before labels are bought."""
        if self.estimator is None:
            pool.schema.warn_of_losses()
        else:
            self._rehearse(pool)

    def fit(self, pool: Pool, known: LabelledRows, final: bool) -> Model | None:
        """Fit a scorer, or return None while the labels hold one class."""
        if known.n_rarer == 0:
            return None
        rng = Stream.SCORER.generator(pool.seed, known.y.size)
        if self.estimator is not None:
            try:
                seed = int(rng.integers(2**31))
                rows = pool.table.take(known.rows)
                model = UserModel.fit(self.estimator, rows, known.y, seed)
                model.decision_function(rows.take(slice(0, 1)))
                return model
            except ValueError:
                early = (
                    known.n_rarer < _FEW_OF_A_CLASS or known.y.size < _REHEARSAL_ROWS
                )
                if final or not early:
                    raise
        X = pool.encode(known.rows)
        scorer = fit_scorer(
            pool.features, X, known.y, rng, final=final, n_jobs=self.n_jobs
        )
        return DefaultModel(pool.schema, scorer)

    def _rehearse(self, pool: Pool) -> None:
        """Fit on made-up labels and score the pool, so that failing costs no label."""
        estimator = self.estimator
        if not hasattr(estimator, "fit") or not (
            hasattr(estimator, "predict_proba")
            or hasattr(estimator, "decision_function")
        ):
            raise TypeError(
                "estimator must be a classifier with fit, and predict_proba or "
                f"decision_function; got {estimator!r}."
            )
        rows = Stream.REHEARSAL.generator(pool.seed).choice(
            pool.n_rows, _REHEARSAL_ROWS, replace=pool.n_rows < _REHEARSAL_ROWS
        )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                y = np.arange(rows.size) % 2
                model = UserModel.fit(estimator, pool.table.take(rows), y, 0)
                model.decision_function(pool.table)
        except Exception as error:
            raise ValueError(
                f"The estimator failed when fitted on {rows.size} rows of X and asked to "
                "score the rest, so no label was bought. It gets X as you passed it: put "
                "it in a pipeline that handles missing values, text and unseen categories, "
                f"or leave estimator=None. It said: {error}"
            ) from error
