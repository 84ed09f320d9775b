"""Columns of free text or of vectors, which reach the scorer as several numbers."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._rounding import FEWEST_ROWS

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out accents that stand alone, and the vowel signs of Indian scripts.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0980-\u0dff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}{_MARKS}]|[{_MARKS}])"
_WORD = re.compile(
    rf"[{_UNSPACED}]{{2}}|(?<![^\s(\"“]){_LETTER}(?:['’-]?{_LETTER})+(?=[^\w\s]*(?:\s|$))"
)
_JUDGED_VALUES = 1000
# The mean number of words from which values count as text. The more they repeat, the
# likelier they are to be the names of categories, and the longer they must be.
_WORDS_IF_UNIQUE, _WORDS_IF_OFTEN_NEW, _WORDS_IF_REPEATED = 2.5, 4.0, 6.0
_UNIQUE_SHARE, _OFTEN_NEW_SHARE = 0.8, 0.1


def is_free_text(values: pd.Series) -> bool:
    """Say whether shuffled cells, none missing, are phrases that share some words."""
    cells = values.to_numpy(dtype=object)
    if np.mean([isinstance(cell, str) for cell in cells]) < 0.5:
        return False
    counts = _read(values).value_counts(sort=False)
    phrases = words_in(counts.index[:_JUDGED_VALUES].to_series())
    alone = np.sum(counts == 1) / len(values)
    if alone >= _UNIQUE_SHARE:
        enough = _WORDS_IF_UNIQUE
    elif alone >= _OFTEN_NEW_SHARE:
        enough = _WORDS_IF_OFTEN_NEW
    else:
        enough = _WORDS_IF_REPEATED
    # Words that every value has, as in "customer number 17", say nothing.
    uses = pd.Series([word for words in phrases for word in set(words)]).value_counts()
    return bool(
        np.mean([len(words) for words in phrases]) >= enough
        and uses.between(2, len(phrases) - 1).any()
    )


def words_in(values: pd.Series) -> list[list[str]]:
    """Return each cell's words. Numbers, codes and addresses are none."""
    return [_WORD.findall(text.lower()) for text in _read(values)]


def text_lengths(values: pd.Series) -> Floats:
    """Return the number of characters that are read in each cell, or NaN if missing."""
    return np.where(values.isna(), np.nan, [len(text) for text in _read(values)])


_SAMPLE_CHARACTERS = 4_000_000
_BLOCK_ROWS = 5000
_MAX_TERMS = 20_000
_MAX_COMPONENTS = 48
# Stored embeddings depend on these, and on the letters above, so they never change.
_READ_CHARACTERS = 5000
_N_BUCKETS = 2**22
_TERM = rf"[{_UNSPACED}]|{_LETTER}+|\d+|[^\w\s]"
_DIGITS = re.compile(r"\d")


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
    def learn(cls, name: str, values: pd.Series, most: int) -> Self:
        """Learn at most `most` columns from shuffled cells, none of them missing."""
        from sklearn.feature_extraction.text import TfidfTransformer

        # Without its copies, a stock phrase cannot take a direction for itself.
        copies = _read(values).value_counts(sort=False)
        copies = copies[np.cumsum(copies.index.map(len)) <= _SAMPLE_CHARACTERS]
        counts = _count_terms(copies.index)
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

    def encode(self, name: str, values: pd.Series) -> Floats:
        """Return one row of numbers for each cell; zeros if it has no known term."""
        codes, texts = pd.factorize(_read(values))
        encoded = np.empty((len(texts), self.width))
        weights = self.weights.astype(float)
        for start in range(0, len(texts), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            counts = _among(_count_terms(texts[block]), self.buckets)
            # A sparse product adds up each row by itself, whatever the other rows are.
            encoded[block] = _tf_idf(counts, self.rarity) @ weights
        return encoded[codes]


def _read(values: pd.Series) -> pd.Series:
    cells = zip(values.to_numpy(dtype=object), values.isna().to_numpy(), strict=True)
    texts = ["" if gap else str(cell)[:_READ_CHARACTERS] for cell, gap in cells]
    return pd.Series(texts, dtype=object)


def _count_terms(texts: pd.Series | pd.Index) -> sparse.csr_array:
    """Count words, signs and numbers. Numbers of as many digits are one term."""
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        preprocessor=lambda text: _DIGITS.sub("0", text.casefold()),
        token_pattern=_TERM,
        n_features=_N_BUCKETS,
        alternate_sign=False,
        norm=None,
    )
    return sparse.csr_array(hasher.transform(texts))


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
    def learn(cls, name: str, values: pd.Series, most: int) -> Self:
        """Learn at most `most` columns from shuffled cells, none of them missing."""
        length = len(values.iloc[0])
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

    def encode(self, name: str, values: pd.Series) -> Floats:
        """Return one row of numbers for each cell."""
        encoded = np.empty((len(values), self.width))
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


def refuse_infinite(name: str, numbers: Floats) -> None:
    """Raise if a column holds an infinite value."""
    if np.isinf(numbers).any():
        raise ValueError(
            f"Column {name!r} holds infinite values. Replace them with NaN, which is "
            "accepted, or with a finite number."
        )
