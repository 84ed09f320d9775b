"""Who said what of one row, and how often two labellers agree."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.stats import binomtest

from skactiverank._campaign._storage._format import Work
from skactiverank._study._ledger import NO_LABEL, PENDING, SKIPPED

DEEDS = ("answer", "second", "settle", "later", "undo")
"""The actions that a labeller can reverse."""


@dataclass
class Case:
    """One row that was asked about or labelled.

    The opinions follow from `deeds` alone, so dropping one gives what held without it.
    """

    row: int
    """Its number."""
    ticket: int | None = None
    cost: float = 0.0
    asked_label: int = PENDING
    unasked_label: int = NO_LABEL
    told_by: str | None = None
    filed_label: int = PENDING
    """What a file or a program had said, before a labeller changed it."""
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
    deeds: tuple[Work, ...] = ()
    """Those that were not reversed, oldest first."""
    put_off: dict[str | None, Work] = field(default_factory=dict)
    """By labeller."""
    first: Work | None = None
    second: Work | None = None
    settlement: Work | None = None

    def take_label(self, ticket: int | None, label: int, by: str | None) -> None:
        """Follow an answer in the ledger, which has no ticket if it came unasked."""
        before = self.label
        if ticket is None:
            self.unasked_label = label
        else:
            self.asked_label = label
        if self.label != before:
            if self.told_by is None and by is not None:
                self.filed_label = before
            self.told_by = by

    def take_deed(self, work: Work) -> None:
        """Add a deed or, for "reverse", drop its labeller's last."""
        if work.action == "reverse":
            last = self.last_deed_of(work.labeller)
            self.deeds = tuple(deed for deed in self.deeds if deed is not last)
        else:
            self.deeds += (work,)
        self.first = self.second = self.settlement = None
        self.put_off = {}
        for deed in self.deeds:
            self._replay(deed)

    def after(self, work: Work) -> Self:
        """Return a copy that has taken a deed."""
        copy = replace(self)
        copy.take_deed(work)
        return copy

    def last_deed_of(self, labeller: str | None) -> Work | None:
        """Return the last thing that a labeller did with it."""
        return next((d for d in self.deeds[::-1] if d.labeller == labeller), None)

    def opinion_of(self, labeller: str | None) -> Work | None:
        """Return what a labeller said of it."""
        opinions = (self.first, self.second)
        return next((o for o in opinions if o and o.labeller == labeller), None)

    def can_reverse(self, deed: Work) -> bool:
        """Say whether a deed can go without undoing what somebody else has ruled."""
        if deed is not self.last_deed_of(deed.labeller) or self.is_erased:
            return False
        if deed.action == "undo":
            return self.label < 0 and self.first is None
        if deed is self.settlement:
            return self.label == deed.label
        return deed.action == "later" or not self.is_settled

    @property
    def label(self) -> int:
        """The ledger's label."""
        return self.unasked_label if self.is_unasked else self.asked_label

    @property
    def verdict(self) -> tuple[int, str | None]:
        """The label that its deeds give it, and whose that is."""
        said = self.settlement or self.first or self.second
        if said is None or said.label is None:
            return self.filed_label, None
        return said.label, said.labeller

    @property
    def version(self) -> str:
        """Text that changes whenever its opinions or its label do."""
        entries = (self.first, self.second, self.settlement)
        return str([self.label, *(work and work.entry for work in entries)])

    @property
    def is_settled(self) -> bool:
        """Whether someone has ruled on the answers, so that they are final."""
        is_answered = (self.first or self.second) and self.label != PENDING
        is_overruled = is_answered and self.label != self.verdict[0]
        return bool(self.is_erased or self.settlement or is_overruled)

    @property
    def is_disputed(self) -> bool:
        """Whether the second labeller gave a label that the first did not."""
        first, second = self.first, self.second
        return bool(first and second and second.label not in (first.label, SKIPPED))

    @property
    def wants_another(self) -> bool:
        """Whether it has one opinion, and waits for the other."""
        if self.is_settled:
            return False
        if self.first is None:
            return self.second is not None
        return self.is_doubled and self.label >= 0 and self.second is None

    @property
    def is_unasked(self) -> bool:
        """Whether it has a label that came without a question."""
        return self.unasked_label >= 0

    @property
    def is_free(self) -> bool:
        """Whether a label for it leaves the budget alone."""
        return self.ticket is None or self.is_unasked or self.is_withdrawn

    @property
    def is_bought(self) -> bool:
        """Whether its label is charged to the budget."""
        return self.label >= 0 and not self.is_free

    def _replay(self, deed: Work) -> None:
        who = deed.labeller
        if deed.action == "later":
            self.put_off[who] = deed
            return
        self.put_off.pop(who, None)
        own = self.opinion_of(who)
        corrects_another = deed.action == "answer" and self.first not in (None, own)
        if deed.action == "settle" or corrects_another:
            self.settlement = deed
            return
        self.first, self.second = (
            None if opinion is own else opinion for opinion in (self.first, self.second)
        )
        if deed.action == "answer":
            self.first = deed
        elif deed.action == "second":
            self.second = deed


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
