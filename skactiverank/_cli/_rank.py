"""The commands that score rows or write the model: `rank` and `export`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.special import expit
from typer import Argument, Option

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import Campaign, CampaignView, free_id_name
from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import (
    LABEL,
    RANKING_COLUMNS,
    pool_as_model,
    read_like,
    with_stated_kinds,
)
from skactiverank._cli._reasons import reason_columns
from skactiverank._cli._sheets import (
    check_output,
    question_table,
    refuse_to_replace,
    save_table,
)
from skactiverank._cli._terminal import one_line, say, working
from skactiverank._models._model_file import SavedModel, read_model, write_model
from skactiverank._models._ranking import Ranking
from skactiverank._rankers._loaded import ranker_from
from skactiverank._rankers._predictor import (
    Predictor,
    checked_table,
    ranking_of,
    saved_form,
)
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._files._columns import Outline, stand_in
from skactiverank._tables._files._conventions import Conventions
from skactiverank._tables._files._errors import FileError, counted
from skactiverank._tables._files._options import DETECT, ReadOptions, find_column
from skactiverank._tables._files._read import LoadedTable
from skactiverank._tables._source import Table

_MOST_LISTED = 15

CampaignOrModel = Annotated[
    Path,
    Argument(
        metavar="CAMPAIGN_OR_MODEL", help="A campaign, or a model that export wrote."
    ),
]


@dataclass(frozen=True)
class _RowsToRank:
    """Rows to rank, with their ids and any labels that they have."""

    ranker: Predictor
    X: Any
    id_name: str
    ids: pd.Index
    own_columns: Callable[[Ints], pd.DataFrame]
    """Gives some rows as the user's table had them, but for the ids."""
    labels: Any = None
    are_named: bool = True
    """False if the ids only number a new table, so that in the pool they are other rows."""


def _own(view: CampaignView, live: Ints, rows: Ints) -> pd.DataFrame:
    return question_table(view, live[rows]).iloc[:, 1:-1]


def _from_campaign(
    path: Path, table: Path | None, options: ReadOptions, id_name: str | None
) -> _RowsToRank:
    """Return a campaign's pool, or a new table, with the campaign's labels."""
    view = CampaignView(Campaign.open(path))
    name = view.sheet.id_column
    read = None
    if table is not None:
        read = read_like(*pool_as_model(view, options, id_name), table, options)
    ranker = ranker_so_far(view)
    if read is None:
        ledger, stored = view.ledger(), view.stored
        if not (live := np.flatnonzero(ledger.live)).size:
            raise FileError("Every row of the pool is retired. Name a table to rank.")
        X = stored.pool.table if ledger.live.all() else stored.pool.table.take(live)
        rows = _RowsToRank(ranker, X, name, stored.ids[live], partial(_own, view, live))
        held = ledger.by_row()[live]
    else:
        rows = _of_new_rows(ranker, id_name, name, *read)
        held = _labels_of(rows, view)
    event, other = view.label_values()
    return replace(rows, labels=np.array([other, event, None], dtype=object)[held])


def _from_model(
    path: Path, table: Path | None, options: ReadOptions, id_name: str | None
) -> _RowsToRank:
    """Return a new table, read as the model's campaign would read it."""
    model = read_model(path)
    if table is None:
        raise FileError(
            f"{path} is a model, which holds no rows. Name a table to rank after it, or "
            "rank the campaign."
        )
    read = read_like(*model_as_pool(model, options, id_name), table, options)
    return _of_new_rows(ranker_from(model), id_name, _id_name(model), *read)


def model_as_pool(
    model: SavedModel, options: ReadOptions, id_name: str | None = None
) -> tuple[pd.DataFrame, Conventions | None, list[str]]:
    """Return the first arguments of `read_like`, for a model."""
    if (names := model.names) is None:
        raise FileError(
            "This model's columns have no names, so a file cannot be matched to them."
        )
    reference = model.ranking.reference
    outlines = (reference and reference.outlines) or [Outline("empty")] * len(names)
    exact = [id_name or _id_name(model), *filter(None, [model.group_column])]
    columns = [d.column for d in reference.columns] if reference else []
    pool = with_stated_kinds(stand_in(names, outlines), columns, options)
    return pool, model.conventions, exact


def _id_name(model: SavedModel) -> str:
    return model.id_column or free_id_name(model.names or [])


