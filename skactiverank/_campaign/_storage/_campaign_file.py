"""A study that lives in a file: each step is saved whole or not at all."""

import sqlite3
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from skactiverank._campaign._storage import _codec, _format, _format_1, _format_2
from skactiverank._campaign._storage._archive import Archive
from skactiverank._campaign._storage._contents import StoredPool, StoredStudy
from skactiverank._campaign._storage._database import (
    LOG,
    Seen,
    Transaction,
    new_file,
    transaction,
)
from skactiverank._campaign._storage._draft import Draft, classes_of
from skactiverank._campaign._storage._format import WORK
from skactiverank._campaign._storage._quick_step import QuickStep
from skactiverank._models._own_scorer import another_scorer, trial_scores
from skactiverank._models._scorers import kind_for
from skactiverank._study._samplers._start import SAMPLERS
from skactiverank._study._settings import Settings
from skactiverank._study._study import Study
from skactiverank.exceptions import CampaignError, RankingWarning
from skactiverank.oracles._classes import Classes

_READERS = {1: _format_1, 2: _format_2, _format.FORMAT_VERSION: _format}
_SAME_SCORE = 1e-6
T = TypeVar("T")


@dataclass
class CampaignFile:
    """An open campaign. It keeps the pool in memory, and holds no lock between steps."""

    path: Path
    stored: StoredPool
    """As of the last transaction, since any process may change it."""
    estimator: Any
    """A scorecard, or the user's own scorer, which the file cannot hold."""
    _seen: Seen

    @classmethod
    def create(cls, path: Path, draft: Draft) -> Self:
        """Write a new file."""
        kept, scores = draft.settings.estimator, None
        if kind_for(kept).is_code or not _codec.can_keep(kept):
            kept = repr(kept)
            scores = trial_scores(draft.settings.trainer, draft.stored.pool).tolist()
        with new_file(path) as file:
            _format.create(file, draft.stored, _as_stored(draft, kept, scores))
            for part in draft.leaving:
                Archive(file).add(part)
            file.log(draft.entries)
        # Going on from the stored form makes this process see what later ones will.
        return cls.open(path, draft.settings.estimator)

    @classmethod
    def open(cls, path: Path, estimator: Any = None) -> Self:
        """Open a campaign to go on with it, given the scorer that it was made with."""
        opened = replace(cls.open_for_labels(path), estimator=estimator)
        stored = opened.read_stored()
        expected = stored.settings["estimator"]
        if expected is not None and not kind_for(expected).is_code:
            if estimator is not None and not _is_same(estimator, expected):
                raise CampaignError(
                    f"This campaign holds its own {expected!r}, so leave estimator=None."
                )
            return replace(opened, estimator=expected)
        if (expected is None) != (estimator is None):
            raise CampaignError(
                "This campaign uses the default scorer, so leave estimator=None."
                if estimator is not None
                else "This campaign uses a scorer of your own, and the file holds no code. "
                f"Open it with Campaign.open(path, estimator={expected})."
            )
        if estimator is not None:
            # A frozen scorer checks itself as it is restored.
            settings = opened._as_draft(stored).settings
            if repr(estimator) != expected and stored.trial_scores is not None:
                scores = trial_scores(settings.trainer, opened.stored.pool)
                if not np.allclose(
                    scores, stored.trial_scores, rtol=0, atol=_SAME_SCORE
                ):
                    raise another_scorer(f"scores of {expected}")
        return opened

    @classmethod
    def open_for_labels(cls, path: Path) -> Self:
        """Read the pool and check the file. Its labels can be read without any scorer."""
        path = path.expanduser().absolute()
        seen: Seen = {}
        with _transaction(path, seen, write=False) as file:
            file.check_pages()
            if file.has_table(WORK):
                file.rows(WORK)
            if file.version == _format.FORMAT_VERSION:
                file.rows(LOG)
            else:
                _log_table(file)
            return cls(path, _READERS[file.version].read_pool(file), None, seen)

    def read(self) -> Draft:
        """Return the study as it stands. Nothing done to it reaches the file."""
        return self._as_draft(self.read_stored())

    def read_stored(self) -> StoredStudy:
        """Return the ledger and the settings, without rebuilding the sampler."""
        with _transaction(self.path, self._seen, write=False) as file:
            return self._read_study(file)

    def read_classes(self) -> Classes:
        """Return the two labels, as far as they are known."""
        stored = self.read_stored()
        spellings = stored.owned_spellings + stored.told_spellings
        return classes_of(Settings(**stored.settings), spellings)

    @contextmanager
    def step(self) -> Iterator[Draft]:
        """Yield the study under the write lock, and save it unless an error is raised.

        A file of an earlier format is upgraded in the same transaction.
        """
        with _transaction(self.path, self._seen, write=True) as file:
            stored = self._upgraded_study(file)
            draft, tried = (
                replace(self._as_draft(stored), file=file),
                stored.trial_scores,
            )
            yield draft
            if draft.n_unchanged is not None:
                _format.write_pool(file, draft.stored, draft.n_unchanged)
                if tried is not None:
                    tried = self._tried_again(draft)
            for part in draft.leaving:
                Archive(file).add(part)
            kept = _as_stored(draft, stored.settings["estimator"], tried)
            _format.write_study(file, draft.stored, kept, draft.work)
            file.log(draft.entries)
            if draft.is_erasing:
                file.leave_no_trace()
        for warning in draft.warnings:
            warnings.warn(warning, RankingWarning, stacklevel=4)

    def ask_step(self, ask: Callable[[Draft], T]) -> tuple[Draft, T]:
        """Let `ask` open a round with no lock held, and save that.

        Answers that come meanwhile count as given just after it. If anything else has
        changed, such as another round, `ask` is called again.
        """
        while True:
            before = self.read_stored()
            ledger = replace(before.ledger, label=before.ledger.label.copy())
            draft = self._as_draft(replace(before, ledger=ledger))
            result = ask(draft)
            asked = _as_stored(draft, before.settings["estimator"], before.trial_scores)
            with _transaction(self.path, self._seen, write=True) as file:
                now = self._upgraded_study(file)
                has_same_rows = self.stored.parts == draft.stored.parts
                if has_same_rows and (both := _joined_with(before, asked, now)):
                    _format.write_study(file, self.stored, both, draft.work)
                    file.log(draft.entries)
                    draft.study.ledger = both.ledger
                    return draft, result

    @contextmanager
    def quick_step(self, write: bool = True) -> Iterator[QuickStep]:
        """Yield a transaction that leaves the sampler alone. `step` must have run once."""
        with _transaction(self.path, self._seen, write) as file:
            self.stored = _format.refreshed(file, self.stored)
            yield QuickStep(file, self.stored)

    def archived_like(self, ids: list[str] | None) -> list[Any]:
        """Return the ids in the archive that look like these or, with None, all."""
        with _transaction(self.path, self._seen, write=False) as file:
            archive = Archive(file)
            parts = (
                (p for _, p in archive.parts()) if ids is None else archive.like(ids)
            )
            return [key for part in parts for key in part.ids.tolist()]

    def has_work(self) -> bool:
        """Say whether any row was ever offered, lent to a labeller or answered by one."""
        with _transaction(self.path, self._seen, write=False) as file:
            return file.has_table(WORK) and file.last_key(WORK) is not None

    def log(self) -> pd.DataFrame:
        """Return the time, action, id, label and note of everything ever done."""
        with _transaction(self.path, self._seen, write=False) as file:
            return _log_table(file)

    def read_with_log(self) -> tuple[Draft, pd.DataFrame]:
        """Return what `read` and `log` do, as of the same moment."""
        with _transaction(self.path, self._seen, write=False) as file:
            stored, log = self._read_study(file), _log_table(file)
        return self._as_draft(stored), log

    def _read_study(self, file: Transaction) -> StoredStudy:
        reader = _READERS[file.version]
        self.stored = reader.refreshed(file, self.stored)
        return reader.read_study(file, self.stored)

    def _upgraded_study(self, file: Transaction) -> StoredStudy:
        stored = self._read_study(file)
        if file.version == 1:
            file.remove("")
            _format.create(file, self.stored, stored)
        elif file.version == 2:
            _format.write_diary(file, self.stored.diary)
            _format.write_study(file, self.stored, stored)
            _format.mark_as_current(file)
        return stored

    def _as_draft(self, stored: StoredStudy) -> Draft:
        settings = Settings(**stored.settings | {"estimator": self.estimator})
        pool, ledger = self.stored.pool, stored.ledger
        sampler = SAMPLERS[stored.sampler].restore(stored.state, settings, pool, ledger)
        sampler.observe(ledger)
        classes = classes_of(settings, stored.owned_spellings + stored.told_spellings)
        study = Study(pool, ledger, sampler, classes, stored.history)
        if stored.is_history_behind:
            study.tell(ledger.row[:0], ledger.label[:0])
        spellings = stored.owned_spellings, stored.told_spellings
        return Draft(study, settings, self.stored, *spellings)

    def _tried_again(self, draft: Draft) -> list[float] | None:
        """Return what a user's scorer is known by, now that the rows have changed."""
        if self.estimator is None:  # it was not given, so any is taken from now on
            return None
        return list(trial_scores(draft.settings.trainer, draft.stored.pool).tolist())


