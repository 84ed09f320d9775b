"""Columns that reach the scorer as several numbers, and their stored form."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._table._columns import Column
from skactiverank._table._free_text import TextEmbedding
from skactiverank._table._source import Table
from skactiverank._table._vectors import VectorEmbedding

Embedding = TextEmbedding | VectorEmbedding
Embeddings = tuple[tuple[Column, Embedding], ...]

_BY_KIND: dict[str, type[Embedding]] = {
    "text": TextEmbedding,
    "vector": VectorEmbedding,
}
_SAMPLE_ROWS = 20_000
# The scorer's time grows faster than its width, so such columns share an allowance.
_TOTAL_WIDTH, _MAX_WIDTH = 256, 128


def shuffled_cells(values: pd.Series) -> pd.Series:
    """Return a bounded, seeded sample of the cells that are not missing."""
    present = np.flatnonzero(values.notna())
    size = min(present.size, _SAMPLE_ROWS)
    rows = np.random.default_rng(0).choice(present, size, replace=False)
    return values.iloc[rows].reset_index(drop=True)


def learn_embeddings(table: Table, columns: Iterable[Column]) -> Embeddings:
    """Learn one for each column of text or vectors."""
    wide = [column for column in columns if column.kind in _BY_KIND]
    most = int(np.clip(_TOTAL_WIDTH // max(len(wide), 1), 1, _MAX_WIDTH))
    samples = ((c, shuffled_cells(table.column(c.position))) for c in wide)
    return tuple((c, _BY_KIND[c.kind].learn(c.name, v, most)) for c, v in samples)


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
