"""Where several people label one campaign, a row at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from skactiverank._campaign import _steps
from skactiverank._campaign._asking import open_round
from skactiverank._campaign._assignments import Assignments
from skactiverank._campaign._campaign import Campaign, file_of
from skactiverank._campaign._team_step import Refusal, TeamStep
from skactiverank._campaign._view import CampaignView
from skactiverank._storage import Draft, Work
from skactiverank._study import SKIPPED
from skactiverank.oracles._store import to_json

HOLD_MINUTES = 30.0


class Team:
    """A campaign for labellers. Threads may share it, and other processes the file."""

    def __init__(self, campaign: Campaign, hold_minutes: float = HOLD_MINUTES) -> None:
        self.campaign, self.hold_minutes = campaign, hold_minutes
        self.view, self._file = CampaignView(campaign), file_of(campaign)
        self.spellings = self.view.label_values()[::-1]
        self._assignments, self._lock = Assignments(), threading.RLock()
        with self._file.step():  # brings an earlier format up to date
            pass

    @contextmanager
    def step(self, write: bool = True) -> Iterator[TeamStep]:
        """Yield the campaign as it stands. What is done is on disk when the block ends."""
        with self._lock, self._file.quick_step(write) as file:
            self._assignments = now = self._assignments.caught_up(file)
            yield TeamStep(file, now, self.spellings, 60 * self.hold_minutes)

    def tell_unasked(
        self, by: str, row: int, label: int, note: str = "", replaces: int = 0
    ) -> None:
        """Label any row that has no label; a skip takes an unasked label back.

        `replaces` is the entry of the answer that this one corrects: the labeller's own,
        or anybody's skip.
        """
        with self._lock:
            with self.step(write=False) as step:
                case = step.assignments.cases.get(row)
            if replaces and not (case and case.may_be_replaced(by, replaces)):
                raise Refusal("That answer was already changed or taken back.")
            ids = self._file.stored.ids
            key, value = ids[row], None if label == SKIPPED else self.spellings[label]
            with self._whole_step() as draft:
                try:
                    n_new = _steps.tell(
                        draft, ids, {key: value}, bool(replaces), True, by, note
                    )
                except _steps.AnswerError:
                    raise Refusal(
                        "This row already has another answer, which stands."
                    ) from None
                if replaces and not n_new:  # only the note is new
                    draft.work.append(Work("answer", row, by, label, note))
                    entry = to_json(key), to_json(value), _steps.signed(by, note)
                    draft.entries.append(("change", *entry))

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
        with self._lock, self._file.step() as draft:
            yield draft
            draft.warnings.clear()


def offer_round(campaign: Campaign) -> tuple[int, str]:
    """Open a round for whoever comes, and return its size and a note on it."""
    return open_round(file_of(campaign), None, None, n_lent=0)[1:]
