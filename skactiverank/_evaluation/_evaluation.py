"""The result of judging given scores."""

import textwrap
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._estimate import Estimate
from skactiverank._estimate._judging import Figure

_MEASURES = ("auc", "gini", "ks", "average_precision")
# Beyond this many scores their pairs are too many to read.
_MOST_PAIRED = 5
_NOTABLE_SKIPS = 0.05
_CLEARLY_REVERSED = 0.45


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well some given scores rank a pool, all judged on the same labels.

    Get one from `evaluate` or `Campaign.evaluation`. Printing it gives a short table.
    The 95% intervals are approximate, not proven, and each holds by itself.

    Attributes
    ----------
    estimates : dict
        An `Estimate` for each score, by name.
    labels : pandas.Series
        The labels bought, by id.
    queries : pandas.DataFrame
        Each question's `id`, `round`, `label`, `status`, its `chance` of being drawn in
        that round, and its `weight`: the share of the pool that it stands for, or NaN if
        it does not count. Owned and unasked labels follow, with round 0.
    scores : pandas.DataFrame
        The scores of those rows, in the same order.
    n_rows : int
        The size of the pool.
    n_groups : int or None
        None if no two rows share a group.
    pos_label
        The event's label.
    random_state : int
        The seed that repeats the questions.
    stop_reason : str or None
        "budget", "pool_exhausted" or "limit"; None while a campaign goes on.
    doubts : tuple of str
        What `evaluate` warned of.

    Examples
    --------
    >>> from skactiverank import evaluate
    >>> result = evaluate({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}, y=[0, 0, 1, 1])
    >>> result.estimates["b"].auc
    0.75
    >>> result.difference("a", "b")
    (0.25, (0.25, 0.25))
    """

    estimates: dict[Hashable, Estimate]
    labels: pd.Series
    queries: pd.DataFrame
    scores: pd.DataFrame
    n_rows: int
    n_groups: int | None
    pos_label: Any
    random_state: int
    stop_reason: str | None
    doubts: tuple[str, ...]
    _aucs: dict[Hashable, Figure] = field(default_factory=dict)

    def difference(self, a: Hashable, b: Hashable) -> tuple[float, tuple[float, float]]:
        """Return the AUC of `a` less that of `b`, and its 95% interval.

        Both rest on the same labels, so much of their noise cancels. Double the three
        numbers for the difference in Gini.

        Parameters
        ----------
        a, b : hashable
            The names of two scores.

        Returns
        -------
        difference : float
            NaN if there are no estimates.
        interval : (float, float)
        """
        for name in (a, b):
            if name not in self.estimates:
                raise KeyError(
                    f"There is no score {name!r}, only {list(self.estimates)}."
                )
        if not self._aucs:
            return np.nan, (np.nan, np.nan)
        figure = self._aucs[a] - self._aucs[b]
        return figure.value, figure.interval()

    def differences(self) -> pd.DataFrame:
        """Return the AUC of each score less that of each score before it.

        With more than five scores, each is set against the first only.

        Returns
        -------
        pandas.DataFrame
            `score`, `against`, `difference`, and the interval's `low` and `high`.
        """
        first, *rest = names = list(self.estimates)
        pairs = (
            combinations(names, 2)
            if len(names) <= _MOST_PAIRED
            else ((first, name) for name in rest)
        )
        rows = []
        for against, score in pairs:
            value, ends = self.difference(score, against)
            rows.append((score, against, value, *ends))
        return pd.DataFrame(
            rows, columns=["score", "against", "difference", "low", "high"]
        )

    def summary(self) -> pd.DataFrame:
        """Return a row for each score.

        Returns
        -------
        pandas.DataFrame
            `auc`, `gini`, `ks` and `average_precision`, each followed by the ends of its
            interval, such as `auc_low` and `auc_high`.
        """
        rows = [
            [
                x
                for m in _MEASURES
                for x in (getattr(e, m), *getattr(e, f"{m}_interval"))
            ]
            for e in self.estimates.values()
        ]
        return pd.DataFrame(
            rows,
            pd.Index(list(self.estimates), name="score", tupleize_cols=False),
            [m + end for m in _MEASURES for end in ("", "_low", "_high")],
        )

    def __repr__(self) -> str:
        first = next(iter(self.estimates.values()))
        if first.reason is not None:
            return str(first)
        scores = [["", "AUC", "KS", "Average precision"]] + [
            [
                str(name),
                _with_ends(e.auc, e.auc_interval),
                _with_ends(e.ks, e.ks_interval),
                _with_ends(e.average_precision, e.average_precision_interval),
            ]
            for name, e in self.estimates.items()
        ]
        pairs = [["", "Difference in AUC", ""]] + [
            [f"{a} - {b}", _with_ends(value, (low, high), "+.3f"), in_words(low, high)]
            for a, b, value, low, high in self.differences().astype(object).to_numpy()
        ]
        digits = 3 + (first.event_rate < 0.01)
        rate = _with_ends(first.event_rate, first.event_rate_interval, f".{digits}f")
        notes = [
            f"Estimates with 95% intervals for {first.population}, from "
            f"{first.n_labels:,} labels that held {first.n_events:,} events. The event "
            f"rate is {rate}.",
            *caveats(self),
        ]
        tables = [_aligned(table) for table in (scores, pairs) if len(table) > 1]
        return "\n\n".join([*tables, textwrap.fill(" ".join(notes), 79)])


def in_words(low: float, high: float) -> str:
    """Say what the interval of a difference shows."""
    if low == high == 0:
        return "the same"
    return "better" if low > 0 else "worse" if high < 0 else "no clear difference"


def caveats(evaluation: Evaluation) -> list[str]:
    """Return what a reader of the estimates should know."""
    first, status = (
        next(iter(evaluation.estimates.values())),
        evaluation.queries["status"],
    )
    notes = []
    if first.n_labels == evaluation.n_rows:
        notes.append("Every row has a label, so the figures are exact for these rows.")
    n_skipped = int((status == "skipped").sum())
    if n_skipped > _NOTABLE_SKIPS * evaluation.labels.size:
        notes.append(
            f"The {n_skipped:,} skipped rows are taken to be like labelled rows with the "
            "same scores. If a skip says something of the outcome, the figures are biased."
        )
    notes += [
        f"The score {name!r} points the wrong way: its higher values are the safer rows. "
        "If it is meant to, judge its negative."
        for name, estimate in evaluation.estimates.items()
        if estimate.auc_interval[1] < 0.5 and estimate.auc < _CLEARLY_REVERSED
    ]
    return notes


def _with_ends(value: float, ends: tuple[float, float], spec: str = ".3f") -> str:
    return f"{value:{spec}} ({ends[0]:{spec}} to {ends[1]:{spec}})"


def _aligned(rows: list[list[str]]) -> str:
    # A line break in a name must not pass for another row.
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
