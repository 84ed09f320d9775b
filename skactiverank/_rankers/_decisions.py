"""Grades, cut-offs and the swap set, which a fitted ranker and a loaded one both give."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skactiverank._base._arguments import check_choice, check_fraction
from skactiverank._models._model_file import SavedModel
from skactiverank._models._ranking import PoolScores
from skactiverank._models._written_grades import Grading, without_single_labels
from skactiverank._quality._assessment import Assessment
from skactiverank._rankers._predictor import Predictor

_MASTER_SCALE = (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
_TOP_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_GROUPS = ["kept", "swapped out", "swapped in", "still refused"]


class Decisions(Predictor):
    """Tables of estimates, for a predictor that has the account of its pool."""

    _assessment: Assessment | None = None
    _described: dict[str, PoolScores]
    break_even: float | None = None

    def grades(self, edges: ArrayLike | None = None, rows: str = "all") -> pd.DataFrame:
        """Return the predicted and the estimated event rate by band of probability.

        Parameters
        ----------
        edges : array-like, optional
            Rising probabilities at which to cut, such as a master scale. The ends 0 and
            1 are added if absent. By default, those of ten bands from 0.5% to 75% that
            hold any rows.
        rows : {"all", "unowned"}, default="all"
            Every row, or only those whose labels were not owned from the start, which
            `estimate_` describes. Rows that may never be asked are left out of both.

        Returns
        -------
        pandas.DataFrame
            From the safest band: `probability_from`, `probability_to`, `n_rows`,
            `mean_probability`, and the estimated `rate` within its approximate 95%
            interval, `rate_low` to `rate_high`. These three are NaN with no estimate.

        Examples
        --------
        >>> from skactiverank import ActiveBipartiteRanker, datasets
        >>> X, y = datasets.make_credit(2000, random_state=0)
        >>> ranker = ActiveBipartiteRanker(budget=200, random_state=0).fit(X, y)
        >>> grades = ranker.grades([0.1, 0.3])
        >>> grades["probability_to"].tolist(), int(grades["n_rows"].sum())
        ([0.1, 0.3, 1.0], 2000)
        """
        closed = closed_edges(edges)
        rates = self._assessed(rows).grades(closed)
        n_rows, means = self._described[rows].in_bands(np.array(closed, dtype=float))
        rates[n_rows == 0] = np.nan
        table = pd.DataFrame(
            {
                "probability_from": np.array(closed[:-1], dtype=float),
                "probability_to": np.array(closed[1:], dtype=float),
                "n_rows": n_rows,
                "mean_probability": means,
            }
        ).join(rates)
        return table[n_rows > 0].reset_index(drop=True) if edges is None else table

    def cutoffs(
        self,
        shares: ArrayLike | None = None,
        rows: str = "all",
        *,
        break_even: float | None = None,
    ) -> pd.DataFrame:
        """Return what refusing or flagging the top of the ranking would catch and leave.

        Parameters
        ----------
        shares : array-like, optional
            Shares of the rows to cut off, from the top. By default, seven from 1% to 50%,
            and the share from `break_even` up.
        rows : {"all", "unowned"}, default="all"
            Every row, or only those whose labels were not owned from the start, which
            `estimate_` describes. Rows that may never be asked are left out of both.
        break_even : float, optional
            The probability at which a row earns nothing. By default, the ranker's.

        Returns
        -------
        pandas.DataFrame
            `threshold`, the probability from which rows are cut off, and `share_above`,
            which passes the share asked for where rows tie. Then three estimates, each
            with an approximate 95% interval in `_low` and `_high`: `precision`, the event
            rate above the cut; `recall`, the share of all events above it; and
            `rate_below`, the event rate among the rest. With a `break_even`, also the
            `profit` from accepting the rest, per row described and in units of what one
            event loses.

        Examples
        --------
        >>> from skactiverank import ActiveBipartiteRanker, datasets
        >>> X, y = datasets.make_credit(2000, random_state=0)
        >>> ranker = ActiveBipartiteRanker(budget=200, random_state=0).fit(X, y)
        >>> (cut,) = ranker.cutoffs([0.2]).itertuples()
        >>> cut.precision > ranker.estimate_.event_rate > cut.rate_below
        True
        """
        assessment, even = (
            self._assessed(rows),
            self._or_break_even("break_even", break_even),
        )
        wanted = _TOP_SHARES if shares is None else shares
        if shares is None and even is not None:
            n_below, n_from = self._described[rows].in_bands(np.array([0, even, 1]))[0]
            wanted = np.union1d(
                _TOP_SHARES, [n_from / (n_below + n_from)] * bool(n_from)
            )
        table = assessment.cutoffs(wanted, even)
        thresholds, above = self._described[rows].cuts(
            np.atleast_1d(wanted).astype(float)
        )
        return pd.DataFrame({"threshold": thresholds, "share_above": above}).join(table)

    def swap_set(self, threshold: float | None = None) -> pd.DataFrame:
        """Return whom a new cut-off would treat differently, and their event rates.

        The rows whose labels were owned are taken as those that the old rule accepted.

        Parameters
        ----------
        threshold : float, optional
            Rows are accepted below this probability. By default, the ranker's `break_even`.

        Returns
        -------
        pandas.DataFrame
            A line for the owned rows that are "kept" and "swapped out", and for the
            others that are "swapped in" and "still refused". Each has `n_rows`, their
            `share`, their `mean_probability`, and the estimated `rate` within its
            approximate 95% interval, `rate_low` to `rate_high`. Rows that may never be
            asked are left out.

        Examples
        --------
        >>> from skactiverank import ActiveBipartiteRanker, datasets
        >>> X, y = datasets.make_credit(2000, random_state=0)
        >>> history = y.where(X["utilisation"] < 0.4)
        >>> ranker = ActiveBipartiteRanker(goal="cutoff", break_even=0.15, budget=150)
        >>> swaps = ranker.fit(X, history, oracle=y.take).swap_set()
        >>> swaps.index.tolist(), int(swaps["n_rows"].sum())
        (['kept', 'swapped out', 'swapped in', 'still refused'], 2000)
        """
        assessment = self._assessed("unowned")
        if (cut := self._or_break_even("threshold", threshold)) is None:
            raise ValueError(
                "Give a threshold: the probability from which rows are refused."
            )
        if assessment.whole_pool is None or assessment.account is None:
            raise ValueError(
                "A swap set compares with the old decisions, so it needs both owned labels "
                "and rows without. Pass the accepted rows' outcomes as y, with the oracle."
            )
        edges = np.array([0, cut, 1])
        (n_all, of_all), (n_new, of_new) = (
            self._described[rows].in_bands(edges) for rows in ("all", "unowned")
        )
        total, new = np.nan_to_num([n_all * of_all, n_new * of_new])
        n_rows = pd.Series(np.r_[n_all - n_new, n_new], pd.Index(_GROUPS, name="group"))
        rates = pd.concat([assessment.owned_grades(edges), assessment.grades(edges)])
        table = pd.DataFrame(
            {
                "n_rows": n_rows,
                "share": n_rows / n_rows.sum(),
                "mean_probability": np.r_[total - new, new] / n_rows.where(n_rows > 0),
            }
        )
        return table.join(rates.set_axis(n_rows.index)[n_rows > 0])

    def _saved(self) -> SavedModel:
        model, even = super()._saved(), self._or_break_even("break_even", None)
        if self._assessment is None:
            return model
        assessment = without_single_labels(self._assessment)
        return replace(model, grading=Grading(assessment, self._described, even))

    def _or_break_even(self, name: str, given: float | None) -> float | None:
        value = self.break_even if given is None else given
        return None if value is None else check_fraction(name, value)

    def _assessed(self, rows: str) -> Assessment:
        check_is_fitted(self)
        check_choice("rows", rows, ("all", "unowned"))
        if self._assessment is None:
            raise ValueError(
                "This model holds no estimates of its pool. A bare Scorecard never does: "
                "test it with backtest. If an earlier version stored it, export it again "
                "from its campaign, or fit it again with its labels_ as owned and some "
                "random draws to judge it."
            )
        return self._assessment.of_all_rows if rows == "all" else self._assessment


def closed_edges(edges: ArrayLike | None) -> list[float]:
    """Return the edges of grades, from 0 to 1. By default they are the master scale's."""
    cuts = np.atleast_1d(_MASTER_SCALE if edges is None else edges).tolist()
    return [0] * (cuts[:1] != [0]) + list(cuts) + [1] * (cuts[-1:] != [1])
