"""Every common category and word of a table, as the columns of a sparse matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._columns import Column
from skactiverank._tables._embeddings import TextEmbedding
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table

MOST_CATEGORIES = 10_000
"""A model keeps the weights of so many categories of a column, the largest."""


def terms_in(column: Column, schema: Schema, values: pd.Series) -> sparse.csr_array:
    """Return a 1 at each cell's category, or the square root of its words' TF-IDF."""
    if isinstance(embedding := dict(schema.embeddings).get(column), TextEmbedding):
        # The root lets a word count nearly as much in a long note as in a short one.
        return embedding.terms(column, values).sqrt()
    codes = column.encode(values)
    rows = np.flatnonzero(codes < (size := len(column.common_levels)))
    places = rows, codes[rows].astype(np.intp)
    return sparse.csr_array((np.ones(rows.size), places), (len(values), size))


def n_terms(column: Column, schema: Schema) -> int:
    """Return the width of `terms_in`."""
    if isinstance(embedding := dict(schema.embeddings).get(column), TextEmbedding):
        return embedding.buckets.size
    return len(column.common_levels)


@pickled_as("TermWeights")
@dataclass(frozen=True, eq=False)
class TermWeights:
    """What each category or word of one column adds to the log-odds."""

    column: Column
    weights: Floats

    def added(self, schema: Schema, table: Table) -> Floats:
        """Return the sum for each row."""
        values = table.column(self.column.position)
        return np.asarray(terms_in(self.column, schema, values) @ self.weights)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms of a pool's columns of categories and of text, end to end."""

    schema: Schema
    places: tuple[int, ...]
    """Which of the schema's columns those are."""

    @classmethod
    def of(cls, schema: Schema) -> Self:
        """List the columns."""
        kinds = enumerate(column.kind for column in schema.columns)
        return cls(
            schema, tuple(j for j, kind in kinds if kind in ("category", "text"))
        )

    @cached_property
    def sizes(self) -> Ints:
        """The number of terms of each column."""
        columns = (self.schema.columns[j] for j in self.places)
        return np.array([n_terms(c, self.schema) for c in columns], dtype=np.int64)

    @cached_property
    def owners(self) -> Ints:
        """Each term's place among the schema's columns."""
        return np.repeat(np.array(self.places, dtype=np.int64), self.sizes)

    @cached_property
    def codes(self) -> Ints:
        """Each category's code, and -1 for a word."""
        is_text = np.array([column.kind == "text" for column in self.schema.columns])
        firsts = np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        return np.where(is_text[self.owners], -1, np.arange(firsts.size) - firsts)

    def matrix(self, table: Table) -> sparse.csr_array:
        """Return the terms of each row."""
        columns = (self.schema.columns[j] for j in self.places)
        blocks = [terms_in(c, self.schema, table.column(c.position)) for c in columns]
        return sparse.hstack(blocks, format="csr")

    def bounded(self, weights: Floats) -> Floats:
        """Return the weights of all terms, with zeros past `MOST_CATEGORIES`."""
        ranks = pd.Series(-np.abs(weights)).groupby(self.owners).rank("first")
        return np.where((ranks <= MOST_CATEGORIES) | (self.codes < 0), weights, 0.0)

    def by_column(self, weights: Floats) -> tuple[TermWeights, ...]:
        """Split the weights of all terms, and forget the categories that have none."""
        found = []
        for j in np.unique(self.owners[weights != 0]):
            column, own = self.schema.columns[j], weights[self.owners == j]
            if column.kind == "category":
                by_name = pd.Series(own, column.common_levels)
                column = replace(column, levels=column.common_levels).keeping(own != 0)
                own = by_name[list(column.levels)].to_numpy()
            found.append(TermWeights(column, own))
        return tuple(found)
