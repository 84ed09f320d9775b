"""The scorecard as a scikit-learn classifier."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skactiverank._base._arguments import check_positive
from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import PlainState, public
from skactiverank._models._scorecard._card import Card, points_table
from skactiverank._models._scorecard._fit import fit_card
from skactiverank._models._scorecard._layout import Layout
from skactiverank._models._scorecard._sql import select
from skactiverank._tables._columns import (
    Column,
    factorized,
    find_levels,
    refuse_ambiguous,
)
from skactiverank._tables._source import Table, as_table, refuse_other_order
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import Classes, plain

# In standard errors. A right constraint on an idle column passes it once in 4,000 fits.
_CLEARLY = 3.5


def objections(
    card: Card, signs: Mapping[int, int], table: Table, y: Ints
) -> Iterator[str]:
    """Name each constrained column whose trend, given the others, runs the other way."""
    if not signs:
        return
    parts = card.contributions(table)
    log_odds = card.intercept + parts.sum(axis=1)
    codes = {c.column.position: list(c.code_slots) for c in card.characteristics}
    for position, sign in signs.items():
        name, values = table.name(position), table.column(position)
        numbers = pd.Series(Column.learn(position, name, values).encode(values))
        ranks = numbers.mask(numbers.isin(codes.get(position, ()))).rank()
        if not (known := ranks.notna().to_numpy()).any():
            continue
        p = expit(log_odds - parts[:, position])[known]
        centred = (ranks[known] - ranks.mean()).to_numpy()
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
    >>> card.to_sql("loans").splitlines()[-2:]
    ['  ))) AS probability', 'FROM "loans" t']
    """

    _card: Card

    def __init__(self, monotonic_cst: Any = None, *, pos_label: Any = None) -> None:
        self.monotonic_cst = monotonic_cst
        self.pos_label = pos_label

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn the bins and their points.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
            Two classes, and no missing label.

        Returns
        -------
        Scorecard
        """
        table = as_table(X)
        labels = _checked_labels(y, table)
        refuse_other_order(table, y=y)
        classes = Classes(np.unique(labels), self.pos_label, guess_event=True)
        layout = Layout.learn(table, self.monotonic_cst)
        refuse_ambiguous(layout.columns)
        layout.warn_of_losses()
        is_event = (labels == classes.event).astype(np.intp)
        self._card = fit_card(layout, layout.slots(table), is_event)
        self._note_columns(table, reset=True)
        self.classes_, self.event_ = np.unique(labels), classes.event
        if self.monotonic_cst is not None:
            self._warn_if_guessed()
        for objection in objections(self._card, layout.signs, table, is_event):
            warnings.warn(objection, RankingWarning, stacklevel=2)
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
        card, table = card_of(self), as_table(X)
        self._note_columns(table, reset=False)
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
        self, pdo: float = 20, base_points: float = 600, base_odds: float = 50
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

        Returns
        -------
        pandas.DataFrame
            `column`, `bin`, the `share` of the rows in the bin, and its `points`, which
            are not rounded. A column that earns no points is not listed.
        """
        if not isinstance(base_points, int | float | np.number) or not np.isfinite(
            base_points
        ):
            raise ValueError(
                f"base_points must be a finite number; got {base_points!r}."
            )
        card = card_of(self)
        self._warn_if_guessed()
        return points_table(
            card,
            check_positive("pdo", pdo),
            base_points,
            check_positive("base_odds", base_odds),
        )

    def to_sql(
        self, table: str | Sequence[str], *, keep: Sequence[str] | None = None
    ) -> str:
        """Return a SELECT whose column `probability` is the chance of `event_`.

        Parameters
        ----------
        table : str or list of str
            The name of a table or view with the columns of X, or the parts of a name such
            as `["risk", "loans"]`. It is quoted for you. Unnamed columns are x0, x1, ...
        keep : list of str, optional
            The table's columns to pass on, such as an id. By default, all.

        Returns
        -------
        str
        """
        card = card_of(self)
        self._warn_if_guessed()
        used = [part.column.name for part in card.characteristics]
        return select(card, list(getattr(self, "feature_names_in_", used)), table, keep)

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

    def _note_columns(self, table: Table, reset: bool) -> None:
        X = table.raw if isinstance(table.raw, np.ndarray) else table.data
        validate_data(self, X, skip_check_array=True, reset=reset)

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
