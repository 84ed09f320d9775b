"""A step that reads only what is new in a campaign, and only adds to it.

It rebuilds neither the ledger nor the sampler, so its time grows neither with the pool
nor with the questions.
"""

from dataclasses import dataclass, field
from typing import Any

from skactiverank._campaign._storage import _codec, _format
from skactiverank._campaign._storage._contents import StoredPool
from skactiverank._campaign._storage._database import Bookmark, LogEntry, Transaction
from skactiverank._campaign._storage._format import OUTCOME_NAMES, OUTCOMES, Work
from skactiverank._study._ledger import Budget, Ledger


@dataclass(frozen=True)
class News:
    """What was added to a campaign, oldest first."""

    questions: list[tuple[int, int, int, float | None]]
    """The ticket, the row's number, the round and the cost."""
    answers: list[tuple[int | None, int, int, str | None]]
    """The ticket or None if unasked, the row's number, the label and the labeller."""
    work: list[Work]


@dataclass
class Bookmarks:
    """How far a reader has come in each table."""

    questions: Bookmark = field(default_factory=Bookmark)
    answers: Bookmark = field(default_factory=Bookmark)
    work: Bookmark = field(default_factory=Bookmark)


class QuickStep:
    """One transaction on a file of the current format."""

    def __init__(self, file: Transaction, stored: StoredPool) -> None:
        self._file, self.stored = file, stored

    def news(self, read: Bookmarks) -> News | None:
        """Return what follows the bookmarks, and move them.

        None means that what was read before is no longer in the file.
        """
        questions = self._file.rows_after("questions", read.questions)
        answers = self._file.rows_after("answers", read.answers)
        work = self._file.rows_after(_format.WORK, read.work)
        if questions is None or answers is None or work is None:
            return None
        return News(
            [(q[0], q[1], q[2], q[5]) for q in questions],
            [(a[1], a[2], OUTCOMES[a[3]], a[4]) for a in answers],
            [Work.of(entry) for entry in work],
        )

    def budget(self) -> Budget:
        """Return the limits as they now stand."""
        return _format.budget_of(_format.named_values(self._file, "settings"))

    def ledger(self) -> Ledger:
        """Return the whole ledger, which is not quick."""
        return _format.read_study(self._file, self.stored).ledger

    def fact(self, name: str, default: Any = None) -> Any:
        """Return a named value."""
        found = (text for key, text in self._file.rows("facts") if key == name)
        return next(map(_codec.unpack_json, found), default)

    def set_fact(self, name: str, value: Any) -> None:
        """Keep a named value."""
        if (row := (name, _codec.as_text(value))) not in self._file.rows("facts"):
            self._file.insert("facts", [row])

    def add_answer(
        self, ticket: int | None, row: int, label: int, labeller: str | None
    ) -> None:
        """Enter, correct or take back the answer to a question, or to none."""
        self._file.append(
            "answers", [(None, ticket, row, OUTCOME_NAMES[label], labeller)]
        )
        self.set_fact(_format.HISTORY_IS_BEHIND, True)

    def add_work(self, *entries: Work) -> None:
        """Record who did what with a row."""
        _format.write_work(self._file, entries)

    def log(self, *entries: LogEntry) -> None:
        """Add to the log."""
        self._file.log(entries)
