"""A campaign's rows as the tables that people read and fill in."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import CampaignView
from skactiverank._cli._inputs import LABEL, is_label_name
from skactiverank._cli._reasons import ADDED_COLUMNS
from skactiverank._models._container import is_database
from skactiverank._study._ledger import NO_LABEL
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
    name, ids = view.sheet.id_column, view.ids_like
    return read_answers(
        path, options, id_column=name, ids=ids, event=event, other=other
    )


class OldSheet(NamedTuple):
    """What lies at the path that `ask` is to write."""

    open_rows: Ints
    """The numbers of its rows that still wait for an answer."""
    is_unanswered: bool = False
    """Whether those are all its rows, and it holds no answer."""
    may_go: bool = False
    """Whether writing over it would lose nobody's work, or is allowed."""


def old_sheet(view: CampaignView, path: Path, out: Ints, overwrite: bool) -> OldSheet:
    """Look at an earlier batch, given the rows that are `out`. Refuse to lose work."""
    try:
        answers = answers_in(view, path, ReadOptions())
    except FileError:
        return OldSheet(out[:0], may_go=overwrite)
    stored, ledger, (event, other) = view.stored, view.ledger(), view.label_values()
    rows = stored.ids.get_indexer(
        pd.Index([*answers.labels, *answers.blank], dtype=object)
    )
    numbers = stored.whole.numbers[rows[rows >= 0]]
    waiting = numbers[np.isin(numbers, out)]
    if not answers.labels and waiting.size == rows.size:
        return OldSheet(waiting, True, overwrite)
    if overwrite or not np.isin(rows, ledger.row).all():
        return OldSheet(waiting, may_go=overwrite)
    held, codes = ledger.by_row()[rows], {event: 1, other: 0, None: NO_LABEL}
    typed = [codes[label] for label in answers.labels.values()]
    if (held[: len(typed)] != typed).any() or np.isin(numbers[: len(typed)], out).any():
        raise FileError(
            f"{path} already exists, with answers that are not saved. Save them with tell, "
            "or choose another name."
        )
    if answers.labels and waiting.size:  # someone is still at work on it
        return OldSheet(waiting)
    if not holds_only(path, question_table(view, rows), ADDED_COLUMNS):
        raise FileError(
            f"The answers in {path} are saved, but it holds more than those, such as "
            "notes or changed cells. Choose another name; --overwrite loses them."
        )
    return OldSheet(waiting, may_go=True)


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
