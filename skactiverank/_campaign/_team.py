"""Where several people label one campaign, a row at a time."""

import math
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from skactiverank._campaign import _steps
from skactiverank._campaign._assignments import Assignments, Screen
from skactiverank._campaign._campaign import Campaign, file_of
from skactiverank._campaign._case import Case
from skactiverank._campaign._lending import Borrower, open_round
from skactiverank._campaign._retire import recall
from skactiverank._campaign._status import note_on_batch
from skactiverank._campaign._steps import signed
from skactiverank._campaign._storage._format import Action, Work
from skactiverank._campaign._storage._quick_step import QuickStep
from skactiverank._campaign._view import CampaignView
from skactiverank._study._ledger import NO_LABEL, PENDING, SKIPPED
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._store import to_json

# A row that was put off goes to the back, and this long passes before its labeller
# sees it again, unless there is no other.
_LATER_SECONDS = 300
# Rows that are put off hold back the estimate, so they must not pile up without end.
_MOST_PUT_OFF = 50
# One of a limited number of rounds is opened once the open rows are this share of the last.
_STRAGGLING_SHARE = 0.1
LONGEST_INSTRUCTIONS = 5_000
HOLD_MINUTES = 30.0


class Refusal(CampaignError):
    """An answer was not taken. Nothing was changed."""


