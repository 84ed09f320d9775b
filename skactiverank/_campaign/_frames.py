"""A campaign's rows and its log, as the frames that users get."""

from typing import Any

import pandas as pd
from scipy import sparse

from skactiverank._arrays import Ints
from skactiverank._storage import StoredPool

_LOG_COLUMNS = ["time", "action", "id", "label", "note"]


def rows_by_id(stored: StoredPool, rows: Ints) -> pd.DataFrame:
    """Return some rows of a campaign's pool, indexed by id."""
    data = stored.pool.table.data
    if isinstance(data, pd.DataFrame):
        frame = data.iloc[rows]
    else:
        frame = pd.DataFrame(
            data[rows].toarray() if sparse.issparse(data) else data[rows]
        )
    return frame.set_axis(stored.ids[rows])


def log_table(entries: list[tuple[Any, ...]]) -> pd.DataFrame:
    """Return a file's log as `Campaign.log` does."""
    log = pd.DataFrame(entries, columns=_LOG_COLUMNS, dtype=object)
    return log.assign(time=pd.to_datetime(log["time"]))
