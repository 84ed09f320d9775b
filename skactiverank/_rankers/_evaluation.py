"""The result of judging given scores."""

import textwrap
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._base._pickling import PlainState, public
from skactiverank._base._printing import aligned
from skactiverank._quality._estimate import Estimate
from skactiverank._quality._score_draws import Sample
from skactiverank._quality._score_measures import Figure, judge
from skactiverank._rankers._labels import COMMON_SHARE
from skactiverank._study._ledger import NO_LABEL, PENDING, SKIPPED
from skactiverank._study._samplers._given_scores import JudgeScores, score_name
from skactiverank._study._study import Study
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import plain

_MEASURES = ("auc", "gini", "ks", "average_precision")
# Beyond this many scores their pairs are too many to read.
_MOST_PAIRED = 5
_NOTABLE_SKIPS = 0.05
_CLEARLY_REVERSED = 0.45


@public("skactiverank")
@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(PlainState):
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
    _oracle_was_simulated: bool = False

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
        first = first_estimate(self)
        if first.reason is not None:
            return str(first)
        scores = [["", "AUC", "KS", "Average precision"]] + [
            [
                str(name),
                with_ends(e.auc, e.auc_interval),
                with_ends(e.ks, e.ks_interval),
                with_ends(e.average_precision, e.average_precision_interval),
            ]
            for name, e in self.estimates.items()
        ]
        pairs = [["", "Difference in AUC", ""]] + [
            [f"{a} - {b}", with_ends(value, (low, high), "+.3f"), in_words(low, high)]
            for a, b, value, low, high in self.differences().astype(object).to_numpy()
        ]
        digits = 3 + (first.event_rate < 0.01)
        rate = with_ends(first.event_rate, first.event_rate_interval, f".{digits}f")
        notes = [
            f"Estimates with 95% intervals for {first.population}, from "
            f"{first.n_labels:,} labels that held {first.n_events:,} events. The event "
            f"rate is {rate}.",
            *caveats(self),
        ]
        tables = [aligned(table) for table in (scores, pairs) if len(table) > 1]
        return "\n\n".join([*tables, textwrap.fill(" ".join(notes), 79)])


def first_estimate(evaluation: Evaluation) -> Estimate:
    """Return the first score's estimate, whose counts and event rate all share."""
    return next(iter(evaluation.estimates.values()))


def in_words(low: float, high: float) -> str:
    """Say what the interval of a difference shows."""
    if low == high == 0:
        return "the same"
    return "better" if low > 0 else "worse" if high < 0 else "no clear difference"


def caveats(evaluation: Evaluation) -> list[str]:
    """Return what a reader of the estimates should know."""
    first, status = first_estimate(evaluation), evaluation.queries["status"]
    notes = []
    if first.n_labels == evaluation.n_rows:
        notes.append("Every row has a label, so the figures are exact for these rows.")
    if first.n_labels == evaluation.n_rows or evaluation._oracle_was_simulated:
        notes.append(
            "With every label known, backtest uses them all: it tests probabilities by "
            "grade, and gives the AUC an interval for other rows like these."
        )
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


def with_ends(value: float, ends: tuple[float, float], spec: str = ".3f") -> str:
    """Write a figure and its interval."""
    return f"{value:{spec}} ({ends[0]:{spec}} to {ends[1]:{spec}})"


def advice_on(evaluation: Evaluation) -> str:
    """Say what to do next in a campaign."""
    first = first_estimate(evaluation)
    if n_open := int((evaluation.queries["status"] == "pending").sum()):
        return f"Answer the {n_open:,} open rows: a round counts once it is answered."
    n_left = evaluation.n_rows - len(evaluation.queries)
    if not n_left:
        return "This pool has no more labels to give."
    if first.reason is not None:
        return "More labels are needed: judging a score takes both classes."
    n_bought = evaluation.labels.size
    n_then = n_bought + min(n_bought, n_left)
    # The variance goes as 1 / n less 1 / N, for n labels from N rows.
    n_all = n_bought + n_left
    fall = 1 - np.sqrt((1 / n_then - 1 / n_all) / (1 / n_bought - 1 / n_all))
    if evaluation.n_groups is None:
        return (
            f"Forecast: with {n_then:,} labels the intervals should be about {fall:.0%} "
            "narrower."
        )
    return (
        f"Forecast: with {n_then:,} labels the intervals should be at most {fall:.0%} "
        "narrower. Only more groups reduce the doubt about new ones."
    )


