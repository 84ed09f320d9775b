"""The rows that `rank` is to score, and the ranker to do it: a campaign's or a model's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._campaign import (
    Campaign,
    CampaignView,
    free_id_name,
)
from skactiverank._cli._like_pool import read_like, read_like_pool
from skactiverank._cli._sheets import question_table
from skactiverank._cli._terminal import say, working
from skactiverank._estimators._loaded import ranker_from
from skactiverank._estimators._predictor import Predictor
from skactiverank._files import FileError, LoadedTable, ReadOptions, find_column
from skactiverank._files._outline import Outline, stand_in
from skactiverank._model_file import read_model
from skactiverank._study import NO_LABEL


@dataclass(frozen=True)
class RowsToRank:
    """Rows to rank, with their ids and any labels that they have."""

    ranker: Predictor
    X: Any
    id_name: str
    ids: pd.Index
    source: pd.DataFrame | CampaignView
    """A new table's columns but the ids, or the campaign whose pool this is."""
    labels: Any = None

    def own_columns(self, rows: Ints) -> pd.DataFrame:
        """Return some rows as the user's table had them."""
        if isinstance(self.source, pd.DataFrame):
            return self.source.iloc[rows]
        return question_table(self.source, rows).iloc[:, 1:-1]


def from_campaign(
    path: Path, table: Path | None, options: ReadOptions, id_name: str | None
) -> RowsToRank:
    """Return a campaign's pool, or a new table, with the campaign's labels."""
    view = CampaignView(Campaign.open(path))
    stored, name = view.stored, view.sheet.id_column
    read = None if table is None else read_like_pool(view, table, options, id_name)
    held, ranker = view.ledger().by_row(), ranker_so_far(view)
    if read is None:
        rows = RowsToRank(ranker, stored.pool.table, name, stored.ids, view)
    else:
        rows = _of_new_rows(ranker, id_name, name, *read)
        held = _labels_of(rows, view)
    event, other = view.label_values()
    return replace(rows, labels=np.array([other, event, None], dtype=object)[held])


def from_model(
    path: Path, table: Path | None, options: ReadOptions, id_name: str | None
) -> RowsToRank:
    """Return a new table, read as the model's campaign would read it."""
    model = read_model(path)
    if table is None:
        raise FileError(
            f"{path} is a model, which holds no rows. Name a table to rank after it, or "
            "rank the campaign."
        )
    if (names := model.names) is None:
        raise FileError(
            "This model's columns have no names, so a file cannot be matched to them."
        )
    reference, name = model.ranking.reference, model.id_column or free_id_name(names)
    outlines = (reference and reference.outlines) or [Outline("empty")] * len(names)
    exact = [id_name or name, *filter(None, [model.group_column])]
    read = read_like(
        stand_in(names, outlines), model.conventions, exact, table, options
    )
    return _of_new_rows(ranker_from(model), id_name, name, *read)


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


def unfinished_note(ranker: Predictor) -> str:
    """Return a further sentence for a ranker that was taken midway."""
    note = " The campaign is not finished, so the order may change."
    return note if ranker.stop_reason_ is None else ""


def _of_new_rows(
    ranker: Predictor,
    given: str | None,
    usual: str,
    loaded: LoadedTable,
    X: pd.DataFrame,
) -> RowsToRank:
    frame = loaded.frame
    name = usual if given is None else find_column(frame, given)
    try:
        column = find_column(frame, name)
    except FileError:
        say(
            f"It has no column {name!r}, so the ids are its row numbers from 0. "
            "Name others with --id."
        )
        return RowsToRank(ranker, X, name, frame.index, frame)
    return RowsToRank(
        ranker, X, name, pd.Index(frame[column]), frame.drop(columns=column)
    )


def _labels_of(rows: RowsToRank, view: CampaignView) -> Ints:
    """Return the labels of new rows that are rows of the pool, in id and in values."""
    if view.stored.is_numbered:  # row numbers name no row elsewhere
        return np.full(len(rows.ids), NO_LABEL)
    if (match := view.match(rows.X, rows.ids)).n_namesakes:
        say(
            f"{match.n_namesakes:,} rows have the id of a labelled row of the pool but "
            "other values, so they count as new and get no label."
        )
    return match.labels
