"""What a labeller can do in one transaction: take a row, answer it, or think again."""

import math
import time
from dataclasses import dataclass
from typing import Any

from skactiverank._campaign._board import Board, Case, Seat
from skactiverank._campaign._steps import refuse_overspending, signed
from skactiverank._storage import QuickStep, Work
from skactiverank._study import PENDING, SKIPPED
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._store import to_json

# A row that was put off goes to the back, and this long passes before its labeller
# sees it again, unless there is no other.
_LATER_SECONDS = 300
LONGEST_INSTRUCTIONS = 5_000


class Refusal(CampaignError):
    """An answer was not taken. Nothing was changed."""


@dataclass
class Visit:
    """One transaction at the desk. The board is up to date after each call."""

    step: QuickStep
    board: Board
    spellings: tuple[Any, Any]
    """The two labels as the user spells them, the event last."""
    hold_seconds: float

    @property
    def instructions(self) -> str:
        """What the owner wants every labeller to know."""
        return str(self.step.fact("instructions", ""))

    def instruct(self, instructions: str) -> None:
        """Replace the instructions. The log keeps each version."""
        if len(instructions) > LONGEST_INSTRUCTIONS:
            raise Refusal(
                f"The instructions have {len(instructions):,} characters. Shorten them to "
                f"{LONGEST_INSTRUCTIONS:,}."
            )
        if instructions != self.instructions:
            self.step.set_fact("instructions", instructions)
            self.step.log(("instruct", None, None, instructions))

    @property
    def double_share(self) -> float:
        """The share of the rows answered from now on that get a second opinion."""
        return float(self.step.fact("double_share", 0.0))

    @double_share.setter
    def double_share(self, share: float) -> None:
        self.step.set_fact("double_share", share)

    def take(self, seat: Seat, even_if_put_off: bool = False) -> Case | None:
        """Return the row on a seat's screen, holding a new one if it has none."""
        board, now = self.board, time.time()
        if (hold := board.holds.get(seat)) is not None:
            case = board.cases[hold.row]
            is_live = (hold.until or 0) > now
            if board.awaits(case, seat.labeller) and (
                is_live or case.row not in board.held_rows(now)
            ):
                if (hold.until or 0) < now + 0.9 * self.hold_seconds:
                    self._hold(seat, case)
                return case
        fallback = None
        for case in board.cases_for(seat, now):
            off = case.put_off
            if (
                not off
                or off.labeller != seat.labeller
                or off.time < now - _LATER_SECONDS
            ):
                return self._hold(seat, case)
            if fallback is None or off.time < fallback[0]:
                fallback = off.time, case
        return self._hold(seat, fallback[1]) if fallback and even_if_put_off else None

    def answer(
        self, seat: Seat, row: int, label: int, note: str = "", replaces: int = 0
    ) -> str | None:
        """Save a label's code, and return what was unusual about that, if anything.

        `replaces` is the entry of the labeller's own answer that this one corrects.
        """
        case, who = self.known_case(seat, row), seat.labeller
        if not replaces and self.board.awaits(case, who):
            self._opine(seat, case, label, note, is_first=case.label == PENDING)
        elif (own := case.opinion_of(who)) is not None:
            if own.label == label and (own.entry != replaces or own.note == note):
                return "That answer was already saved."
            if own.entry != replaces:
                raise Refusal(
                    f"This row was already answered {self._shown(own.label)}, perhaps in "
                    "another window, and that answer stands."
                )
            self._refuse_if_settled(case)
            self._opine(seat, case, label, note, is_first=own is case.first)
        elif replaces:
            raise Refusal("The answer that this would change has been taken back.")
        elif who and case.first and not (case.second or case.is_settled):
            self._opine(seat, case, label, note, is_first=False)
            return "A colleague answered this row first, so yours is a second opinion."
        else:
            self._log("unused", case, label, signed(who, note))
            return (
                "This row has gone to someone else, or been answered, in the meantime. "
                "Your answer is in the log, but it is not the row's label."
            )
        return None

    def put_off(self, seat: Seat, row: int, note: str = "") -> None:
        """Send a row to the back. It stays open, with the chance that it was drawn by."""
        case, hold = self.known_case(seat, row), self.board.holds.get(seat)
        if hold is not None and hold.row == row:
            self._record(Work("later", row, seat.labeller, None, note, seat.terminal))
            self._log("later", case, None, signed(seat.labeller, note))

    def resume(self, seat: Seat, row: int) -> None:
        """Bring a row that was put off back to the screen."""
        case, board = self.known_case(seat, row), self.board
        is_taken = row in board.held_rows(time.time(), but=seat)
        if is_taken or not board.awaits(case, seat.labeller):
            raise Refusal("The row that you put off has gone to someone else.")
        self._hold(seat, case)

    def undo(self, seat: Seat, row: int, entry: int) -> Work:
        """Take back the answer with this entry and return it. Its row is held again."""
        case, who = self.known_case(seat, row), seat.labeller
        if (own := case.opinion_of(who)) is None or own.entry != entry:
            raise Refusal("That answer was already changed or taken back.")
        self._refuse_if_settled(case)
        self._log("undo", case, None, signed(who, "", f"was {self._shown(own.label)}"))
        if own is case.first:
            self._set_label(case, PENDING, who)
        self._record(Work("undo", row, who))
        self._hold(seat, case)
        return own

    def leave(self, seat: Seat) -> None:
        """Give back the row on a seat's screen."""
        if (hold := self.board.holds.get(seat)) is not None:
            self._record(Work("leave", hold.row, seat.labeller, seat=seat.terminal))

    def settle(self, by: str, row: int, label: int, note: str, seen: str) -> None:
        """Rule on a labeller's answer, if its `version` is still the one seen."""
        case = self.board.cases.get(row)
        if case is None or not case.first:
            raise Refusal("This row no longer has an answer to settle.")
        if case.version != seen:
            if case.settlement and case.label == label:
                return
            raise Refusal("This row's answers have changed. Look at them again.")
        was = f"was {self._shown(case.label)}"
        self._log("settle", case, label, signed(by, note, was))
        self._set_label(case, label, by)
        self._record(Work("settle", row, by, label, note))

    def known_case(self, seat: Seat, row: int) -> Case:
        """Return a row that this labeller has been given, or refuse."""
        case, who = self.board.cases.get(row), seat.labeller
        if case is None or not (who in case.shown_to or case.opinion_of(who)):
            raise Refusal("This row was not handed to you.")
        return case

    def catch_up(self) -> None:
        """Bring the board up to date with what this visit has written."""
        news = self.step.news(self.board.read)
        assert news is not None
        self.board.take_in(news)

    def _opine(
        self, seat: Seat, case: Case, label: int, note: str, is_first: bool
    ) -> None:
        who, own = seat.labeller, case.opinion_of(seat.labeller)
        was = "" if own is None else f"was {self._shown(own.label)}"
        if not is_first:
            self._log("second", case, label, signed(who, note, was))
            self._record(Work("second", case.row, who, label, note, seat.terminal))
            return
        is_new = case.label == PENDING
        action = "change" if not is_new else "skip" if label == SKIPPED else "tell"
        self._log(action, case, label, signed(who, note, was))
        entries = [Work("answer", case.row, who, label, note, seat.terminal)]
        if is_new and who is not None and self._is_due_for_two(case):
            entries.append(Work("double", case.row))
        self._set_label(case, label, who)
        self._record(*entries)

    def _is_due_for_two(self, case: Case) -> bool:
        """Pick evenly among the questions, whose order in a round is random."""
        share, ticket = self.double_share, case.ticket or 0
        return math.ceil((ticket + 1) * share) > math.ceil(ticket * share)

    def _set_label(self, case: Case, label: int, labeller: str | None) -> None:
        if case.ticket is None or case.is_unasked:
            raise Refusal("This label was given unasked. Change it in the queue.")
        self.step.add_answer(case.ticket, case.row, label, labeller)
        if case.label == SKIPPED != label:  # its budget may have gone to another row
            refuse_overspending(self.step.ledger())
        told = self.step.fact("told_spellings")
        if label >= 0 and self.spellings[label] not in told:
            self.step.set_fact("told_spellings", [*told, self.spellings[label]])

    def _refuse_if_settled(self, case: Case) -> None:
        if case.is_settled:
            raise Refusal("This row's label has been settled, so answers are final.")

    def _hold(self, seat: Seat, case: Case) -> Case:
        until = time.time() + self.hold_seconds
        self._record(
            Work("hold", case.row, seat.labeller, seat=seat.terminal, until=until)
        )
        return case

    def _record(self, *entries: Work) -> None:
        self.step.add_work(*entries)
        self.catch_up()

    def _log(self, action: str, case: Case, label: int | None, note: str) -> None:
        value = None if label is None or label < 0 else to_json(self.spellings[label])
        self.step.log((action, to_json(self.step.stored.ids[case.row]), value, note))

    def _shown(self, label: int | None) -> str:
        return "skip" if label is None or label < 0 else repr(self.spellings[label])
