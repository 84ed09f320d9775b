"""The user's own classifier as a ranker's scorer."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.base import clone

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._models._default_scorer import DefaultScorer
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorecard._estimator import refuse_wrapped_scorecard
from skactiverank._models._scorers import DECIMALS, Fit, Scorer, Trainer, register
from skactiverank._tables._source import Table, as_table
from skactiverank.exceptions import CampaignError

_REHEARSAL_ROWS = 100
# Early on, classifiers that cross-validate inside or need neighbours may refuse to
# work. The default scorer then chooses the rows.
_FEW_OF_A_CLASS = 10


@register
@dataclass(frozen=True, repr=False)
class OwnScorer(Scorer):
    """A user's classifier, fitted on raw rows with 1 for the event."""

    estimator: Any
    n_labels: int
    event_column: int = 1
    """Which of its two classes is the event."""
    kind = "own"
    is_code = True

    @classmethod
    def check(cls, trainer: Trainer, pool: Pool) -> None:
        refuse_wrapped_scorecard(trainer.estimator)
        _rehearsed(trainer, pool.table, pool.seed)

    @classmethod
    def fit(cls, trainer: Trainer, pool: Pool, known: LabelledRows, final: bool) -> Fit:
        rows, y = pool.training_table(known.rows), pool.training_labels(known.y)
        seed = Stream.SCORER.generator(pool.seed, known.y.size).integers(2**31)
        try:
            scorer = cls._on(trainer, rows, y, int(seed))
            scorer.decision_function(rows.take(slice(0, 1)))
        except ValueError:
            n_rarer = min(y.sum(), y.size - y.sum())
            if final or (n_rarer >= _FEW_OF_A_CLASS and y.size >= _REHEARSAL_ROWS):
                raise
            return DefaultScorer.fit(trainer, pool, known, final)
        return Fit(scorer)

    @classmethod
    def _on(cls, trainer: Trainer, rows: Table, y: Ints, seed: int) -> Self:
        """Fit a copy, seeded wherever the user left a `random_state` open."""
        column, estimator = _event_column(trainer), clone(trainer.estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        estimator.fit(rows.raw, y)
        return cls(estimator, y.size, column)

    def decision_function(self, X: Any) -> Floats:
        return as_table(X).map_chunks(self._log_odds).round(DECIMALS)

    def shown(self, classes: NDArray[Any], event: Any) -> Any:
        return self.estimator

    def _log_odds(self, chunk: Table) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            # Half a label of doubt keeps a forest's exact 0 and 1 finite.
            doubt = 0.5 / self.n_labels
            chances = np.asarray(self.estimator.predict_proba(chunk.raw), float)
            scores = logit((chances[:, self.event_column] + doubt) / (1 + 2 * doubt))
        else:
            margin = np.asarray(self.estimator.decision_function(chunk.raw), float)
            scores = 4 * np.arcsinh(margin.reshape(chunk.n_rows) / 4)
            scores = scores if self.event_column == 1 else -scores
        if not np.isfinite(scores).all():
            raise ValueError(
                f"{self.estimator!r} gave scores that are NaN or infinite."
            )
        return np.asarray(scores)


def trial_scores(trainer: Trainer, pool: Pool) -> Floats:
    """Return a few scores from a fit on made-up labels, by which it is known again."""
    return _rehearsed(trainer, pool.table.take(slice(0, _REHEARSAL_ROWS)), pool.seed)


def another_scorer(what_it_fails_to_do: str) -> CampaignError:
    """Return the error for a campaign that is opened with the wrong estimator."""
    return CampaignError(
        "This is not the estimator that the campaign was made with: it does not give the "
        f"{what_it_fails_to_do}. Pass the same one, with the same settings. To change it, "
        "start a new campaign with these labels, which `skactiverank labels` writes out."
    )


def _rehearsed(trainer: Trainer, table: Table, seed: int) -> Floats:
    """Fit on made-up labels and score a table, so that failing costs no label."""
    estimator = trainer.estimator
    scores = hasattr(estimator, "predict_proba") or hasattr(
        estimator, "decision_function"
    )
    if not hasattr(estimator, "fit") or not scores:
        raise TypeError(
            "estimator must be a classifier with fit, and predict_proba or "
            f"decision_function; got {estimator!r}."
        )
    _event_column(trainer)
    rows = Stream.REHEARSAL.generator(seed).choice(
        table.n_rows, _REHEARSAL_ROWS, replace=table.n_rows < _REHEARSAL_ROWS
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Unequal classes, or class weights would not show in the scores.
            y = np.arange(rows.size) % 5 % 2
            return OwnScorer._on(trainer, table.take(rows), y, 0).decision_function(
                table
            )
    except Exception as error:
        raise ValueError(
            f"The estimator failed when fitted on {rows.size} rows of X and asked to "
            "score the rest, so no label was bought. It gets X as you passed it: put "
            "it in a pipeline that handles missing values, text and unseen categories, "
            f"or leave estimator=None. It said: {error}"
        ) from error


def _event_column(trainer: Trainer) -> int:
    """Return which of the estimator's classes will be the event.

    That is the second, unless it keeps its own classes, as a `FrozenEstimator` does.
    """
    classes = np.asarray(getattr(clone(trainer.estimator), "classes_", [])).tolist()
    if len(classes) == 2 and trainer.event in classes:
        return int(classes.index(trainer.event))
    if classes in ([], [0, 1]):
        return 1
    raise ValueError(
        f"The estimator is already fitted, on the classes {classes}, but the event is "
        f"{trainer.event!r}. Set pos_label to one of two classes, or pass an unfitted "
        "estimator."
    )
