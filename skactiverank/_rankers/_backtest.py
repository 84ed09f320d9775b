"""`backtest`: reading its arguments, and working out its tables."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_fraction
from skactiverank._base._arrays import Floats, Ints
from skactiverank._quality._assessment import checked_edges
from skactiverank._quality._outcomes import jeffreys_table, measures
from skactiverank._rankers._backtest_result import FEWEST_TO_COMPARE, Backtest
from skactiverank._rankers._decisions import closed_edges
from skactiverank._rankers._labels import read_owned
from skactiverank._tables._source import as_table, refuse_other_order
from skactiverank.oracles._classes import plain

MOST_SEGMENTS = 100
_NO_SEGMENT = "(missing)"


def backtest(
    probability: ArrayLike,
    y: ArrayLike,
    edges: ArrayLike | None = None,
    by: ArrayLike | None = None,
    threshold: float | None = None,
    *,
    pos_label: Any = None,
) -> Backtest:
    """Test probabilities on matured outcomes, by grade and by segment.

    A grade fails if a one-sided Jeffreys test, at the 5% level, finds its mean
    probability too low. The model must not have been trained on these rows. Outcomes of
    accepted loans alone speak only for such loans.

    Parameters
    ----------
    probability : array-like of shape (n_rows,)
        Each row's probability of the event, from any model.
    y : array-like of shape (n_rows,)
        The outcomes. Rows with NaN or None, such as refused applicants, are counted and
        left out of everything but the approval rates.
    edges : array-like, optional
        Rising probabilities at which to cut, each the start of a grade. The ends 0 and 1
        are added if absent. By default, those of `ActiveBipartiteRanker.grades`.
    by : array-like of shape (n_rows,), optional
        Each row's segment, of at most 100. Rows with none form the segment "(missing)".
        Comparing segments is a first look at fairness, and no legal test.
    threshold : float, optional
        The probability from which a row is refused. It adds approval rates.
    pos_label : optional
        The event's label. It is needed unless the labels are 0/1, -1/1 or booleans.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> import numpy as np
    >>> from skactiverank import backtest
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.beta(1, 9, 5000)
    >>> y = rng.random(5000) < truth
    >>> backtest(truth, y).overall["verdict"], backtest(truth / 2, y).overall["verdict"]
    ('passes', 'too low')
    """
    p = _probabilities(probability)
    _check_length("y", y, p.size)
    refuse_other_order(as_table(p[:, None]), probability=probability, y=y, by=by)
    outcomes, classes = read_owned(
        np.ravel(y) if np.ndim(y) > 1 else y, p.size, None, pos_label
    )
    if (outcomes < 0).all():
        raise ValueError("No row has an outcome, so there is nothing to test yet.")
    cuts = checked_edges(closed_edges(edges))
    if threshold is not None:
        threshold = check_fraction("threshold", threshold)

    def tested(rows: Any) -> tuple[dict[str, Any], pd.DataFrame]:
        grades = _grades(p[rows], outcomes[rows], cuts)
        if edges is None:
            grades = grades[grades["n_rows"] + grades["n_missing"] > 0]
        return _overall(p[rows], outcomes[rows], threshold), grades.reset_index(
            drop=True
        )

    overall, grades = tested(slice(None))
    segments = segment_grades = None
    if by is not None:
        codes, names = _segments(by, p.size)
        lines, tables = zip(
            *(tested(codes == k) for k in range(names.size)), strict=True
        )
        segments = pd.DataFrame(list(lines), names)
        segment_grades = pd.concat(tables).set_axis(
            names.repeat(list(map(len, tables)))
        )
        if threshold is not None:
            segments["approval_ratio"] = _approval_ratios(segments)
    return Backtest(
        overall, grades, segments, segment_grades, threshold, plain(classes.event)
    )


def _grades(p: Floats, y: Ints, cuts: Floats) -> pd.DataFrame:
    grade = np.searchsorted(cuts[1:-1], p, side="right")
    ends = pd.DataFrame({"probability_from": cuts[:-1], "probability_to": cuts[1:]})
    return ends.join(jeffreys_table(p, y, grade, len(ends)))


def _overall(p: Floats, y: Ints, threshold: float | None) -> dict[str, Any]:
    (line,) = jeffreys_table(p, y, np.zeros(p.size, np.int64), 1).to_dict("records")
    # Refused applicants have no outcome, and are just whom this rate is about.
    approval = (
        {} if threshold is None else {"approval_rate": float(np.mean(p < threshold))}
    )
    return {**line, **measures(p, y), **approval}


def _approval_ratios(segments: pd.DataFrame) -> pd.Series:
    """Divide by the highest rate, but not by that of a handful or of no real segment."""
    rates, sizes = segments["approval_rate"], segments["n_rows"] + segments["n_missing"]
    best = rates[(sizes >= FEWEST_TO_COMPARE) & ~rates.index.isin([_NO_SEGMENT])].max()
    return rates / (best or np.nan)


def _probabilities(probability: Any) -> Floats:
    given = np.asarray(probability)
    if given.ndim == 0 or not given.size or given.size != len(given):
        raise ValueError(
            f"probability must hold one number for each row; got shape {given.shape}. Of "
            "predict_proba, take the event's column: [:, 1] if it is classes_[1]."
        )
    values = pd.Series(given.ravel())
    if given.dtype.kind in "biu" and values.isin([0, 1]).all():
        raise ValueError(
            "probability holds classes. Pass the event's column of predict_proba first, "
            "and the outcomes second."
        )
    p = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := np.flatnonzero(~((p >= 0) & (p <= 1)))).size:
        raise ValueError(
            f"probability must hold numbers from 0 to 1, and {wrong.size:,} are not, such "
            f"as {plain(values[wrong[0]])!r} at position {wrong[0]}. Leave out rows that "
            "have none, and divide percentages by 100. To judge points or other scores by "
            "their order alone, use evaluate."
        )
    return np.asarray(p)


def _check_length(name: str, values: Any, n_rows: int) -> None:
    if (shape := np.shape(values)) not in [(n_rows,), (n_rows, 1)]:
        got = f"shape {shape}" if shape else repr(values)
        raise ValueError(
            f"{name} must hold one value for each of the {n_rows:,} probabilities, with "
            f"NaN or None where there is none; got {got}."
        )


def _segments(by: Any, n_rows: int) -> tuple[Ints, pd.Index]:
    """Return each row's segment, and their names in order."""
    _check_length("by", by, n_rows)
    if not isinstance(by, pd.Series | pd.Categorical):  # these may have their own order
        by = pd.Series(by if isinstance(by, list | tuple) else np.ravel(by))
    codes, distinct = pd.factorize(by, sort=True)
    if len(distinct) > MOST_SEGMENTS:
        raise ValueError(
            f"by has {len(distinct):,} different values, and at most {MOST_SEGMENTS} "
            "segments can be compared. Join them into a few, as with pandas.cut."
        )
    names = list(map(plain, distinct))
    if (codes < 0).any():
        names = list(dict.fromkeys([*names, _NO_SEGMENT]))
        codes = np.where(codes < 0, names.index(_NO_SEGMENT), codes)
    return codes, pd.Index(names, name="segment", tupleize_cols=False)
