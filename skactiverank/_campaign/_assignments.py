"""Who has which rows, who said what, and how often two labellers agree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import binomtest

from skactiverank._campaign._storage._format import Work
from skactiverank._campaign._storage._quick_step import Bookmarks, News, QuickStep
from skactiverank._study._ledger import PENDING, SKIPPED

_MOVES = ("undo", "later")


class Screen(NamedTuple):
    """Where a row is shown: a labeller's browser, or one terminal."""

    labeller: str | None
    terminal: str | None = None


@dataclass
class Case:
    """One row that was asked about or labelled."""

    row: int
    """Its number."""
    ticket: int | None = None
    cost: float = 0.0
    label: int = PENDING
    """The ledger's label."""
    told_by: str | None = None
    is_unasked: bool = False
    is_offered: bool = False
    """Whether any labeller may take it while it is open."""
    lent_to: str | None = None
    """Otherwise its labeller, or None for a spreadsheet."""
    sheet: str | None = None
    """The spreadsheet, until that is written."""
    is_withdrawn: bool = False
    is_erased: bool = False
    is_doubled: bool = False
    shown_to: set[str | None] = field(default_factory=set)
    put_off: Work | None = None
    first: Work | None = None
    second: Work | None = None
    settlement: Work | None = None

    def opinion_of(self, labeller: str | None) -> Work | None:
        """Return what a labeller said of it."""
        opinions = (self.first, self.second)
        return next((o for o in opinions if o and o.labeller == labeller), None)

    def may_be_replaced(self, labeller: str, entry: int) -> bool:
        """Say whether this entry is a standing skip, or the labeller's own first answer."""
        first = self.first
        if first is None or first.entry != entry or self.is_settled:
            return False
        return first.labeller == labeller or self.label == SKIPPED

    @property
    def version(self) -> str:
        """Text that changes whenever its opinions or its label do."""
        entries = (self.first, self.second, self.settlement)
        return str([self.label, *(work and work.entry for work in entries)])

    @property
    def is_settled(self) -> bool:
        """Whether someone has ruled on the first answer, so that opinions are final."""
        first = self.first
        return (
            self.is_erased
            or self.settlement is not None
            or (
                first is not None
                and (self.told_by, self.label) != (first.labeller, first.label)
            )
        )

    @property
    def wants_second(self) -> bool:
        """Whether it waits for a second opinion."""
        return (
            self.is_doubled
            and self.first is not None
            and self.label >= 0
            and self.second is None
            and not self.is_settled
        )

    @property
    def is_bought(self) -> bool:
        """Whether its label is charged to the budget."""
        return self.ticket is not None and self.label >= 0 and not self.is_unasked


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
        self.deferrals: dict[str | None, list[Work]] = defaultdict(list)
        """Each time that a labeller has put a row off, the latest last."""
        self.holds: dict[Screen, Work] = {}
        self.opinions: dict[str | None, dict[int, Work]] = defaultdict(dict)
        """Each labeller's standing answers by row, the latest last."""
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
            case = case_of(row)
            if question is None:
                case.is_unasked = label != SKIPPED
            is_undone = case.ticket is None and label == SKIPPED
            case.label, case.told_by = PENDING if is_undone else label, labeller
        for work in news.work:
            self._apply(work, case_of(work.row))
            if work.action == "later":  # to the back of its pile
                touched[work.row] = touched.pop(work.row)
                for pile in self._piles():
                    pile.pop(work.row, None)
        self.n_answers += len(news.answers)
        for case in touched.values():
            self._count(case, 1)
            self._sort(case)
        last_actions = {w.row: w.action for w in news.work if w.action in _MOVES}
        for row, action in last_actions.items():
            if action == "undo" and row in self.offered:  # to the front
                self.offered = {row: self.cases[row]} | self.offered

    def held_rows(self, now: float, but: Screen | None = None) -> set[int]:
        """Return the rows that are on someone's screen."""
        return {
            hold.row
            for screen, hold in self.holds.items()
            if screen != but and (hold.until or 0) > now
        }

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
            case "later":
                case.put_off = work
                self.deferrals[who].append(work)
            case "withdraw":
                case.is_withdrawn = True
            case "erase":
                case.is_erased = True
            case "double":
                case.is_doubled = True
            case "answer" if case.first is None or case.first.labeller == who:
                self._withdraw(case, who)
                case.first = self.opinions[who][case.row] = work
                case.put_off = None
            case "second":
                self._withdraw(case, who)
                case.second = self.opinions[who][case.row] = work
                case.put_off = None
            case "answer" | "settle":
                case.settlement = work
            case "undo":
                self._withdraw(case, who)
        hold = self.holds.get(screen)
        ends_hold = work.action in ("leave", "later", "answer", "second")
        if ends_hold and hold is not None and hold.row == case.row:
            del self.holds[screen]

    def _withdraw(self, case: Case, labeller: str | None) -> None:
        opinion = self.opinions[labeller].pop(case.row, None)
        if opinion is case.first:
            case.first = None
        if opinion is case.second:
            case.second = None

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
            belongs += [self.put_off] * (case.is_offered and case.put_off is not None)
        elif case.wants_second:
            belongs = [self.for_second]
        for pile in self._piles():
            if any(pile is own for own in belongs):
                pile[case.row] = case
            else:
                pile.pop(case.row, None)


@dataclass(frozen=True)
class Agreement:
    """The rows with two opinions, counted by what was said before any was settled."""

    counts: np.ndarray
    """Of shape (2, 2), by the first label's code and then the second's."""
    n_unsure: int
    """The rows that one of the two could not label. They count in no figure."""

    @classmethod
    def of(cls, cases: Iterable[Case]) -> Self:
        """Count the pairs of opinions."""
        counts, n_unsure = np.zeros((2, 2), dtype=int), 0
        for case in cases:
            if case.first and case.second:
                if SKIPPED in (pair := (case.first.label, case.second.label)):
                    n_unsure += 1
                else:
                    counts[pair] += 1
        return cls(counts, n_unsure)

    @property
    def n_pairs(self) -> int:
        """The rows with two labels."""
        return int(self.counts.sum())

    @property
    def share(self) -> float:
        """The share of them on which the two agree."""
        return float(np.trace(self.counts) / self.n_pairs) if self.n_pairs else np.nan

    @property
    def share_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for that share."""
        if not self.n_pairs:
            return np.nan, np.nan
        test = binomtest(int(np.trace(self.counts)), self.n_pairs)
        low, high = test.proportion_ci(method="wilson")
        return low, high

    @property
    def kappa(self) -> float:
        """Cohen's kappa between first and second opinions; NaN if all are one label."""
        n = self.n_pairs
        by_chance = int(self.counts.sum(axis=0) @ self.counts.sum(axis=1))
        if by_chance == n * n:
            return np.nan
        return float((n * np.trace(self.counts) - by_chance) / (n * n - by_chance))


def is_disputed(case: Case) -> bool:
    """Say whether the second labeller gave a label that the first did not."""
    first, second = case.first, case.second
    return bool(first and second and second.label not in (first.label, SKIPPED))
