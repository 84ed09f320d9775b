"""The rows that `rank` is to score, and the ranker to do it: a campaign's or a model's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._campaign import Campaign
from skactiverank._campaign._carry import count_namesakes, rows_in_pool
from skactiverank._campaign._frames import rows_by_id
from skactiverank._cli._later import read_like_pool
from skactiverank._cli._like_pool import free_id_name, read_like
from skactiverank._cli._sheets import id_column, label_values, question_table
from skactiverank._cli._terminal import say, working
from skactiverank._estimators._loaded import ranker_from
from skactiverank._estimators._predictor import Predictor
from skactiverank._files import FileError, LoadedTable, ReadOptions, find_column
from skactiverank._files._outline import Outline, stand_in
from skactiverank._model_file import read_model
from skactiverank._storage import CampaignFile, StoredPool
from skactiverank._study import NO_LABEL


@dataclass(frozen=True)
class Queue:
    """Rows to rank, with their ids and any labels that they have."""

    ranker: Predictor
    X: Any
    id_name: str
    ids: pd.Index
    source: pd.DataFrame | CampaignFile
    """A new table's columns but the ids, or the campaign whose pool this is."""
    labels: Any = None

    def own_columns(self, rows: Ints) -> pd.DataFrame:
        """Return some rows as the user's table had them."""
        if isinstance(self.source, pd.DataFrame):
            return self.source.iloc[rows]
        rows_there = rows_by_id(self.source.stored, rows)
        return question_table(self.source, rows_there).iloc[:, 1:-1]


def from_campaign(
    path: Path, table: Path | None, options: ReadOptions, id_name: str | None
) -> Queue:
    """Return a campaign's pool, or a new table, with the campaign's labels."""
    opened = CampaignFile.open(path)
    stored, name = opened.stored, id_column(opened)
    read = None if table is None else read_like_pool(opened, table, options, id_name)
    held, ranker = opened.read_stored().ledger.by_row(), ranker_so_far(opened)
    if read is None:
        queue = Queue(ranker, stored.pool.table, name, stored.ids, opened)
    else:
        queue = _of_new_rows(ranker, id_name, name, *read)
        held = _labels_of(queue.X, queue.ids, stored, held)
    event, other = label_values(opened)
    return replace(queue, labels=np.array([other, event, None], dtype=object)[held])


def from_model(
    path: Path, table: Path | None, options: ReadOptions, id_name: str | None
) -> Queue:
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


def ranker_so_far(campaign: CampaignFile) -> Predictor:
    """Return a campaign's ranker, unless its labels cannot rank anything yet."""
    study = campaign.read_stored()
    held = study.ledger.by_row()
    held = held[held != NO_LABEL]
    # A campaign that judges scores has its own reason for having no ranker.
    if study.settings.get("goal") != "evaluate" and not campaign.stored.pool.can_train(
        held
    ):
        raise FileError(
            f"Nothing can be ranked yet: the {held.size:,} labels so far do not hold "
            "both classes. Ask for more rows and tell their labels."
        )
    with working("Fitting the ranking"):
        return Campaign(campaign).ranker()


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
) -> Queue:
    frame = loaded.frame
    name = usual if given is None else find_column(frame, given)
    try:
        column = find_column(frame, name)
    except FileError:
        say(
            f"It has no column {name!r}, so the ids are its row numbers from 0. "
            "Name others with --id."
        )
        return Queue(ranker, X, name, frame.index, frame)
    return Queue(ranker, X, name, pd.Index(frame[column]), frame.drop(columns=column))


def _labels_of(X: pd.DataFrame, ids: pd.Index, stored: StoredPool, held: Ints) -> Ints:
    """Return the labels of new rows that are rows of the pool, in id and in values."""
    if stored.is_numbered:  # row numbers name no row elsewhere
        return np.full(len(X), NO_LABEL)
    rows, _ = rows_in_pool(stored, X, ids)
    if n_namesakes := count_namesakes(stored, held, ids, rows):
        say(
            f"{n_namesakes:,} rows have the id of a labelled row of the pool but other "
            "values, so they count as new and get no label."
        )
    return np.append(held, NO_LABEL)[rows]
