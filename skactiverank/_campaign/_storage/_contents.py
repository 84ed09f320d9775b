"""What a campaign file holds, whatever its format."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._campaign._storage._diary import Diary
from skactiverank._models._pool import Pool
from skactiverank._study._ledger import LIVE, PER_ROW, Ledger
from skactiverank._study._sampler import State
from skactiverank._tables._same_rows import Hashes, cell_hashes, column_hashes, mixed
from skactiverank._tables._source import Table, joined, joined_frames, widened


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
    value_column: str | None = None
    time_column: str | None = None


# What a row has in an array that its part lacks.
_ABSENT = {"joined": 0, "retired": LIVE, "withdrawn": False, "erased": False}


@dataclass(frozen=True)
class Part:
    """Some rows, with all that is known of them. Each array has one entry per row.

    From `owned` to `values` they are as in `Ledger`.
    """

    table: Table
    numbers: Ints
    """From 0, in the order of arrival. The file knows a row by this, wherever it is."""
    sample_ids: NDArray[Any] | None
    """None if the numbers are the ids."""
    groups: NDArray[Any] | None
    extra: pd.DataFrame | None
    """As in `Sheet`."""
    owned: Ints
    joined: Ints | None = None
    retired: Ints | None = None
    withdrawn: Bools | None = None
    erased: Bools | None = None
    prices: Floats | None = None
    values: Floats | None = None
    times: Floats | None = None
    """In days."""
    written: pd.DataFrame | None = None
    """By column, the cells that a file spelled otherwise than their values are shown."""

    @property
    def ids(self) -> pd.Index:
        """Each row's id."""
        ids = self.numbers if self.sample_ids is None else self.sample_ids
        return pd.Index(ids, name="id")

    def filled(self, name: str) -> NDArray[Any]:
        """Return a copy of an array that may be absent."""
        held = getattr(self, name)
        return (
            np.full(self.numbers.size, _ABSENT[name]) if held is None else held.copy()
        )

    def for_ledger(self) -> dict[str, Any]:
        """Return the arrays that a ledger holds too."""
        return {name: getattr(self, name) for name in PER_ROW}

    def take(self, rows: Ints) -> Self:
        """Return some of the rows."""
        arrays = {
            n: v[rows] for n, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        frames: dict[str, Any] = {
            name: frame.reindex(rows).reset_index(drop=True)
            for name, frame in vars(self).items()
            if isinstance(frame, pd.DataFrame)
        }
        return replace(self, table=self.table.take(rows), **frames, **arrays)

    def written_in(self, row: int) -> dict[str, Any]:
        """Return one row's cells of `written`."""
        return {} if self.written is None else self.written.iloc[row].dropna().to_dict()

    def widened_to(self, other: "Part") -> Self:
        """Return the rows with blanks in the columns that another part has gained."""
        table, extra = widened(self.table, other.table), self.extra
        if (
            extra is not None
            and other.extra is not None
            and len(extra.columns) < len(other.extra.columns)
        ):
            extra = extra.reindex(range(table.n_rows), columns=other.extra.columns)
        return replace(self, table=table, extra=extra)


def joined_parts(parts: list[Part]) -> Part:
    """Stack parts that have the same columns."""
    first, arrays = parts[0], {}
    if len(parts) == 1:
        return first
    for name in ("numbers", *PER_ROW, "times"):
        if any(getattr(part, name) is not None for part in parts):
            arrays[name] = np.concatenate([part.filled(name) for part in parts])
    if any(part.sample_ids is not None for part in parts):
        arrays["sample_ids"] = _end_to_end([part.ids for part in parts])
    if first.groups is not None:
        arrays["groups"] = _end_to_end([part.groups for part in parts])
    extra = first.extra
    if extra is not None and extra.shape[1]:
        extra = joined_frames([part.extra for part in parts])
    table, written = joined([part.table for part in parts]), None
    if any(part.written is not None for part in parts):
        blanks = (pd.DataFrame(index=range(part.numbers.size)) for part in parts)
        both = zip(parts, blanks, strict=True)
        frames = [blank if p.written is None else p.written for p, blank in both]
        written = pd.concat(frames, ignore_index=True)
    return replace(first, table=table, extra=extra, written=written, **arrays)


@dataclass(frozen=True)
class StoredPool:
    """The rows in use: the live ones, and those with a question or a label.

    The others are in its archive. So a row's position here can change, and its number not.
    """

    pool: Pool
    whole: Part
    sheet: Sheet | None
    diary: Diary
    parts: tuple[tuple[int, int], ...] = ()
    """The name and the size of each stored part. Any change of the rows gives a new one."""

    def with_rows(self, rows: Part) -> Self:
        """Return it with other rows, under the same encoding."""
        by_position = np.array_equal(rows.numbers, np.arange(rows.numbers.size))
        ids = rows.sample_ids
        if ids is None and not by_position:
            ids = rows.numbers
        pool = replace(self.pool, table=rows.table, sample_ids=ids, groups=rows.groups)
        if (sheet := self.sheet) is not None and rows.extra is not None:
            further = [*rows.table.data.columns[self.pool.table.n_columns :]]
            further += [*rows.extra.columns[sheet.extra.shape[1] :]]
            sheet = replace(sheet, columns=[*sheet.columns, *further], extra=rows.extra)
        return replace(self, pool=pool, whole=rows, sheet=sheet)

    def positions(self, numbers: Any) -> Ints:
        """Return where the rows with these numbers are, or -1."""
        return np.asarray(self._by_number.get_indexer(np.asarray(numbers, np.int64)))

    def id_of(self, number: int) -> Any:
        """Return the id of a row by its number, or None if it is erased or not here."""
        (row,), erased = self.positions([number]), self.whole.erased
        return (
            None if row < 0 or (erased is not None and erased[row]) else self.ids[row]
        )

    def are_live(self, numbers: Any) -> Bools:
        """Say which of the rows with these numbers are not retired."""
        return np.append(self.whole.filled("retired") == LIVE, False)[
            self.positions(numbers)
        ]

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
        return self.whole.ids

    @property
    def is_numbered(self) -> bool:
        """Whether the ids are 0, 1, 2, ..., so that new rows need bring none."""
        return bool(self.ids.equals(self._by_number))

    @cached_property
    def _by_number(self) -> pd.Index:
        return pd.Index(self.whole.numbers)


def fingerprint(rows: Part) -> int:
    """Return a hash of a batch, whatever its order."""
    return int(row_prints(rows).sum()) >> 1


def row_prints(rows: Part) -> Hashes:
    """Return a hash of all that came with each row, which no blank column changes."""
    arrays = {"groups": rows.groups, "prices": rows.prices}
    arrays |= {"values": rows.values, "times": rows.times}
    beside = [*arrays.items(), *(() if rows.extra is None else rows.extra.items())]
    named = chain(
        enumerate(column_hashes(rows.table)),
        ((name, cell_hashes(cells)) for name, cells in beside if cells is not None),
    )
    sums = sum(
        mixed(cells, cell_hashes([name])) * (cells != 0) for name, cells in named
    )
    return mixed(np.asarray(sums), np.ones(1, np.uint64))


def first_diary(rows: Part, sizes: list[int]) -> Diary:
    """Return the diary of rows that came in batches of these sizes, and have no times."""
    diary, firsts = Diary(), np.cumsum([0, *sizes]).tolist()
    is_numbered, rounds = rows.ids.equals(pd.Index(rows.numbers)), rows.filled("joined")
    for day, (first, end) in enumerate(pairwise(firsts)):
        diary.arrived[day], diary.began[day] = end - first, int(rounds[first])
        if is_numbered:
            batch = rows if len(sizes) == 1 else rows.take(np.arange(first, end))
            # The price of an owned label is not kept.
            batch = replace(batch, prices=None) if (batch.owned >= 0).any() else batch
            diary.batches[fingerprint(batch)] = first
    return diary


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
