"""Retiring rows, by id or by age, and fetching them back for a late label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Bools
from skactiverank._campaign._storage._archive import Archive
from skactiverank._campaign._storage._contents import Part, joined_parts
from skactiverank._campaign._storage._draft import Draft
from skactiverank._campaign._storage._format import Work
from skactiverank._study._ledger import NO_LABEL, PENDING, SKIPPED
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._store import to_json

# Times are floats, so an age of just the lifetime may come out a hair short.
_HAIR = 1e-7


class Retired(NamedTuple):
    """How many rows a step has retired, and how many of them had an open question."""

    n_rows: int = 0
    n_withdrawn: int = 0


def check_can_retire(draft: Draft) -> None:
    """Refuse a campaign whose method needs the rows that it began with."""
    if not draft.study.sampler.follows_live_rows:
        raise CampaignError(
            "Rows cannot retire here: a certificate, a judged score and a ranking with no "
            'draws are all of the rows that they began with. Use goal="find", or the '
            "default goal with its default holdout."
        )


def retire_by_id(draft: Draft, keys: Sequence[Any]) -> Retired:
    """Retire the rows with these ids; see `Campaign.retire`."""
    check_can_retire(draft)
    stored, wanted = draft.stored, pd.Index(keys, tupleize_cols=False)
    others = wanted[~wanted.isin(stored.ids)]
    for part in archived(draft, others):
        others = others[~others.isin(part.ids)]
    for key in (key for key in others if not stored.diary.is_erased(key)):
        raise CampaignError(
            f"Id {key!r} is not in the pool. Check how it is spelled. No row was retired."
        )
    return retire(draft, stored.ids.isin(wanted))


def retire_by_age(draft: Draft) -> Retired:
    """Retire the rows that the newest one has outlived, if rows have a lifetime."""
    times, lifetime = draft.stored.whole.times, draft.stored.diary.lifetime
    if times is None or lifetime is None:
        return Retired()
    return retire(draft, newest_time(draft) - times > lifetime - _HAIR)


def newest_time(draft: Draft) -> float:
    """Return the time of the newest row or, if that has gone, the start of its day."""
    times = draft.stored.whole.times
    assert times is not None
    return float(times.max(initial=draft.stored.diary.today))


def retire(draft: Draft, rows: Bools) -> Retired:
    """Retire some rows, count those that nobody saw, and put those away."""
    ledger = draft.study.ledger
    new, answered = rows & ledger.live, ledger.by_row() != NO_LABEL
    answered[ledger.row[ledger.label == SKIPPED]] = True
    if not new.any():
        return Retired()
    diary = draft.diary_to_change()
    n_unseen = int(np.sum(new & ~answered))
    diary.unseen[diary.today] = diary.unseen.get(diary.today, 0) + n_unseen
    n_withdrawn = take_out_of_use(draft, new)
    draft.entries.append(("retire", None, None, f"{new.sum()} rows"))
    if (leaving := needless(draft)).any():
        draft.leaving.append(draft.stored.whole.take(np.flatnonzero(leaving)))
        draft.keep(~leaving)
    return Retired(int(new.sum()), n_withdrawn)


def take_out_of_use(draft: Draft, rows: Bools) -> int:
    """Mark rows as retired, and return how many open questions that withdraws."""
    ledger, whole = draft.study.ledger, draft.stored.whole
    retired, withdrawn = whole.filled("retired"), whole.filled("withdrawn")
    retired[rows & ledger.live] = ledger.n_rounds
    tickets = np.flatnonzero((ledger.label == PENDING) & rows[ledger.row])
    withdrawn[waiting := ledger.row[tickets]] = True
    draft.replace_rows(replace(whole, retired=retired, withdrawn=withdrawn))
    if tickets.size:
        draft.study.tell(tickets, np.full(tickets.size, SKIPPED))
    draft.work += [Work("withdraw", n) for n in whole.numbers[waiting].tolist()]
    draft.entries += [
        ("withdraw", to_json(key), None, "") for key in whole.ids[waiting]
    ]
    return tickets.size


def needless(draft: Draft) -> Bools:
    """Return the retired rows that have neither a question nor a label, but never all."""
    ledger = draft.study.ledger
    rows = ~ledger.live & (ledger.owned == NO_LABEL)
    rows[ledger.row] = rows[list(ledger.unasked)] = False
    kept = np.flatnonzero(ledger.are_kept(np.arange(rows.size)))
    rows[kept[-1]] &= not rows[kept].all()
    return np.asarray(rows)


def archived(draft: Draft, ids: pd.Index) -> list[Part]:
    """Return the rows of the archive that have these ids, as text or as numbers."""
    if draft.file is None or ids.empty:
        return []
    parts = Archive(draft.file).like(ids)
    hits = ((p, np.flatnonzero(p.ids.astype(str).isin(ids.astype(str)))) for p in parts)
    return [part.take(rows) for part, rows in hits if rows.size]


def recall(draft: Draft, keys: Sequence[Any]) -> None:
    """Bring the archived ones among these rows back to the pool, still retired."""
    wanted, whole = pd.Index(keys, tupleize_cols=False), draft.stored.whole
    if parts := archived(draft, wanted[draft.stored.ids.get_indexer(wanted) < 0]):
        draft.add(joined_parts([part.widened_to(whole) for part in parts]))
        draft.relearn()
