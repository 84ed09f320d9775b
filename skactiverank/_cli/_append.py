"""The `append` command."""

from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Option

from skactiverank._base._safe_writes import keep_as_private
from skactiverank._campaign import (
    MISSING_HINT,
    Appended,
    Batch,
    Campaign,
    CampaignView,
    append_sheet,
)
from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import (
    groups_in,
    ids_in,
    is_label_name,
    pool_as_model,
    prices_in,
    scored_columns,
    times_in,
    values_in,
)
from skactiverank._cli._removing import retired_in_words
from skactiverank._cli._terminal import say, working
from skactiverank._tables._files._errors import FileError, counted
from skactiverank._tables._files._options import (
    DETECT,
    ReadOptions,
    find_column,
    matches,
)
from skactiverank._tables._files._read import LoadedTable, read_table
from skactiverank.exceptions import CampaignError


@shared.reads_table
def append(
    campaign: shared.CampaignPath,
    table: shared.TableFile,
    budget: Annotated[
        int, Option(min=0, metavar="N", help="Add N labels, if any of the rows is new.")
    ] = 0,
    allow_missing: Annotated[
        bool,
        Option("--allow-missing", help="Take a table that lacks some of the columns."),
    ] = False,
    drop: Annotated[
        list[str] | None,
        Option(
            metavar="COL", help="A further column not to score on. Repeat for several."
        ),
    ] = None,
    options: ReadOptions = DETECT,
) -> None:
    """Add new rows to a running campaign. The same command again changes nothing.

    Example: skactiverank append alerts.campaign tuesday.csv --budget 20
    """
    view = CampaignView(Campaign.open(campaign))
    loaded, given = _read(view, table, options, drop or [])
    for warning in loaded.warnings:
        say(f"Warning: {warning}", error=True)
    try:
        if keep_as_private(campaign, table):
            say(f"{campaign} is now closed to those who may not read {table}.")
    except PermissionError:
        raise FileError(
            f"More people may read {campaign} than {table}, and only its owner can change "
            "that. Open the table to them with chmod, or let the owner append it."
        ) from None
    batch = Batch(**given, budget=budget, allow_missing=allow_missing)
    try:
        with working("Adding the rows"):
            done = append_sheet(view.campaign, batch)
    except CampaignError as error:
        hint = "To take them with blanks there, add --allow-missing."
        raise FileError(str(error).replace(MISSING_HINT, hint), path=table) from None
    say(" ".join([*loaded.notes, *_in_words(done, batch, campaign)]))
    if (ledger := view.ledger()).labels_left and ledger.affordable().any():
        say(f"Next: skactiverank ask {campaign} --out batch.xlsx")
    elif done.n_new:
        say(f"The budget is spent. To ask about them: skactiverank extend {campaign} N")


def _read(
    view: CampaignView, path: Path, options: ReadOptions, drop: list[str]
) -> tuple[LoadedTable, dict[str, Any]]:
    """Return the table, and its columns by their roles in a `Batch`."""
    stored, sheet = view.stored, view.sheet
    pool, conventions, exact = pool_as_model(view, options)
    pool[[column.name for column in stored.pool.constant_numbers()]] = None
    loaded = read_table(
        path, options, text_columns=exact, like=pool, conventions=conventions
    )
    frame, scored = loaded.frame, scored_columns(loaded, pool, sheet.id_column)
    for name in filter(lambda name: matches(list(pool), name), drop):
        raise FileError(
            f"The campaign scores on {name!r} already, and --drop is for a further column. "
            "To do without it, use init --from."
        )
    own = [sheet.id_column, *pool, *sheet.extra]
    further = [n for n in frame if not matches(own, n) and frame[n].notna().any()]
    shown = {n: next(iter(matches(list(frame), n)), None) for n in sheet.extra}
    for name in further:
        if matches(drop, name) and not is_label_name(name):
            shown[name] = name
        elif is_label_name(name) or matches(
            [*filter(None, [sheet.label_column])], name
        ):
            raise FileError(
                f"{path} has labels in {name!r}. Remove that column, and take them "
                "afterwards with tell --unasked. No row was added."
            )
        else:
            scored[name] = name
    given: dict[str, Any] = {
        "X": frame[list(scored.values())].set_axis(list(scored), axis=1),
        "extra": pd.DataFrame(
            {own: name and frame[name] for own, name in shown.items()}, frame.index
        ),
        "written": loaded.written_of([*scored, *shown]),
        "sample_ids": _ids(view, loaded, [*pool, *sheet.extra]),
    }
    if given["X"].columns.empty:
        raise FileError(f"{path} has none of the columns that the scores use.")
    for argument, column, read in [
        ("groups", sheet.group_column, groups_in),
        ("costs", sheet.cost_column, prices_in),
        ("values", sheet.value_column, values_in),
        ("time", sheet.time_column, times_in),
    ]:
        if column is not None:
            given[argument] = read(loaded, find_column(frame, column))
    return loaded, given


def _ids(view: CampaignView, loaded: LoadedTable, columns: list[str]) -> Any:
    """Return the table's ids. A column of that name holds them, unless the pool has it."""
    stored, name = view.stored, view.sheet.id_column
    is_there = matches(list(loaded.frame), name) and not matches(columns, name)
    if stored.is_numbered and not is_there:
        return None
    ids = ids_in(loaded, find_column(loaded.frame, name))
    are_whole = ids.str.fullmatch(r"-?[1-9]\d{0,17}|0").all()
    return ids.astype("int64") if are_whole and stored.ids.dtype.kind in "iu" else ids


def _in_words(done: Appended, batch: Batch, campaign: Path) -> list[str]:
    ids, words = done.ids, []
    numbered = (
        f", with the ids {ids.min()} to {ids.max()}" if batch.sample_ids is None else ""
    )
    if done.n_new:
        words.append(f"Added {counted(done.n_new, 'row')} to {campaign}{numbered}.")
    if n_old := ids.size - done.n_new:
        words.append(
            f"Passed over {counted(n_old, 'row')} already in {campaign}{numbered}."
        )
    if batch.budget:
        grew = f"grew by {batch.budget:,}" if done.n_new else "is as it was"
        words.append(f"The budget {grew}.")
    return words + [retired_in_words(done.retired)] * bool(done.retired.n_rows)
