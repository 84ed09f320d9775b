"""Labelling in the terminal, beside other terminals and the browser."""

import secrets
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._campaign import (
    Desk,
    Seat,
    check_labeller,
    is_round_due,
    offer_round,
    score_columns,
)
from skactiverank._campaign._frames import rows_by_id
from skactiverank._cli._sheets import label_values, question_table
from skactiverank._cli._source import LABEL
from skactiverank._cli._terminal import one_line, say, working
from skactiverank._files import FileError, parse_answer
from skactiverank._storage import CampaignFile
from skactiverank._study import PENDING, SKIPPED
from skactiverank.exceptions import CampaignError

_LONGEST_SHOWN = 500


def label_in_terminal(file: CampaignFile, labeller: str | None) -> int:
    """Ask until the rows or the answers end, and return how many were saved."""
    name = None if labeller is None else check_labeller(labeller)
    event, other = label_values(file)
    desk, seat, n_saved = Desk(file), Seat(name, secrets.token_hex(4)), 0
    hidden = [file.stored.pool.table.name(j) for j in score_columns(file)]
    with desk.visit(write=False) as visit:
        if visit.instructions:
            say(visit.instructions)
    try:
        with suppress(EOFError, KeyboardInterrupt):
            while (row := _next_row(desk, seat)) is not None:
                table = question_table(file, rows_by_id(file.stored, np.array([row])))
                shown = table.drop(columns=[LABEL, *hidden], errors="ignore")
                say(f"\nRow {n_saved + 1}\n{_card(shown.to_dict('records')[0])}")
                n_saved += _save(desk, seat, row, _prompt(event, other))
    finally:
        with desk.visit() as visit:
            visit.leave(seat)
    return n_saved


def _next_row(desk: Desk, seat: Seat) -> int | None:
    """Hold a row, choosing more if need be, or say why there is none."""
    with desk.visit() as visit:
        case, is_due = visit.take(seat), is_round_due(visit)
    if case is not None:
        return case.row
    note = "The open rows are with other labellers, or out in spreadsheets."
    if is_due:
        with working("Choosing rows"):
            n_rows, note = offer_round(desk.file)
        if n_rows:
            return _next_row(desk, seat)
    with desk.visit() as visit:
        case = visit.take(seat, even_if_put_off=True)
    say(note if case is None else "\nOnly rows that you put off are left.")
    return None if case is None else case.row


def _save(desk: Desk, seat: Seat, row: int, label: int) -> bool:
    """Save an answer or put its row off, and say whether it was an answer that counts."""
    try:
        with desk.visit() as visit:
            if label == PENDING:
                visit.put_off(seat, row)
                return False
            remark = visit.answer(seat, row, label)
    except CampaignError as error:
        remark = f"Not saved. {error}"
    if remark is not None:
        say(remark)
    return remark is None


def _card(row: dict[str, Any]) -> str:
    width = min(max(len(one_line(name)) for name in row), 30)
    texts = {
        name: "" if pd.isna(v) is True else one_line(v)[:_LONGEST_SHOWN]
        for name, v in row.items()
    }
    return "\n".join(
        f"  {one_line(name):<{width}}  {text}" for name, text in texts.items()
    )


def _prompt(event: Any, other: Any) -> int:
    """Return a label's code, or `PENDING` for later. Raise EOFError at the end."""
    while True:
        say(f"Label ({event} = event, {other}, skip, later or quit): ", end="")
        line = sys.stdin.readline()
        word = line.strip()
        is_label = word.casefold() in (str(event).casefold(), str(other).casefold())
        command = "" if is_label else word.casefold()
        if not line or command in ("q", "quit"):
            raise EOFError
        if command in ("l", "later"):
            return PENDING
        try:
            if word:
                answer = parse_answer(word, event, other)
                return SKIPPED if answer is None else int(answer == event)
        except FileError as error:
            say(error)
