"""A campaign's rows as the tables that people read and fill in."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._campaign import CampaignView
from skactiverank._cli._inputs import LABEL, RANKING_COLUMNS, is_label_name
from skactiverank._models._container import is_database
from skactiverank._study._ledger import SKIPPED
from skactiverank._tables._files._answers import Answers, read_answers
from skactiverank._tables._files._batch import holds_only
from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import ReadOptions
from skactiverank._tables._files._write import check_writable


def question_table(view: CampaignView, rows: Ints) -> pd.DataFrame:
    """Return the id, every source column and an empty label for these rows."""
    table = view.source_rows(rows).rename(
        columns=lambda name: f"{name} (source)" if is_label_name(name) else name
    )
    return table.reset_index(names=view.sheet.id_column).assign(**{LABEL: None})


def answers_in(view: CampaignView, path: Path, options: ReadOptions) -> Answers:
    """Read a filled-in file."""
    event, other = view.label_values()
    name, ids = view.sheet.id_column, view.stored.ids.tolist()
    return read_answers(
        path, options, id_column=name, ids=ids, event=event, other=other
    )


def is_spent_batch(view: CampaignView, path: Path) -> bool:
    """Say whether a file is a batch whose answers are saved. Refuse one with more in it."""
    try:
        answers = answers_in(view, path, ReadOptions())
    except FileError:
        return False
    ledger, ids = view.ledger(), view.stored.ids
    event, other = view.label_values()
    spelled = {1: event, 0: other, SKIPPED: None}
    saved = {
        key: spelled[label]
        for key, label in zip(ids[ledger.row], ledger.label.tolist(), strict=True)
        if label in spelled
    }
    if answers.n_blank or not answers.labels.items() <= saved.items():
        return False
    if not holds_only(
        path, question_table(view, ids.get_indexer(list(answers.labels)))
    ):
        raise FileError(
            f"The answers in {path} are saved, but it holds more than those, such as "
            "notes or changed cells. Choose another name; --overwrite loses them."
        )
    return True


def check_output(out: Path, overwrite: bool, suffixes: tuple[str, ...] = ()) -> None:
    """Refuse a path that cannot or must not be written; with no `suffixes`, a table's."""
    if is_database(out):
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
