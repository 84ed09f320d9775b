"""The commands that show results: `status`, `rank` and `report`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument, Option

from skactiverank._campaign import Campaign
from skactiverank._cli import _options as shared
from skactiverank._cli._sheets import (
    check_output,
    id_column,
    known_labels,
    ranking_table,
)
from skactiverank._cli._source import LABEL
from skactiverank._cli._terminal import say, say_json, working
from skactiverank._files import (
    FileError,
    ReadOptions,
    find_column,
    read_table,
    write_table,
)
from skactiverank._storage import CampaignFile


def status(campaign: shared.CampaignPath, as_json: shared.AsJson = False) -> None:
    """Say how good the ranking is, and whether more labels are likely to help.

    Example: skactiverank status loans.campaign
    """
    with working("Working out the status"):
        result = Campaign.open(campaign).status()
    if not as_json:
        say(result)
        return
    fields = asdict(result)
    if fields["estimate"] is not None:
        del fields["estimate"]["roc_band"]
    say_json(fields)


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
    X, ids, ids_match = opened.stored.pool.table, opened.stored.ids, True
    if table is not None:
        options = ReadOptions(separator, decimal, encoding, header, sheet, dates)
        X, ids, ids_match = _new_rows(opened, table, options)
    with working("Ranking"):
        ranker = Campaign(opened).ranker()
        known = known_labels(opened, ranker)
        if known.nunique() < 2:
            raise FileError(
                f"Nothing can be ranked yet: the {known.size:,} labels so far do not hold "
                "both classes. Ask for more rows and tell their labels."
            )
        ranking = ranking_table(
            ranker, X, ids, known if ids_match else known[:0], id_column(opened)
        )
    ranking = (ranking[ranking[LABEL].isna()] if unlabelled else ranking)[:top]
    write_table(ranking, out, text_columns=[ranking.columns[0]], overwrite=overwrite)
    midway = (
        " The campaign is not finished, so the order may change."
        if ranker.stop_reason_ is None
        else ""
    )
    say(f"Wrote {len(ranking):,} rows to {out}, most likely events first.{midway}")


def report(
    campaign: shared.CampaignPath,
    out: Annotated[Path, Option(help="The HTML file to write.")],
    title: Annotated[str | None, Option(help="The report's heading.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a self-contained HTML report on the ranking.

    Example: skactiverank report loans.campaign --out report.html
    """
    from skactiverank.report import write_report

    opened = CampaignFile.open(campaign)
    check_output(out, overwrite, suffixes=(".html", ".htm"))
    with working("Writing the report"):
        pool = opened.stored.pool.table.raw
        write_report(
            Campaign(opened).ranker(),
            pool,
            out,
            title=title,
            log=Campaign(opened).log(),
            overwrite=overwrite,
        )
    say(f"Wrote {out}.")


def _new_rows(
    campaign: CampaignFile, path: Path, options: ReadOptions
) -> tuple[Any, pd.Index, bool]:
    """Read rows with the pool's columns; also say whether their ids are the pool's kind."""
    pool, name = campaign.stored.pool.table.data, id_column(campaign)
    if not isinstance(pool, pd.DataFrame) or not all(isinstance(c, str) for c in pool):
        raise FileError(
            "This campaign's columns have no names, so a file cannot be matched to them."
        )
    loaded = read_table(path, options, text_columns=[name], like=pool)
    say(loaded.describe())
    frame = loaded.frame
    X = frame[[find_column(frame, column) for column in pool]].set_axis(
        pool.columns, axis=1
    )
    try:
        column = find_column(frame, name)
    except FileError:
        say(f"It has no column {name!r}, so the ids are its row numbers from 0.")
        return X, frame.index, False
    by_position = campaign.stored.ids.equals(pd.RangeIndex(len(pool)))
    return X, pd.Index(frame[column]), not by_position
