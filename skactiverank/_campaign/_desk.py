"""Where several people label one campaign, a row at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from skactiverank._campaign import _steps
from skactiverank._campaign._board import Board
from skactiverank._campaign._visit import Refusal, Visit
from skactiverank._storage import CampaignFile, Draft, Work
from skactiverank._study import SKIPPED
from skactiverank.oracles._classes import plain
from skactiverank.oracles._store import to_json

HOLD_MINUTES = 30.0


class Desk:
    """A campaign for labellers. Threads may share it, and other processes the file."""

    def __init__(self, file: CampaignFile, hold_minutes: float = HOLD_MINUTES) -> None:
        self.file, self.hold_minutes = file, hold_minutes
        other, event = file.read_classes().by_code
        self.spellings = plain(other), plain(event)
        self._board, self._lock = Board(), threading.RLock()
        with file.step():  # brings an earlier format up to date
            pass

    @contextmanager
    def visit(self, write: bool = True) -> Iterator[Visit]:
        """Yield the campaign as it stands. What is done is on disk when the block ends."""
        with self._lock, self.file.quick_step(write) as step:
            # A visit that was rolled back leaves the board ahead of the file.
            if (news := step.news(self._board.read)) is None:
                self._board = Board()
                news = step.news(self._board.read)
            assert news is not None
            self._board.take_in(news)
            yield Visit(step, self._board, self.spellings, 60 * self.hold_minutes)

    def tell_unasked(
        self, by: str, row: int, label: int, note: str = "", replaces: int = 0
    ) -> None:
        """Label any row that has no label; a skip takes an unasked label back.

        `replaces` is the entry of the answer that this one corrects: the labeller's own,
        or anybody's skip.
        """
        with self._lock:
            with self.visit(write=False) as visit:
                case = visit.board.cases.get(row)
            if replaces and not (case and case.may_be_replaced(by, replaces)):
                raise Refusal("That answer was already changed or taken back.")
            ids = self.file.stored.ids
            answer = {ids[row]: None if label == SKIPPED else self.spellings[label]}
            with self._whole_step() as draft:
                try:
                    n_new = _steps.tell(
                        draft, ids, answer, bool(replaces), True, by, note
                    )
                except _steps.AnswerError:
                    raise Refusal(
                        "This row already has another answer, which stands."
                    ) from None
                if replaces and not n_new:  # only the note is new
                    draft.work.append(Work("answer", row, by, label, note))
                    ((key, value),) = answer.items()
                    draft.entries.append(
                        (
                            "change",
                            to_json(key),
                            to_json(value),
                            _steps.signed(by, note),
                        )
                    )

    def extend(
        self, seen: str, n_labels: int, n_rounds: int, money: float | None
    ) -> list[str]:
        """Add to the budget if it still prints as `seen`, and return any warnings."""
        with self._whole_step() as draft:
            if str(draft.study.ledger.budget) != seen:
                raise Refusal("The budget has changed since this page was loaded.")
            _steps.extend(draft, n_labels, n_rounds, money)
            return list(draft.warnings)

    @contextmanager
    def _whole_step(self) -> Iterator[Draft]:
        with self._lock, self.file.step() as draft:
            yield draft
            draft.warnings.clear()


def score_columns(file: CampaignFile) -> set[int]:
    """Return the positions of the prior score and of scores being judged.

    Labellers do not see them, since they would sway the answer.
    """
    judged, prior = (
        file.read_stored().state.get("score_columns", ()),
        file.stored.pool.prior_position,
    )
    return {*judged, *([] if prior is None else [prior])}
