"""Reading a later table as the pool's was read."""

from pathlib import Path

import pandas as pd

from skactiverank._campaign import CampaignView
from skactiverank._cli._terminal import say
from skactiverank._files import (
    Conventions,
    FileError,
    LoadedTable,
    ReadOptions,
    find_column,
    read_table,
)
from skactiverank._files._errors import listed
from skactiverank._files._names import matches


def read_like(
    pool: pd.DataFrame,
    conventions: Conventions | None,
    exact: list[str],
    path: Path,
    options: ReadOptions,
) -> tuple[LoadedTable, pd.DataFrame]:
    """Return a table, and its scored columns alone.

    The columns in `exact`, of which the ids come first, are kept as written.
    """
    loaded = read_table(
        path, options, text_columns=exact, like=pool, conventions=conventions
    )
    say(loaded.describe())
    if lacking := [n for n in pool if not matches(list(loaded.frame), n)]:
        spare = [n for n in loaded.frame if not matches([*pool, *exact], n)]
        raise FileError(
            f"{path} has no column {listed(lacking)}, which the scores need. Add it, even "
            "if it is blank." + f" Or is it one of {listed(spare)}?" * bool(spare)
        )
    names = [find_column(loaded.frame, column) for column in pool]
    for name in set(names) & set(matches(list(loaded.frame), exact[0])):
        raise FileError(
            f"In {path}, the column {name!r} could be the pool's column of that name or "
            f"its ids, {exact[0]!r}. Give the file both, spelled as in the pool."
        )
    return loaded, loaded.frame[names].set_axis(pool.columns, axis=1)


def read_like_pool(
    view: CampaignView, path: Path, options: ReadOptions, id_name: str | None = None
) -> tuple[LoadedTable, pd.DataFrame]:
    """Do as `read_like`, for a campaign's pool."""
    pool, sheet = view.stored.pool.table.data, view.sheet
    if not isinstance(pool, pd.DataFrame) or not all(isinstance(c, str) for c in pool):
        raise FileError(
            "This campaign's columns have no names, so a file cannot be matched to them."
        )
    exact = [id_name or sheet.id_column, *filter(None, [sheet.group_column])]
    return read_like(pool, sheet.conventions, exact, path, options)
