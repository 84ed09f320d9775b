"""The prediction methods of a fitted ranker."""

import os
import warnings
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skactiverank._base._arguments import check_count, check_flag
from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._pickling import PlainState
from skactiverank._models._model_file import Record, SavedModel, write_model
from skactiverank._models._ranking import Ranking
from skactiverank._rankers._dask import (
    lazy_listing,
    lazy_on_dask,
    on_partitions,
    scores_beside,
)
from skactiverank._study._sampler import Result
from skactiverank._tables._drift import Tally
from skactiverank._tables._source import Table, as_table, is_dask
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import plain

_MOST_LISTED = 10


class Predictor(PlainState, ClassifierMixin, BaseEstimator):
    """Shows a `Ranking` as a scikit-learn binary classifier."""

    _ranking: Ranking
    n_labels_: int
    stop_reason_: str | None

    def _adopt(self, result: Result) -> None:
        """Set the fitted attributes."""
        self._ranking = result.findings.ranking
        self.classes_ = result.classes
        self._event_is_second = bool(plain(self.classes_[1]) == result.event)

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        table = as_table(X)
        table.note_columns(self, reset=False)
        profile = self._ranking.profile
        if misfits := [] if profile is None else profile.misfits(table):
            n_more = len(misfits) - _MOST_LISTED
            more = f"; and {n_more} more" if n_more > 0 else ""
            warnings.warn(
                "These rows are unlike the pool, so their scores may be wrong. Check how "
                f"they were saved: {'; '.join(misfits[:_MOST_LISTED])}{more}.",
                RankingWarning,
                stacklevel=2,
            )
        return table

    @lazy_on_dask(lambda _: np.empty(0))
    def _event_log_odds(self, X: Any) -> Floats:
        table = self._table(X)
        return self._ranking.log_odds(table)

    @lazy_on_dask(lambda _: np.empty(0))
    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of `classes_[1]`.

        That is scikit-learn's rule. Where `classes_[1]` is not the event, as with
        "bad" and "good", these scores run against `predict_rank`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        log_odds = self._event_log_odds(X)
        return log_odds if self._event_is_second else -log_odds

    @lazy_on_dask(lambda _: np.empty((0, 2)))
    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, calibrated to the pool.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            In the order of `classes_`.
        """
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    @lazy_on_dask(lambda ranker: ranker.classes_[:0])
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the more likely class.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    @lazy_on_dask(
        lambda _, pct=False: np.empty(0, float if check_flag("pct", pct) else np.int64)
    )
    def predict_rank(self, X: Any, pct: bool = False) -> Ints | Floats:
        """Return 1 plus the number of pool rows that are more likely to be the event.

        Ties share a rank, and a row's rank does not depend on the other rows of X.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.
        pct : bool, default=False
            Whether to divide by the size of the pool, so that 0.01 is the top 1%.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        log_odds = self._event_log_odds(X)
        ranks = self._ranking.rank(log_odds)
        if check_flag("pct", pct):
            return np.minimum(ranks / self._ranking.n_pool_rows, 1.0)
        return ranks

    def explain(self, X: Any, top: int | None = 4) -> pd.DataFrame:
        """Return the reasons for each row's score, in the columns of X.

        A contribution is how far a column moves the row's log-odds of the event from
        the pool's mean. All of a row's contributions add up to that distance, and none
        depends on the other rows of X. They describe the model, not causes.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns. A Dask frame gives a lazy result, after one
            pass to count its rows.
        top : int or None, default=4
            The most reasons to give for each row. Only a column that raises the risk is
            one, so a safe row may have none. None gives every column, whatever its sign.

        Returns
        -------
        pandas.DataFrame
            `row`, the position in X; `reason`, which is 1 for the column that raises
            the risk most; that `column`; its `value`; and its `contribution`.

        Raises
        ------
        ValueError
            If your own estimator or partition gives the scores.

        Examples
        --------
        >>> from skactiverank import ActiveBipartiteRanker, datasets
        >>> X, y = datasets.make_credit(2000, random_state=0)
        >>> ranker = ActiveBipartiteRanker(budget=500, random_state=0).fit(X, y)
        >>> applicant = X[:1].assign(late_payments=5)
        >>> ranker.explain(applicant, top=1)[["row", "reason", "column", "value"]]
           row  reason         column value
        0    0       1  late_payments     5
        """
        top = None if top is None else check_count("top", top)
        if is_dask(X):
            return lazy_listing(partial(copy(self).explain, top=top), X)
        table = self._table(X)
        return self._ranking.explain(table, top)

    def stability(self, X: Any) -> pd.DataFrame:
        """Return how far the score and each column have moved from the pool.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Later rows with the pool's columns. A Dask frame is counted at once.

        Returns
        -------
        pandas.DataFrame
            A first row `(score)`, then one for each column. `psi` is the population
            stability index. `missing` and `missing_in_pool` are shares of the rows. So
            is `unseen`, for categories that were rare or absent in the pool, beyond the
            share to expect. `verdict` is "stable" under 0.1, "shifting" under 0.25 and
            "moved" from there; or "too few rows", where chance alone could have given so
            high an index.

        Examples
        --------
        >>> from skactiverank import PassiveRanker, datasets
        >>> X, y = datasets.make_credit(3000, random_state=0)
        >>> ranker = PassiveRanker(budget=100, random_state=0).fit(X[:2000], y[:2000])
        >>> later = X[2000:].assign(age=X["age"] + 10)
        >>> ranker.stability(later).loc[["age", "income"], "verdict"].tolist()
        ['moved', 'stable']
        """
        check_is_fitted(self)
        parts = on_partitions(self._tally, X) if is_dask(X) else [self._tally(X)]
        return self._ranking.stability(parts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `skactiverank.load` reads from now on.

        The file holds no code, id or row of the pool, and no category or word that under
        five rows hold. It does not grow with the pool.
        It appears whole or not at all, and replaces any file but a campaign.

        Parameters
        ----------
        path : str or path
            The file to write.

        Raises
        ------
        ValueError
            If your own estimator or partition gives the scores. Use pickle for those.
        """
        write_model(self._saved(), Path(path), overwrite=True)

    def _saved(self) -> SavedModel:
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        optional = ("goal_", "estimate_", "certificate_", "cells_")
        results = (getattr(self, name, None) for name in optional)
        return SavedModel(
            self._ranking,
            self.classes_,
            self._event_is_second,
            self.n_features_in_,
            None if names is None else names.tolist(),
            Record(self.n_labels_, self.stop_reason_, *results),
        )

    def _tally(self, X: Any) -> list[Tally]:
        # No warning of unlike rows: that is the very question.
        (table := as_table(X)).note_columns(self, reset=False)
        return self._ranking.tally(table)

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the ROC AUC on labelled rows.

        Use rows that were sampled at random and not trained on. On the labels that
        `fit` bought, the result means nothing.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.
        y : array-like of shape (n_rows,)
            Their labels.
        sample_weight : array-like of shape (n_rows,), optional
            Their weights.

        Returns
        -------
        float
        """
        log_odds, y, sample_weight = scores_beside(
            self._event_log_odds, X, y=y, sample_weight=sample_weight
        )
        y = self._is_event(y)
        return float(metrics.roc_auc_score(y, log_odds, sample_weight=sample_weight))

    def roc_curve(self, X: Any, y: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Return the ROC curve for the event, on labelled rows as for `score`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.
        y : array-like of shape (n_rows,)
            Their labels.

        Returns
        -------
        fpr, tpr, thresholds : ndarray
            The thresholds are log-odds of the event.
        """
        log_odds, y = scores_beside(self._event_log_odds, X, y=y)
        fpr, tpr, thresholds = metrics.roc_curve(self._is_event(y), log_odds)
        return fpr, tpr, thresholds

    def _is_event(self, y: ArrayLike) -> Bools:
        labels = pd.Series(np.asarray(y).ravel(), dtype=object)
        first, second = (labels.eq(plain(c)).to_numpy() for c in self.classes_)
        if not (known := first | second).all():
            raise ValueError(
                f"y holds {labels[~known].iloc[0]!r}, which is not one of the classes "
                f"{self.classes_.tolist()}. Leave out rows that have no label."
            )
        return np.asarray(second if self._event_is_second else first)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags


def ranking_of(ranker: Predictor) -> Ranking:
    """Return the ranking behind a fitted ranker."""
    check_is_fitted(ranker)
    return ranker._ranking


def saved_form(ranker: Predictor) -> SavedModel:
    """Return what `save` would write."""
    return ranker._saved()


def event_of(ranker: Predictor) -> Any:
    """Return the class that a fitted ranker's ranks point at."""
    return ranker.classes_[int(ranker._event_is_second)]


def checked_table(ranker: Predictor, X: Any) -> Table:
    """Return X as a table, if it has the columns that the ranker was fitted on."""
    return ranker._table(X)
