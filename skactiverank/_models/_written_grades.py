"""What a model file holds for its grades, cut-offs and swap set: counts by score."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skactiverank._base._pickling import pickled_as
from skactiverank._models._container import Entry, optional
from skactiverank._models._ranking import PoolScores
from skactiverank._models._written_ranking import read_ranks, write_ranks
from skactiverank._quality._account import Account
from skactiverank._quality._assessment import Assessment
from skactiverank._quality._calibration import Calibration
from skactiverank._quality._curves import CURVE_STEP
from skactiverank._quality._levels import Levels

_LEVEL_FIELDS = ("low", "mean", "high", "sizes")
# The tables repeat each curve some thousands of times over, so a file may not ask for more.
_MOST_CURVES = 10_000


@pickled_as("Grading")
@dataclass(frozen=True, eq=False)
class Grading:
    """A fitted ranker's account of its pool, and the scores of the rows described."""

    assessment: Assessment
    described: dict[str, PoolScores]
    break_even: float | None


def without_single_labels(assessment: Assessment) -> Assessment:
    """Return it with counts that tell no row's label, as its tables read them."""
    account, whole = assessment.account, assessment.whole_pool
    return replace(
        assessment,
        account=account and account.blurred(),
        whole_pool=whole and without_single_labels(whole),
        sums=None,
    )


def write_grading(grading: Grading, ranks: PoolScores) -> dict[str, Any]:
    """Write it. Tallies that are the model's `ranks` are left out."""
    tallies = grading.described.items()
    return {
        "account": _write_assessment(grading.assessment),
        "rows": {n: None if t is ranks else write_ranks(t) for n, t in tallies},
        "break_even": grading.break_even,
    }


def read_grading(entry: Entry, ranks: PoolScores) -> Grading:
    """Read what `write_grading` wrote."""
    rows = {
        n: entry["rows"][n].optional(read_ranks) or ranks for n in ("all", "unowned")
    }
    even = entry["break_even"].optional(Entry.number)
    return Grading(_read_assessment(entry["account"]), rows, even)


def _write_assessment(assessment: Assessment) -> dict[str, Any]:
    return {
        "by_score": optional(_write_account, assessment.account),
        "calibration": vars(assessment.calibration),
        "why_none": assessment.reason,
        "whole_pool": optional(_write_assessment, assessment.whole_pool),
    }


def _read_assessment(entry: Entry) -> Assessment:
    """Read what the tables need. The headline figures are in the file's estimate."""
    scores = entry["calibration"]["scores"].rising(None)
    whole = entry["whole_pool"].optional(_read_assessment)
    account = entry["by_score"].optional(_read_account)
    entry.must(account or (whole and whole.account), "describe some rows")
    return Assessment(
        account,
        Calibration(scores, entry["calibration"]["log_odds"].rising(scores.size)),
        n_found=np.nan,
        left=np.full(3, np.nan),
        n_labels=0,
        n_events=0,
        reason=entry["why_none"].optional(Entry.text),
        description="",
        whole_pool=whole,
    )


def _write_account(account: Account) -> dict[str, Any]:
    steps = np.round(account.log_odds[1:] / CURVE_STEP).astype(np.int64)
    return {
        **vars(account.levels),
        "events": account.events,
        "others": account.others,
        "log_odds": account.log_odds[0],
        # From one level to the next, which packs far smaller.
        "plausible_steps": np.diff(steps, prepend=0),
        "rows_per_group": account.rows_per_group,
    }


def _read_account(entry: Entry) -> Account:
    n = entry["low"].rising(None).size
    levels = Levels(*(entry[name].floats(n) for name in _LEVEL_FIELDS))
    events, others = (entry[name].floats(n) for name in ("events", "others"))
    steps = entry["plausible_steps"].ints(None, n, low=-(2**31), end=2**31)
    per_group = entry["rows_per_group"].number()
    entry.must(n and 1 < len(steps) <= _MOST_CURVES, "hold some levels and curves")
    are_counts = (
        min(events.min(), others.min()) >= 0 < min(levels.sizes.min(), per_group)
    )
    entry.must(are_counts, "count rows")
    curves = np.vstack([entry["log_odds"].floats(n), steps.cumsum(axis=1) * CURVE_STEP])
    return Account(levels, events, others, curves, per_group)
