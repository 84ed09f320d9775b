"""Adding rows to a running campaign."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arguments import check_count, check_flag
from skactiverank._campaign._daily import note_arrival
from skactiverank._campaign._known_rows import ids_if_repeated, known_by_id
from skactiverank._campaign._retire import Retired, newest_time, retire_by_age
from skactiverank._campaign._steps import extend
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank._campaign._storage._contents import Part, StoredPool, fingerprint
from skactiverank._campaign._storage._draft import Draft
from skactiverank._campaign._times import read_times, refuse_leap
from skactiverank._models._pool import Pool
from skactiverank._models._scorers import kind_for
from skactiverank._rankers._labels import (
    check_costs,
    check_groups,
    check_ids,
    check_values,
)
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._drift import drifted
from skactiverank._tables._files._errors import listed
from skactiverank._tables._profile import Profile
from skactiverank._tables._source import (
    Table,
    as_table,
    refuse_other_order,
    with_columns_of,
)
from skactiverank.exceptions import CampaignError, RankingWarning

MISSING_HINT = "To take them with blanks there, pass allow_missing=True."
_MOST_LISTED = 10


@dataclass(frozen=True)
class Batch:
    """The arguments of `Campaign.append`, and two more."""

    X: Any
    sample_ids: Any = None
    groups: Any = None
    costs: Any = None
    values: Any = None
    time: Any = None
    budget: int = 0
    allow_missing: bool = False
    extra: pd.DataFrame | None = None
    """The columns of the campaign's sheet that are shown but not scored, and any more."""
    written: pd.DataFrame | None = None


@dataclass(frozen=True)
class Appended:
    """What became of a batch."""

    ids: pd.Index
    n_new: int = 0
    retired: Retired = Retired()  # noqa: RUF009


def append_rows(file: CampaignFile, batch: Batch) -> Appended:
    """Add the new rows and the budget, and retire the old rows; see `Campaign.append`."""
    check_count("budget", batch.budget, 0)
    check_flag("allow_missing", batch.allow_missing)
    with file.step() as draft:
        part, lacking = _read(draft, batch)
        if batch.sample_ids is not None:
            ids, new = part.ids, np.flatnonzero(~known_by_id(draft, part, lacking))
        elif (repeated := ids_if_repeated(draft, part)) is None:
            ids, new = part.ids, np.arange(part.numbers.size)
        else:
            return Appended(repeated)
        if not new.size:
            return Appended(ids)
        part = replace(part.take(new), numbers=part.numbers[: new.size])
        _check_columns(draft, part.table, lacking, batch.allow_missing)
        retired = _add(draft, part, lacking)
        if batch.budget:
            extend(draft, batch.budget, 1, None)
    return Appended(ids, new.size, retired)


def _read(draft: Draft, batch: Batch) -> tuple[Part, list[int]]:
    """Return the rows with the pool's columns first, and the positions that they lacked."""
    stored, whole = draft.stored, draft.stored.whole
    try:
        table, lacking = _aligned(stored.pool, given := as_table(batch.X))
    except ValueError as error:
        raise CampaignError(f"{error} No row was added.") from None
    by_row = "sample_ids", "groups", "costs", "values", "time"
    refuse_other_order(given, **{name: getattr(batch, name) for name in by_row})
    n, extra = table.n_rows, batch.extra
    if batch.sample_ids is None and not stored.is_numbered:
        raise CampaignError("This campaign's rows have ids, so give sample_ids too.")
    if whole.extra is None or extra is None:
        extra = None if whole.extra is None else whole.extra[:0].reindex(range(n))
    owned = np.full(n, NO_LABEL, dtype=np.int8)
    part = Part(
        table,
        stored.diary.n_rows + np.arange(n),
        check_ids(batch.sample_ids, n),
        check_groups(_if_used(batch.groups, whole.groups, "groups"), n),
        extra,
        owned,
        joined=np.full(n, draft.study.ledger.n_rounds),
        prices=check_costs(_if_used(batch.costs, whole.prices, "costs"), owned),
        values=check_values(_if_used(batch.values, whole.values, "values"), n),
        times=_times(stored, table, batch.time),
        written=batch.written,
    )
    return part, lacking


def _aligned(pool: Pool, given: Table) -> tuple[Table, list[int]]:
    old, new, lacking = pool.table.data, given.data, []
    if all(isinstance(x, pd.DataFrame) and x.columns.is_unique for x in (old, new)):
        lacking = np.flatnonzero(~old.columns.isin(new.columns)).tolist()
        further = new.columns[~new.columns.isin(old.columns) & new.notna().any()]
        table = as_table(new.reindex(columns=[*old.columns, *further]))
    else:
        table = with_columns_of(pool.table, given)
    free = pool.constant_numbers()
    settled = tuple(column for column in pool.schema.columns if column not in free)
    for chunk in table.chunks():
        replace(pool.schema, columns=settled).encode(chunk)
    return table, lacking


