"""The table `work`: who was given which row, and what each of them said of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import time as now
from typing import Literal, Self

from skactiverank._storage._database import Row, Transaction, append_only
from skactiverank._study import PENDING, SKIPPED

TABLE = "work"
_COLUMNS = (
    "entry INTEGER PRIMARY KEY, time REAL, action TEXT, pool_row INTEGER, "
    "labeller TEXT, outcome TEXT, note TEXT, seat TEXT, until REAL"
)
OUTCOMES = {"event": 1, "other": 0, "skip": SKIPPED, "open": PENDING}
"""An answer that was taken back leaves its question open."""
OUTCOME_NAMES = {code: name for name, code in OUTCOMES.items()}

Action = Literal[
    "offer",  # any labeller may take the row
    "lend",  # it is out with one labeller or, with none, in a spreadsheet
    "hold",  # it is on a screen, until a stated time
    "leave",
    "later",
    "double",  # it is to get a second opinion
    "answer",
    "second",
    "undo",
    "settle",
]


@dataclass(frozen=True)
class Work:
    """One entry. An open question that has none is out in a spreadsheet."""

    action: Action
    row: int
    labeller: str | None = None
    label: int | None = None
    note: str = ""
    seat: str | None = None
    """Tells apart terminals that have the same labeller, or none."""
    until: float | None = None
    time: float = field(default_factory=now)
    """In seconds since 1970, like `until`."""
    entry: int | None = None
    """Its number, once it is stored."""

    @classmethod
    def of(cls, stored: Row) -> Self:
        """Read a row of the table."""
        entry, time, action, row, labeller, outcome, note, seat, until = stored
        label = OUTCOMES.get(outcome)
        return cls(action, row, labeller, label, note or "", seat, until, time, entry)


def add_table(file: Transaction) -> None:
    """Give a file the table, unless it has it."""
    if not file.has_table(TABLE):
        file.create_table(TABLE, _COLUMNS)
        file.execute(*append_only(TABLE))


def write_work(file: Transaction, entries: Sequence[Work]) -> None:
    """Add entries to the table."""
    file.append(
        TABLE,
        [
            (
                None,
                w.time,
                w.action,
                w.row,
                w.labeller,
                None if w.label is None else OUTCOME_NAMES[w.label],
                w.note or None,
                w.seat,
                w.until,
            )
            for w in entries
        ],
    )
