"""Handing rows out, and taking them back. No lock is held while a scorer is fitted."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._campaign import _steps
from skactiverank._campaign._assignments import Assignments
from skactiverank._campaign._status import note_on_batch
from skactiverank._storage import CampaignFile, Draft, LogEntry, Work
from skactiverank._study import PENDING
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._store import to_json


def hand_out(
    file: CampaignFile, n: int | None, labeller: str | None
) -> tuple[Ints, str]:
    """Lend up to n rows, and say why they are not more; see `Campaign.ask`."""
    rows, are_rounds_limited = _lend_free_rows(file, n, labeller)
    if rows.size and (n in (None, rows.size) or are_rounds_limited):
        note = "These rows were asked for earlier, and nobody had them."
        return rows, note * (n != rows.size)
    wanted = None if n is None else n - rows.size
    # A labeller's few rows must not use up one of a limited number of rounds.
    is_shared = labeller is not None and are_rounds_limited
    new, _, note = open_round(file, None if is_shared else wanted, labeller, wanted)
    return np.append(rows, new), note


def _lend_free_rows(
    file: CampaignFile, n: int | None, labeller: str | None
) -> tuple[Ints, bool]:
    """Lend up to n open rows that nobody has. Also say whether rounds are limited."""
    ledger, rows = file.read_stored().ledger, []
    if ledger.waiting and file.has_work():
        with file.quick_step() as step:
            rows = Assignments().caught_up(step).free_rows(time.time())[:n]
            step.add_work(*(Work("lend", row, labeller) for row in rows))
            step.log(*_loans(step.stored.ids[rows], labeller))
    return np.array(rows, dtype=np.int64), ledger.budget.rounds is not None


def rows_for_sheet(file: CampaignFile, n: int | None) -> Ints:
    """Return up to n open rows of plain `ask` or, failing those, lend some free ones."""
    ledger = file.read_stored().ledger
    rows = ledger.row[ledger.label == PENDING]
    if file.has_work():
        with file.quick_step(write=False) as step:
            rows = rows[np.isin(rows, list(Assignments().caught_up(step).lent[None]))]
    return rows[:n] if rows.size else _lend_free_rows(file, n, None)[0]


def release(file: CampaignFile, keys: Sequence[Any]) -> int:
    """Offer open rows to whoever asks next; see `Campaign.release`."""
    with file.step() as draft:
        ledger, ids = draft.study.ledger, file.stored.ids
        rows = _steps.rows_of(list(keys), ids)
        if not (asked := np.isin(rows, ledger.row)).all():
            raise CampaignError(
                f"Id {keys[int(asked.argmin())]!r} was never handed out, so it cannot be "
                "handed back. Nothing was changed."
            )
        back = ledger.row[(ledger.label == PENDING) & np.isin(ledger.row, rows)]
        draft.work += [Work("offer", row) for row in back.tolist()]
        draft.entries += [("release", to_json(key), None, "") for key in ids[back]]
    return back.size


def open_round(
    file: CampaignFile, n: int | None, labeller: str | None, n_lent: int | None
) -> tuple[Ints, int, str]:
    """Ask for n new rows, lend the first `n_lent` or all, and offer the others.

    Return the rows lent, the size of the round and a note on it.
    """

    def ask(draft: Draft) -> Ints:
        rows = _steps.ask(draft, file.stored.ids, n)
        lent = rows[:n_lent].tolist()
        if labeller is not None:
            draft.work += [Work("lend", row, labeller) for row in lent]
            draft.entries += _loans(file.stored.ids[lent], labeller)
        draft.work += [Work("offer", row) for row in rows[len(lent) :].tolist()]
        return rows

    draft, rows = file.ask_step(ask)
    ledger = draft.study.ledger
    # A row may have been told meanwhile.
    is_open = np.isin(rows, ledger.row[ledger.label == PENDING])
    return (
        rows[:n_lent][is_open[:n_lent]],
        rows.size,
        note_on_batch(draft.study, rows.size, n),
    )


def _loans(keys: pd.Index, labeller: str | None) -> list[LogEntry]:
    note = "" if labeller is None else f"to {labeller}"
    return [("lend", to_json(key), None, note) for key in keys]
