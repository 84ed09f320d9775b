"""Taking the labels of one campaign into a new one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._sampling import with_known_chances
from skactiverank._storage import CampaignFile, StoredPool
from skactiverank._study import NO_LABEL, Ledger
from skactiverank._table import same_values
from skactiverank.oracles._classes import Classes

NO_MATCH = -1


def rows_in_pool(
    stored: StoredPool, frame: pd.DataFrame, ids: pd.Index
) -> tuple[Ints, list[str]]:
    """Return the pool row that has each row's id and its values too, or `NO_MATCH`.

    Files often number their rows afresh, so an id alone proves nothing. The columns
    in which rows of one id differ come second.
    """
    table = stored.pool.table
    if not isinstance(table.data, pd.DataFrame):
        return np.full(len(frame), NO_MATCH), []
    rows = stored.ids.astype(str).get_indexer(ids.astype(str))
    found = np.flatnonzero(rows != NO_MATCH)
    agree = same_values(table.data.iloc[rows[found]], frame.iloc[found])
    rows[found[~(agree.all(axis=1).to_numpy() & (agree.shape[1] > 0))]] = NO_MATCH
    return np.asarray(rows), [name for name in agree if not agree[name].all()]


def count_namesakes(stored: StoredPool, held: Ints, ids: pd.Index, rows: Ints) -> int:
    """Count the new rows that have a labelled row's id but no match in `rows_in_pool`."""
    labelled = stored.ids[held != NO_LABEL].astype(str)
    return int((ids.astype(str).isin(labelled) & (rows == NO_MATCH)).sum())


@dataclass(frozen=True)
class Carried:
    """An earlier campaign's ledger, and where its rows are in a new table."""

    name: str
    ledger: Ledger
    was_certifying: bool
    """Whether some of its draws were made for a certificate."""
    event: Any
    old_row: Ints
    """For each row of the new table, the same row of the earlier pool, or `NO_MATCH`."""
    differing: list[str]
    """The columns that kept rows of one id from matching."""

    @classmethod
    def match(cls, earlier: CampaignFile, frame: pd.DataFrame, ids: pd.Index) -> Self:
        """Find the earlier campaign's rows in a table."""
        stored, event = earlier.read_stored(), earlier.read_classes().event
        return cls(
            earlier.path.name,
            with_known_chances(stored.ledger, stored.state),
            bool(stored.ledger.certifying.any()),
            int(event) if isinstance(event, bool) else event,
            *rows_in_pool(earlier.stored, frame, ids),
        )

    @property
    def labels(self) -> Ints:
        """The label that the earlier campaign held for each new row, or `NO_LABEL`."""
        return np.append(self.ledger.by_row(), NO_LABEL)[self.old_row]

    @property
    def same_pool(self) -> bool:
        """Whether the new table has just the earlier pool's rows, in any order."""
        sizes_agree = self.old_row.size == self.ledger.owned.size
        return sizes_agree and bool((self.old_row != NO_MATCH).all())

    def renumbered(self, classes: Classes) -> Ledger:
        """Return the ledger in the new table's order, coded for the new event."""
        ledger, new_row = self.ledger, np.argsort(self.old_row)
        swapped = str(classes.event) != str(self.event)

        def recoded(labels: Ints) -> Ints:
            return np.where(swapped & (labels >= 0), 1 - labels, labels)

        return replace(
            ledger,
            owned=recoded(ledger.owned)[self.old_row],
            joined=None if ledger.joined is None else ledger.joined[self.old_row],
            row=new_row[ledger.row],
            label=recoded(ledger.label),
            left_out_from={
                int(new_row[row]): n for row, n in ledger.left_out_from.items()
            },
            unasked={
                int(new_row[row]): y ^ swapped for row, y in ledger.unasked.items()
            },
        )
