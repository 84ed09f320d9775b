"""What the pages say of a pool that grows and retires, and of one row's place in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._campaign import CampaignView, as_days
from skactiverank._study._ledger import LIVE


@dataclass(frozen=True)
class Standing:
    """When a row came and what it is worth, as far as the campaign knows that."""

    day: str | None = None
    value: float | None = None
    is_live: bool = False
    is_there: bool = False
    """Whether its values are neither erased nor put away."""


class PoolFacts:
    """Counts that need no fit, as of the campaign's last step."""

    def __init__(self, view: CampaignView) -> None:
        self._stored = stored = view.stored
        diary, whole = stored.diary, stored.whole
        self.has_times, self.has_values = (
            array is not None for array in (whole.times, whole.values)
        )
        self.n_rows = diary.n_rows
        self.n_live = int(np.sum(whole.filled("retired") == LIVE))
        self.n_unseen = sum(diary.unseen.values())
        self.n_new = diary.arrived[diary.today] if len(diary.arrived) > 1 else 0
        self.n_owned_events = int(np.sum(whole.owned == 1))
        self.today = self._day(diary.today)

    def standing(self, number: int) -> Standing:
        """Describe the row with this number."""
        stored, whole = self._stored, self._stored.whole
        if stored.id_of(number) is None:
            return Standing()
        (row,) = stored.positions([number])
        return Standing(
            None if whole.times is None else self._day(np.floor(whole.times[row])),
            None if whole.values is None else float(whole.values[row]),
            whole.retired is None or whole.retired[row] == LIVE,
            is_there=True,
        )

    def _day(self, day: Any) -> str:
        return day_name(as_days([day], self._stored.diary.has_dates)[0])


def day_name(day: Any) -> str:
    """Write a date, or the number of a day."""
    return day.date().isoformat() if isinstance(day, pd.Timestamp) else str(day)
