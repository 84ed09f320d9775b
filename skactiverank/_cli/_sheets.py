"""A campaign's rows as the tables that people read and fill in."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._arrays import Floats, Ints
from skactiverank._campaign._frames import rows_by_id
from skactiverank._cli._like_pool import free_id_name
from skactiverank._cli._source import LABEL, RANKING_COLUMNS, is_label_name
from skactiverank._files import (
    Answers,
    Conventions,
    FileError,
    ReadOptions,
    check_writable,
    holds_only,
    read_answers,
)
from skactiverank._storage import CampaignFile, Sheet
from skactiverank._study import SKIPPED
from skactiverank.oracles._classes import plain


def id_column(campaign: CampaignFile) -> str:
    """Return the name that ids go by in files."""
    if (sheet := campaign.stored.sheet) is not None:
        return sheet.id_column
    table = campaign.stored.pool.table
    return free_id_name([table.name(j) for j in range(table.n_columns)])


def label_values(campaign: CampaignFile) -> tuple[Any, Any]:
    """Return the event's label and the other one."""
    classes = campaign.read_classes()
    if classes.other_is_guessed:
        raise FileError(
            f"This campaign knows the label {classes.event!r} but not the other one. "
            "Create it with classes=[...], or tell it one such answer from Python."
        )
    other, event = classes.by_code
    return plain(event), plain(other)


def question_table(campaign: CampaignFile, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the id, every source column and an empty label for these rows."""
    stored = campaign.stored
    table = rows.set_axis(
        [stored.pool.table.name(j) for j in range(rows.shape[1])], axis=1
    )
    if (sheet := stored.sheet) is not None:
        extra = sheet.extra.reindex(stored.ids.get_indexer(rows.index)).set_axis(
            rows.index
        )
        table = pd.concat([table, extra], axis=1)[sheet.columns]
    table = table.rename(
        columns=lambda name: f"{name} (source)" if is_label_name(name) else name
    )
    return table.reset_index(names=id_column(campaign)).assign(**{LABEL: None})


def answers_in(campaign: CampaignFile, path: Path, options: ReadOptions) -> Answers:
    """Read a filled-in file."""
    event, other = label_values(campaign)
    ids = campaign.stored.ids.tolist()
    return read_answers(
        path, options, id_column=id_column(campaign), ids=ids, event=event, other=other
    )


def is_told(campaign: CampaignFile, path: Path) -> bool:
    """Say whether a file is a batch whose every answer is already saved."""
    try:
        answers = answers_in(campaign, path, ReadOptions())
    except FileError:
        return False
    ledger, ids = campaign.read_stored().ledger, campaign.stored.ids
    event, other = label_values(campaign)
    spelled = {1: event, 0: other, SKIPPED: None}
    saved = {
        key: spelled[label]
        for key, label in zip(ids[ledger.row], ledger.label.tolist(), strict=True)
        if label in spelled
    }
    return not answers.n_blank and answers.labels.items() <= saved.items()


def holds_only_questions(campaign: CampaignFile, path: Path) -> bool:
    """Say whether a told batch holds nothing but the rows asked and their answers."""
    told = list(answers_in(campaign, path, ReadOptions()).labels)
    rows = rows_by_id(campaign.stored, campaign.stored.ids.get_indexer(told))
    return holds_only(path, question_table(campaign, rows))


def check_output(out: Path, overwrite: bool, suffixes: tuple[str, ...] = ()) -> None:
    """Refuse a path that cannot or must not be written; with no `suffixes`, a table's."""
    if _looks_like_campaign(out):
        raise FileError(
            f"{out} is a campaign or another database. Choose another name."
        )
    if not suffixes:
        check_writable(out, overwrite)
    elif out.suffix.lower() not in suffixes:
        raise FileError(f"The name {out} must end in {' or '.join(suffixes)}.")
    elif not out.parent.is_dir():
        raise FileError(f"The folder {out.parent} does not exist. Create it first.")
    elif out.exists() and not overwrite:
        raise FileError(
            f"{out} already exists. Choose another name, or add --overwrite."
        )


def ranking_table(
    scores: Floats, ranks: Ints, cells: Ints, ids: pd.Index, labels: Any, id_name: str
) -> pd.DataFrame:
    """Return the rows and their `labels`, from most to least likely to be the event."""
    values = (scores.round(6), expit(scores).round(6), ranks, cells)
    table = pd.DataFrame(
        dict(zip(RANKING_COLUMNS, values, strict=True)) | {LABEL: labels}
    )
    table.insert(0, f"{id_name} (id)" if id_name in table else id_name, ids)
    return table.iloc[np.argsort(-scores, kind="stable")]


def beside_source(ranking: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Put each ranked row's own columns before its label. `source` is in the same order."""
    taken = {name.casefold() for name in ranking}
    own = source.rename(
        columns=lambda n: f"{n} (source)" if n.strip().casefold() in taken else n
    )
    parts = ranking.drop(columns=LABEL), own.set_axis(ranking.index), ranking[[LABEL]]
    return pd.concat(parts, axis=1)


def sheet_for(
    frame: pd.DataFrame,
    id_name: str,
    features: list[str],
    label: str | None,
    conventions: Conventions,
    group_column: str | None = None,
) -> Sheet:
    """Keep the columns that are shown with each question but not scored."""
    shown = [
        name
        for name in frame
        if name not in (id_name, label) and not is_label_name(name)
    ]
    return Sheet(
        id_name,
        shown,
        frame[[name for name in shown if name not in features]],
        conventions,
        group_column,
        label,
    )


def _looks_like_campaign(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"
