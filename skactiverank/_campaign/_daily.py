"""A campaign's work, day by day."""

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats, Ints
from skactiverank._campaign._storage._contents import StoredPool
from skactiverank._campaign._storage._diary import Diary
from skactiverank._campaign._storage._draft import Draft
from skactiverank._campaign._times import as_days
from skactiverank._study._ledger import Ledger


def note_arrival(draft: Draft, n_rows: int, times: Floats | None) -> None:
    """Count rows that are about to be added, and begin their day if it is a new one."""
    ledger, diary = draft.study.ledger, draft.diary_to_change()
    days = np.full(n_rows, diary.today + 1) if times is None else np.floor(times)
    if (latest := int(days.max())) > diary.today:
        diary.told_on = _days_told(draft.stored, ledger)
        diary.began[latest] = ledger.n_rounds
    for day, n in rows_by_day(days).items():
        diary.arrived[day] = diary.arrived.get(day, 0) + n


def rows_by_day(times: Floats) -> dict[int, int]:
    """Count the rows of each day."""
    days, counts = np.unique(np.floor(times).astype(np.int64), return_counts=True)
    return dict(zip(days.tolist(), counts.tolist(), strict=True))


def daily(stored: StoredPool, ledger: Ledger) -> pd.DataFrame:
    """Return the table of `Campaign.daily`."""
    diary, bought, told = stored.diary, ledger.bought, _days_told(stored, ledger)
    rows = np.append(ledger.row[bought], list(ledger.unasked)).astype(np.int64)
    labels = pd.DataFrame(
        {
            "n_reviews": (is_bought := np.arange(rows.size) < bought.sum()),
            "n_events": (
                y := np.append(ledger.label[bought], [*ledger.unasked.values()])
            ),
            "n_unasked": y * ~is_bought,
            **({} if ledger.values is None else {"value": y * ledger.values[rows]}),
        },
        np.append(_days_of(diary, ledger.round[bought]), [*told.values()]).astype(int),
    )
    columns = (
        pd.Series(diary.arrived, name="n_rows"),
        labels.groupby(level=0).sum(),
        pd.Series(diary.unseen, name="n_retired_unseen", dtype=int),
    )
    table = pd.concat(columns, axis=1).sort_index().fillna(0)
    table = table.astype({name: int for name in table if name != "value"})
    days = as_days(table.index, diary.has_dates)
    return table.set_axis(
        days.rename("append" if stored.whole.times is None else "day")
    )


def _days_of(diary: Diary, rounds: Ints) -> Ints:
    """Return the latest day at the time of each round."""
    days, before = np.array(sorted(diary.began.items())).T
    return np.asarray(days[np.searchsorted(before, rounds).clip(1) - 1])


def _days_told(stored: StoredPool, ledger: Ledger) -> dict[int, int]:
    """Return the day of each unasked label, in the ledger's order and by its number."""
    diary, rows = stored.diary, np.array(list(ledger.unasked), dtype=np.int64)
    # A label from before the diary began is dated by the first round that passed it over.
    days = _days_of(diary, ledger.rounds_before_telling(rows) + 1).tolist()
    numbers = stored.whole.numbers[rows].tolist()
    return {n: diary.told_on.get(n, day) for n, day in zip(numbers, days, strict=True)}
