"""What the command line and the pages need of a campaign, beyond its public calls."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._campaign import _lending
from skactiverank._campaign._append import Appended, Batch, append_rows
from skactiverank._campaign._campaign import Campaign, file_of
from skactiverank._campaign._carry_over import (
    CarryOver,
    Match,
    carry_over,
)
from skactiverank._campaign._create import Plan, create_file
from skactiverank._campaign._daily import daily
from skactiverank._campaign._retire import Retired, retire_by_id
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank._campaign._storage._contents import Sheet, StoredPool
from skactiverank._campaign._storage._diary import digest
from skactiverank._study._ledger import Ledger
from skactiverank._study._settings import Settings
from skactiverank._study._study import Study
from skactiverank._tables._files._columns import kind_of
from skactiverank._tables._source import as_table
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import plain

# What a spreadsheet makes of a long number.
_ROUNDED = re.compile(r"\d[eE]\+?\d+$|^\d{15,}0$")
_ZONE = r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"


class CampaignView:
    """Reads a campaign for a front end. Nothing done through it changes the file."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign, self._file = campaign, file_of(campaign)

    @property
    def stored(self) -> StoredPool:
        """The rows, with their ids and prices, as of the campaign's last call."""
        return self._file.stored

    @property
    def sheet(self) -> Sheet:
        """How the rows are shown: as in their file or, from Python, as they are scored."""
        if self.stored.sheet is not None:
            return self.stored.sheet
        names = self.stored.pool.table.names
        return Sheet(free_id_name(names), names, pd.DataFrame())

    def ledger(self) -> Ledger:
        """Return the questions, the answers and the budget, with no fit."""
        return self._file.read_stored().ledger

    def settings(self) -> Settings:
        """Return the settings. A scorer of the user's own is there as text."""
        return Settings(**self._file.read_stored().settings)

    def goal(self) -> str:
        """Return what runs, which other settings may have made a proof."""
        return self._file.read().study.sampler.goal

    def label_values(self) -> tuple[Any, Any]:
        """Return the event's label and the other one."""
        classes = self._file.read_classes()
        if classes.other_is_guessed:
            raise CampaignError(
                f"This campaign knows the label {classes.event!r} but not the other one. "
                "Create it with classes=[...], or tell it one such answer from Python."
            )
        other, event = classes.by_code
        return plain(event), plain(other)

    def hidden_columns(self) -> set[int]:
        """Return the positions of the prior and judged scores, which would sway answers."""
        judged = self._file.read_stored().state.get("score_columns", ())
        return {j for j in (*judged, self.stored.pool.prior_position) if j is not None}

    def source_rows(self, rows: Ints) -> pd.DataFrame:
        """Return some rows by id, with all the columns of the sheet."""
        stored, names = self.stored, self.stored.pool.table.names
        frame = stored.rows_by_id(rows).set_axis(names, axis=1)
        if stored.sheet is None:
            return frame
        extra = stored.sheet.extra.reindex(rows).set_axis(frame.index)
        frame = pd.concat([frame, extra], axis=1)[stored.sheet.columns]
        written = (
            pd.DataFrame() if stored.whole.written is None else stored.whole.written
        )
        for name, cells in (
            written.filter(list(frame)).reindex(rows).set_axis(frame.index).items()
        ):
            # Numbers and dates stay typed, to sort by. A sheet's dates have no zone.
            texts = cells.dropna().astype(str)
            if (
                kind_of(frame[name]) in ("text", "empty")
                or texts.str.contains(_ZONE).any()
            ):
                frame[name] = frame[name].astype(object).mask(cells.notna(), texts)
        return frame

    def ids_like(self, texts: list[str]) -> list[Any]:
        """Return every id that some cells of a file could mean, retired or erased too."""
        stored, found = self.stored, self._file.archived_like(texts)
        ids = [*stored.ids.tolist(), *found]
        unknown = set(texts).difference(map(str, ids))
        erased = set(filter(stored.diary.is_erased, unknown))
        if any(map(_ROUNDED.search, unknown - erased)):
            ids += self._file.archived_like(None)
        return list(dict.fromkeys([*ids, *erased]))

    def match(self, X: pd.DataFrame, ids: pd.Index) -> Match:
        """Find a new table's rows in the pool."""
        held = self.ledger().by_row()
        return Match.of(self.stored, held, as_table(X), ids)

    def carry_over(self, plan: Plan, settings: dict[str, Any]) -> CarryOver:
        """Return what `Campaign.create_from` would start from, with this as its source."""
        return carry_over(self._file, plan, settings)

    def study(self) -> tuple[Study, Settings]:
        """Return a copy of the study, so that several results are of one moment."""
        draft = self._file.read()
        return draft.study, draft.settings

    def study_with_log(self) -> tuple[Study, Settings, pd.DataFrame, pd.DataFrame]:
        """Return the study, and the log and the work by day as of the same moment."""
        draft, log = self._file.read_with_log()
        return draft.study, draft.settings, log, daily(draft.stored, draft.study.ledger)


def create_campaign(path: Path, plan: Plan) -> Campaign:
    """Do as `Campaign.create`, for a plan that may have a sheet or a carried ledger."""
    return Campaign(create_file(path, plan))


def open_for_labels(path: Path) -> Campaign:
    """Open a campaign without its scorer, to read only its rows, labels and log."""
    return Campaign(CampaignFile.open_for_labels(path))


def append_sheet(campaign: Campaign, batch: Batch) -> Appended:
    """Do as `Campaign.append` with unscored columns too, and say what happened."""
    return append_rows(file_of(campaign), batch)


def retire_rows(campaign: Campaign, ids: list[Any]) -> Retired:
    """Do as `Campaign.retire`, and count the questions withdrawn too."""
    with file_of(campaign).step() as draft:
        return retire_by_id(draft, ids)


class SheetLoans:
    """Lends rows to one spreadsheet. Rows go by their numbers."""

    def __init__(self, campaign: Campaign, path: Path) -> None:
        self._file, self._name = file_of(campaign), str(digest(path.resolve()))

    def out(self) -> Ints:
        """Return the open rows that are in any spreadsheet."""
        return _lending.rows_in_sheets(self._file)

    def again(self, n: int | None) -> Ints:
        """Return up to n open rows, but none that a labeller has."""
        return _lending.rows_for_sheet(self._file, n)

    def new(self, n: int | None) -> tuple[Ints, str]:
        """Return up to n rows and a note. They come again until they are `written`."""
        return _lending.hand_out(self._file, n, _lending.Borrower(None, self._name))

    def written(self, numbers: Ints) -> None:
        """Record that the spreadsheet holds these rows."""
        _lending.note_as_written(self._file, numbers, self._name)


def free_id_name(names: list[str]) -> str:
    """Return a name for the ids that no column has."""
    taken = {name.casefold() for name in names}
    return next(n for n in ("id", "row_id", "campaign_row_id") if n not in taken)