@dataclass
class TeamStep:
    """One transaction of a team. The assignments are up to date after each call."""

    _file: QuickStep
    assignments: Assignments
    spellings: tuple[Any, Any]
    """The two labels as the user spells them, the event last."""
    hold_seconds: float

    @property
    def instructions(self) -> str:
        """What the owner wants every labeller to know."""
        return str(self._file.fact("instructions", ""))

    def instruct(self, instructions: str) -> None:
        """Replace the instructions. The log keeps each version."""
        if len(instructions) > LONGEST_INSTRUCTIONS:
            raise Refusal(
                f"The instructions have {len(instructions):,} characters. Shorten them to "
                f"{LONGEST_INSTRUCTIONS:,}."
            )
        if instructions != self.instructions:
            self._file.set_fact("instructions", instructions)
            self._file.log(("instruct", None, None, instructions))

    @property
    def double_share(self) -> float:
        """The share of the rows answered from now on that get a second opinion."""
        return float(self._file.fact("double_share", 0.0))

    @double_share.setter
    def double_share(self, share: float) -> None:
        self._file.set_fact("double_share", share)

    def identity(self) -> str:
        """Return random text that tells this campaign from a later one at its path."""
        if (identity := self._file.fact("identity")) is None:
            self._file.set_fact("identity", identity := secrets.token_hex(16))
        return str(identity)

    def progress(self) -> dict[str, Any]:
        """Return the budget, and the counts that need no fit."""
        now = self.assignments
        return {
            "budget": self._file.budget(),
            "n_bought": now.n_bought,
            "cost": now.cost,
            "n_rounds": now.n_rounds,
            "n_skipped": now.n_skipped,
            "n_events": now.n_events,
            "n_unasked_events": now.n_unasked_events,
            "n_offered": len(now.offered),
            "n_put_off": len(now.put_off),
            "n_lent": now.n_lent,
        }

    def progress_mark(self) -> tuple[Any, ...]:
        """Return something that changes whenever the campaign's results could."""
        file, now = self._file, self.assignments
        return file.budget(), file.stored.parts, now.n_questions, now.n_answers

    def is_round_due(self, margin: int = 0) -> bool:
        """Say whether to choose more rows, given that `margin` should be left meanwhile."""
        now, budget = self.assignments, self._file.budget()
        n_new = len(now.offered) - len(now.put_off)
        if budget.rounds is not None:
            n_out = len(now.put_off) + now.n_lent
            return not n_new and n_out <= _STRAGGLING_SHARE * now.n_in_last_round
        if now.n_questions >= (budget.labels or math.inf):
            margin = 0  # only skips have freed budget, and they may yet be undone
        held = now.held_rows(time.time())
        n_new -= sum(row in now.offered and row not in now.put_off for row in held)
        return n_new <= margin and len(now.put_off) < _MOST_PUT_OFF

    def take(self, screen: Screen, even_if_put_off: bool = False) -> Case | None:
        """Return the row on a screen, holding a new one if it has none."""
        assignments, now = self.assignments, time.time()
        if (hold := assignments.holds.get(screen)) is not None:
            case = assignments.cases[hold.row]
            is_live = (hold.until or 0) > now
            if assignments.awaits(case, screen.labeller) and (
                is_live or case.row not in assignments.held_rows(now)
            ):
                if (hold.until or 0) < now + 0.9 * self.hold_seconds:
                    self._hold(screen, case)
                return case
        fallback = None
        for case in assignments.cases_for(screen, now):
            off = case.put_off.get(screen.labeller)
            if off is None or off.time < now - _LATER_SECONDS:
                return self._hold(screen, case)
            if fallback is None or off.time < fallback[0]:
                fallback = off.time, case
        return self._hold(screen, fallback[1]) if fallback and even_if_put_off else None

    def bring_back(self, screen: Screen, row: int) -> bool:
        """Put a row on a screen, and say so, if it waits for that labeller and is free."""
        case, who = self.assignments.cases.get(row, Case(row)), screen.labeller
        is_taken = row in self.assignments.held_rows(time.time(), but=screen)
        if (
            is_taken
            or who not in case.shown_to
            or not self.assignments.awaits(case, who)
        ):
            return False
        self._hold(screen, case)
        return True

    def answer(
        self, screen: Screen, row: int, label: int, note: str = "", replaces: int = 0
    ) -> str | None:
        """Save a label's code, and return what was unusual about that, if anything.

        `replaces` is the entry of the labeller's own answer that this one corrects.
        """
        case, who = self._known_case(screen, row), screen.labeller
        own, stored = case.opinion_of(who), self._file.stored
        if not replaces and self.assignments.awaits(case, who):
            self._opine(screen, case, label, note, is_first=case.first is None)
        elif own is not None:
            # A form that is sent again names no entry, or an old one. It may add a note.
            is_current = own.entry == replaces
            if own.label == label and (own.note == note or not (note or is_current)):
                return "That answer was already saved."
            if own.label != label and not is_current:
                raise Refusal(
                    f"This row was already answered {self._shown(own.label)}, perhaps in "
                    "another window. To change that, open it from My answers."
                )
            if case.is_settled:
                raise Refusal("This row's label is settled, so answers are final.")
            self._opine(screen, case, label, note, is_first=own is case.first)
        elif replaces:
            raise Refusal("The answer that this would change has been taken back.")
        elif case.is_erased:
            return "This row has been erased, so your answer is not kept."
        elif (
            case.is_withdrawn
            and case.label == SKIPPED != label
            and not stored.are_live([row])[0]
        ):
            self._opine(screen, case, label, note, is_first=True)
        elif who and case.first and not (case.second or case.is_settled):
            self._opine(screen, case, label, note, is_first=False)
            return "A colleague answered this row first, so yours is a second opinion."
        else:
            self._log("unused", case, label, signed(who, note))
            return (
                "This row has been answered, withdrawn or given to someone else in the "
                "meantime. Your answer is in the log, but it is not the row's label."
            )
        return None

    def tell(
        self, by: str, row: int, label: int, note: str = "", replaces: int = 0
    ) -> str | None:
        """Do as `answer` for any row that has no label, whether or not it was asked for."""
        stored, case = self._file.stored, self.assignments.cases.get(row, Case(row))
        if stored.id_of(row) is None:
            raise Refusal("This row has been retired or erased.")
        if replaces or case.opinion_of(by):
            return self.answer(Screen(by), row, label, note, replaces)
        if max(case.label, stored.whole.owned[stored.positions([row])[0]]) >= 0:
            raise Refusal("This row already has a label, which stands.")
        self._opine(Screen(by), case, label, note, is_first=True)
        return None

    def put_off(self, screen: Screen, row: int, note: str = "") -> None:
        """Send a row to the back. It stays open, with the chance that it was drawn by."""
        case, hold = self._known_case(screen, row), self.assignments.holds.get(screen)
        before = case.put_off.get(screen.labeller)
        has_new_note = before is not None and note not in ("", before.note)
        if ((hold and hold.row == row) or has_new_note) and not case.is_erased:
            self._record(
                Work("later", row, screen.labeller, None, note, screen.terminal)
            )
            self._log("later", case, None, signed(screen.labeller, note))

    def last_deed(self, labeller: str) -> Work | None:
        """Return what `undo` would reverse: the last deed that others have left open."""
        cases, deeds = self.assignments.cases, self.assignments.deeds[labeller]
        return next((d for d in reversed(deeds) if cases[d.row].can_reverse(d)), None)

    def undo(self, labeller: str, turn: int) -> Work:
        """Reverse a labeller's last deed and return it, if this is still their `turn`."""
        if turn != self.assignments.turns[labeller]:
            raise Refusal(
                "That was already undone, or you have done more in another window."
            )
        if (deed := self.last_deed(labeller)) is None:
            raise Refusal("Nothing is left to undo. What has been settled is final.")
        case, work = (
            self.assignments.cases[deed.row],
            Work("reverse", deed.row, labeller),
        )
        if deed.action == "later":
            self._log("undo", case, case.label, signed(labeller, "", "was put off"))
            self._record(work)
        else:
            was = signed(labeller, "", f"was {self._shown(deed.label)}")
            self._log("undo", case, case.after(work).verdict[0], was)
            self._do(case, work)
        return deed

    def leave(self, screen: Screen) -> None:
        """Give back the row on a screen."""
        if (hold := self.assignments.holds.get(screen)) is not None:
            self._record(Work("leave", hold.row, screen.labeller, seat=screen.terminal))

    def take_back(self, rows: Iterable[int]) -> None:
        """Offer open rows to whoever comes, off any screen or spreadsheet."""
        for row in rows:
            self._log("release", self.assignments.cases[row], None, "")
            self._file.add_work(Work("offer", row))
        self.assignments.caught_up(self._file)

    def settle(self, by: str, row: int, label: int, note: str, seen: str) -> None:
        """Rule on a labeller's answer, if its `version` is still the one seen."""
        case = self.assignments.cases.get(row)
        if case is None or not (case.first or case.second) or case.is_erased:
            raise Refusal("This row no longer has an answer to settle.")
        if case.version != seen:
            if not (case.settlement and case.label == label):
                raise Refusal("This row's answers have changed. Look at them again.")
            if note in ("", case.settlement.note):
                return
        was = f"was {self._shown(case.label)}"
        self._log("settle", case, label, signed(by, note, was))
        self._do(case, Work("settle", row, by, label, note))

    def _known_case(self, screen: Screen, row: int) -> Case:
        """Return a row that this labeller has been given, or refuse."""
        case = self.assignments.cases.get(row)
        if case is None or screen.labeller not in case.shown_to:
            raise Refusal("This row was not handed to you.")
        return case

    def _opine(
        self, screen: Screen, case: Case, label: int, note: str, is_first: bool
    ) -> None:
        who, own = screen.labeller, case.opinion_of(screen.labeller)
        is_new = case.label == PENDING or (case.is_free and not case.is_unasked)
        action: Action = "answer" if is_first else "second"
        logged, fact = "second", "" if own is None else f"was {self._shown(own.label)}"
        if is_first and is_new:
            logged = "skip" if label == SKIPPED else "tell"
            fact = "unasked" * case.is_free
        elif is_first or case.first is None:
            logged, fact = "change", f"was {self._shown(case.label)}"
        if is_first and case.is_free and label == SKIPPED:
            action = "undo"  # there is no question to skip, so the label just goes
        self._log(logged, case, label, signed(who, note, fact))
        if is_new and who and not case.is_free and self._is_due_for_two(case):
            self._file.add_work(Work("double", case.row))
        self._do(case, Work(action, case.row, who, label, note, screen.terminal))

    def _is_due_for_two(self, case: Case) -> bool:
        """Pick evenly among the questions, whose order in a round is random."""
        share, ticket = self.double_share, case.ticket or 0
        return math.ceil((ticket + 1) * share) > math.ceil(ticket * share)

    def _do(self, case: Case, work: Work) -> None:
        """Record a deed or its reversal, and give the row the label that follows."""
        label, by = case.after(work).verdict
        if case.is_free and (label := max(label, NO_LABEL)) != case.unasked_label:
            self._file.add_answer(None, case.row, label, by)
        if case.ticket is not None and not case.is_withdrawn and label != case.label:
            self._file.add_answer(case.ticket, case.row, label, by)
            if case.label == SKIPPED:
                self._regain_budget(case)
        self._note_spelling(label)
        self._record(work)

    def _regain_budget(self, case: Case) -> None:
        """Withdraw the open questions that were asked with a skipped row's budget."""
        ledger, held = self._file.ledger(), self.assignments.held_rows(time.time())
        spare = sorted(
            self.assignments.offered.values(),
            key=lambda other: (other.row not in held, other.ticket),
        )
        while ledger.is_overspent and spare:
            other = spare.pop()
            ledger.label[other.ticket] = SKIPPED
            self._file.add_answer(other.ticket, other.row, SKIPPED, None)
            self._file.add_work(Work("withdraw", other.row))
            self._log("withdraw", other, None, "its budget went back to a skipped row")
        _steps.refuse_overspending(ledger)

    def _note_spelling(self, label: int) -> None:
        told = self._file.fact("told_spellings")
        if label >= 0 and self.spellings[label] not in told:
            self._file.set_fact("told_spellings", [*told, self.spellings[label]])

    def _hold(self, screen: Screen, case: Case) -> Case:
        until = time.time() + self.hold_seconds
        self._record(
            Work("hold", case.row, screen.labeller, seat=screen.terminal, until=until)
        )
        return case

    def _record(self, *entries: Work) -> None:
        self._file.add_work(*entries)
        self.assignments.caught_up(self._file)

    def _log(self, action: str, case: Case, label: int | None, note: str) -> None:
        value = None if label is None or label < 0 else to_json(self.spellings[label])
        self._file.log(
            (action, to_json(self._file.stored.id_of(case.row)), value, note)
        )

    def _shown(self, label: int | None) -> str:
        return "skip" if label is None or label < 0 else repr(self.spellings[label])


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

    def recall(self, name: str) -> None:
        """Bring back the row whose id prints so, if it was put away when it retired."""
        if keys := [
            key for key in self._file.archived_like([name]) if str(key) == name
        ]:
            with self._lock, self._file.step() as draft:
                recall(draft, keys)

    def extend(
        self, seen: str, n_labels: int, n_rounds: int, money: float | None
    ) -> list[str]:
        """Add to the budget if it still prints as `seen`. Return what still limits it."""
        with self._lock, self._file.step() as draft:
            if str(draft.study.ledger.budget) != seen:
                raise Refusal("The budget has changed since this page was loaded.")
            _steps.extend(draft, n_labels, n_rounds, money)
            cautions, draft.warnings = draft.warnings, []
            if not cautions and draft.study.stop_reason is not None:
                cautions = [note_on_batch(draft.study, 0, None)]
        return cautions


def offer_round(campaign: Campaign) -> tuple[int, str]:
    """Open a round for whoever comes, and return its size and a note on it."""
    return open_round(file_of(campaign), None, Borrower(), n_lent=0)[1:]