def ranker_so_far(view: CampaignView) -> Predictor:
    """Return a campaign's ranker, unless its labels cannot rank anything yet."""
    held = view.ledger().by_row()
    held = held[held != NO_LABEL]
    # A campaign that judges scores has its own reason for having no ranker.
    if view.settings().goal != "evaluate" and not view.stored.pool.can_train(held):
        raise FileError(
            f"Nothing can be ranked yet: the {held.size:,} labels so far do not hold "
            "both classes. Ask for more rows and tell their labels."
        )
    with working("Fitting the ranking"):
        return view.campaign.ranker()


def _unfinished_note(ranker: Predictor) -> str:
    """Return a further sentence for a ranker that was taken midway."""
    note = " The campaign is not finished, so the order may change."
    return note if ranker.stop_reason_ is None else ""


def _of_new_rows(
    ranker: Predictor,
    given: str | None,
    usual: str,
    loaded: LoadedTable,
    X: pd.DataFrame,
) -> _RowsToRank:
    frame = loaded.frame
    name = usual if given is None else find_column(frame, given)
    try:
        column = find_column(frame, name)
    except FileError:
        say(
            f"It has no column {name!r}, so the ids are its row numbers from 0. "
            "Name others with --id."
        )
        return _RowsToRank(ranker, X, name, frame.index, frame.take, are_named=False)
    return _RowsToRank(
        ranker, X, name, pd.Index(frame[column]), frame.drop(columns=column).take
    )


def _labels_of(rows: _RowsToRank, view: CampaignView) -> Ints:
    """Return the labels of new rows that are rows of the pool, in id and in values."""
    if view.stored.is_numbered:  # row numbers name no row elsewhere
        return np.full(len(rows.ids), NO_LABEL)
    if (match := view.match(rows.X, rows.ids)).n_namesakes:
        say(
            f"{match.n_namesakes:,} rows have the id of a labelled row of the pool but "
            "other values, so they count as new and get no label."
        )
    return match.labels


def _ranking_table(
    scores: Floats, ranks: Ints, cells: Ints, ids: pd.Index, labels: Any, id_name: str
) -> pd.DataFrame:
    """Return the rows and their `labels`, from most to least likely to be the event."""
    values = (scores.round(6), expit(scores).round(6), ranks, cells)
    table = pd.DataFrame(
        dict(zip(RANKING_COLUMNS, values, strict=True)) | {LABEL: labels}
    )
    table.insert(0, f"{id_name} (id)" if id_name in table else id_name, ids)
    return table.iloc[np.argsort(-scores, kind="stable")]


