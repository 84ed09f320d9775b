"""The `append` command."""

import pandas as pd

from skactiverank._base._safe_writes import keep_as_private
from skactiverank._campaign import Campaign, CampaignView, append_sheet
from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import (
    is_label_name,
    read_groups,
    read_ids,
    read_like_pool,
    read_prices,
)
from skactiverank._cli._terminal import say, working
from skactiverank._tables._files._errors import FileError, counted
from skactiverank._tables._files._options import ReadOptions, find_column, matches


@shared.reads_table
def append(
    campaign: shared.CampaignPath,
    table: shared.TableFile,
    options: ReadOptions = shared.DETECTED,
) -> None:
    """Add new rows to a running campaign. They need the pool's columns.

    Example: skactiverank append alerts.campaign tuesday.csv
    """
    view = CampaignView(Campaign.open(campaign))
    stored, sheet = view.stored, view.sheet
    constant = [column.name for column in stored.pool.constant_numbers()]
    loaded, X = read_like_pool(view, table, options, undecided=constant)
    frame, name = loaded.frame, sheet.id_column
    known = {
        found for own in [name, *sheet.columns] for found in matches(list(frame), own)
    }
    for column in (c for c in frame if c not in known):
        if frame[column].notna().any():
            hint = " Take labels afterwards, with tell --unasked." * is_label_name(
                column
            )
            raise FileError(
                f"{table} has a column {column!r} that the pool lacks. Remove it.{hint} "
                "No row was added."
            )
    ids = groups = prices = None
    # A column by the ids' name holds ids, unless the pool has it in another role.
    own = [*X, *sheet.extra]
    if not stored.is_numbered or (
        matches(list(frame), name) and not matches(own, name)
    ):
        ids = read_ids(loaded, find_column(frame, name))
        if (
            stored.ids.dtype.kind in "iu"
            and ids.str.fullmatch(r"-?[1-9]\d{0,17}|0").all()
        ):
            ids = ids.astype("int64")
    found = {own: matches(list(frame), own) for own in sheet.extra}
    extra = pd.DataFrame(
        {own: frame[names[0]] if names else None for own, names in found.items()},
        index=frame.index,
    )
    if sheet.group_column is not None:
        groups = read_groups(loaded, find_column(frame, sheet.group_column))
    if sheet.cost_column is not None:
        prices = read_prices(loaded, find_column(frame, sheet.cost_column))
    try:
        if keep_as_private(campaign, table):
            say(f"{campaign} is now closed to those who may not read {table}.")
    except PermissionError:
        raise FileError(
            f"More people may read {campaign} than {table}, and only its owner can change "
            "that. Open the table to them with chmod, or let the owner append it."
        ) from None
    with working("Adding the rows"):
        added, n_new = append_sheet(view.campaign, X, ids, groups, prices, extra)
    numbered = (
        "" if ids is not None else f", with the ids {added.min()} to {added.max()}"
    )
    if n_new:
        say(f"\nAdded {counted(n_new, 'row')} to {campaign}{numbered}.")
    if n_old := added.size - n_new:
        say(f"\nPassed over {counted(n_old, 'row')} already in {campaign}{numbered}.")
    if (ledger := view.ledger()).labels_left and ledger.affordable().any():
        say(f"Next: skactiverank ask {campaign} --out batch.xlsx")
    else:
        say(f"The budget is spent. To ask about them: skactiverank extend {campaign} N")
