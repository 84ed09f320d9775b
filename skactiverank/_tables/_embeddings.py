"""Columns of free text or of vectors, which reach the scorer as several numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._columns import Column, refuse_infinite
from skactiverank._tables._rounding import FEWEST_ROWS
from skactiverank._tables._words import script

_SAMPLE_CHARACTERS = 4_000_000
_BLOCK_ROWS = 5000
_MAX_TERMS = 20_000
# More would mostly be noise to the trees. The sparse member reads every term.
_MAX_COMPONENTS = 12


@pickled_as("TextEmbedding")
@dataclass(frozen=True, eq=False)
class TextEmbedding:
    """The leading singular directions of a column's TF-IDF matrix.

    Terms are kept as hashes, and only those that several rows hold.

    Attributes
    ----------
    buckets : ndarray of shape (n_terms,)
        The rising hashes of the pool's most common terms.
    rarity : ndarray of shape (n_terms,)
        Their inverse document frequencies.
    weights : ndarray of shape (n_terms, n_components)
    """

    buckets: Ints
    rarity: Floats
    weights: Floats

    @classmethod
    def learn(cls, column: Column, values: pd.Series, most: int) -> Self:
        """Learn at most `most` columns from shuffled cells, none of them missing."""
        from sklearn.feature_extraction.text import TfidfTransformer

        reader = script(column.convention)
        # Without its copies, a stock phrase cannot take a direction for itself.
        copies = reader.read(values).value_counts(sort=False)
        copies = copies[np.cumsum(copies.index.map(len)) <= _SAMPLE_CHARACTERS]
        counts = reader.count_terms(copies.index)
        buckets, term, n_texts = np.unique(
            counts.indices, return_inverse=True, return_counts=True
        )
        n_rows = np.bincount(term, copies.to_numpy().repeat(np.diff(counts.indptr)))
        n_texts[n_rows < FEWEST_ROWS] = 0
        if not n_texts.any():
            return cls(np.zeros(1, np.int64), np.ones(1), np.zeros((1, 1), np.float32))
        common = np.argsort(-n_texts, kind="stable")[:_MAX_TERMS]
        buckets = buckets[np.sort(common[n_texts[common] >= min(2, n_texts.max())])]
        counts = counts[:, buckets]
        rarity = TfidfTransformer().fit(counts).idf_
        n_components = min(most, _MAX_COMPONENTS)
        axes = randomized_svd(_tf_idf(counts, rarity), n_components, random_state=0)[2]
        return cls(buckets, rarity, np.ascontiguousarray(axes.T, dtype=np.float32))

    @property
    def width(self) -> int:
        """The number of columns that `encode` gives."""
        return int(self.weights.shape[1])

    def terms(self, column: Column, values: pd.Series) -> sparse.csr_array:
        """Return each cell's TF-IDF, with a column for each of `buckets`."""
        reader = script(column.convention)
        codes, texts = pd.factorize(reader.read(values))
        blocks = [
            _among(reader.count_terms(texts[start : start + _BLOCK_ROWS]), self.buckets)
            for start in range(0, len(texts), _BLOCK_ROWS)
        ]
        if not blocks:
            return sparse.csr_array((0, self.buckets.size))
        return _tf_idf(sparse.vstack(blocks, format="csr"), self.rarity)[codes]

    def encode(self, column: Column, values: pd.Series) -> Floats:
        """Return one row of numbers for each cell; zeros if it has no known term."""
        # A sparse product adds up each row by itself, whatever the other rows are.
        return np.asarray(self.terms(column, values) @ self.weights.astype(float))


def _among(counts: sparse.csr_array, buckets: Ints) -> sparse.csr_array:
    """Return `counts[:, buckets]`, at a cost that follows the text and not the hashes."""
    places = np.minimum(np.searchsorted(buckets, counts.indices), buckets.size - 1)
    known = buckets[places] == counts.indices
    starts = np.append(0, np.cumsum(known))[counts.indptr]
    return sparse.csr_array(
        (counts.data[known], places[known], starts), (counts.shape[0], buckets.size)
    )


def _tf_idf(counts: sparse.csr_array, rarity: Floats) -> sparse.csr_array:
    from sklearn.preprocessing import normalize

    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    return normalize(counts, copy=False)


_SAMPLE_VALUES = 4_000_000
_BLOCK_VALUES = 1_000_000
_MAX_VECTOR_COMPONENTS = 64
# Values and weights are made whole numbers, small enough that their products add up
# exactly in any order. So a row's result does not depend on the rows beside it.
_VALUE_GRID, _VALUE_LIMIT, _WEIGHT_GRID = 2.0**12, 2.0**26, 2.0**16


