"""A campaign's rows as the tables that people read and fill in."""

from pathlib import Path

import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import CampaignView
from skactiverank._cli._inputs import LABEL, is_label_name
from skactiverank._models._container import is_database
from skactiverank._study._ledger import SKIPPED
from skactiverank._tables._files._answers import Answers, read_answers
from skactiverank._tables._files._batch import holds_only
from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import ReadOptions
from skactiverank._tables._files._write import check_writable, write_table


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
    else:
        refuse_to_replace(out, overwrite)


def refuse_to_replace(out: Path, overwrite: bool) -> None:
    """Refuse a path that is taken, unless told to overwrite it."""
    if out.exists() and not overwrite:
        raise FileError(
            f"{out} already exists. Choose another name, or add --overwrite."
        )


def save_table(
    table: pd.DataFrame, out: Path, overwrite: bool, *sources: Path | None
) -> None:
    """Write a table whose first column holds ids, as privately as its sources are kept."""
    with made_from(*sources):
        write_table(table, out, text_columns=[table.columns[0]], overwrite=overwrite)
