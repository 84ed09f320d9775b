"""Arrow arrays of text, searched and masked with NumPy's booleans."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Arrow ships no type information.
Text = Any


def text_array(values: Any) -> Text:
    """Return strings as an Arrow array that may hold more than 2 GB."""
    return pa.array(values, pa.large_string())


def mask(flags: Any) -> np.ndarray:
    """Return Arrow booleans as NumPy's, with nulls as False."""
    return np.asarray(pc.fill_null(flags, False), dtype=bool)


def matching(column: Text, pattern: str) -> np.ndarray:
    """Return which cells contain the pattern."""
    return mask(pc.match_substring_regex(column, pattern))


def among(column: Text, words: Any) -> np.ndarray:
    """Return which cells are one of the words."""
    return mask(pc.is_in(column, value_set=text_array(list(words))))


def without(column: Text, unwanted: np.ndarray) -> Text:
    """Replace some cells with nulls."""
    if not unwanted.any():
        return column
    # Not `if_else`, which corrupts sliced text in older releases of Arrow.
    return column.take(pa.array(np.arange(len(column)), mask=unwanted))
