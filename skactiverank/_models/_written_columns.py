"""How columns are read. Categories are listed once, and only as hashes."""

from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from skactiverank._models._container import Entry
from skactiverank._tables._columns import Column, HiddenColumn, Kind
from skactiverank._tables._embeddings import TextEmbedding, VectorEmbedding
from skactiverank._tables._schema import Embedding, Schema

_MOST_CODES = 256


@dataclass
class ColumnList:
    """Numbers the columns that a model's parts refer to."""

    numbers: dict[Column, int] = field(default_factory=dict)

    def number(self, column: Column) -> int:
        """Return a column's number, listing it if it is new."""
        return self.numbers.setdefault(column.hidden(), len(self.numbers))

    def written(self) -> list[dict[str, Any]]:
        """Return the list."""
        return [write_column(column) for column in self.numbers]


def write_column(column: Column) -> dict[str, Any]:
    """Write a column with its levels as they are."""
    return {
        "position": column.position,
        "name": column.name,
        "kind": column.kind,
        "hashed": isinstance(column, HiddenColumn),
        "levels": column.levels,
        "convention": column.convention,
    }


def read_column(entry: Entry, n_columns: int) -> Column:
    """Read what `write_column` wrote."""
    levels = tuple(entry["levels"].texts())
    entry["levels"].must(len(set(levels)) == len(levels), "all differ")
    return (HiddenColumn if entry["hashed"].flag() else Column)(
        entry["position"].whole(0, n_columns),
        entry["name"].text(),
        entry["kind"].one_of(get_args(Kind)),
        levels,
        entry["convention"].text(),
    )


def write_schema(schema: Schema, listed: ColumnList) -> dict[str, Any]:
    """Write what the default scorer is given."""
    return {
        "columns": [
            listed.number(c.shortened() if schema.lumps_unseen(c) else c)
            for c in schema.columns
        ],
        "most_codes": schema.max_codes,
        "unseen_is_rare": schema.unseen_is_rare,
        "projection": schema.projection,
        "embeddings": [
            {"column": listed.number(column), **write_embedding(embedding)}
            for column, embedding in schema.embeddings
        ],
    }


def read_schema(entry: Entry, listed: list[Column], n_columns: int) -> Schema:
    """Read what `write_schema` wrote."""
    return Schema(
        tuple(item.among(listed) for item in entry["columns"].items(3 * n_columns, 1)),
        entry["projection"].optional(lambda e: e.floats(n_columns, None)),
        entry["most_codes"].whole(1, _MOST_CODES),
        tuple(
            (item["column"].among(listed), read_embedding(item))
            for item in entry["embeddings"].items(n_columns)
        ),
        entry["unseen_is_rare"].flag(),
    )


def write_embedding(embedding: Embedding) -> dict[str, Any]:
    """Write how text or vectors become numbers."""
    own = (
        {"of": "text", "term_hashes": embedding.buckets, "rarity": embedding.rarity}
        if isinstance(embedding, TextEmbedding)
        else {
            "of": "vectors",
            "centre": embedding.centre,
            "unit": float(embedding.unit),
        }
    )
    return own | {"weights": embedding.weights}


def read_embedding(entry: Entry) -> Embedding:
    """Read what `write_embedding` wrote."""
    weights = entry["weights"].floats(None, None)
    n = len(weights)
    entry["weights"].must(n, "have rows")
    if entry["of"].one_of(["text", "vectors"]) == "text":
        hashes = entry["term_hashes"].distinct(n)
        return TextEmbedding(hashes, entry["rarity"].floats(n), weights)
    entry["unit"].must((unit := entry["unit"].number()) > 0, "be positive")
    return VectorEmbedding(entry["centre"].floats(n), np.array(unit), weights)
