"""Which rows of a batch a campaign has had before."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Bools
from skactiverank._campaign._retire import archived
from skactiverank._campaign._storage._contents import Part, fingerprint, row_prints
from skactiverank._campaign._storage._diary import Diary
from skactiverank._campaign._storage._draft import Draft
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._same_rows import cell_hashes, column_hashes
from skactiverank.exceptions import CampaignError


def ids_if_repeated(draft: Draft, part: Part) -> pd.Index | None:
    """Return the rows' numbers, if they once came as a whole batch, in any order."""
    batches, whole = draft.stored.diary.batches, draft.stored.whole
    # A batch with owned labels is known without its prices, which those do not keep.
    forms = (part, replace(part, prices=None))
    if (same := next((p for p in forms if fingerprint(p) in batches), None)) is None:
        return None
    numbers = batches[fingerprint(same)] + np.arange(part.numbers.size)
    here = np.flatnonzero(np.isin(whole.numbers, numbers) & ~whole.filled("erased"))
    parts = [whole.take(here)] * bool(here.size)
    parts += archived(draft, pd.Index(np.setdiff1d(numbers, whole.numbers)))
    places: dict[int, list[int]] = {}
    for old in parts:
        prints = row_prints(old if same is part else replace(old, prices=None))
        for key, number in zip(prints.tolist(), old.numbers.tolist(), strict=True):
            places.setdefault(key, []).append(number)
    erased = np.setdiff1d(
        numbers, [n for held in places.values() for n in held]
    ).tolist()
    turns = {key: iter(sorted(held)) for key, held in places.items()}
    ids = [next(turns.get(key, iter(())), None) for key in row_prints(same).tolist()]
    return pd.Index([erased.pop(0) if n is None else n for n in ids], name="id")


def known_by_id(draft: Draft, part: Part, lacking: list[int]) -> Bools:
    """Say which ids are there or were erased, and refuse one with other values."""
    diary, ids = draft.stored.diary, part.ids
    known = np.array([diary.is_erased(key) for key in ids.tolist()])
    changed = np.zeros_like(known)
    for old in [draft.stored.whole, *archived(draft, ids)]:
        ours, theirs = old.ids, ids
        if ours.inferred_type != theirs.inferred_type:
            # In a file, 7 and "7" could not be told apart.
            ours, theirs = ours.astype(str), theirs.astype(str)
        rows = ours.get_indexer(theirs)
        if not (there := np.flatnonzero((rows >= 0) & ~known)).size:
            continue
        differ = _differ(old.take(rows[there]), part.take(there), diary, lacking)
        known[there], changed[there] = True, differ
    if changed.any():
        raise CampaignError(
            f"{changed.sum():,} of the new ids are already in the pool with other values, "
            f"such as {ids[changed].tolist()[0]!r}. Give new rows new ids, or leave those "
            "out. No row was added."
        )
    return known


def _differ(old: Part, new: Part, diary: Diary, lacking: list[int]) -> Bools:
    """Compare two parts of one size row by row, on all that is known of both."""
    differ = np.zeros(old.numbers.size, dtype=bool)
    columns = zip(column_hashes(old.table), column_hashes(new.table), strict=False)
    for j, (before, now) in enumerate(columns):
        if j not in lacking:
            differ |= (before != now) & (old.numbers >= diary.widened.get(j, 0))
    pairs = [(getattr(old, n), getattr(new, n)) for n in ("groups", "values", "times")]
    if old.extra is not None and new.extra is not None:
        first, second = (p.dropna(axis=1, how="all") for p in (old.extra, new.extra))
        pairs += [(first[name], second[name]) for name in first if name in second]
    for first, second in pairs:
        if first is not None:
            differ |= cell_hashes(first) != cell_hashes(second)
    if old.prices is not None:  # the price of an owned label is not kept
        differ |= (old.prices != new.prices) & (old.owned == NO_LABEL)
    return differ
