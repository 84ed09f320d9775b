"""Which settings go with `goal="find"`, and how many of its rows are drawn at random."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from skactiverank._sampling._cell_loop import DrawingRules
from skactiverank._sampling._spending import labels_in_reach
from skactiverank._study import SKIPPED, Ledger, Purpose, Settings
from skactiverank.policies import Adaptive

# A draw seldom finds an event, so this costs up to a tenth of the finds.
_DRAWN_SHARE = 0.1


def settings_for_finding(settings: Settings, rules: DrawingRules) -> Settings:
    """Return the settings with learned cells, or refuse those that need frozen ones."""
    partition = settings.partition
    conflicts = {
        f"partition={partition!r}": not (
            isinstance(partition, str) and partition in ("auto", "learned")
        ),
        f"policy={settings.policy!r}": rules.policy != Adaptive(),
        f"stop={settings.stop!r}": rules.stop in ("posterior", "policy"),
        "refit=False": not settings.refit,
        "repeat_queries=True": settings.repeat_queries,
    }
    if named := [setting for setting, is_set in conflicts.items() if is_set]:
        raise ValueError(
            f'goal="find" cannot be used with {" or ".join(named)}. It asks about each '
            "row once and refits its scorer in every round, so it has no frozen cells to "
            'draw from. Leave that at its default, or use goal="rank".'
        )
    if not (
        settings.budget
        or settings.max_cost
        or (settings.n_rounds and settings.batch_size)
    ):
        raise ValueError(
            'goal="find" cannot be used with budget=None: it has no stop rule, and would '
            "ask about every row. Set a budget. A campaign's can be extended later."
        )
    return replace(settings, partition="learned")


def drawn_share(holdout: Any, ledger: Ledger) -> float:
    """Return the share of the labels that is drawn at random."""
    if isinstance(holdout, Integral):
        return min(
            int(holdout) / max(ledger.n_charged + labels_in_reach(ledger), 1), 1.0
        )
    return _DRAWN_SHARE if holdout == "auto" else float(holdout)


def n_draws_due(holdout: Any, ledger: Ledger, size: int) -> int:
    """Return how many of the next round's rows to draw.

    It follows the running total, so rounds of one row get their share, and skipped
    draws are made up for.
    """
    # Without rounding, a tenth of 30 would be a little over 3.
    due = math.ceil(round(drawn_share(holdout, ledger) * (ledger.n_charged + size), 6))
    made = np.sum((ledger.purpose == Purpose.DRAWN) & (ledger.label != SKIPPED))
    return int(np.clip(due - made, 0, size))
