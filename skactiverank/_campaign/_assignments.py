"""Who has which rows, and what each labeller has done."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from skactiverank._campaign._case import DEEDS, Case
from skactiverank._campaign._storage._format import Work
from skactiverank._campaign._storage._quick_step import Bookmarks, News, QuickStep
from skactiverank._study._ledger import PENDING, SKIPPED


class Screen(NamedTuple):
    """Where a row is shown: a labeller's browser, or one terminal."""

    labeller: str | None
    terminal: str | None = None


Cases = dict[int, Case]
"""By row, in the order in which they are handed out."""


class Assignments:
    """The cases, sorted into the piles from which rows are handed out."""

    def __init__(self) -> None:
        self._read = Bookmarks()
        self.cases: Cases = {}
        self.offered: Cases = {}
        self.lent: dict[str | None, Cases] = defaultdict(dict)
        self.for_second: Cases = {}
        self.put_off: Cases = {}
        self.deferrals: list[Work] = []
        """Each time that a row was put off, even if that was undone."""
        self.holds: dict[Screen, Work] = {}
        self.deeds: dict[str | None, dict[Work, None]] = defaultdict(dict)
        """What each labeller did and has not reversed, the latest last."""
        self.turns: dict[str | None, int] = defaultdict(int)
        """How many deeds each has done or reversed, which dates a page."""
        self.opinions: dict[str | None, dict[int, Work]] = defaultdict(dict)
        """Each labeller's standing answers by row."""
        self.n_questions = self.n_answers = self.n_bought = self.n_skipped = 0
        self.n_events = self.n_unasked_events = 0
        self.n_rounds = self.n_in_last_round = 0
        self.cost = 0.0

    @property
    def n_lent(self) -> int:
        """The open rows that are out with one labeller, or in spreadsheets."""
        return sum(map(len, self.lent.values()))

    def caught_up(self, file: QuickStep) -> "Assignments":
        """Take in what was added to the file, or start again if something has gone."""
        # A step that was rolled back leaves them ahead of the file.
        if (news := file.news(self._read)) is None:
            return Assignments().caught_up(file)
        self._take_in(news)
        return self

    def _take_in(self, news: News) -> None:
        touched: Cases = {}

        def case_of(row: int) -> Case:
            if row not in touched:
                touched[row] = self.cases.setdefault(row, Case(row))
                self._count(touched[row], -1)
            return touched[row]

        for ticket, row, number, cost in news.questions:
            case = case_of(row)
            case.ticket, case.cost = ticket, cost or 0.0
            self.n_in_last_round = 1 + self.n_in_last_round * (number == self.n_rounds)
            self.n_questions, self.n_rounds = ticket + 1, number
        for question, row, label, labeller in news.answers:
            case_of(row).take_label(question, label, labeller)
        to_front: dict[int, None] = {}
        for work in news.work:
            self._apply(work, case_of(work.row))
            if work.action in ("later", "reverse"):
                to_front.pop(work.row, None)
            if work.action == "reverse":
                to_front[work.row] = None
            elif work.action == "later":  # to the back of its pile
                touched[work.row] = touched.pop(work.row)
                for pile in self._piles():
                    pile.pop(work.row, None)
        self.n_answers += len(news.answers)
        for case in touched.values():
            self._count(case, 1)
            self._sort(case)
        for pile in self._piles() if to_front else ():
            first = {row: pile[row] for row in reversed(to_front) if row in pile}
            in_order = first | pile
            pile.clear()
            pile.update(in_order)

    def live_holds(self, now: float) -> dict[Screen, Work]:
        """Return what is on each screen, unless its time is up or it needs no answer."""
        return {
            screen: hold
            for screen, hold in self.holds.items()
            if (hold.until or 0) > now
            and self.awaits(self.cases[hold.row], screen.labeller)
        }

    def held_rows(self, now: float, but: Screen | None = None) -> set[int]:
        """Return the rows that are on someone's screen."""
        return {h.row for screen, h in self.live_holds(now).items() if screen != but}

    def free_rows(self, now: float) -> list[int]:
        """Return the open rows that nobody has, in order."""
        held = self.held_rows(now)
        return [row for row in self.offered if row not in held]

    def unwritten(self, sheet: str | None) -> list[int]:
        """Return the open rows that were meant for a sheet, and never reached it."""
        return [
            row
            for row, case in self.lent[None].items()
            if sheet and case.sheet == sheet
        ]

    def piles_for(self, labeller: str | None) -> list[Cases]:
        """Return the piles that a labeller takes from, the most urgent first.

        Someone without a name also answers the rows of plain `ask`, and cannot be told
        from the first labeller, so gives no second opinion.
        """
        seconds = {} if labeller is None else self.for_second
        return [self.lent[labeller], seconds, self.offered]

    def awaits(self, case: Case, labeller: str | None) -> bool:
        """Say whether a labeller's answer is wanted for a row."""
        in_a_pile = any(case.row in pile for pile in self.piles_for(labeller))
        return in_a_pile and (
            case.label == PENDING or case.opinion_of(labeller) is None
        )

    def cases_for(self, screen: Screen, now: float) -> Iterator[Case]:
        """Yield the rows that a screen may show, in order."""
        held = self.held_rows(now, but=screen)
        for pile in self.piles_for(screen.labeller):
            for row, case in pile.items():
                if row not in held and self.awaits(case, screen.labeller):
                    yield case

    def _apply(self, work: Work, case: Case) -> None:
        screen, who = Screen(work.labeller, work.seat), work.labeller
        match work.action:
            case "offer" | "lend":
                case.is_offered, case.lent_to = work.action == "offer", who
                case.sheet = work.seat
                self.holds = {s: h for s, h in self.holds.items() if h.row != case.row}
            case "hold":
                self.holds[screen] = work
                case.shown_to.add(who)
            case "withdraw":
                case.is_withdrawn = True
            case "erase":
                case.is_erased = True
            case "double":
                case.is_doubled = True
            case action if action in (*DEEDS, "reverse"):
                self._take_deed(work, case)
        hold = self.holds.get(screen)
        ends_hold = work.action in ("leave", "later", "answer", "second")
        if ends_hold and hold is not None and hold.row == case.row:
            del self.holds[screen]

    def _take_deed(self, work: Work, case: Case) -> None:
        who = work.labeller
        self.turns[who] += 1
        self.deferrals += [work] * (work.action == "later")
        if work.action != "reverse":
            self.deeds[who][work] = None
        elif (last := case.last_deed_of(who)) is not None:
            del self.deeds[who][last]
        case.take_deed(work)
        case.shown_to.add(who)
        self.opinions[who].pop(case.row, None)
        if (own := case.opinion_of(who)) is not None:
            self.opinions[who][case.row] = own

    def _count(self, case: Case, sign: int) -> None:
        self.n_bought += sign * case.is_bought
        self.n_events += sign * (case.label == 1)
        self.n_unasked_events += sign * (case.label == 1 and case.is_unasked)
        self.n_skipped += sign * (case.label == SKIPPED and not case.is_withdrawn)
        self.cost += sign * case.cost * case.is_bought

    def _piles(self) -> list[Cases]:
        return [self.offered, self.for_second, self.put_off, *self.lent.values()]

    def _sort(self, case: Case) -> None:
        """Put a case in its piles, keeping its place where it already is."""
        belongs: list[Cases] = []
        if case.label == PENDING and case.ticket is not None:
            belongs = [self.offered if case.is_offered else self.lent[case.lent_to]]
            belongs += [self.put_off] * (case.is_offered and bool(case.put_off))
        elif case.wants_another:
            belongs = [self.for_second]
        for pile in self._piles():
            if any(pile is own for own in belongs):
                pile[case.row] = case
            else:
                pile.pop(case.row, None)