def _beside_source(ranking: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Put each ranked row's own columns before its label. `source` is in the same order."""
    taken = {name.casefold() for name in ranking}
    own = source.rename(
        columns=lambda n: f"{n} (source)" if n.strip().casefold() in taken else n
    )
    return _before_label(ranking, own)


def _before_label(ranking: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    parts = ranking.drop(columns=LABEL), more.set_axis(ranking.index), ranking[[LABEL]]
    return pd.concat(parts, axis=1)


def _say_what_moved(ranking: Ranking, rows: Table, log_odds: Floats) -> None:
    """Print the lines of the stability table that call for a look."""
    if ranking.reference is None:
        return
    try:
        table = ranking.stability([ranking.tally(rows, log_odds)])
    except ValueError as error:  # of a column that the scores do not need
        say(f"The table could not be compared with the pool: {error}")
        return
    has_moved = table["verdict"].isin(["shifting", "moved"])
    if has_moved.any():
        _list_moved(table[has_moved])
    elif (table["verdict"] == "stable").all():
        say("No column has moved from the pool.")
    else:
        say("No column has clearly moved from the pool, but the rows are few.")
    # A mistyped category or two move no index, but they do change those rows' scores.
    unseen = (table.loc[~has_moved, "unseen"] * rows.n_rows).round()
    unseen = unseen[unseen > 0]
    if counts := [
        f"{n:,.0f} in {name!r}" for name, n in unseen.nlargest(_MOST_LISTED).items()
    ]:
        say(f"Rows with a category that the model does not know: {', '.join(counts)}.")


def _list_moved(moved: pd.DataFrame) -> None:
    say("Moved from the pool:")
    listed = moved.nlargest(_MOST_LISTED, "psi")
    width = min(max(map(len, listed.index)), 40)
    for line in listed.itertuples():
        notes = [f"PSI {line.psi:.2f}, {line.verdict}"]
        if abs(line.missing - line.missing_in_pool) >= 0.05:
            notes.append(
                f"{line.missing:.0%} missing, against {line.missing_in_pool:.0%}"
            )
        if line.unseen >= 0.01:
            notes.append(f"{line.unseen:.0%} unseen values")
        say(f"  {one_line(line.Index):<{width}}  {'; '.join(notes)}")
    if len(moved) > _MOST_LISTED:
        say(f"  and {len(moved) - _MOST_LISTED:,} more")


@shared.reads_table
def rank(
    campaign: CampaignOrModel,
    out: shared.TableOut,
    table: Annotated[
        Path | None,
        Argument(
            metavar="[TABLE]",
            help="New rows to rank, in place of the live ones. A model needs them.",
        ),
    ] = None,
    id_name: Annotated[
        str | None,
        Option(
            "--id", metavar="COL", help="The ids of TABLE. Default: as in the pool."
        ),
    ] = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep only the first N rows.")
    ] = None,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="Leave out labelled rows.")
    ] = False,
    with_columns: Annotated[
        bool,
        Option("--with-columns", help="Add each row's own columns, for an analyst."),
    ] = False,
    reasons: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Add the N columns that raise each row's risk most.",
        ),
    ] = None,
    overwrite: shared.Overwrite = False,
    options: ReadOptions = DETECT,
) -> None:
    """Write the rows from most to least likely to be the event.

    For a new table, rank is the place that a row would have in the pool. The columns that
    have moved from the pool are printed.

    Example: skactiverank rank loans.campaign --top 100 --unlabelled --out queue.csv
    """
    check_output(out, overwrite)
    if (is_model := shared.holds_model(campaign)) and unlabelled:
        raise FileError(
            "A model holds no labels, so --unlabelled cannot leave rows out. Rank the "
            "campaign instead."
        )
    if id_name is not None and table is None:
        raise FileError(
            "--id is for a new table. The pool has the ids that init gave it."
        )
    read = _from_model if is_model else _from_campaign
    given = read(campaign, table, options, id_name)
    ranker, model = given.ranker, ranking_of(given.ranker)
    with working("Ranking"):
        scores, cells = model.with_cells(rows := checked_table(ranker, given.X))
        ranking = _ranking_table(
            scores, model.rank(scores), cells, given.ids, given.labels, given.id_name
        )
    if table is not None:
        _say_what_moved(model, rows, scores)
    if unlabelled:
        ranking = ranking[ranking[LABEL].isna()]
        say(f"Left out {counted(rows.n_rows - len(ranking), 'labelled row')}.")
    ranking = ranking[:top]
    kept = ranking.index.to_numpy()
    if reasons is not None and kept.size:
        with working("Finding the reasons"):
            texts = reason_columns(model, rows.take(kept), reasons)
        ranking = _before_label(ranking, texts)
    if with_columns:
        ranking = _beside_source(ranking, given.own_columns(kept))
    if not given.are_named:  # or `tell` would give the labels to those other rows
        ranking = ranking.drop(columns=LABEL)
    save_table(ranking, out, overwrite, campaign, table)
    midway = "" if is_model else _unfinished_note(ranker)
    say(
        f"Wrote {counted(len(ranking), 'row')} to {out}, most likely events first.{midway}"
    )
    if table is not None:
        say("Each rank is the place that the row would have in the pool.")
    elif with_columns:
        say(f"Fill in {LABEL}, then: skactiverank tell {campaign} {out} --unasked")


def export(
    campaign: shared.CampaignPath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    overwrite: shared.Overwrite = False,
) -> None:
    """Write the model to a small file with no rows or ids, which rank can use.

    Example: skactiverank export loans.campaign --out loans.model
    """
    view = CampaignView(Campaign.open(campaign))
    refuse_to_replace(out, overwrite)
    ranker, sheet = ranker_so_far(view), view.sheet
    model = replace(
        saved_form(ranker),
        id_column=sheet.id_column,
        group_column=sheet.group_column,
        conventions=sheet.conventions,
    )
    with made_from(campaign):
        write_model(model, out, overwrite)
    n_held = (view.ledger().by_row() != NO_LABEL).sum()
    say(
        f"Wrote the model from {n_held:,} labels to {out} "
        f"({out.stat().st_size / 1000:,.0f} kB).{_unfinished_note(ranker)}"
    )
    say(f"Next: skactiverank rank {out} TABLE --out ranking.csv")
