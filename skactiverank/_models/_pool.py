"""The rows to rank, and everything that is learned from them without labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._models._blend._features import Features
from skactiverank._models._blend._sparse import extra_categories
from skactiverank._tables._columns import RARE, Column
from skactiverank._tables._same_rows import Hashes, row_hashes
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table, as_table, joined
from skactiverank._tables._terms import Vocabulary

_FEATURE_ROWS = 20_000
# Every round scores all of a pool this small, so its codes are kept.
_KEPT_ROWS = 50_000
_GLANCE_ROWS = 100
_MOST_NAMED = 10


@dataclass(frozen=True)
class LabelledRows:
    """Rows of the pool with their labels, 1 for the event."""

    rows: Ints
    y: Ints

    @property
    def n_rarer(self) -> int:
        """The count of the rarer class."""
        return int(min(self.y.sum(), self.y.size - self.y.sum()))

    def where(self, kept: Bools | Ints) -> Self:
        """Return some of the rows."""
        return type(self)(self.rows[kept], self.y[kept])


@dataclass(frozen=True)
class EarlierRows:
    """Labelled rows of another pool, with this pool's columns. They only train."""

    table: Table
    y: Ints


@dataclass(frozen=True)
class Pool:
    """A table with its ids and its encoding."""

    table: Table
    sample_ids: NDArray[Any] | None
    """None if rows go by their positions."""
    schema: Schema
    prior_position: int | None
    """The column that holds a score which the user already has."""
    seed: int
    groups: NDArray[Any] | None = None
    """Each row's group, such as its customer, as the user names it."""
    earlier: EarlierRows | None = None

    @classmethod
    def learn(
        cls,
        table: Table,
        sample_ids: Any,
        prior_score: Any,
        seed: int,
        groups: Any = None,
        earlier: EarlierRows | None = None,
    ) -> Self:
        """Decide how each column is read."""
        prior = (
            None if prior_score is None else table.position(prior_score, "prior_score")
        )
        schema = Schema.learn(table, keep=prior)
        pool = cls(table, sample_ids, schema, prior, seed, groups, earlier)
        if pool.group_codes is not None and not pool.group_codes.any():
            raise ValueError(
                "All rows are in one group, so none could be held out. Give each customer "
                "a group of its own, or leave groups out."
            )
        column = pool.prior_column
        if column is not None and column.kind not in ("number", "date", "ordered"):
            raise ValueError(
                f"prior_score must hold numbers, and column {column.name!r} has none."
            )
        return pool

    def relearned(self, rows: Bools) -> Self:
        """Return the pool with the encoding that these rows, given at once, would have."""
        if not self.schema.columns:  # scores are only judged
            return self
        table = self.table if rows.all() else self.table.take(np.flatnonzero(rows))
        return replace(self, schema=Schema.learn(table, keep=self.prior_position))

    def take(self, rows: Ints) -> Self:
        """Return some of the rows, with their ids and under the same encoding."""
        groups = None if self.groups is None else self.groups[rows]
        table = self.table.take(rows)
        return replace(self, table=table, sample_ids=self.ids(rows), groups=groups)

    @property
    def n_rows(self) -> int:
        """The rows at hand. Of a Dask frame they are a sample."""
        return self.table.n_rows

    @property
    def n_whole(self) -> int:
        """The rows of the whole pool."""
        return (self.table.whole or self.table).n_rows

    @property
    def prior_column(self) -> Column | None:
        """How the prior score is read, if there is one."""
        found = (c for c in self.schema.columns if c.position == self.prior_position)
        return next(found, None)

    @cached_property
    def features(self) -> Features:
        """The representation that our scorer and the choice of rows share."""
        rng = Stream.FEATURES.generator(self.seed)
        sample = rng.choice(self.n_rows, min(self.n_rows, _FEATURE_ROWS), replace=False)
        column = self.prior_column
        prior = None if column is None else self.schema.columns.index(column)
        return Features.from_pool(
            self.encode(sample), self.schema.n_categories, prior, rng
        )

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        """Its categories and words, if the features leave any of them out."""
        terms = Vocabulary.of(self.schema)
        left_out = (terms.codes < 0) | extra_categories(terms, self.features)
        return terms if left_out.any() else None

    @cached_property
    def learned(self) -> dict[Any, Any]:
        """What other scorers have worked out from the rows, and need not again."""
        return {}

    def constant_numbers(self) -> list[Column]:
        """Return the columns that hold one number, and so may yet prove to hold names."""
        if not isinstance(self.table.data, pd.DataFrame):
            return []
        return [
            column
            for column in self.schema.columns
            if column.kind == "number"
            and column.position != self.prior_position
            and self.table.column(column.position).head(_GLANCE_ROWS).nunique() <= 1
            and self.table.column(column.position).nunique() == 1
        ]

    @cached_property
    def row_hashes(self) -> Hashes:
        """Equal for rows that hold the same values."""
        return row_hashes(self.table)

    def refuse_if_useless(self, own_code: bool) -> None:
        """Raise if no column tells rows apart. Only `own_code` can use ids and codes."""
        if self.n_rows == 1 or self.schema.projection is not None:
            return
        if self.schema.embeddings and self.features.tree_inputs.size:
            return
        for table in (self.table.take(slice(0, _GLANCE_ROWS)), self.table):
            for column in self.schema.columns:
                codes = pd.Series(column.read(table))
                unread = column.kind == "unique" or RARE in column.levels
                if (own_code and unread) or codes.nunique(dropna=False) > 1:
                    return
        names = [column.name for column in self.schema.columns]
        raise ValueError(
            "No column of X can rank its rows, so no label was bought. Each is empty, "
            "constant, or has a different text in nearly every row: "
            f"{names[:_MOST_NAMED]}. Add columns that describe the rows."
        )

    @cached_property
    def group_codes(self) -> Ints | None:
        """Each row's group from 0, or None if no two rows share one."""
        if self.groups is None:
            return None
        codes, names = pd.factorize(self.groups)
        return np.asarray(codes) if names.size < codes.size else None

    def groups_among(self, rows: Ints) -> Ints | None:
        """Return some rows' group codes, if holding groups out would mean anything."""
        if self.group_codes is None:
            return None
        codes = self.group_codes[rows]
        return codes if 1 < np.unique(codes).size < codes.size else None

    def ids(self, rows: Ints) -> NDArray[Any]:
        """Return the ids that users know these rows by."""
        return rows if self.sample_ids is None else self.sample_ids[rows]

    def encode(self, rows: Ints) -> Floats:
        """Return some rows as numbers."""
        return self.schema.encode(self.table.take(rows))

    def codes(self, rows: Ints) -> Ints:
        """Return some rows as the codes that our scorer works on."""
        if self.n_rows > _KEPT_ROWS:
            return self._coded(self.table.take(rows))
        return np.take(self._codes.T, rows, axis=1).T

    def training_codes(self, rows: Ints) -> Ints:
        """Return `training_table` as codes."""
        own = self.codes(rows)
        return own if self.earlier is None else np.vstack([own, self._earlier_codes])

    def terms(self, rows: Ints) -> sparse.csr_array:
        """Return some rows' categories and words, given that there is a `vocabulary`."""
        assert self.vocabulary is not None
        if self.n_rows > _KEPT_ROWS:
            return self.vocabulary.matrix(self.table.take(rows))
        return self._terms[rows]

    def training_terms(self, rows: Ints) -> tuple[Vocabulary, sparse.csr_array] | None:
        """Return the vocabulary, if there is one, and `training_table` in it."""
        if self.vocabulary is None:
            return None
        blocks = [self.terms(rows)]
        if self.earlier is not None:
            blocks.append(self.vocabulary.matrix(self.earlier.table))
        return self.vocabulary, sparse.vstack(blocks, format="csr")

    def training_labels(self, y: Ints) -> Ints:
        """Return labels of this pool, and then the earlier ones."""
        return y if self.earlier is None else np.append(y, self.earlier.y)

    def training_table(self, rows: Ints) -> Table:
        """Return some rows, and then the earlier ones."""
        own = self.table.take(rows)
        return own if self.earlier is None else _stacked(own, self.earlier.table)

    def training_numbers(self, rows: Ints) -> Floats:
        """Return `training_table` as numbers."""
        own = self.encode(rows)
        if self.earlier is None:
            return own
        return np.vstack([own, self.schema.encode(self.earlier.table)])

    def training_groups(self, rows: Ints) -> Ints | None:
        """Return `groups_among`, and then a group of its own for each earlier row."""
        groups = self.groups_among(rows)
        if groups is None or self.earlier is None:
            return groups
        return np.append(groups, groups.max() + 1 + np.arange(self.earlier.y.size))

    def can_train(self, y: Ints) -> bool:
        """Say whether these labels and the earlier ones hold both classes."""
        labels = self.training_labels(y)
        return bool(0 < labels.sum() < labels.size)

    @cached_property
    def _codes(self) -> Ints:
        return self._coded(self.table)

    @cached_property
    def _terms(self) -> sparse.csr_array:
        assert self.vocabulary is not None
        return self.vocabulary.matrix(self.table)

    @cached_property
    def _earlier_codes(self) -> Ints:
        assert self.earlier is not None
        return self._coded(self.earlier.table)

    def _coded(self, table: Table) -> Ints:
        bins = self.features.bins
        chunks = list(table.chunks()) or [table]
        return np.hstack([bins.codes(self.schema.encode(c)).T for c in chunks]).T

    def rows_stood_for(self, sampled: Bools) -> Floats:
        """Return 1 for each row, or more for the `sampled` rows of a larger pool."""
        return 1 + sampled * (
            (self.n_whole - self.n_rows) / max(int(np.sum(sampled)), 1)
        )


def _stacked(own: Table, earlier: Table) -> Table:
    """Join two tables in the container that a user's estimator gets the pool in."""
    both = joined([own, earlier])
    if own.raw is own.data:
        return both
    if isinstance(own.raw, np.ndarray):
        return as_table(both.data.to_numpy())
    library = nw.get_native_namespace(nw.from_native(own.raw, eager_only=True))
    arrow = nw.from_native(both.data).to_arrow()
    return as_table(nw.from_arrow(arrow, backend=library).to_native())