def _times(stored: StoredPool, table: Table, time: Any) -> Any:
    diary = stored.diary
    if time is None and table.has_column(diary.time_column):
        time = diary.time_column
    if _if_used(time, stored.whole.times, "time") is None:
        return None
    times, has_dates = read_times(time, table, stored.pool.schema)
    if has_dates != diary.has_dates:
        kind = "dates" if diary.has_dates else "numbers of days"
        raise CampaignError(
            f"This campaign's times are {kind}, so the new ones must be."
        )
    return times


def _if_used(values: Any, before: Any, argument: str) -> Any:
    """Return a per-row argument, which the new rows have if the old rows do."""
    if (values is None) != (before is None):
        raise CampaignError(
            f"This campaign's rows have {argument}, so give {argument} too."
            if values is None
            else f"This campaign was created without {argument}, so new rows can have none."
        )
    return values


def _check_columns(draft: Draft, table: Table, lacking: list[int], allow: bool) -> None:
    """Refuse missing columns unless they are allowed, and name further ones."""
    width = draft.stored.pool.table.n_columns
    further = [table.name(j) for j in range(width, table.n_columns)]
    if lacking and (not allow or len(lacking) == width):
        renamed = f" Or has one become {listed(further)}?" * bool(further)
        hint = f" {MISSING_HINT}" * (len(lacking) < width)
        raise CampaignError(
            f"The new rows lack {listed([table.name(j) for j in lacking])}, which the "
            f"scores use.{renamed}{hint} No row was added."
        )
    if further and kind_for(draft.settings.estimator).is_code:
        raise CampaignError(
            f"The new rows have {listed(further)} too, and a scorer of your own knows only "
            "the pool's columns. Leave that out. No row was added."
        )
    if further:
        draft.warnings.append(
            f"New columns, scored on from now on: {listed(further)}. Earlier rows are "
            "blank there."
        )
    diary = draft.diary_to_change()
    diary.widened |= dict.fromkeys(range(width, table.n_columns), diary.n_rows)
    diary.lacked |= dict.fromkeys(lacking, diary.n_rows + table.n_rows)


def _add(draft: Draft, part: Part, lacking: list[int]) -> Retired:
    study, diary = draft.study, draft.stored.diary
    if part.times is not None and diary.lifetime is not None:
        refuse_leap(part.times, newest_time(draft), diary.lifetime, diary.has_dates)
    if changes := _changes(draft, part.table, lacking):
        draft.warnings.append(
            "The new rows were added, but they are unlike the old ones, so their scores "
            f"are in doubt until some are labelled: {'; '.join(changes[:_MOST_LISTED])}."
        )
    note_arrival(draft, part.numbers.size, part.times)
    if part.sample_ids is None:
        draft.stored.diary.batches[fingerprint(part)] = int(part.numbers[0])
    draft.add(part)
    study.ledger.n_before_extension = study.ledger.row.size
    study.sampler = study.sampler.with_more_rows(study.ledger)
    draft.entries.append(("append", None, None, f"{part.numbers.size} rows"))
    retired = retire_by_age(draft)
    try:
        draft.relearn()
        if not kind_for(draft.settings.estimator).is_code:
            with warnings.catch_warnings(action="ignore", category=RankingWarning):
                draft.settings.trainer.check(study.pool)
    except ValueError as error:
        raise CampaignError(f"{error} No row was added.") from None
    return retired


def _changes(draft: Draft, new: Table, lacking: list[int]) -> list[str]:
    """Describe the columns in which the new rows are unlike the live ones."""
    pool, diary = draft.stored.pool, draft.stored.diary
    free, live = pool.constant_numbers(), draft.study.ledger.live
    if not live.any():
        return []
    old, numbers = draft.study.ranked_table(), draft.stored.whole.numbers[live]
    # Time moves on, and a column that some of these rows never had is bound to differ.
    held_from = diary.widened | diary.lacked
    young = [j for j, first in held_from.items() if first > numbers.min()]
    columns = tuple(
        c
        for c in pool.schema.columns
        # A column that said nothing so far has no scores to put in doubt.
        if c.kind != "empty"
        and c not in free
        and c.position not in (*lacking, *young)
        and c.name != str(diary.time_column)
    )
    ours = not kind_for(draft.settings.estimator).is_code
    return Profile.learn(old, columns, ours).misfits(new) + drifted(columns, old, new)