def _joined_with(
    before: StoredStudy, asked: StoredStudy, now: StoredStudy
) -> StoredStudy | None:
    """Return `asked`, which is `before` and a round, with the answers given since.

    The result is what those answers would have led to just after the round, so its
    chances hold. None means that there is no such order of events.
    """
    if _frame(before) != _frame(now):
        return None
    n_old, ledger = before.ledger.row.size, asked.ledger
    label = np.append(now.ledger.label, ledger.label[n_old:])
    unasked = dict(now.ledger.unasked)
    for ticket, row in enumerate(ledger.row[n_old:].tolist(), n_old):
        if row in before.ledger.unasked:
            if unasked.get(row) != before.ledger.unasked[row]:
                return None
        elif row in unasked:
            label[ticket] = unasked.pop(row)
    is_same = np.array_equal(label, ledger.label) and unasked == ledger.unasked
    ledger = replace(ledger, label=label, unasked=unasked)
    if not is_same and ledger.is_overspent:  # a skip has become a label
        return None
    return replace(
        asked,
        ledger=ledger,
        told_spellings=now.told_spellings,
        is_history_behind=not is_same,
    )


def _frame(study: StoredStudy) -> tuple[Any, ...]:
    """Return what no answer changes."""
    ledger = study.ledger
    sizes = ledger.row.size, ledger.n_before_extension
    return study.sampler, ledger.budget, *sizes


