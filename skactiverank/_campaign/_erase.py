"""Erasing rows for good, while their questions and answers stay as bare counts."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Bools, Ints
from skactiverank._campaign._retire import needless, take_out_of_use
from skactiverank._campaign._steps import NOTE_MARK
from skactiverank._campaign._storage._archive import Archive
from skactiverank._campaign._storage._contents import Part
from skactiverank._campaign._storage._database import LOG, Transaction
from skactiverank._campaign._storage._diary import digest
from skactiverank._campaign._storage._draft import Draft
from skactiverank._campaign._storage._format import WORK, Work
from skactiverank._tables._columns import category_name
from skactiverank._tables._files._options import matches
from skactiverank._tables._source import as_table
from skactiverank.exceptions import CampaignError

# Whole-number ids stay whole numbers, and no real one lies this low.
_NO_ID = -(2**62)


def erase(draft: Draft, ids: Iterable[Any], groups: Iterable[Any]) -> int:
    """Erase the rows with these ids or in these groups; see `Campaign.erase`."""
    file, whole = draft.file, draft.stored.whole
    assert file is not None
    ids, groups = set(map(category_name, ids)), set(map(category_name, groups))
    if groups and whole.groups is None:
        raise CampaignError("This campaign has no groups. Erase the rows by their ids.")
    archive = Archive(file)
    gone: dict[int, Any] = {}
    held: set[str] = set()
    candidates = (part for _, part in archive.parts()) if groups else archive.like(ids)
    for part in chain([whole], candidates):
        hit = _among(part.ids, ids) | _among(
            part.groups if groups else part.ids, groups
        )
        hit &= ~part.filled("erased")
        gone |= dict(zip(part.numbers[hit].tolist(), part.ids[hit], strict=True))
        if groups and part.groups is not None:
            held |= set(
                map(category_name, pd.unique(part.groups[~part.filled("erased")]))
            )
    _refuse_near_misses(groups - held, held)
    if not gone:
        return 0
    draft.study.sampler.check_erasing()
    numbers, diary = np.array(list(gone)), draft.diary_to_change()
    diary.erased |= dict.fromkeys(map(digest, gone.values()), diary.today)
    _erase_from_pool(draft, np.isin(whole.numbers, numbers))
    for prefix, part in archive.parts():
        kept = np.flatnonzero(~np.isin(part.numbers, numbers))
        some = part if kept.size == part.numbers.size else part.take(kept)
        if (rest := _without_unused_names(some) if kept.size else None) is not part:
            archive.replace(prefix, rest)
    _erase_from_records(file, numbers, set(map(category_name, gone.values())))
    draft.entries = [(action, None, y, note) for action, _, y, note in draft.entries]
    draft.entries.append(("erase", None, None, f"{len(gone)} rows"))
    draft.is_erasing = True
    return len(gone)


def _refuse_near_misses(unknown: set[str], held: set[str]) -> None:
    """Keep a misspelled request from looking like one that is done already."""
    for name in sorted(unknown):
        if alike := matches(sorted(held), name):
            raise CampaignError(
                f"No row is in the group {name!r}, but some are in {alike[0]!r}. Spell it "
                "as the table did. Nothing was erased."
            )


def _among(values: Any, names: set[str]) -> Bools:
    if not names:
        return np.zeros(len(values), dtype=bool)
    return np.array([category_name(value) in names for value in values.tolist()], bool)


def _erase_from_pool(draft: Draft, rows: Bools) -> None:
    """Drop the rows or, where a position must stay, fill it with a copy of another row."""
    erased = draft.stored.whole.filled("erased") | rows
    if erased.all():
        raise CampaignError(
            "That would erase every row that the campaign works with. Delete its file."
        )
    take_out_of_use(draft, rows)
    old, ledger = draft.stored.whole, draft.study.ledger
    asked = np.isin(np.arange(rows.size), ledger.row)
    draft.work += [Work("erase", n) for n in old.numbers[rows & asked].tolist()]
    new = replace(
        old.take(np.where(erased, erased.argmin(), np.arange(rows.size))),
        numbers=old.numbers,
        sample_ids=None if draft.stored.is_numbered else _without_ids(old, erased),
        **old.for_ledger() | {"erased": erased},
    )
    if old.values is not None:
        new = replace(new, values=old.values * ~erased)
    if old.prices is not None:  # what was paid still counts against the cap
        paid = np.isin(np.arange(rows.size), ledger.row[ledger.bought])
        new = replace(new, prices=np.where(erased & ~paid, 0.0, old.prices))
    draft.replace_rows(_without_unused_names(new))
    if draft.study.sampler.follows_live_rows:
        draft.keep(~(needless(draft) & erased))
    draft.relearn()


def _without_ids(part: Part, erased: Bools) -> Any:
    ids = part.ids.to_numpy()
    if ids.dtype.kind == "i":
        return np.where(erased, _NO_ID - part.numbers, ids)
    ids = ids.astype(object)
    ids[erased] = [f"(erased {number})" for number in part.numbers[erased]]
    return ids


def _without_unused_names(part: Part) -> Part:
    """Drop the categories that no row holds, since a column's type lists them too."""
    data, extra = _pruned(part.table.data), _pruned(part.extra)
    if data is part.table.data and extra is part.extra:
        return part
    return replace(part, table=as_table(data), extra=extra)


def _pruned(frame: Any) -> Any:
    for j, dtype in enumerate(getattr(frame, "dtypes", ())):
        if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
            used = frame.iloc[:, j].cat.remove_unused_categories()
            if used.dtype != dtype:
                frame = frame.copy(deep=False)
                frame.isetitem(j, used)
    return frame


def _erase_from_records(file: Transaction, numbers: Ints, ids: set[str]) -> None:
    """Take the rows' ids and notes out of the log, and their notes out of the work."""
    cleaned = [
        (note.partition(NOTE_MARK)[0].removesuffix("; "), entry)
        for entry, _, _, key, _, note in file.appended_rows(LOG)
        if key is not None and category_name(json.loads(key)) in ids
    ]
    file.amend(LOG, "id = NULL, note = ?", cleaned)
    gone = set(numbers.tolist())
    noted = file.query(f"SELECT entry, pool_row FROM {WORK} WHERE note IS NOT NULL")
    file.amend(WORK, "note = NULL", [(entry,) for entry, row in noted if row in gone])
