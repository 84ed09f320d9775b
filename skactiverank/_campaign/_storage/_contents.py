"""What a campaign file holds, whatever its format."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import Pool
from skactiverank._study._ledger import Ledger
from skactiverank._study._sampler import State
from skactiverank._tables._source import Table, joined, joined_frames


@dataclass(frozen=True)
class Sheet:
    """How the command line shows the pool: as the table that it was read from."""

    id_column: str
    columns: list[str]
    """Every column of that table, in order."""
    extra: pd.DataFrame
    """The columns that are shown but not scored."""
    conventions: dict[str, Any] = field(default_factory=dict)
    """How the table's numbers and dates were written."""
    group_column: str | None = None
    label_column: str | None = None
    """Where the owned labels were. Format 1 did not keep it."""
    cost_column: str | None = None


@dataclass(frozen=True)
class Part:
    """Rows that joined the pool together. Each array has one entry per row."""

    table: Table
    sample_ids: NDArray[Any] | None
    groups: NDArray[Any] | None
    owned: Ints
    joined: Ints | None
    """As in `Ledger`."""
    extra: pd.DataFrame | None
    """As in `Sheet`."""
    prices: Floats | None = None

    def take(self, rows: Ints) -> "Part":
        """Return some of the rows."""
        arrays = {
            n: v[rows] for n, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        extra = self.extra
        if extra is not None:
            extra = extra.reindex(rows).reset_index(drop=True)
        return replace(self, table=self.table.take(rows), extra=extra, **arrays)


@dataclass(frozen=True)
class StoredPool:
    """The rows of a campaign, which asking and telling never change."""

    pool: Pool
    owned: Ints
    sheet: Sheet | None
    joined: Ints | None = None
    starts: tuple[int, ...] = (0,)
    """The first row of each part."""
    prices: Floats | None = None

    @property
    def n_parts(self) -> int:
        """The first pool, and the batches appended to it."""
        return len(self.starts)

    @property
    def whole(self) -> Part:
        """All rows as one part."""
        pool, extra = self.pool, None if self.sheet is None else self.sheet.extra
        return Part(
            pool.table,
            pool.sample_ids,
            pool.groups,
            self.owned,
            self.joined,
            extra,
            self.prices,
        )

    def grown_by(self, more: list[Part]) -> "StoredPool":
        """Return the pool with further parts, under the same encoding."""
        parts, sheet = [self.whole, *more], self.sheet
        starts = np.cumsum([0] + [part.table.n_rows for part in parts])
        ids = [
            np.arange(start, end) if part.sample_ids is None else part.sample_ids
            for part, start, end in zip(parts, starts, starts[1:], strict=False)
        ]
        by_position = all(part.sample_ids is None for part in parts)
        groups = [part.groups for part in parts]
        pool = replace(
            self.pool,
            table=joined([part.table for part in parts]),
            sample_ids=None if by_position else _end_to_end(ids),
            groups=None if self.pool.groups is None else _end_to_end(groups),
        )
        if sheet is not None and sheet.extra.shape[1]:
            sheet = replace(sheet, extra=joined_frames([part.extra for part in parts]))
        rounds = [
            np.zeros(p.owned.size, int) if p.joined is None else p.joined for p in parts
        ]
        owned = np.concatenate([part.owned for part in parts])
        priced = [part.prices for part in parts if part.prices is not None]
        prices = np.concatenate(priced) if priced else None
        firsts = (*self.starts, *starts[1:-1].tolist())
        return StoredPool(pool, owned, sheet, np.concatenate(rounds), firsts, prices)

    def rows_by_id(self, rows: Ints) -> pd.DataFrame:
        """Return some of the rows, indexed by id."""
        data = self.pool.table.data
        taken = data.iloc[rows] if isinstance(data, pd.DataFrame) else data[rows]
        if not isinstance(taken, pd.DataFrame):
            taken = pd.DataFrame(taken.toarray() if sparse.issparse(taken) else taken)
        return taken.set_axis(self.ids[rows])

    @cached_property
    def ids(self) -> pd.Index:
        """Each row's id."""
        return pd.Index(self.pool.ids(np.arange(self.pool.n_rows)), name="id")

    @property
    def is_numbered(self) -> bool:
        """Whether the ids are 0, 1, 2, ..., so that new rows need bring none."""
        return bool(self.ids.equals(pd.RangeIndex(self.pool.n_rows)))


@dataclass(frozen=True)
class StoredStudy:
    """The rest, as plain values."""

    settings: dict[str, Any]
    """The ranker's parameters. A user's `estimator` is code, so this has its repr.

    A `Scorecard` is kept as it is.
    """
    sampler: str
    state: State
    ledger: Ledger
    history: dict[int, dict[str, Any]]
    owned_spellings: list[Any]
    told_spellings: list[Any]
    """The user's own values for the two classes, among owned and among told labels."""
    trial_scores: list[float] | None = None
    """What a user's estimator gave on made-up labels, by which it is known again."""
    is_history_behind: bool = False
    """Whether answers have come since the history's last row was worked out."""


def _end_to_end(arrays: list[Any]) -> NDArray[Any]:
    """Join ids or groups without turning numbers into text."""
    return np.asarray(pd.concat(map(pd.Series, arrays), ignore_index=True).to_numpy())
