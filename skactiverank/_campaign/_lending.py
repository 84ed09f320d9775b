"""Handing rows out to labellers and to sheets, and taking them back."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skactiverank._base._arrays import Ints
from skactiverank._campaign._assignments import Assignments
from skactiverank._campaign._status import note_on_batch
from skactiverank._campaign._steps import rows_of
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank._campaign._storage._contents import StoredPool
from skactiverank._campaign._storage._database import LogEntry
from skactiverank._campaign._storage._draft import Draft
from skactiverank._campaign._storage._format import Work
from skactiverank._study._ledger import PENDING
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._store import to_json


class Borrower(NamedTuple):
    """A labeller, or with none a spreadsheet."""

    labeller: str | None = None
    unwritten: str | None = None
    """Names a sheet that is yet to be written. Should that fail, it gets them again."""

    def takes(self, numbers: Iterable[int]) -> list[Work]:
        """Return the entries that lend it these rows."""
        return [Work("lend", n, self.labeller, seat=self.unwritten) for n in numbers]


def hand_out(file: CampaignFile, n: int | None, to: Borrower) -> tuple[Ints, str]:
    """Lend up to n rows; return their numbers, and why they are not more."""
    rows, are_rounds_limited = _lend_free_rows(file, n, to)
    if rows.size and (n in (None, rows.size) or are_rounds_limited):
        note = "These rows were asked for earlier, and nobody had them."
        return rows, note * (n != rows.size)
    wanted = None if n is None else n - rows.size
    # A labeller's few rows must not use up one of a limited number of rounds.
    is_shared = to.labeller is not None and are_rounds_limited
    new, _, note = open_round(file, None if is_shared else wanted, to, wanted)
    return np.append(rows, new), note


def _lend_free_rows(
    file: CampaignFile, n: int | None, to: Borrower
) -> tuple[Ints, bool]:
    """Lend up to n open rows that nobody has. Also say whether rounds are limited."""
    ledger, rows = file.read_stored().ledger, []
    if ledger.waiting and file.has_work():
        with file.quick_step() as step:
            assignments = Assignments().caught_up(step)
            rows = assignments.unwritten(to.unwritten) + assignments.free_rows(
                time.time()
            )
            step.add_work(*to.takes(rows := rows[:n]))
            step.log(*_loans(step.stored, rows, to.labeller))
    return np.array(rows, dtype=np.int64), ledger.budget.rounds is not None


def note_as_written(file: CampaignFile, numbers: Ints, sheet: str) -> None:
    """Record that these rows have reached their sheet."""
    if file.has_work():
        with file.quick_step() as step:
            waiting = Assignments().caught_up(step).unwritten(sheet)
            step.add_work(*Borrower().takes(np.intersect1d(waiting, numbers).tolist()))


def rows_in_sheets(file: CampaignFile) -> Ints:
    """Return the numbers of the open rows that no labeller has, or is offered."""
    ledger = file.read_stored().ledger
    rows = file.stored.whole.numbers[ledger.row[ledger.label == PENDING]]
    if file.has_work():
        with file.quick_step(write=False) as step:
            rows = rows[np.isin(rows, list(Assignments().caught_up(step).lent[None]))]
    return rows


def rows_for_sheet(file: CampaignFile, n: int | None) -> Ints:
    """Return up to n open rows of plain `ask` or, failing those, lend some free ones."""
    rows = rows_in_sheets(file)
    return rows[:n] if rows.size else _lend_free_rows(file, n, Borrower())[0]


def release(file: CampaignFile, keys: Sequence[Any]) -> int:
    """Offer open rows to whoever asks next; see `Campaign.release`."""
    with file.step() as draft:
        ledger, stored = draft.study.ledger, draft.stored
        rows = rows_of(list(keys), stored.ids)
        if not (asked := np.isin(rows, ledger.row)).all():
            raise CampaignError(
                f"Id {keys[int(asked.argmin())]!r} was never handed out, so it cannot be "
                "handed back. Nothing was changed."
            )
        back = ledger.row[(ledger.label == PENDING) & np.isin(ledger.row, rows)]
        draft.work += [Work("offer", n) for n in stored.whole.numbers[back].tolist()]
        draft.entries += [
            ("release", to_json(key), None, "") for key in stored.ids[back]
        ]
    return back.size


def open_round(
    file: CampaignFile, n: int | None, to: Borrower, n_lent: int | None
) -> tuple[Ints, int, str]:
    """Ask for n new rows, lend the first `n_lent` or all, and offer the others.

    Return the numbers of the rows lent, the size of the round and a note on it.
    """

    def ask_and_lend(draft: Draft) -> Ints:
        tickets, ledger, stored = draft.study.ask(n), draft.study.ledger, draft.stored
        rows, note = ledger.row[tickets], f"round {ledger.n_rounds}"
        draft.entries += [("ask", to_json(key), None, note) for key in stored.ids[rows]]
        numbers = stored.whole.numbers[rows].tolist()
        lent = numbers[:n_lent]
        if any(to):
            draft.work += to.takes(lent)
        if to.labeller is not None:
            draft.entries += _loans(stored, lent, to.labeller)
        draft.work += [Work("offer", number) for number in numbers[len(lent) :]]
        return rows

    draft, rows = file.ask_step(ask_and_lend)
    ledger, lent = draft.study.ledger, rows[:n_lent]
    # A row may have been told meanwhile.
    lent = lent[np.isin(lent, ledger.row[ledger.label == PENDING])]
    note = note_on_batch(draft.study, rows.size, n)
    return draft.stored.whole.numbers[lent], rows.size, note


def _loans(
    stored: StoredPool, numbers: list[int], labeller: str | None
) -> list[LogEntry]:
    note = "" if labeller is None else f"to {labeller}"
    keys = stored.ids[stored.positions(numbers)]
    return [("lend", to_json(key), None, note) for key in keys]
