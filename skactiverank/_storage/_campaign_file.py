"""A study that lives in a file: each step is saved whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from skactiverank._sampling import SAMPLERS
from skactiverank._storage import _codec, _format
from skactiverank._storage._contents import StoredPool, StoredStudy
from skactiverank._storage._database import (
    LogEntry,
    Transaction,
    new_file,
    refuse_existing,
    transaction,
)
from skactiverank._storage._released import campaign_1
from skactiverank._study import Settings, Study
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import Classes

__all__ = ["CampaignFile", "Draft", "refuse_existing"]

_READERS = {1: campaign_1, _format.FORMAT_VERSION: _format}


@dataclass
class Draft:
    """One step's working copy of a campaign."""

    study: Study
    settings: Settings
    owned_spellings: list[Any]
    told_spellings: list[Any] = field(default_factory=list)
    entries: list[LogEntry] = field(default_factory=list)
    """What this step adds to the log."""

    def respell(self, told_spellings: list[Any]) -> None:
        """Learn the two classes afresh, as if only these values had been told."""
        self.told_spellings = told_spellings
        self.study.classes = _classes(
            self.settings, self.owned_spellings + told_spellings
        )


@dataclass(frozen=True)
class CampaignFile:
    """An open campaign. It keeps the pool in memory, and holds no lock between steps."""

    path: Path
    stored: StoredPool
    estimator: Any
    """The user's own scorer, which the file cannot hold."""

    @classmethod
    def create(cls, path: Path, stored: StoredPool, draft: Draft) -> Self:
        """Write a new file."""
        with new_file(path) as file:
            _format.create(file, stored, _as_stored(draft))
            file.log(draft.entries)
        # Going on from the stored form makes this process see what later ones will.
        return cls.open(path, draft.settings.estimator)

    @classmethod
    def open(cls, path: Path, estimator: Any = None) -> Self:
        """Read the pool, and check the whole file."""
        path = path.expanduser().absolute()
        with _transaction(path, write=False) as file:
            file.check_pages()
            stored = _READERS[file.version].read_pool(file)
            expected = (
                _READERS[file.version].read_study(file, stored).settings["estimator"]
            )
        if (expected is None) != (estimator is None):
            raise CampaignError(
                "This campaign uses the default scorer, so leave estimator=None."
                if estimator is not None
                else "This campaign uses a scorer of your own, and the file holds no code. "
                f"Open it with Campaign.open(path, estimator={expected})."
            )
        return cls(path, stored, estimator)

    def read(self) -> Draft:
        """Return the study as it stands. Nothing done to it reaches the file."""
        return self._as_draft(self.read_stored())

    def read_stored(self) -> StoredStudy:
        """Return the ledger and the settings, without rebuilding the sampler."""
        with _transaction(self.path, write=False) as file:
            return _READERS[file.version].read_study(file, self.stored)

    def read_classes(self) -> Classes:
        """Return the two labels, as far as they are known."""
        stored = self.read_stored()
        spellings = stored.owned_spellings + stored.told_spellings
        return _classes(Settings(**stored.settings), spellings)

    @contextmanager
    def step(self) -> Iterator[Draft]:
        """Yield the study under the write lock, and save it unless an error is raised.

        A file of an earlier format is upgraded in the same transaction.
        """
        with _transaction(self.path, write=True) as file:
            stored = _READERS[file.version].read_study(file, self.stored)
            if file.version < _format.FORMAT_VERSION:
                file.clear_records()
                _format.create(file, self.stored, stored)
            draft = self._as_draft(stored)
            yield draft
            _format.write_study(file, _as_stored(draft, stored.settings["estimator"]))
            file.log(draft.entries)

    def log(self) -> list[tuple[Any, ...]]:
        """Return the time, action, id, label and note of everything ever done."""
        with _transaction(self.path, write=False) as file:
            entries = file.read_log()
        return [
            (
                time,
                action,
                _codec.to_json(key or "null"),
                _codec.to_json(label or "null"),
                note,
            )
            for time, action, key, label, note in entries
        ]

    def _as_draft(self, stored: StoredStudy) -> Draft:
        settings = Settings(**stored.settings | {"estimator": self.estimator})
        pool, ledger = self.stored.pool, stored.ledger
        sampler = SAMPLERS[stored.sampler].restore(stored.state, settings, pool, ledger)
        sampler.observe(ledger)
        classes = _classes(settings, stored.owned_spellings + stored.told_spellings)
        study = Study(pool, ledger, sampler, classes, stored.history)
        return Draft(study, settings, stored.owned_spellings, stored.told_spellings)


@contextmanager
def _transaction(path: Path, write: bool) -> Iterator[Transaction]:
    with transaction(path, write) as file:
        if file.version not in _READERS:
            raise CampaignError(
                f"{path} comes from a newer version of skactiverank: it has format "
                f"{file.version}, and this version reads up to {_format.FORMAT_VERSION}. "
                "Upgrade skactiverank."
            )
        yield file


def _as_stored(draft: Draft, estimator_text: str | None = None) -> StoredStudy:
    study, estimator = draft.study, draft.settings.estimator
    settings = replace(
        draft.settings,
        budget=study.ledger.budget.labels,
        n_rounds=study.ledger.budget.rounds,
        estimator=None if estimator is None else estimator_text or repr(estimator),
    )
    return StoredStudy(
        vars(settings),
        study.sampler.name,
        study.sampler.state(),
        study.ledger,
        study.history,
        draft.owned_spellings,
        draft.told_spellings,
    )


def _classes(settings: Settings, spellings: list[Any]) -> Classes:
    classes = Classes(settings.classes, settings.pos_label, guess_event=False)
    for value in spellings:
        classes.code(value)
    return classes
