"""The command that scores rows: `rank`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from typer import Argument, Option

from skactiverank._arrays import Ints
from skactiverank._campaign import Campaign
from skactiverank._campaign._campaign import rows_by_id
from skactiverank._campaign._carry import NO_MATCH, rows_in_pool
from skactiverank._cli import _options as shared
from skactiverank._cli._later import read_like_pool
from skactiverank._cli._sheets import (
    beside_source,
    check_output,
    id_column,
    label_values,
    question_table,
    ranking_table,
)
from skactiverank._cli._source import LABEL
from skactiverank._cli._terminal import say, working
from skactiverank._files import (
    FileError,
    ReadOptions,
    find_column,
    write_table,
)
from skactiverank._storage import CampaignFile, StoredPool
from skactiverank._study import NO_LABEL


def rank(
    campaign: shared.CampaignPath,
    out: Annotated[
        Path, Option(help="The file to write: .csv, .xlsx, .tsv or .parquet.")
    ],
    table: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="New rows to rank, in place of the pool."),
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
    overwrite: shared.Overwrite = False,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.SheetName = None,
    dates: shared.Dates = None,
) -> None:
    """Write the rows from most to least likely to be the event.

    Example: skactiverank rank loans.campaign --top 100 --unlabelled --out queue.csv
    """
    opened = CampaignFile.open(campaign)
    check_output(out, overwrite)
    held, stored = opened.read_stored().ledger.by_row(), opened.stored
    if not {0, 1} <= set(np.unique(held)):
        raise FileError(
            f"Nothing can be ranked yet: the {(held != NO_LABEL).sum():,} labels so far "
            "do not hold both classes. Ask for more rows and tell their labels."
        )
    X, ids, source = stored.pool.table, stored.ids, None
    if table is not None:
        options = ReadOptions(separator, decimal, encoding, header, sheet, dates)
        X, ids, source = _new_rows(opened, table, options)
        held = _labels_of(X, ids, stored, held)
    event, other = label_values(opened)
    spelled = np.array([other, event, None], dtype=object)[held]
    with working("Ranking"):
        ranker = Campaign(opened).ranker()
        ranking = ranking_table(ranker, X, ids, spelled, id_column(opened))
    if unlabelled:
        ranking = ranking[ranking[LABEL].isna()]
        say(f"Left out {len(ids) - len(ranking):,} labelled rows.")
    ranking = ranking[:top]
    if with_columns:
        rows = ranking.index.to_numpy()
        if source is None:
            own = question_table(opened, rows_by_id(stored, rows)).iloc[:, 1:-1]
        else:
            own = source.iloc[rows]
        ranking = beside_source(ranking, own)
    write_table(ranking, out, text_columns=[ranking.columns[0]], overwrite=overwrite)
    midway = (
        " The campaign is not finished, so the order may change."
        if ranker.stop_reason_ is None
        else ""
    )
    say(f"Wrote {len(ranking):,} rows to {out}, most likely events first.{midway}")
    if with_columns and table is None:
        say(f"Fill in {LABEL}, then: skactiverank tell {campaign} {out} --unasked")


def _new_rows(
    campaign: CampaignFile, path: Path, options: ReadOptions
) -> tuple[pd.DataFrame, pd.Index, pd.DataFrame]:
    """Return a later table's scored columns, its ids, and all its columns but the ids."""
    (loaded, X), name = read_like_pool(campaign, path, options), id_column(campaign)
    frame = loaded.frame
    try:
        column = find_column(frame, name)
    except FileError:
        say(f"It has no column {name!r}, so the ids are its row numbers from 0.")
        return X, frame.index, frame
    return X, pd.Index(frame[column]), frame.drop(columns=column)


def _labels_of(X: pd.DataFrame, ids: pd.Index, stored: StoredPool, held: Ints) -> Ints:
    """Return the labels of new rows that are rows of the pool, in id and in values."""
    if stored.ids.equals(pd.RangeIndex(held.size)):  # row numbers name no row elsewhere
        return np.full(len(X), NO_LABEL)
    rows, _ = rows_in_pool(stored, X, ids)
    labelled_ids = stored.ids[held != NO_LABEL].astype(str)
    if n_namesakes := (ids.astype(str).isin(labelled_ids) & (rows == NO_MATCH)).sum():
        say(
            f"{n_namesakes:,} rows have the id of a labelled row of the pool but other "
            "values, so they count as new and get no label."
        )
    return np.append(held, NO_LABEL)[rows]
