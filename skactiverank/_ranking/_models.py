"""The scorer behind learned cells, ours or the user's, behind one interface."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.base import clone

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate import Calibration
from skactiverank._ranking._squeeze import EXTREME, squeeze
from skactiverank._scorecard import ScorecardModel
from skactiverank._scorer import Scorer
from skactiverank._table import Schema, Table, as_table

# Matrix products round differently for different batch shapes. Dropping the last
# digits keeps a row's cell and rank independent of the rows scored with it.
_DECIMALS = 9


class _OwnModel:
    """A scorer that users may be handed as `estimator_`."""

    def __repr__(self) -> str:
        return "DefaultModel()"

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the event for each row."""
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of no event and of the event."""
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])


@dataclass(frozen=True, repr=False)
class DefaultModel(_OwnModel):
    """The library's own fitted scorer. Its outputs point at the event."""

    schema: Schema
    scorer: Scorer

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the event for each row."""
        scores = as_table(X).map_chunks(
            lambda chunk: self.scorer.log_odds(self.schema.encode(chunk))
        )
        return scores.round(_DECIMALS)

    def of_codes(self, codes: Ints) -> Floats:
        """Return the same for rows that are already in the scorer's codes."""
        return self.scorer.coded_log_odds(codes).round(_DECIMALS)


@dataclass(frozen=True)
class UserModel:
    """A user's classifier, fitted on raw rows with 1 for the event."""

    estimator: Any
    n_labels: int
    event_column: int = 1
    """Which of its two classes is the event."""

    @classmethod
    def fit(
        cls, estimator: Any, rows: Table, y: Ints, seed: int, event: Any
    ) -> "UserModel":
        """Fit a copy, seeded wherever the user left a `random_state` open."""
        column, estimator = event_column(estimator, event), clone(estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        estimator.fit(rows.raw, y)
        return cls(estimator, y.size, column)

    def decision_function(self, X: Any) -> Floats:
        """Return scores on roughly the scale of log-odds."""
        return as_table(X).map_chunks(self._log_odds).round(_DECIMALS)

    def _log_odds(self, chunk: Table) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            # Half a label of doubt keeps a forest's exact 0 and 1 finite.
            doubt = 0.5 / self.n_labels
            chance = np.asarray(self.estimator.predict_proba(chunk.raw), float)[
                :, self.event_column
            ]
            scores = logit((chance + doubt) / (1 + 2 * doubt))
        else:
            margin = np.asarray(self.estimator.decision_function(chunk.raw), float)
            scores = 4 * np.arcsinh(margin.reshape(chunk.n_rows) / 4)
            scores = scores if self.event_column == 1 else -scores
        if not np.isfinite(scores).all():
            raise ValueError(
                f"{self.estimator!r} gave scores that are NaN or infinite."
            )
        return np.asarray(scores)


@dataclass(frozen=True, repr=False)
class CalibratedModel(_OwnModel):
    """A scorer whose log-odds are brought to the pool's event rates, in the same order."""

    model: "Model"
    calibration: Calibration

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the event for each row."""
        return self.calibrated(self.model.decision_function(X))

    def calibrated(self, scores: Floats) -> Floats:
        """Return what becomes of some of the scorer's log-odds."""
        return squeeze(self.calibration(scores), -EXTREME, EXTREME)


Model = DefaultModel | UserModel | ScorecardModel | CalibratedModel


def event_column(estimator: Any, event: Any) -> int:
    """Return which of the estimator's classes will be the event.

    That is the second, unless it keeps its own classes, as a `FrozenEstimator` does.
    """
    classes = np.asarray(getattr(clone(estimator), "classes_", [])).tolist()
    if len(classes) == 2 and event in classes:
        return int(classes.index(event))
    if classes in ([], [0, 1]):
        return 1
    raise ValueError(
        f"The estimator is already fitted, on the classes {classes}, but the event is "
        f"{event!r}. Set pos_label to one of two classes, or pass an unfitted estimator."
    )
