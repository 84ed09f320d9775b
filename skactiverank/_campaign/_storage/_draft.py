"""One step's working copy of a campaign, and the ways in which its rows can change."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skactiverank._base._arrays import Bools
from skactiverank._campaign._storage._contents import Part, StoredPool, joined_parts
from skactiverank._campaign._storage._database import LogEntry, Transaction
from skactiverank._campaign._storage._diary import Diary
from skactiverank._campaign._storage._format import Work
from skactiverank._study._settings import Settings
from skactiverank._study._study import Study
from skactiverank._tables._source import widened
from skactiverank.oracles._classes import Classes


@dataclass
class Draft:
    """A study with its rows, and what a step is to add to the file."""

    study: Study
    settings: Settings
    stored: StoredPool
    owned_spellings: list[Any]
    told_spellings: list[Any] = field(default_factory=list)
    entries: list[LogEntry] = field(default_factory=list)
    """What this step adds to the log."""
    work: list[Work] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What to tell the user, once the step is saved."""
    file: Transaction | None = None
    """Only in a step that holds the write lock."""
    n_unchanged: int | None = None
    """The rows at the start of the pool that are as in the file; None if no row changed."""
    leaving: list[Part] = field(default_factory=list)
    """The rows that go to the archive."""
    is_erasing: bool = False

    def diary_to_change(self) -> Diary:
        """Return a copy of the diary, which is saved with the rows."""
        copies = {name: copy(value) for name, value in vars(self.stored.diary).items()}
        self.stored = replace(self.stored, diary=Diary(**copies))
        return self.stored.diary

    def add(self, part: Part) -> None:
        """Put rows at the end of the pool. Either may have columns that the other lacks."""
        old = self.stored.whole
        part, wide = part.widened_to(old), old
        if _width(part) > _width(old):
            wide = old.widened_to(part)
        self.replace_rows(joined_parts([wide, part]), old.numbers.size * (wide is old))

    def replace_rows(self, rows: Part, n_unchanged: int = 0) -> None:
        """Go on with other facts about the same rows, and then with any further rows."""
        self.stored, study = self.stored.with_rows(rows), self.study
        study.pool, study.ledger = (
            self.stored.pool,
            replace(study.ledger, **rows.for_ledger()),
        )
        self.n_unchanged = n_unchanged * (self.n_unchanged is None)

    def keep(self, rows: Bools) -> None:
        """Drop the other rows from the pool. They may have no question or label."""
        self.study.ledger = self.study.ledger.of_rows(kept := np.flatnonzero(rows))
        self.replace_rows(self.stored.whole.take(kept))

    def relearn(self) -> None:
        """Learn the encoding again from the rows that the pool now has."""
        pool = self.stored.pool.relearned(~self.stored.whole.filled("erased"))
        time = self.stored.diary.time_column
        # Later labels hold more events since the search has learned, which is no trend.
        if self.study.sampler.follows_live_rows and pool.table.has_column(time):
            position = pool.table.position(time, "time")
            if position != pool.prior_position:
                pool = replace(pool, schema=pool.schema.without_trend(position))
        if (earlier := pool.earlier) is not None:
            earlier = replace(earlier, table=widened(earlier.table, pool.table))
            pool = replace(pool, earlier=earlier)
        self.stored, self.study.pool = replace(self.stored, pool=pool), pool

    def respell(self, told_spellings: list[Any]) -> None:
        """Learn the two classes afresh, as if only these values had been told."""
        self.told_spellings = told_spellings
        self.study.classes = classes_of(
            self.settings, self.owned_spellings + told_spellings
        )


def classes_of(settings: Settings, spellings: list[Any]) -> Classes:
    """Return the two classes as they stand once these labels have been seen."""
    classes = Classes(settings.classes, settings.pos_label, guess_event=False)
    for value in spellings:
        classes.code(value)
    return classes


def _width(part: Part) -> int:
    return part.table.n_columns + (0 if part.extra is None else part.extra.shape[1])
