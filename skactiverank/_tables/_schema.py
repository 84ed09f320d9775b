"""A whole table as one matrix of numbers, for the scorer."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._columns import ASPECTS, RARE, Column
from skactiverank._tables._embeddings import (
    TextEmbedding,
    VectorEmbedding,
    check_vectors,
    vector_length,
)
from skactiverank._tables._rounding import FEWEST_ROWS
from skactiverank._tables._source import Table
from skactiverank._tables._words import COMPOSED, is_free_text
from skactiverank.exceptions import RankingWarning

Embedding = TextEmbedding | VectorEmbedding
Embeddings = tuple[tuple[Column, Embedding], ...]

_BY_KIND: dict[str, type[Embedding]] = {
    "text": TextEmbedding,
    "vector": VectorEmbedding,
}
_SHUFFLED_CELLS = 20_000
# The scorer's time grows faster than its width, so such columns share an allowance.
_TOTAL_WIDTH, _MAX_WIDTH = 256, 128


def shuffled_cells(values: pd.Series) -> pd.Series:
    """Return a bounded, seeded sample of the cells that are not missing."""
    present = np.flatnonzero(values.notna())
    size = min(present.size, _SHUFFLED_CELLS)
    rows = np.random.default_rng(0).choice(present, size, replace=False)
    return values.iloc[rows].reset_index(drop=True)


def _learn_embeddings(table: Table, columns: Iterable[Column]) -> Embeddings:
    """Learn one for each column of text or vectors."""
    wide = [column for column in columns if column.kind in _BY_KIND]
    most = int(np.clip(_TOTAL_WIDTH // max(len(wide), 1), 1, _MAX_WIDTH))
    samples = ((c, shuffled_cells(table.column(c.position))) for c in wide)
    return tuple((c, _BY_KIND[c.kind].learn(c, v, most)) for c, v in samples)


def embedding_arrays(embeddings: Embeddings) -> dict[str, np.ndarray]:
    """Return plain arrays. Their names are part of the campaign format."""
    return {
        f"{column.kind}_{column.position}_{field.name}": getattr(embedding, field.name)
        for column, embedding in embeddings
        for field in fields(embedding)
    }


def embeddings_from(arrays: Mapping[str, Any], columns: Iterable[Column]) -> Embeddings:
    """Read what `embedding_arrays` gave."""
    return tuple(
        (c, kind(*(arrays[f"{c.kind}_{c.position}_{f.name}"] for f in fields(kind))))
        for c in columns
        if (kind := _BY_KIND.get(c.kind))
    )


_MAX_LEVELS = 64
# Text with a new value in nearly every row is an id, unless it is made of words.
_UNIQUE_SHARE = 0.9
_TEXT_SAMPLE = 50_000
# Of a wider sparse matrix, the fullest columns are kept and all of it is projected.
_MAX_SPARSE_COLUMNS = 200
_N_COMPONENTS = 50
_PROJECTION_ROWS = 20_000
THIN_SCALE = (
    f"has ordered categories that mostly hold under {FEWEST_ROWS} rows. No model keeps "
    "those, so they have no place in the order. Turn it into numbers, with .cat.codes."
)


@pickled_as("Schema")
@dataclass(frozen=True)
class Schema:
    """The columns that are read, and how."""

    columns: tuple[Column, ...]
    projection: Floats | None = None
    max_codes: int = 64
    """The codes per column of categories."""
    embeddings: Embeddings = ()
    """For the columns of text and of vectors."""
    unseen_is_rare: bool = True
    """Whether unseen categories get the code that rare ones share, or count as missing.

    The rare ones then need no list. Only a stored scorer may have it false.
    """

    @classmethod
    def learn(cls, table: Table, keep: int | None = None) -> "Schema":
        """Read the pool; the column at `keep` stays whatever it holds."""
        if sparse.issparse(table.data):
            return cls._learn_sparse(table, keep)
        columns = [_learn_column(table, j) for j in range(table.n_columns)]
        aspects = [aspect for c in columns for aspect in _aspects(c, table)]
        embeddings = _learn_embeddings(table, columns)
        return cls((*columns, *aspects), None, _MAX_LEVELS, embeddings)

    @classmethod
    def _learn_sparse(cls, table: Table, keep: int | None) -> "Schema":
        _check_sparse(table)
        positions, projection = np.arange(table.n_columns), None
        if table.n_columns > _MAX_SPARSE_COLUMNS + _N_COMPONENTS:
            filled = np.bincount(table.data.indices, minlength=table.n_columns)
            if keep is not None:
                filled[keep] = table.n_rows + 1
            positions = np.sort(
                np.argsort(-filled, kind="stable")[:_MAX_SPARSE_COLUMNS]
            )
            rows = _filled(table.data[:: -(-table.n_rows // _PROJECTION_ROWS)])
            projection = randomized_svd(rows, _N_COMPONENTS, random_state=0)[2].T
        columns = tuple(Column(int(j), table.name(int(j)), "number") for j in positions)
        return cls(columns, projection)

    def without_trend(self, position: int) -> "Schema":
        """Read a column only for its hour and weekday, unless nothing else is left."""
        columns = [
            c for c in self.columns if c.position != position or c.kind in ASPECTS
        ]
        return replace(self, columns=tuple(columns) or self.columns)

    def warn_of_losses(self) -> None:
        """Say what the scorer will not see."""
        for column in self.columns:
            if column.kind == "unique":
                loss = (
                    "has a different text in nearly every row, so it is left out. It "
                    "holds neither phrases nor lists of numbers of one length. Drop it, "
                    "or turn it into numbers or categories first."
                )
            elif column.kind == "number" and column.levels:
                words = [word for word in column.levels if word != RARE]
                loss = (
                    f"holds numbers and {words}. Each such word is read as missing, a "
                    "common one in a way of its own. Replace it yourself to silence this."
                )
            elif column.kind == "ordered" and RARE in column.levels:
                loss = THIN_SCALE
            else:
                continue
            warnings.warn(
                f"Column {column.name!r} {loss}", RankingWarning, stacklevel=2
            )

    @property
    def n_categories(self) -> Ints:
        """The number of codes in each encoded column; 0 where it holds numbers."""
        counts = [
            min(len(column.levels), self.max_codes)
            if column.kind in ("category", "words")
            else 0
            for column in self.columns
        ]
        n_projected = 0 if self.projection is None else self.projection.shape[1]
        n_embedded = sum(embedding.width for _, embedding in self.embeddings)
        return np.array(counts + [0] * (n_projected + n_embedded), dtype=np.int64)

    @property
    def sources(self) -> Ints:
        """The position in X behind each encoded column; -1 for the projection."""
        n_projected = 0 if self.projection is None else self.projection.shape[1]
        embedded = [c.position for c, e in self.embeddings for _ in range(e.width)]
        own = [column.position for column in self.columns]
        return np.array(own + embedded + [-1] * n_projected, dtype=np.int64)

    def lumps_unseen(self, column: Column) -> bool:
        """Say whether a column's unseen categories share the code of its rare ones."""
        many = column.kind == "category" and len(column.levels) > self.max_codes
        return self.unseen_is_rare and many

    def encode(self, table: Table) -> Floats:
        """Return the rows as floats; rare categories share a column's last code."""
        is_sparse = sparse.issparse(table.data)
        if is_sparse:
            _check_sparse(table)
            dense = table.data[
                :, [column.position for column in self.columns]
            ].toarray()
        matrix = np.empty((table.n_rows, len(self.columns)), order="F")
        done = set() if is_sparse else self._copy_plain_numbers(table, matrix)
        for j, column in enumerate(self.columns):
            if j in done:
                continue
            values = (
                pd.Series(dense[:, j]) if is_sparse else table.column(column.position)
            )
            matrix[:, j] = column.encode(values)
            if column.kind == "category":
                np.minimum(matrix[:, j], self.max_codes - 1, out=matrix[:, j])
                if self.lumps_unseen(column):
                    unseen = np.isnan(matrix[:, j]) & values.notna().to_numpy()
                    matrix[unseen, j] = self.max_codes - 1
        more = [e.encode(c, table.column(c.position)) for c, e in self.embeddings]
        if self.projection is not None:
            more.append(_filled(table.data) @ self.projection)
        return np.hstack([matrix, *more]) if more else matrix

    def _copy_plain_numbers(self, table: Table, matrix: Floats) -> set[int]:
        """Fill in at one go the columns that need no reading, and say which they are."""
        is_frame = isinstance(table.data, pd.DataFrame)
        dtypes = list(table.data.dtypes) if is_frame else []
        plain = [
            j
            for j, column in enumerate(self.columns)
            if column.kind == "number"
            and not column.levels
            and (not is_frame or _is_plain(dtypes[column.position]))
        ]
        positions, block = [self.columns[j].position for j in plain], table.data
        if positions != list(range(table.n_columns)):
            block = block.take(positions, axis=1)
        numbers = block.to_numpy(float) if is_frame else block
        if np.isinf(numbers).any():
            return set()  # the column itself raises the error
        matrix[:, plain] = numbers
        return set(plain)


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _learn_column(table: Table, position: int) -> Column:
    """Learn a column, but never list all the values of one whose text never repeats."""
    name, values = table.name(position), table.column(position)
    if length := vector_length(values):
        check_vectors(name, values, length)
        return Column(position, name, "vector")
    parts = [values]
    if values.dtype.kind not in "biufmM" and len(values) > _TEXT_SAMPLE:
        parts.insert(0, values.sample(_TEXT_SAMPLE, random_state=0))
    for part in parts:
        column = Column.learn(position, name, part)
        n_levels = len(column.levels) if column.kind == "category" else 0
        if n_levels <= _MAX_LEVELS:
            continue
        if is_free_text(shuffled_cells(values)):
            return Column(position, name, "text", convention=COMPOSED)
        if n_levels >= _UNIQUE_SHARE * part.count():
            return replace(column, kind="unique", levels=())
    column = column.without_rare(values)
    if column.kind != "category" or RARE not in column.levels:
        return column
    # With more levels than codes, unlisted categories get the last code and not NaN.
    spare = (f"{RARE}{code}" for code in range(len(column.levels), _MAX_LEVELS + 1))
    return replace(column, levels=(*column.levels, *spare))


def _aspects(column: Column, table: Table) -> Iterator[Column]:
    """Yield the further readings that say something of a column."""
    if column.kind == "date":
        sample = shuffled_cells(table.column(column.position))
        for aspect in (replace(column, kind="hour"), replace(column, kind="weekday")):
            if np.unique(aspect.encode(sample)).size > 1:
                yield aspect
    # Words among numbers would be lost if they all counted as missing.
    elif (column.kind == "number" and column.common_levels) and (
        len(column.levels) > 1 or table.column(column.position).hasnans
    ):
        yield replace(column, kind="words", levels=column.common_levels)


def _filled(data: object) -> sparse.csr_array:
    rows = sparse.csr_array(data, dtype=float, copy=True)
    np.nan_to_num(rows.data, copy=False)
    return rows


def _check_sparse(table: Table) -> None:
    """Raise the usual error for the first column that holds an infinite value."""
    for position in table.data.indices[np.isinf(table.data.data)][:1]:
        Column.learn(position, table.name(position), table.column(position))