@contextmanager
def _transaction(path: Path, seen: Seen, write: bool) -> Iterator[Transaction]:
    with transaction(path, write, seen) as file:
        if file.version < 1 or (file.version < 3 and file.has_table(LOG)):
            raise sqlite3.DatabaseError("it names the wrong format")
        if file.version not in _READERS:
            raise CampaignError(
                f"{path} comes from a newer version of skactiverank: it has format "
                f"{file.version}, and this version reads up to {_format.FORMAT_VERSION}. "
                "Upgrade skactiverank."
            )
        yield file


def _log_table(file: Transaction) -> pd.DataFrame:
    entries, read = file.read_log(), _codec.unpack_json
    try:
        decoded = [
            (time, action, read(key or "null"), read(y or "null"), note)
            for time, action, key, y, note in entries
        ]
        columns = ["time", "action", "id", "label", "note"]
        log = pd.DataFrame(decoded, columns=columns, dtype=object)
        return log.assign(time=pd.to_datetime(log["time"], format="ISO8601"))
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("the table log cannot be read") from error


def _is_same(given: Any, stored: Any) -> bool:
    as_text = _codec.as_text
    return type(given) is type(stored) and as_text(given) == as_text(stored)


def _as_stored(draft: Draft, estimator: Any, tried: list[float] | None) -> StoredStudy:
    study = draft.study
    settings = replace(
        draft.settings,
        budget=study.ledger.budget.labels,
        n_rounds=study.ledger.budget.rounds,
        max_cost=study.ledger.budget.max_cost,
        estimator=estimator,
    )
    return StoredStudy(
        vars(settings),
        study.sampler.name,
        study.sampler.state(),
        study.ledger,
        study.history,
        draft.owned_spellings,
        draft.told_spellings,
        tried,
    )
