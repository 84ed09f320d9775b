"""The scorecard as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from skactiverank._base._arguments import check_count
from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import PlainState, public
from skactiverank._models._model_file import Record, SavedModel, write_model
from skactiverank._models._parts import list_reasons
from skactiverank._models._ranking import PoolScores, Ranking
from skactiverank._models._reasons import Baseline
from skactiverank._models._rules import ByScore
from skactiverank._models._scorecard._card import Card
from skactiverank._models._scorecard._fit import fit_card
from skactiverank._models._scorecard._layout import Layout
from skactiverank._models._scorecard._points import Scale, points_table
from skactiverank._models._scorecard._settings import Settings
from skactiverank._models._scorecard._sql import select
from skactiverank._models._scorers import Scorer, kind_for
from skactiverank._tables._columns import (
    Column,
    factorized,
    find_levels,
    refuse_ambiguous,
)
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table, as_table, refuse_other_order
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import Classes, plain

# In standard errors. A right constraint on an idle column passes it once in 4,000 fits.
_CLEARLY = 3.5
_LIGHT_WEIGHT = 0.1
_HEAVY_QUANTILE = 0.99


def objections(
    card: Card,
    signs: Mapping[int, int],
    table: Table,
    y: Ints,
    weights: Floats | None = None,
) -> Iterator[str]:
    """Name each constrained column whose trend, given the others, runs the other way."""
    if not signs:
        return
    parts = card.contributions(table)
    log_odds = card.intercept + parts.sum(axis=1)
    weights = np.ones(y.size) if weights is None else weights
    used = {part.column.position: part for part in card.characteristics}
    for position, sign in signs.items():
        name, values = table.name(position), table.column(position)
        part = used.get(position)
        column = part.column if part else Column.learn(position, name, values)
        numbers = pd.Series(column.encode(values))
        if part:
            numbers[part.slots(values) >= part.n_ordered] = np.nan
        ranks = numbers.rank() if column.kind != "category" else numbers * np.nan
        if not (known := ranks.notna().to_numpy()).any():
            continue
        p = expit(log_odds - parts[:, position])[known]
        centred, w = ranks[known].to_numpy(), weights[known]
        centred = w * (centred - np.average(centred, weights=w))
        pull, noise = centred @ (y[known] - p), np.sqrt(centred**2 @ (p * (1 - p)))
        if sign * pull < -_CLEARLY * noise:
            allowed, seen = ("rise", "falls") if sign > 0 else ("fall", "rises")
            yield (
                f"The risk may only {allowed} with {name!r}, but in the labels it clearly "
                f"{seen}, so the column earns few points or none. Check its direction."
            )


@public("skactiverank")
class Scorecard(PlainState, ClassifierMixin, BaseEstimator):
    """A binned, additive model of an event, which reads as a table of points.

    It takes raw tables of numbers, categories, booleans and dates, with missing values.
    Columns of free text or of vectors are left out, with a warning. Use it alone, or as
    a ranker's `estimator`.

    Parameters
    ----------
    monotonic_cst : dict or array-like of shape (n_columns,), optional
        1 where the risk of the event may only rise with a column, -1 where it may only
        fall, and 0 where it is free. A dict's keys are names or positions. Missing values
        are outside the order.
    special_values : dict, optional
        For a column, the codes that stand for no amount, such as `[-9999, -8888]`. Each
        has a bin of its own, outside the order and any constraint. They may be numbers,
        words, days or categories. In other columns, common numbers that lie far from the
        rest are found.
    bins : dict, optional
        For a column, rising edges such as `[25, 40]`, or groups such as
        `[["own"], ["rent", "other"]]`. They are kept as given. A value on an edge is in
        the bin above, and the categories of no group share a bin.
    max_columns : int, optional
        The most columns that the card may use. It keeps those that together say most.
    pos_label : int, str or bool, optional
        The event, such as "bad". Constraints, points and SQL all refer to it. By default
        it is the greater class, with a warning from each of those unless the labels are
        0/1, -1/1 or booleans. In a ranker it is the ranker's event.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    event_ : int, str or bool
        The class that is the event.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns' names are all text.

    Examples
    --------
    >>> from skactiverank import datasets
    >>> X, y = datasets.make_credit(600, random_state=0)
    >>> card = Scorecard(monotonic_cst={"utilisation": 1}).fit(X, y)
    >>> points = card.points().query("column == 'utilisation' and bin != 'missing'")
    >>> points["points"].is_monotonic_decreasing
    True
    >>> short = Scorecard(bins={"utilisation": [0.3, 0.7]}, max_columns=2).fit(X, y)
    >>> short.points().query("column == 'utilisation'")["bin"].tolist()
    ['< 0.3', '[0.3, 0.7)', '>= 0.7', 'missing']
    """

    _card: Card
    _ranking: Ranking

    def __init__(
        self,
        monotonic_cst: Any = None,
        *,
        special_values: Any = None,
        bins: Any = None,
        max_columns: int | None = None,
        pos_label: Any = None,
    ) -> None:
        self.monotonic_cst = monotonic_cst
        self.special_values = special_values
        self.bins = bins
        self.max_columns = max_columns
        self.pos_label = pos_label

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the bins and their points.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
            Two classes, and no missing label.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows each stands for, in the bins, the points and the counts. A
            weight of 2 is the row twice, and 0 leaves it out.

        Returns
        -------
        Scorecard
        """
        table = as_table(X)
        labels = _checked_labels(y, table)
        refuse_other_order(table, y=y, sample_weight=sample_weight)
        weights = _checked_weights(sample_weight, labels)
        rows = table if weights.all() else table.take(np.flatnonzero(weights))
        labels, weights = labels[weights > 0], weights[weights > 0]
        classes = Classes(np.unique(labels), self.pos_label, guess_event=True)
        settings, schema = Settings.read(self, rows), Schema.learn(rows)
        layout = Layout.learn(rows, settings, schema, weights)
        refuse_ambiguous(layout.columns)
        layout.check()
        is_event = (labels == classes.event).astype(np.intp)
        self._card = fit_card(layout, layout.slots(rows), is_event, weights)
        # The scorer's own file imports this one, so it is found by its registration.
        kind: Any = kind_for(self)
        scorer = kind.of(self._card, settings, table)
        self._ranking = _ranking_by(scorer, rows, schema, weights)
        table.note_columns(self, reset=True)
        self.classes_, self.event_ = np.unique(labels), classes.event
        if self.monotonic_cst is not None:
            self._warn_if_guessed()
        for doubt in objections(self._card, settings.signs, rows, is_event, weights):
            warnings.warn(doubt, RankingWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of `classes_[1]`, whether or not that is the event.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        card, table = card_of(self), self._table(X)
        _warn_of_respelling(card, table)
        log_odds = card.log_odds(table)
        return log_odds if plain(self.classes_[1]) == self.event_ else -log_odds

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, 2)
            In the order of `classes_`.
        """
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the more likely class.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def points(
        self,
        pdo: float = 20,
        base_points: float = 600,
        base_odds: float = 50,
        *,
        decimals: int | None = None,
    ) -> pd.DataFrame:
        """Return the points of each bin. Higher is safer.

        A row's score is the points of "(base)" plus those of its bin in each column. That
        is `base_points + pdo * log2(odds / base_odds)`, with the odds against `event_`.

        Parameters
        ----------
        pdo : float, default=20
            The points that double the odds.
        base_points : float, default=600
            The score at the base odds.
        base_odds : float, default=50
            So many non-events to one event.
        decimals : int, optional
            Round each bin's points to so many decimals. With 0 they are integers.

        Returns
        -------
        pandas.DataFrame
            `column`, `bin`, the `share` of the rows in the bin, and its `points`. Then
            the `n_labels` and `n_events` that the fit saw there; their weight of evidence
            `woe`, in which higher is safer; and `iv`, the bin's part of its column's
            information value. A card fitted by version 0.1 lacks these four. A column
            that earns no points is listed only if its bins were given.

        Examples
        --------
        >>> X = pd.DataFrame({"debt": [10] * 300 + [90] * 100})
        >>> y = [1] * 30 + [0] * 270 + [1] * 40 + [0] * 60
        >>> Scorecard(bins={"debt": [50]}).fit(X, y).points(decimals=0)[1:3].round(2)
          column    bin  share  points  n_labels  n_events   woe    iv
        1   debt   < 50   0.75      13       300        30  0.65  0.25
        2   debt  >= 50   0.25     -38       100        40 -1.15  0.45
        """
        scale, card = Scale(pdo, base_points, base_odds, decimals), card_of(self)
        self._warn_if_guessed()
        return points_table(card, scale)

    def to_sql(
        self,
        table: str | Sequence[str],
        *,
        keep: Sequence[str] | None = None,
        dialect: str | None = None,
        reasons: int = 0,
        pdo: float = 20,
        base_points: float = 600,
        base_odds: float = 50,
        decimals: int | None = None,
    ) -> str:
        """Return a SELECT that gives each row's `probability` of `event_` and `points`.

        Parameters
        ----------
        table : str or list of str
            The name of a table or view with the columns of X, or the parts of a name such
            as `["risk", "loans"]`. It is quoted for you. Unnamed columns are x0, x1, ...
        keep : list of str, optional
            The table's columns to pass on, such as an id. By default, all.
        dialect : str, optional
            "postgres", "mariadb", "duckdb", "sqlite", or another name that sqlglot knows.
            This needs the extra `sql`. By default the SQL is for SQLite, DuckDB and
            PostgreSQL.
        reasons : int, default=0
            Add `reason_1` and so on: the columns that `explain` names, or NULL where a
            row has fewer. Without `keep` there is also `reason_codes`, which has the
            positions in X of all a row's reasons, in three digits each.
        pdo, base_points, base_odds, decimals
            The scale, as for `points`. Rounding does not change the probability.

        Returns
        -------
        str

        Raises
        ------
        ValueError
            If a database could read a column otherwise than Python does.

        Examples
        --------
        >>> from skactiverank import datasets
        >>> card = Scorecard().fit(*datasets.make_credit(600, random_state=0))
        >>> card.to_sql("loans").splitlines()[-2:]
        ['  ) AS points', 'FROM "loans" t']
        """
        scale, card = Scale(pdo, base_points, base_odds, decimals), card_of(self)
        self._warn_if_guessed()
        used = [part.column.name for part in card.characteristics]
        inputs = list(getattr(self, "feature_names_in_", used))
        baseline = self._baseline()
        offsets = dict(zip(baseline.positions, baseline.offsets, strict=True))
        n_reasons = check_count("reasons", reasons, 0)
        return select(card, inputs, table, keep, dialect, scale, n_reasons, offsets)

    def explain(self, X: Any, top: int | None = 4) -> pd.DataFrame:
        """Return the reasons for each row's score, as a ranker's `explain` does.

        A contribution is how far a column's bin moves the row's log-odds of `event_` from
        the mean of the rows that the card was fitted on.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        top : int or None, default=4
            The most reasons to give for each row. Only a column that raises the risk is
            one. None gives every column, whatever its sign.

        Returns
        -------
        pandas.DataFrame
            `row`, the position in X; `reason`, which is 1 for the column that raises
            the risk most; that `column`; its `value`; and its `contribution`.

        Examples
        --------
        >>> from skactiverank import datasets
        >>> X, y = datasets.make_credit(2000, random_state=0)
        >>> applicant = X[:1].assign(late_payments=5)
        >>> Scorecard().fit(X, y).explain(applicant, top=1)[["column", "value"]]
                  column value
        0  late_payments     5
        """
        top = None if top is None else check_count("top", top)
        card, table = card_of(self), self._table(X)
        self._warn_if_guessed()
        baseline = self._baseline()
        if hasattr(self, "_ranking"):
            return baseline.explain(self._ranking.rule, table, top)
        reasons = list_reasons(
            table, baseline.positions, card.contributions(table), top
        )
        return reasons.reset_index(drop=True)

    def stability(self, X: Any) -> pd.DataFrame:
        """Return how far the score and each column have moved from the fit's rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Later rows.

        Returns
        -------
        pandas.DataFrame
            As from a ranker's `stability`: a first row `(score)`, then one for each
            column, with the population stability index `psi` and a `verdict`.

        Examples
        --------
        >>> from skactiverank import datasets
        >>> X, y = datasets.make_credit(3000, random_state=0)
        >>> card = Scorecard().fit(X[:2000], y[:2000])
        >>> later = X[2000:].assign(age=X["age"] + 10)
        >>> card.stability(later).loc[["age", "income"], "verdict"].tolist()
        ['moved', 'stable']
        """
        ranking = self._ranking_to("check stability")
        return ranking.stability([ranking.tally(self._table(X))])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the card to one file, which `skactiverank.load` reads from now on.

        The loaded model's `estimator_` is the card. The file holds no code and no row,
        and withholds the counts of any bin with under five rows. It appears whole or not
        at all, and replaces any file but a campaign.

        Parameters
        ----------
        path : str or path
            The file to write.

        Examples
        --------
        >>> import tempfile, skactiverank
        >>> card = Scorecard(max_columns=3)
        >>> X, y = skactiverank.datasets.make_credit(600, random_state=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     card.fit(X, y).save(f"{folder}/card.model")
        ...     skactiverank.load(f"{folder}/card.model").estimator_
        Scorecard(max_columns=3, pos_label=1)
        """
        ranking = self._ranking_to("be saved")
        self._warn_if_guessed()
        names, totals = getattr(self, "feature_names_in_", None), self._card.totals
        n_labels = 0 if totals is None else round(totals[0])
        model = SavedModel(
            ranking,
            self.classes_,
            bool(plain(self.classes_[1]) == self.event_),
            self.n_features_in_,
            None if names is None else names.tolist(),
            Record(n_labels, None, None, None, None, None),
        )
        write_model(model, Path(path), overwrite=True)

    def _ranking_to(self, action: str) -> Ranking:
        check_is_fitted(self)
        if not hasattr(self, "_ranking"):
            raise ValueError(
                f"This card was fitted by a version that kept too little of its rows to "
                f"{action}. Fit it again, or keep it with pickle."
            )
        return self._ranking

    def _baseline(self) -> Baseline:
        """Return what reasons are measured against. With no record, that is 0 points."""
        n = self.n_features_in_
        kept = self._ranking.baseline if hasattr(self, "_ranking") else None
        return kept or Baseline(np.arange(n), np.zeros(n))

    def _table(self, X: Any) -> Table:
        (table := as_table(X)).note_columns(self, reset=False)
        return table

    def _warn_if_guessed(self) -> None:
        """Speak up where a wrong guess would turn constraints or points around."""
        if self.pos_label is None and (
            self.event_ != 1 or self.classes_[0] not in (0, -1)
        ):
            warnings.warn(
                f"{self.event_!r} is taken for the event, as the greater class. Set "
                "pos_label to the risky class, and fit again.",
                RankingWarning,
                stacklevel=3,
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags


def card_of(scorecard: Scorecard) -> Card:
    """Return the card behind a fitted scorecard."""
    check_is_fitted(scorecard)
    return scorecard._card


def refuse_wrapped_scorecard(estimator: Any) -> None:
    """Raise if a ranker's estimator only passes on the scores of a scorecard within."""
    if _wraps_scorecard(estimator):
        raise ValueError(
            f"estimator is a Scorecard inside a {type(estimator).__name__}, where the "
            "ranker cannot calibrate its points, so they and its SQL would not give the "
            "ranker's probabilities. Pass estimator=Scorecard(...) itself, and put any "
            "other steps before the ranker. To build on a card that is already fitted, add "
            "its score to X and name that column as prior_score."
        )


def _wraps_scorecard(part: Any) -> bool:
    if isinstance(part, Scorecard):
        return True
    # No one takes the points of one member for an ensemble's.
    if isinstance(part, BaseEstimator) and "sklearn.ensemble" not in part.__module__:
        part = part.get_params(deep=False)
    members = list(part.values()) if isinstance(part, dict) else part
    return isinstance(members, list | tuple) and any(map(_wraps_scorecard, members))


def _checked_labels(y: Any, table: Table) -> NDArray[Any]:
    if y is None:
        raise ValueError("Scorecard requires y to be passed, but the target y is None.")
    labels = column_or_1d(np.asarray(y), warn=True)
    check_consistent_length(table.data, labels)
    if n_missing := pd.isna(labels).sum():
        raise ValueError(
            f"y is missing (NaN or None) for {n_missing:,} rows. Leave them out, or buy "
            "labels for some with ActiveBipartiteRanker(estimator=Scorecard())."
        )
    if labels.dtype == object:
        labels = pd.Series(labels).infer_objects().to_numpy()
    with np.errstate(invalid="ignore"):
        check_classification_targets(labels)
    if (n_classes := np.unique(labels).size) != 2:
        raise ValueError(
            "Only binary classification is supported: y must hold events and non-events, "
            f"and it holds {'one class' if n_classes == 1 else f'{n_classes} classes'}."
        )
    return np.asarray(labels)


def _checked_weights(sample_weight: Any, labels: NDArray[Any]) -> Floats:
    if sample_weight is None:
        return np.ones(labels.size)
    try:
        weights = np.array(np.asarray(sample_weight), dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}.") from error
    if weights.shape != labels.shape:
        raise ValueError(
            f"sample_weight must have one number for each of the {labels.size:,} rows; "
            f"got the shape {weights.shape}."
        )
    if n_unfit := np.sum(~np.isfinite(weights) | (weights < 0)):
        raise ValueError(
            f"sample_weight is negative, infinite or missing for {n_unfit:,} rows. Give "
            "0 to leave a row out."
        )
    if np.unique(labels[weights > 0]).size < 2:
        raise ValueError(
            "sample_weight is zero for every row of one class, or of both. Give some "
            "events and some non-events a weight above zero."
        )
    if weights[weights > 0].mean() < _LIGHT_WEIGHT:
        warnings.warn(
            f"A weight counts rows, so these {labels.size:,} rows are only "
            f"{weights.sum():.3g} labels, and earn few points. Divide sample_weight by "
            "its mean.",
            RankingWarning,
            stacklevel=3,
        )
    return weights


def _ranking_by(
    scorer: Scorer, rows: Table, schema: Schema, weights: Floats
) -> Ranking:
    """Return a scorer with what reasons and stability must know of its rows."""
    rule, scores = ByScore(scorer), scorer.decision_function(rows)
    if not np.ptp(weights):
        pool = PoolScores.tally(scores, np.ones(scores.size))
        return Ranking(rule, pool).remembering(rows, schema)
    # Light rows are thinned, since a heavy one that was repeated would seem common.
    heavy = np.quantile(weights, _HEAVY_QUANTILE)
    kept = np.flatnonzero(
        np.random.default_rng(0).random(weights.size) * heavy < weights
    )
    ranking = _ranking_by(scorer, rows.take(kept), schema, np.ones(kept.size))
    mean = float(np.average(scores, weights=weights))
    return replace(ranking, baseline=Baseline.learn(rule, rows, schema, mean))


def _warn_of_respelling(card: Card, table: Table) -> None:
    """Speak up where a stored card, which matches exactly, misses a level."""
    for part in card.characteristics:
        if part.n_bins or part.respellings is not None:
            continue
        column = part.column
        names = factorized(table.column(column.position))[1]
        names = names[~names.isin(part.spellings)]
        if names.size and (found := find_levels(column.levels, names)).max() >= 0:
            warnings.warn(
                f"Column {column.name!r} holds {names[found.argmax()]!r}, which gets the "
                "points of an unseen value, as it does in SQL. If it stands for "
                f"{column.levels[found.max()]!r}, spell it so.",
                RankingWarning,
                stacklevel=3,
            )
