"""Tables that come after the pool: reading one, and the `append` command."""

from pathlib import Path

import pandas as pd

from skactiverank._atomic import keep_as_private
from skactiverank._campaign._append import append_rows
from skactiverank._cli import _options as shared
from skactiverank._cli._like_pool import read_like
from skactiverank._cli._prices import read_prices
from skactiverank._cli._sheets import id_column
from skactiverank._cli._source import check_filled, check_ids, is_label_name
from skactiverank._cli._terminal import say, working
from skactiverank._files import (
    FileError,
    LoadedTable,
    ReadOptions,
    counted,
    find_column,
)
from skactiverank._files._names import matches
from skactiverank._storage import CampaignFile


def read_like_pool(
    campaign: CampaignFile, path: Path, options: ReadOptions, id_name: str | None = None
) -> tuple[LoadedTable, pd.DataFrame]:
    """Read a table as the pool's was read. Also return its scored columns alone."""
    pool, sheet = campaign.stored.pool.table.data, campaign.stored.sheet
    if not isinstance(pool, pd.DataFrame) or not all(isinstance(c, str) for c in pool):
        raise FileError(
            "This campaign's columns have no names, so a file cannot be matched to them."
        )
    exact = [id_name or id_column(campaign)]
    if sheet is not None and sheet.group_column is not None:
        exact.append(sheet.group_column)
    conventions = None if sheet is None else sheet.conventions
    return read_like(pool, conventions, exact, path, options)


def append(
    campaign: shared.CampaignPath,
    table: shared.TableFile,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.SheetName = None,
    dates: shared.Dates = None,
) -> None:
    """Add new rows to a running campaign. They need the pool's columns.

    Example: skactiverank append alerts.campaign tuesday.csv
    """
    opened = CampaignFile.open(campaign)
    stored, layout = opened.stored, opened.stored.sheet
    options = ReadOptions(separator, decimal, encoding, header, sheet, dates)
    loaded, X = read_like_pool(opened, table, options)
    frame, name = loaded.frame, id_column(opened)
    shown = list(X) if layout is None else layout.columns
    known = {found for own in [name, *shown] for found in matches(list(frame), own)}
    for column in (c for c in frame if c not in known):
        if frame[column].notna().any():
            answers = " Take labels afterwards, with tell --unasked." * is_label_name(
                column
            )
            raise FileError(
                f"{table} has a column {column!r} that the pool lacks. Remove it.{answers} "
                "No row was added."
            )
    ids = groups = extra = prices = None
    # A column by the ids' name holds ids, unless the pool has it in another role.
    own = [*X, *([] if layout is None else layout.extra)]
    if not stored.is_numbered or (
        matches(list(frame), name) and not matches(own, name)
    ):
        check_ids(loaded, column := find_column(frame, name), table)
        ids = frame[column]
        if (
            stored.ids.dtype.kind in "iu"
            and ids.str.fullmatch(r"-?[1-9]\d{0,17}|0").all()
        ):
            ids = ids.astype("int64")
    if layout is not None:
        found = {own: matches(list(frame), own) for own in layout.extra}
        extra = pd.DataFrame(
            {own: frame[names[0]] if names else None for own, names in found.items()},
            index=frame.index,
        )
        if layout.group_column is not None:
            groups = check_filled(
                loaded, find_column(frame, layout.group_column), table
            )
        if layout.cost_column is not None:
            prices = read_prices(loaded, find_column(frame, layout.cost_column))
    try:
        if keep_as_private(campaign, table):
            say(f"{campaign} is now closed to those who may not read {table}.")
    except PermissionError:
        raise FileError(
            f"More people may read {campaign} than {table}, and only its owner can change "
            "that. Open the table to them with chmod, or let the owner append it."
        ) from None
    with working("Adding the rows"):
        added, n_new = append_rows(opened, X, ids, groups, extra, prices)
    numbered = (
        "" if ids is not None else f", with the ids {added.min()} to {added.max()}"
    )
    if n_new:
        say(f"\nAdded {counted(n_new, 'row')} to {campaign}{numbered}.")
    if n_old := added.size - n_new:
        say(f"\nPassed over {counted(n_old, 'row')} already in {campaign}{numbered}.")
    if (
        ledger := opened.read_stored().ledger
    ).labels_left and ledger.affordable().any():
        say(f"Next: skactiverank ask {campaign} --out batch.xlsx")
    else:
        say(f"The budget is spent. To ask about them: skactiverank extend {campaign} N")
