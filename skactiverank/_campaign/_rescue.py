"""Getting the labels out of a damaged campaign.

Every answer is in the file twice: in the ledger by its row's number, and in the log by its
id. The two share no page and no checksum, so damage in one place leaves one of them whole.
"""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from skactiverank._campaign._steps import NOTE_MARK
from skactiverank._campaign._storage import _remains
from skactiverank._campaign._storage._database import LOG, Transaction

T = TypeVar("T")
Labels = dict[Any, Any]

_SETS_A_LABEL = ("tell", "change", "settle", "skip")


@dataclass(frozen=True)
class Rescued:
    """What could be read of a campaign's labels."""

    labels: pd.Series
    """By id, with an index that has the name of the column of ids."""
    has_every_answer: bool
    """Whether a checksum shows that no answer is missing or changed."""
    has_owned: bool
    """Whether the labels that came with the table, if any, are among them."""


@dataclass(frozen=True)
class _Answers:
    labels: Labels = field(default_factory=dict)
    are_checked: bool = False


def rescue_labels(path: Path) -> Rescued:
    """Read as many labels as are left, from a copy of the file."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copyfile(path.expanduser(), Path(scratch, "campaign"))
        rows, in_ledger = _tried(_remains.rows, copy), _tried(_from_ledger, copy)
        _remains.renew_first_page(copy)
        in_log, name = _tried(_from_log, copy), _tried(_remains.id_column, copy)
    answers = max(
        (found or _Answers() for found in (in_ledger, in_log)),
        key=lambda found: (found.are_checked, len(found.labels)),
    )
    labels, in_order = answers.labels, []
    if rows is not None:
        labels, in_order = rows.owned | labels, list(rows.ids.values())
    ids = [key for key in dict.fromkeys([*in_order, *labels]) if key in labels]
    series = pd.Series([labels[key] for key in ids], pd.Index(ids, name=name or "id"))
    return Rescued(series, answers.are_checked, rows is not None)


def _tried(read: Callable[[Transaction], T], path: Path) -> T | None:
    try:
        with _remains.opened(path) as file:
            return read(file)
    except (sqlite3.Error, ValueError, LookupError, TypeError):
        return None


def _from_ledger(file: Transaction) -> _Answers:
    return _Answers(*_remains.answers(file))


def _from_log(file: Transaction) -> _Answers:
    entries, are_checked = _remains.first_rows(file, LOG)
    labels: Labels = {}
    second_by = {}
    for _, _, action, text, label, note in entries:
        try:
            key, value = json.loads(text or "null"), json.loads(label or "null")
            by = note.partition(NOTE_MARK)[0].removesuffix("; ").partition("by ")[2]
        except (ValueError, TypeError, AttributeError):
            continue
        if action == "second":
            second_by[key] = by
        elif action in _SETS_A_LABEL:
            labels[key] = value
        # An undo has the label that it leaves. In format 2 it had none, even if one stayed.
        elif action == "undo" and (value is not None or second_by.get(key) != by):
            labels[key] = value
            if value is not None:
                second_by.pop(key, None)
    # An erased row has no id.
    held = {key: y for key, y in labels.items() if key is not None and y is not None}
    return _Answers(held, are_checked)
