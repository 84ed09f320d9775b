"""The command that scores rows: `rank`."""

from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Argument, Option

from skactiverank._atomic import made_from
from skactiverank._cli import _options as shared
from skactiverank._cli._remarks import reason_columns, say_what_moved
from skactiverank._cli._sheets import beside_source, check_output, ranking_table
from skactiverank._cli._source import LABEL
from skactiverank._cli._terminal import say, working
from skactiverank._cli._to_rank import from_campaign, from_model, unfinished_note
from skactiverank._estimators import checked_table, ranking_of
from skactiverank._files import FileError, ReadOptions, counted, write_table
from skactiverank._model_file import is_model_file


@shared.reads_table
def rank(
    campaign: Annotated[
        Path,
        Argument(
            metavar="CAMPAIGN_OR_MODEL",
            help="A campaign, or a model that export wrote.",
        ),
    ],
    out: shared.TableOut,
    table: Annotated[
        Path | None,
        Argument(
            metavar="[TABLE]",
            help="New rows to rank, in place of the pool. A model needs them.",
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
    options: ReadOptions = shared.DETECTED,
) -> None:
    """Write the rows from most to least likely to be the event.

    For a new table, rank is the place that a row would have in the pool. The columns that
    have moved from the pool are printed.

    Example: skactiverank rank loans.campaign --top 100 --unlabelled --out queue.csv
    """
    check_output(out, overwrite)
    if (is_model := is_model_file(campaign)) and unlabelled:
        raise FileError(
            "A model holds no labels, so --unlabelled cannot leave rows out. Rank the "
            "campaign instead."
        )
    if id_name is not None and table is None:
        raise FileError(
            "--id is for a new table. The pool has the ids that init gave it."
        )
    given = (from_model if is_model else from_campaign)(
        campaign, table, options, id_name
    )
    ranker, model = given.ranker, ranking_of(given.ranker)
    with working("Ranking"):
        scores, cells = model.with_cells(rows := checked_table(ranker, given.X))
        ranking = ranking_table(
            scores, model.rank(scores), cells, given.ids, given.labels, given.id_name
        )
    if table is not None:
        say_what_moved(model, rows, scores)
    if unlabelled:
        ranking = ranking[ranking[LABEL].isna()]
        say(f"Left out {counted(rows.n_rows - len(ranking), 'labelled row')}.")
    ranking = ranking[:top]
    kept = ranking.index.to_numpy()
    if reasons is not None and kept.size:
        with working("Finding the reasons"):
            texts = reason_columns(model, rows.take(kept), reasons)
        parts = ranking.drop(columns=LABEL), texts.set_axis(kept), ranking[[LABEL]]
        ranking = pd.concat(parts, axis=1)
    if with_columns:
        ranking = beside_source(ranking, given.own_columns(kept))
    with made_from(campaign, table):
        write_table(
            ranking, out, text_columns=[ranking.columns[0]], overwrite=overwrite
        )
    midway = "" if is_model else unfinished_note(ranker)
    say(
        f"Wrote {counted(len(ranking), 'row')} to {out}, most likely events first.{midway}"
    )
    if table is not None:
        say("Each rank is the place that the row would have in the pool.")
    elif with_columns:
        say(f"Fill in {LABEL}, then: skactiverank tell {campaign} {out} --unasked")