def evaluation_of(study: Study) -> Evaluation:
    """Return what the labels so far say of each score. This changes nothing."""
    sampler, pool, ledger = study.sampler, study.pool, study.ledger
    if not isinstance(sampler, JudgeScores):
        raise CampaignError(
            "This campaign learns a ranking, and judges no given score. Use ranker(), or "
            "create a campaign with evaluate=[...]."
        )
    stop_reason = study.stop_reason
    if not ledger.live.all():  # an erased row has no scores, so the others are judged
        kept, sampler = np.flatnonzero(ledger.live), replace(sampler, _scores=None)
        pool, ledger = pool.take(kept), ledger.of_rows(kept)
        study = replace(study, pool=pool, ledger=ledger)
    sample = sampler.sample(ledger)
    verdict = judge(
        sampler.scores(pool), sample, ledger.by_row(), pool.group_codes, ledger.waiting
    )
    names = [score_name(pool.table, j) for j in sampler.columns]
    rows = np.append(ledger.row, ledger.given().rows)
    asked = {
        name: pool.table.column(j).iloc[rows].reset_index(drop=True)
        for name, j in zip(names, sampler.columns, strict=True)
    }
    groups = pool.group_codes
    return Evaluation(
        estimates=dict(zip(names, verdict.estimates, strict=True)),
        labels=study.bought_labels(),
        queries=_queries(study, rows, sample),
        scores=pd.DataFrame(asked),
        n_rows=pool.n_rows,
        n_groups=None if groups is None else int(groups.max()) + 1,
        pos_label=plain(study.classes.event),
        random_state=pool.seed,
        stop_reason=stop_reason,
        doubts=tuple(_doubts(study, verdict.estimates[0])),
        _aucs=dict(zip(names, verdict.aucs, strict=False)),
    )


def _queries(study: Study, rows: Ints, sample: Sample) -> pd.DataFrame:
    """List the questions, and after them the labels that came without one."""
    ledger, given = study.ledger, study.ledger.given()
    codes = np.append(ledger.label, given.y)
    answered = np.flatnonzero(codes >= 0)
    labels = pd.Series(study.classes.by_code[codes[answered]], answered)
    if answered.size < codes.size:
        labels = labels.convert_dtypes()  # so that a gap does not turn 1 into 1.0
    status = np.select(
        [
            codes == PENDING,
            codes == SKIPPED,
            ledger.owned[rows] != NO_LABEL,
            np.arange(rows.size) >= ledger.row.size,
        ],
        ["pending", "skipped", "owned", "unasked"],
        "labelled",
    )
    shares = pd.Series(sample.weights / study.pool.n_rows, sample.rows)
    return pd.DataFrame(
        {
            "id": study.pool.ids(rows),
            "round": np.pad(ledger.round, (0, given.y.size)),
            "label": labels,
            "status": status,
            "chance": np.pad(ledger.chance, (0, given.y.size), constant_values=np.nan),
            "weight": shares.reindex(rows).to_numpy(),
        },
        index=pd.RangeIndex(rows.size),
    )


def _doubts(study: Study, estimate: Estimate) -> Iterator[str]:
    if estimate.reason is not None and study.stop_reason is not None:
        yield f"No score could be judged: {estimate.reason} Check pos_label too."
    if study.classes.minus_one_was_passed_over and estimate.event_rate > COMMON_SHARE:
        yield (
            f"The label 1 was taken for the event, but about {estimate.event_rate:.0%} of "
            "the pool has it. If -1 marks the outliers, as in scikit-learn's detectors, "
            "set pos_label=-1. Otherwise set pos_label=1."
        )
