"""Every label that a study holds or waits for, and how its row came to be asked."""

import math
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from skactiverank._base._arguments import (
    check_flag,
    check_optional_count,
    check_positive,
)
from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._models._pool import LabelledRows
from skactiverank.oracles._classes import SKIP

REPEAT_LIMIT = 5_000_000
"""Where a fit stops when it has no budget and its rows never run out."""

NO_LABEL = SKIPPED = SKIP
PENDING = -2
LIVE = np.iinfo(np.int64).max
"""In place of the rounds before a row was retired."""
PER_ROW = ("owned", "joined", "retired", "withdrawn", "erased", "prices", "values")
"""The arrays of a ledger that have an entry for each row of the pool."""
_PER_QUESTION = ("round", "purpose", "chance", "label")
MOST_SKIPS_IN_A_ROW = 1000
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Budget:
    """The most labels, rounds, labels per round and money; None is no limit."""

    labels: int | None
    rounds: int | None
    batch_size: int | None
    repeat: bool
    """Whether a row may be asked about again."""
    max_cost: float | None = None
    """The most that the labels' prices may add up to."""

    def __post_init__(self) -> None:
        check_optional_count("budget", self.labels)
        check_optional_count("n_rounds", self.rounds)
        check_optional_count("batch_size", self.batch_size)
        check_flag("repeat_queries", self.repeat)
        if self.max_cost is not None:
            check_positive("max_cost (unless None)", self.max_cost)

    def most_labels(self, n_unlabelled: int) -> int:
        """Return the most labels that can be bought from so many rows."""
        most = self.labels or (REPEAT_LIMIT if self.repeat else n_unlabelled)
        if self.rounds and self.batch_size:
            most = min(most, self.rounds * self.batch_size)
        return most if self.repeat else min(most, n_unlabelled)


class Purpose(IntEnum):
    """Why a row was asked about."""

    CHOSEN = 0
    """Picked to train a scorer, by a rule that gives it no known chance."""
    CERTIFYING = 1
    """Drawn at random within a frozen cell, for the certificate."""
    DRAWN = 2
    """Drawn at random from all free rows, with a known chance."""


@dataclass(frozen=True)
class Proposal:
    """Rows to ask about next. Each array has one entry per row."""

    rows: Ints
    purpose: Ints
    chance: Floats
    """The chance of being drawn: 1 if chosen, and NaN where it is set by cell."""
    auc_so_far: tuple[float, float, float] | None = None
    """An estimate and its interval before this round, if choosing the rows gave one."""

    @classmethod
    def of(cls, rows: Ints, purpose: Purpose, chance: Floats | float) -> Self:
        """Propose rows that share a purpose."""
        return cls(rows, np.full(rows.size, purpose), np.full(rows.size, chance))

    @classmethod
    def chosen(cls, rows: Ints) -> Self:
        """Propose rows to train on."""
        return cls.of(rows, Purpose.CHOSEN, 1.0)

    @classmethod
    def nothing(cls) -> Self:
        """Propose no row: the sampler waits for answers, or is done."""
        return cls.chosen(_no_entries())

    def __add__(self, other: "Proposal") -> "Proposal":
        return Proposal(
            np.append(self.rows, other.rows),
            np.append(self.purpose, other.purpose),
            np.append(self.chance, other.chance),
        )


def _no_entries() -> Ints:
    return np.zeros(0, dtype=np.int64)


