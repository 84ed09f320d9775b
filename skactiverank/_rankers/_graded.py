"""The tables of estimates that a ranker with random draws can give."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skactiverank._base._arguments import check_choice
from skactiverank._models._ranking import PoolScores
from skactiverank._quality._assessment import Assessment
from skactiverank._rankers._base import BaseRanker
from skactiverank._study._sampler import Found, Result

_MASTER_SCALE = (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
_TOP_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


class GradedRanker(BaseRanker):
    """A ranker that can say how good it is."""

    _assessment: Assessment | None
    _described: dict[str, PoolScores]
    _doubts: tuple[str, ...]
    _found: Found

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
        closed = _closed(edges)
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
        self, shares: ArrayLike | None = None, rows: str = "all"
    ) -> pd.DataFrame:
        """Return what refusing or flagging the top of the ranking would catch and leave.

        Parameters
        ----------
        shares : array-like, optional
            Shares of the rows to cut off, from the top. By default, seven from 1% to 50%.
        rows : {"all", "unowned"}, default="all"
            Every row, or only those whose labels were not owned from the start, which
            `estimate_` describes. Rows that may never be asked are left out of both.

        Returns
        -------
        pandas.DataFrame
            `threshold`, the probability from which rows are cut off, and `share_above`,
            which passes the share asked for where rows tie. Then three estimates, each
            with an approximate 95% interval in `_low` and `_high`: `precision`, the event
            rate above the cut; `recall`, the share of all events above it; and
            `rate_below`, the event rate among the rest.

        Examples
        --------
        >>> from skactiverank import ActiveBipartiteRanker, datasets
        >>> X, y = datasets.make_credit(2000, random_state=0)
        >>> ranker = ActiveBipartiteRanker(budget=200, random_state=0).fit(X, y)
        >>> (cut,) = ranker.cutoffs([0.2]).itertuples()
        >>> cut.precision > ranker.estimate_.event_rate > cut.rate_below
        True
        """
        wanted = _TOP_SHARES if shares is None else shares
        table = self._assessed(rows).cutoffs(wanted)
        thresholds, above = self._described[rows].cuts(
            np.atleast_1d(wanted).astype(float)
        )
        return pd.DataFrame({"threshold": thresholds, "share_above": above}).join(table)

    def _assessed(self, rows: str) -> Assessment:
        check_is_fitted(self)
        check_choice("rows", rows, ("all", "unowned"))
        if self._assessment is None:
            raise ValueError(
                "This ranker was pickled by a version that kept too little for this table. "
                "Fit it again, with its labels_ as owned and some new ones to judge it."
            )
        return self._assessment.of_all_rows if rows == "all" else self._assessment

    def _adopt(self, result: Result) -> None:
        findings = result.findings
        assert findings.estimate is not None
        self.estimate_, self._described = findings.estimate, result.described
        self._assessment, self._doubts = findings.assessment, findings.doubts
        self._found = result.found
        super()._adopt(result)


def _closed(edges: ArrayLike | None) -> list[float]:
    cuts = np.atleast_1d(_MASTER_SCALE if edges is None else edges).tolist()
    return [0] * (cuts[:1] != [0]) + list(cuts) + [1] * (cuts[-1:] != [1])


def calibration_check(
    ranker: GradedRanker, edges: ArrayLike | None
) -> pd.DataFrame | None:
    """Test a fitted ranker's probabilities on its labels, if they can be tested."""
    assessment = ranker._assessment
    table = None if assessment is None else assessment.check(_closed(edges))
    return None if table is None else table[table["n_rows"] > 0]


def events_found(ranker: GradedRanker) -> Found:
    """Return the events that a fitted ranker knows of."""
    return ranker._found


def doubts_of(ranker: GradedRanker) -> tuple[str, ...]:
    """Return the ways in which a fitted ranker's figures could be misread."""
    selection = None if ranker._assessment is None else ranker._assessment.selection()
    return (*ranker._doubts, *filter(None, [selection]))
