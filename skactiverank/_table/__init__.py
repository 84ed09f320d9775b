"""Any table that users pass, read as numbers the same way in fit and predict."""

from skactiverank._table._columns import Column
from skactiverank._table._embeddings import embedding_arrays, embeddings_from
from skactiverank._table._profile import Profile
from skactiverank._table._row_order import refuse_other_order
from skactiverank._table._same_rows import same_values
from skactiverank._table._schema import Schema
from skactiverank._table._source import Table, as_table, sample_rows

__all__ = [
    "Column",
    "Profile",
    "Schema",
    "Table",
    "as_table",
    "embedding_arrays",
    "embeddings_from",
    "refuse_other_order",
    "same_values",
    "sample_rows",
]