@dataclass
class Ledger:
    """The questions in the order asked, as parallel arrays. A ticket is a position."""

    owned: Ints
    """For each row of the pool, the label that the user began with, or `NO_LABEL`."""
    budget: Budget
    row: Ints = field(default_factory=_no_entries)
    round: Ints = field(default_factory=_no_entries)
    purpose: Ints = field(default_factory=_no_entries)
    chance: Floats = field(default_factory=lambda: np.zeros(0))
    label: Ints = field(default_factory=_no_entries)
    """1, 0, `SKIPPED` or `PENDING`."""
    joined: Ints | None = None
    """For each row, the rounds asked before it was in the pool; None if that is all 0."""
    unasked: dict[int, int] = field(default_factory=dict)
    """Labels that came without a question, by row. They are free."""
    left_out_from: dict[int, int] = field(default_factory=dict)
    """By row with an unasked label, the rounds before the first that could not draw it."""
    n_before_extension: int = 0
    """The questions asked before the budget was last raised, or rows were last added."""
    prices: Floats | None = None
    """For each row, what its label costs; infinite if it may never be asked."""
    values: Floats | None = None
    """For each row, what it is worth to find, if it is an event."""
    retired: Ints | None = None
    """For each row, the rounds asked before it was retired, or `LIVE`; None if all are."""
    withdrawn: Bools | None = None
    """The rows that were retired while their question was open, which skipped it."""
    erased: Bools | None = None
    """The retired rows whose values in the pool are only stand-ins.

    Their questions and answers still count, but teach nothing.
    """

    def of_rows(self, rows: Ints) -> Self:
        """Return the ledger of a pool of these rows, in this order."""
        place = np.full(self.owned.size, -1)
        place[rows] = np.arange(rows.size)
        kept = place[self.row] >= 0

        def moved(by_row: dict[int, int]) -> dict[int, int]:
            return {int(place[row]): x for row, x in by_row.items() if place[row] >= 0}

        arrays = {name: getattr(self, name) for name in PER_ROW}
        return replace(
            self,
            row=place[self.row[kept]],
            unasked=moved(self.unasked),
            left_out_from=moved(self.left_out_from),
            **{name: getattr(self, name)[kept] for name in _PER_QUESTION},
            **{name: v[rows] for name, v in arrays.items() if v is not None},
        )

    def open_round(self, proposal: Proposal, order: Ints) -> Ints:
        """Enter a batch as pending, in the given order, and return its tickets."""
        tickets = self.row.size + np.arange(order.size)
        self.left_out_from = {
            row: self.left_out_from.get(row, self.n_rounds) for row in self.unasked
        }
        self.round = np.append(self.round, np.full(order.size, self.n_rounds + 1))
        self.row = np.append(self.row, proposal.rows[order])
        self.purpose = np.append(self.purpose, proposal.purpose[order])
        self.chance = np.append(self.chance, proposal.chance[order])
        self.label = np.append(self.label, np.full(order.size, PENDING))
        return tickets

    def rounds_before_telling(self, rows: Ints) -> Ints:
        """Return how many rounds were asked before each of these unasked labels came."""
        known, now = self.left_out_from, self.n_rounds
        return np.array([known.get(row, now) for row in rows.tolist()], dtype=np.int64)

    @cached_property
    def n_unlabelled(self) -> int:
        """The rows that had no label at the start."""
        return int((self.owned == NO_LABEL).sum())

    @property
    def live(self) -> Bools:
        """The rows that are not retired."""
        if self.retired is None:
            return np.ones(self.owned.size, dtype=bool)
        return np.asarray(self.retired == LIVE)

    def are_kept(self, rows: Ints) -> Bools:
        """Say which of some rows are not erased."""
        return np.ones(rows.size, bool) if self.erased is None else ~self.erased[rows]

    @property
    def askable(self) -> Bools:
        """The rows that the estimates describe: live, unowned and within the cap."""
        unowned = self.owned == NO_LABEL
        if self.retired is not None:
            unowned &= self.live
        if self.prices is None:
            return np.asarray(unowned)
        cap = self.budget.max_cost or np.finfo(float).max
        return np.asarray(unowned & (self.prices <= cap))

    @property
    def spent(self) -> float | None:
        """The prices of the labels bought or still pending, if there are prices."""
        if self.prices is None:
            return None
        return math.fsum(self.prices[self.row[self._charged]])

    @property
    def money_left(self) -> float:
        """What the cap still allows; infinite if there is none."""
        return (self.budget.max_cost or math.inf) - (self.spent or 0.0)

    @property
    def is_overspent(self) -> bool:
        """Whether a limit is passed, as it can be when a skipped row gets a label."""
        return self.labels_left < 0 or self.money_left < -_ROUNDING * (
            self.spent or 0.0
        )

    def affordable(self) -> Bools:
        """Return the free rows that the money left would pay for, each by itself."""
        free = self.free()
        return free if self.prices is None else free & (self.prices <= self.money_left)

    @property
    def n_rounds(self) -> int:
        """The number of batches asked for."""
        return int(self.round[-1]) if self.round.size else 0

    @property
    def n_charged(self) -> int:
        """Labels bought or still pending, which is what the budget limits."""
        return int(self._charged.sum())

    @property
    def _charged(self) -> Bools:
        return np.asarray((self.label != SKIPPED) & ~self.answered_already)

    @property
    def n_skipped(self) -> int:
        """The rows that could not be labelled."""
        return int(((self.label == SKIPPED) & self.standing).sum())

    @property
    def standing(self) -> Bools:
        """Which questions were not withdrawn."""
        if self.withdrawn is None:
            return np.ones(self.row.size, dtype=bool)
        return ~self.withdrawn[self.row]

    @property
    def answered_already(self) -> Bools:
        """Which questions are draws that fell on a row with an unasked label."""
        return np.isin(self.row, list(self.unasked))

    @property
    def bought(self) -> Bools:
        """Which questions brought a label that was paid for."""
        return np.asarray((self.label >= 0) & ~self.answered_already)

    @property
    def most_labels(self) -> int:
        """The most labels that the budget and the pool allow."""
        return self.budget.most_labels(self.n_unlabelled)

    @property
    def labels_left(self) -> int:
        """How many more rows may be asked for."""
        return self.most_labels - self.n_charged

    @property
    def waiting(self) -> bool:
        """Whether any answer is still out."""
        return bool((self.label == PENDING).any())

    @property
    def certifying(self) -> Bools:
        """Which questions are draws within frozen cells."""
        return np.asarray(self.purpose == Purpose.CERTIFYING)

    @property
    def trailing_skips(self) -> int:
        """How many questions in a row, up to the last, were skipped.

        Extending the budget starts the count again.
        """
        labels = self.label[self.n_before_extension :]
        answered = np.flatnonzero(labels != SKIPPED)
        return labels.size - (int(answered[-1]) + 1 if answered.size else 0)

    @property
    def out_of_rounds(self) -> bool:
        """Whether the rounds are used up, or the oracle has stopped giving labels."""
        return (
            self.n_rounds == self.budget.rounds
            or self.trailing_skips >= MOST_SKIPS_IN_A_ROW
        )

    @property
    def stop_reason(self) -> str | None:
        """Why nothing more may be asked, whatever the sampler wants; or None."""
        if self.n_charged == self.budget.labels:
            return "budget"
        if not self.budget.repeat and not self.free().any():
            return "pool_exhausted"
        if self.budget.max_cost and not (self.budget.repeat or self.affordable().any()):
            return "budget"
        if self.n_rounds == self.budget.rounds and self.has_only_change_left:
            return "budget"
        return "limit" if self.labels_left == 0 or self.out_of_rounds else None

    @property
    def has_only_change_left(self) -> bool:
        """Whether the money left would not pay for a free row of the middle price."""
        if self.prices is None or not (free := self.free()).any():
            return False
        return bool(self.money_left < np.median(self.prices[free]))

    def free(self) -> Bools:
        """Return which rows of the pool may be asked about, and never were."""
        free = self.askable
        free[self.row] = free[list(self.unasked)] = False
        return np.asarray(free)

    def given(self) -> LabelledRows:
        """Return the labels that were not bought: the owned ones, then the unasked."""
        owned = np.flatnonzero(self.owned != NO_LABEL)
        unasked = np.array(sorted(self.unasked.items()), dtype=np.int64).reshape(-1, 2)
        given = LabelledRows(
            np.append(owned, unasked[:, 0]), np.append(self.owned[owned], unasked[:, 1])
        )
        return given.where(self.are_kept(given.rows))

    @property
    def events(self) -> Ints:
        """The rows that are known to be events, whoever found them, even if erased."""
        told = [row for row, label in self.unasked.items() if label]
        bought = self.row[self.bought & (self.label == 1)]
        return np.r_[np.flatnonzero(self.owned == 1), told, bought].astype(np.int64)

    @property
    def value_found(self) -> float | None:
        """What those events are worth, if rows have values."""
        return None if self.values is None else float(self.values[self.events].sum())

    @property
    def usable(self) -> Bools:
        """Which questions brought a paid label for a row that is not erased."""
        return self.bought & self.are_kept(self.row)

    def labelled(self, questions: Bools | bool = True) -> LabelledRows:
        """Return the given labels, then those bought among `questions`."""
        given, bought = self.given(), self.usable & questions
        return LabelledRows(
            np.append(given.rows, self.row[bought]),
            np.append(given.y, self.label[bought]),
        )

    def by_row(self) -> Ints:
        """Return each row's label, wherever it came from, or `NO_LABEL`."""
        labels, known = np.full(self.owned.size, NO_LABEL), self.labelled()
        labels[known.rows] = known.y
        return labels
