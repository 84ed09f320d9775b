"""Labelling in the terminal, beside other terminals and the browser."""

import secrets
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._campaign import (
    Campaign,
    Screen,
    Team,
    check_labeller,
    offer_round,
)
from skactiverank._cli._sheets import question_table
from skactiverank._cli._source import LABEL
from skactiverank._cli._terminal import one_line, say, working
from skactiverank._files import FileError, parse_answer
from skactiverank._study import PENDING, SKIPPED
from skactiverank.exceptions import CampaignError

_LONGEST_SHOWN = 500


def label_in_terminal(campaign: Campaign, labeller: str | None) -> int:
    """Ask until the rows or the answers end, and return how many were saved."""
    name = None if labeller is None else check_labeller(labeller)
    team, screen, n_saved = Team(campaign), Screen(name, secrets.token_hex(4)), 0
    view, (other, event) = team.view, team.spellings
    hidden = [view.stored.pool.table.name(j) for j in view.hidden_columns()]
    with team.step(write=False) as step:
        if step.instructions:
            say(step.instructions)
    try:
        with suppress(EOFError, KeyboardInterrupt):
            while (row := _next_row(team, screen)) is not None:
                table = question_table(view, np.array([row]))
                shown = table.drop(columns=[LABEL, *hidden], errors="ignore")
                say(f"\nRow {n_saved + 1}\n{_card(shown.to_dict('records')[0])}")
                n_saved += _save(team, screen, row, _prompt(event, other))
    finally:
        with team.step() as step:
            step.leave(screen)
    return n_saved


def _next_row(team: Team, screen: Screen) -> int | None:
    """Hold a row, choosing more if need be, or say why there is none."""
    with team.step() as step:
        case, is_due = step.take(screen), step.is_round_due()
    if case is not None:
        return case.row
    note = "The open rows are with other labellers, or out in spreadsheets."
    if is_due:
        with working("Choosing rows"):
            n_rows, note = offer_round(team.campaign)
        if n_rows:
            return _next_row(team, screen)
    with team.step() as step:
        case = step.take(screen, even_if_put_off=True)
    say(note if case is None else "\nOnly rows that you put off are left.")
    return None if case is None else case.row


def _save(team: Team, screen: Screen, row: int, label: int) -> bool:
    """Save an answer or put its row off, and say whether it was an answer that counts."""
    try:
        with team.step() as step:
            if label == PENDING:
                step.put_off(screen, row)
                return False
            remark = step.answer(screen, row, label)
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
