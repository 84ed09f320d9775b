"""Adding rows to a running campaign, and knowing those that it already has."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank._campaign._storage._contents import Part, StoredPool
from skactiverank._models._pool import Pool
from skactiverank._models._scorers import kind_for
from skactiverank._rankers._labels import check_costs, check_groups, check_ids
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._drift import drifted
from skactiverank._tables._profile import Profile
from skactiverank._tables._same_rows import Hashes, row_hashes
from skactiverank._tables._source import (
    Table,
    as_table,
    refuse_other_order,
    with_columns_of,
)
from skactiverank.exceptions import CampaignError

_MOST_LISTED = 10
_NEW = -1


def append_rows(
    file: CampaignFile,
    X: Any,
    sample_ids: Any,
    groups: Any,
    extra: pd.DataFrame | None = None,
    costs: Any = None,
) -> tuple[pd.Index, int]:
    """Add rows, and return their ids and how many were new; see `Campaign.append`.

    `extra` holds the columns of the campaign's sheet that are shown but not scored.
    """
    with file.step() as draft:
        stored, ledger = file.stored, draft.study.ledger
        table = _checked_rows(
            stored.pool, X, sample_ids=sample_ids, groups=groups, costs=costs
        )
        n = table.n_rows
        if stored.sheet is None:
            extra = None
        elif extra is None:
            extra = stored.sheet.extra[:0].reindex(range(n))
        owned = np.full(n, NO_LABEL, dtype=np.int8)
        part = Part(
            table,
            _checked_ids(stored, sample_ids, n),
            check_groups(_if_used(groups, stored.pool.groups, "groups"), n),
            owned,
            np.full(n, ledger.n_rounds),
            extra,
            check_costs(_if_used(costs, stored.prices, "costs"), owned),
        )
        rows = (
            _same_batch(stored, part) if sample_ids is None else _same_ids(stored, part)
        )
        if (new := np.flatnonzero(rows == _NEW)).size:
            part = part if new.size == n else part.take(new)
            rows[new] = stored.pool.n_rows + np.arange(new.size)
            ours = not kind_for(draft.settings.estimator).is_code
            if changes := _changes(stored.pool, part.table, ours):
                draft.warnings.append(
                    "The new rows were added, but they are unlike the old ones, so their "
                    "scores are in doubt until some are labelled: "
                    f"{'; '.join(changes[:_MOST_LISTED])}."
                )
            stored = draft.add(stored, part)
            draft.entries.append(("append", None, None, f"{new.size} rows"))
    return stored.ids[rows], new.size


def _same_batch(stored: StoredPool, part: Part) -> Ints:
    """Return where the rows are, if they once came as a whole batch, in any order."""
    n = part.table.n_rows
    for start, end in pairwise([*stored.starts, stored.pool.n_rows]):
        if end - start == n:
            old, new = _hashes(stored.whole.take(np.arange(start, end)), part)
            if np.array_equal(np.sort(old), np.sort(new)):
                place = np.argsort(np.argsort(new, kind="stable"))
                return start + np.argsort(old, kind="stable")[place]
    return np.full(n, _NEW)


def _same_ids(stored: StoredPool, part: Part) -> Ints:
    """Return the pool's row for each id that it has, and refuse one with other values."""
    ids, known = pd.Index(part.sample_ids), stored.ids
    if ids.inferred_type != known.inferred_type:
        # In a file, 7 and "7" could not be told apart.
        ids, known = ids.astype(str), known.astype(str)
    rows = np.array(known.get_indexer(ids))
    if (there := np.flatnonzero(rows != _NEW)).size:
        old, new = _hashes(stored.whole.take(rows[there]), part.take(there))
        if (changed := there[old != new]).size:
            raise CampaignError(
                f"{changed.size:,} of the new ids are already in the pool with other "
                f"values, such as {ids[changed].tolist()[0]!r}. Give new rows new ids, or "
                "leave those out. No row was added."
            )
    return rows


def _hashes(old: Part, new: Part) -> list[Hashes]:
    """Hash the rows of two parts of one size, on all that is known of both."""
    if (old.owned != NO_LABEL).any():
        # The price of an owned label is not kept.
        old, new = replace(old, prices=None), replace(new, prices=None)
    shown = [] if new.extra is None else list(new.extra.dropna(axis=1, how="all"))
    return [
        row_hashes(
            part.table,
            *(values for values in (part.groups, part.prices) if values is not None),
            *(part.extra[name] for name in shown if part.extra is not None),
        )
        for part in (old, new)
    ]


def _checked_rows(pool: Pool, X: Any, **by_row: Any) -> Table:
    try:
        given = as_table(X)
        table = with_columns_of(pool.table, given)
        free = pool.constant_numbers()
        settled = tuple(column for column in pool.schema.columns if column not in free)
        for chunk in table.chunks():
            replace(pool.schema, columns=settled).encode(chunk)
    except ValueError as error:
        raise CampaignError(f"{error} No row was added.") from None
    refuse_other_order(given, **by_row)
    return table


def _checked_ids(stored: StoredPool, sample_ids: Any, n: int) -> Any:
    if sample_ids is not None:
        return check_ids(sample_ids, n)
    if not stored.is_numbered:
        raise CampaignError("This campaign's rows have ids, so give sample_ids too.")
    return None if stored.pool.sample_ids is None else stored.pool.n_rows + np.arange(n)


def _if_used(values: Any, before: Any, argument: str) -> Any:
    """Return the new rows' groups or costs, which they have if the old rows do."""
    if (values is None) != (before is None):
        raise CampaignError(
            f"This campaign's rows have {argument}, so give {argument} too."
            if values is None
            else f"This campaign was created without {argument}, so new rows can have none."
        )
    return values


def _changes(pool: Pool, new: Table, respelled: bool) -> list[str]:
    free = pool.constant_numbers()
    # A column that said nothing so far has no scores to put in doubt.
    columns = tuple(
        c for c in pool.schema.columns if c.kind != "empty" and c not in free
    )
    misfits = Profile.learn(pool.table, columns, respelled).misfits(new)
    return misfits + drifted(columns, pool.table, new)
