"""Adding rows to a running campaign."""

from typing import Any

import numpy as np
import pandas as pd

from skactiverank._estimators._labels import check_costs, check_groups, check_ids
from skactiverank._storage import CampaignFile, Part, StoredPool
from skactiverank._study import NO_LABEL, Pool
from skactiverank._table import Profile, Table, as_table, refuse_other_order
from skactiverank._table._drift import drifted
from skactiverank._table._join import with_columns_of
from skactiverank.exceptions import CampaignError

_MOST_LISTED = 10


def append_rows(
    file: CampaignFile,
    X: Any,
    sample_ids: Any,
    groups: Any,
    extra: pd.DataFrame | None = None,
    costs: Any = None,
) -> pd.Index:
    """Add rows, and return their ids; see `Campaign.append`.

    `extra` holds the columns of the campaign's sheet that are shown but not scored.
    """
    with file.step() as draft:
        stored, ledger = file.stored, draft.study.ledger
        table = _checked_rows(
            stored.pool, X, sample_ids=sample_ids, groups=groups, costs=costs
        )
        n = table.n_rows
        if stored.sheet is not None and extra is None:
            extra = stored.sheet.extra[:0].reindex(range(n))
        part = Part(
            table,
            _checked_ids(stored, sample_ids, n),
            _checked_groups(stored.pool, groups, n),
            np.full(n, NO_LABEL, dtype=np.int8),
            np.full(n, ledger.n_rounds),
            extra,
            _checked_costs(stored, costs, n),
        )
        grown = draft.add(stored, part)
        draft.entries.append(("append", None, None, f"{n} rows"))
        if changes := _changes(stored.pool, table, draft.settings.estimator is None):
            draft.warnings.append(
                "The new rows were added, but they are unlike the old ones, so their "
                "scores are in doubt until some are labelled: "
                f"{'; '.join(changes[:_MOST_LISTED])}."
            )
    return grown.ids[-n:]


def _checked_rows(pool: Pool, X: Any, **by_row: Any) -> Table:
    try:
        given = as_table(X)
        table = with_columns_of(pool.table, given)
        for chunk in table.chunks():
            pool.schema.encode(chunk)
    except ValueError as error:
        raise CampaignError(f"{error} No row was added.") from None
    refuse_other_order(given, **by_row)
    return table


def _checked_ids(stored: StoredPool, sample_ids: Any, n: int) -> Any:
    ids = check_ids(sample_ids, n)
    by_position = stored.ids.equals(pd.RangeIndex(stored.pool.n_rows))
    if ids is None:
        if not by_position:
            raise CampaignError(
                "This campaign's rows have ids, so give sample_ids too."
            )
        return (
            None
            if stored.pool.sample_ids is None
            else stored.pool.n_rows + np.arange(n)
        )
    # In a file, 7 and "7" could not be told apart.
    new = pd.Index(ids)
    same_kind = new.inferred_type == stored.ids.inferred_type
    taken = (
        new.isin(stored.ids)
        if same_kind
        else new.astype(str).isin(stored.ids.astype(str))
    )
    if taken.any():
        raise CampaignError(
            f"{taken.sum():,} of the new ids are already in the pool, such as "
            f"{new[taken].tolist()[0]!r}. Leave out rows that were added before, and give "
            "new rows new ids. No row was added."
        )
    return ids


def _checked_groups(pool: Pool, groups: Any, n: int) -> Any:
    if (groups is None) != (pool.groups is None):
        raise CampaignError(
            "This campaign's rows have groups, so give groups too."
            if groups is None
            else "This campaign was created without groups, so new rows can have none."
        )
    return check_groups(groups, n)


def _checked_costs(stored: StoredPool, costs: Any, n: int) -> Any:
    if (costs is None) != (stored.prices is None):
        raise CampaignError(
            "This campaign's labels have prices, so give costs too."
            if costs is None
            else "This campaign was created without costs, so new rows can have none."
        )
    return check_costs(costs, np.full(n, NO_LABEL))


def _changes(pool: Pool, new: Table, respelled: bool) -> list[str]:
    columns = pool.schema.columns
    misfits = Profile.learn(pool.table, columns, respelled).misfits(new)
    return misfits + drifted(columns, pool.table, new)