def is_sequence(cell: Any) -> bool:
    """Say whether a cell is a list, a tuple or a flat array."""
    return isinstance(cell, list | tuple) or (
        isinstance(cell, np.ndarray) and cell.ndim == 1
    )


def vector_length(values: pd.Series) -> int:
    """Return the length that the cells share, or 0 unless they are lists of numbers."""
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.StringDtype):
        return 0
    present = values.dropna()
    if present.empty or not all(map(is_sequence, present.head(1))):
        return 0
    cells = present.to_numpy(dtype=object)
    lengths = {len(cell) if is_sequence(cell) else 0 for cell in cells}
    if len(lengths) > 1 or not all(map(_holds_numbers, cells)):
        return 0
    return lengths.pop()


def stacked(values: pd.Series, length: int) -> Floats:
    """Return the cells as rows of a matrix, with NaN throughout for a missing one."""
    present: Bools = values.notna().to_numpy()
    cells = values[present].to_numpy(dtype=object)
    for cell in cells:
        if not is_sequence(cell):
            raise ValueError(f"one cell holds {str(cell)[:40]!r}.")
        if len(cell) != length:
            raise ValueError(f"one cell holds {len(cell)}.")
    matrix = np.full((len(values), length), np.nan)
    if len(cells):
        matrix[present] = np.array(list(cells), dtype=float)
    return matrix


def _holds_numbers(cell: Any) -> bool:
    if isinstance(cell, np.ndarray) and cell.dtype != object:
        return cell.dtype.kind in "biuf"
    numbers = (int, float, np.integer, np.floating, np.bool_, type(None))
    return all(issubclass(kind, numbers) for kind in set(map(type, cell)))


@pickled_as("VectorEmbedding")
@dataclass(frozen=True, eq=False)
class VectorEmbedding:
    """A vector's own numbers or, if they are too many, its principal components.

    Attributes
    ----------
    centre : ndarray of shape (length,)
        The pool's mean, which stands in for whatever is missing.
    unit : ndarray of shape ()
        The spread of the numbers around it.
    weights : ndarray of shape (length, n_components)
        Whole numbers. With no components, the vector is passed on as it is.
    """

    centre: Floats
    unit: Floats
    weights: Floats

    @classmethod
    def learn(cls, column: Column, values: pd.Series, most: int) -> Self:
        """Learn at most `most` columns from shuffled cells, none of them missing."""
        name, length = column.name, len(values.iloc[0])
        rows = _checked(name, values[: max(_SAMPLE_VALUES // length, 1)], length)
        gaps = np.isnan(rows)
        counts = (~gaps).sum(axis=0)
        centre = np.nansum(
            rows / np.where(counts < FEWEST_ROWS, np.inf, counts), axis=0
        )
        rows = np.where(gaps, 0, rows - centre)
        # A quantile, since one wild cell must not push the others under the grid.
        sizes = np.abs(rows[rows != 0])
        unit = np.array(float(f"{np.quantile(sizes, 0.75):.3g}") if sizes.size else 1.0)
        if length <= most:
            return cls(centre, unit, np.empty((length, 0)))
        n_components = min(most, _MAX_VECTOR_COMPONENTS)
        axes = randomized_svd(_on_grid(rows, unit), n_components, random_state=0)[2]
        return cls(centre, unit, np.rint(axes.T * _WEIGHT_GRID))

    @property
    def width(self) -> int:
        """The number of columns that `encode` gives."""
        return int(self.weights.shape[1] or self.centre.size)

    def encode(self, column: Column, values: pd.Series) -> Floats:
        """Return one row of numbers for each cell."""
        name, encoded = column.name, np.empty((len(values), self.width))
        size = max(_BLOCK_VALUES // self.centre.size, 1)
        for start in range(0, len(values), size):
            rows = _checked(name, values.iloc[start : start + size], self.centre.size)
            rows = np.where(np.isnan(rows), self.centre, rows)
            if self.weights.size:
                rows = _on_grid(rows - self.centre, self.unit) @ self.weights
            encoded[start : start + size] = rows
        return encoded


def check_vectors(name: str, values: pd.Series, length: int) -> None:
    """Raise if any cell could not be encoded."""
    size = max(_BLOCK_VALUES // length, 1)
    for start in range(0, len(values), size):
        _checked(name, values.iloc[start : start + size], length)


def _on_grid(rows: Floats, unit: Floats) -> Floats:
    return np.rint(np.clip(rows / unit * _VALUE_GRID, -_VALUE_LIMIT, _VALUE_LIMIT))


def _checked(name: str, values: pd.Series, length: int) -> Floats:
    try:
        rows = stacked(values, length)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"Column {name!r} must hold a list of {length} numbers or a missing value in "
            f"each row, as it does in the pool: {error}"
        ) from error
    refuse_infinite(name, rows)
    return rows
