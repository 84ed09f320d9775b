"""Reading `monotonic_cst`."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._table import Column, Table

_UNORDERED = {
    "category": "categories that have no order. Turn it into numbers or an ordered "
    "pandas.Categorical",
    "unique": "a different text in nearly every row. Turn it into numbers",
    "text": "free text. Turn it into numbers",
    "vector": "lists of numbers. Give each number a column",
}


def read_signs(
    monotonic_cst: Any, table: Table, columns: Sequence[Column]
) -> dict[int, int]:
    """Return 1 or -1 for the position of each constrained column."""
    signs: dict[int, int] = {}
    for key, position, sign in _entries(monotonic_cst, table):
        if (
            isinstance(sign, bool)
            or not isinstance(sign, Real)
            or sign not in (1, 0, -1)
        ):
            raise ValueError(
                f"monotonic_cst gives {sign!r} for {key!r}. Use 1 if the risk may only "
                "rise with the column, -1 if it may only fall, and 0 to leave it free."
            )
        if signs.setdefault(position, int(float(sign))) != sign:
            raise ValueError(
                f"Two directions are given for {table.name(position)!r}. Keep one."
            )
    for column in columns:
        if signs.get(column.position) and column.kind in _UNORDERED:
            raise ValueError(
                f"The risk cannot be made to rise or fall with {column.name!r}: it holds "
                f"{_UNORDERED[column.kind]}, or leave it unconstrained."
            )
    return {position: sign for position, sign in signs.items() if sign}


def _entries(monotonic_cst: Any, table: Table) -> list[tuple[Any, int, Any]]:
    """Return each constraint's column as given, its position, and its sign."""
    if monotonic_cst is None:
        return []
    if isinstance(monotonic_cst, Mapping | pd.Series):
        return [
            (key, _position(key, table), sign) for key, sign in monotonic_cst.items()
        ]
    listed = isinstance(monotonic_cst, list | tuple | np.ndarray)
    if not listed or np.array(monotonic_cst, dtype=object).shape != (table.n_columns,):
        raise ValueError(
            "monotonic_cst must be a dict such as {'debt': 1, 'income': -1}, or hold "
            f"1, 0 or -1 for each of the {table.n_columns} columns of X; got "
            f"{monotonic_cst!r}."
        )
    return [(table.name(j), j, sign) for j, sign in enumerate(monotonic_cst)]


def _position(key: Any, table: Table) -> int:
    names = [table.name(j) for j in range(table.n_columns)]
    if not isinstance(key, str):
        return table.position(key, "Each key of monotonic_cst")
    if key in names:
        return names.index(key)
    # JSON, in which a campaign keeps its settings, turns the key 2 into "2".
    if key.removeprefix("-").isdecimal():
        return _position(int(key), table)
    close = get_close_matches(key.lower(), [name.lower() for name in names], 1)
    meant = [name for name in names if name.lower() in close]
    hint = f"Did you mean {meant[0]!r}?" if meant else f"Its first are {names[:10]}."
    raise ValueError(
        f"The risk cannot be made to rise or fall with {key!r}, which is not one of the "
        f"columns of X. {hint}"
    )
