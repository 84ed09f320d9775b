"""Everything about a scorecard that is learned from rows without their labels."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skactiverank._arrays import Floats, Ints
from skactiverank._scorecard._characteristic import Characteristic, Form
from skactiverank._scorecard._constraints import read_signs
from skactiverank._scorecard._edges import candidate_edges
from skactiverank._scorecard._shapes import Shapes
from skactiverank._table import Column, Schema, Table
from skactiverank._table._columns import _DURATIONS, RARE, _inferred
from skactiverank._table._rounding import FEWEST_ROWS
from skactiverank._table._schema import THIN_SCALE
from skactiverank._table._source import sample_rows
from skactiverank.exceptions import RankingWarning

_MOST_COLUMNS = 250
_SAMPLE_ROWS = 20_000
_MOST_LEVELS, _MOST_ORDERED_LEVELS = 64, 500
# A rarer category says little and may name a person. In a small table the share will do.
_LEVEL_ROWS, _LEVEL_SHARE = 10, 0.05
_LEFT_OUT = {
    "text": "free text",
    "vector": "lists of numbers",
    "unique": "a different text in nearly every row",
}
_PLAIN_DATE = r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?"


@dataclass(frozen=True, eq=False)
class Layout:
    """Each usable column, finely binned, and the shapes that its effect may take."""

    characteristics: tuple[Characteristic, ...]
    shapes: tuple[Shapes, ...]
    left_out: tuple[Column, ...]
    signs: dict[int, int]
    """The constraints, by the position of their column."""

    @classmethod
    def learn(
        cls, table: Table, monotonic_cst: Any, schema: Schema | None = None
    ) -> Self:
        """Bin the columns, and refuse constraints that do not fit them."""
        if table.n_columns > _MOST_COLUMNS:
            raise ValueError(
                f"A scorecard takes at most {_MOST_COLUMNS} columns, and X has "
                f"{table.n_columns:,}. Select some first, or use the default scorer."
            )
        columns = (schema or Schema.learn(table)).columns
        signs = read_signs(monotonic_cst, table, columns)
        sample = sample_rows(table, _SAMPLE_ROWS)
        parts = [
            _binned(column, sample.column(column.position))
            for column in columns
            if column.kind in ("number", "date", "category", "ordered")
        ]
        parts = [part for part in parts if np.count_nonzero(part.shares) > 1]
        shapes = (
            Shapes.of(part, signs.get(part.column.position, 0), len(parts))
            for part in parts
        )
        left_out = (
            c
            for c in columns
            if c.kind in _LEFT_OUT or (c.kind == "ordered" and RARE in c.levels)
        )
        return cls(tuple(parts), tuple(shapes), tuple(left_out), signs)

    def warn_of_losses(self) -> None:
        """Name the columns that cannot be binned, or only in part."""
        for column in self.left_out:
            loss = (
                f"holds {_LEFT_OUT[column.kind]}, which a scorecard cannot bin, so it is "
                "left out. Drop it, or turn it into numbers or categories first."
                if column.kind in _LEFT_OUT
                else THIN_SCALE
            )
            warnings.warn(
                f"Column {column.name!r} {loss}", RankingWarning, stacklevel=3
            )

    def slots(self, table: Table) -> Ints:
        """Return each row's slot in each characteristic."""
        slots = np.empty((table.n_rows, len(self.shapes)), dtype=np.int32, order="F")
        for j, part in enumerate(self.characteristics):
            slots[:, j] = part.slots(table.column(part.column.position))
        return slots


def _binned(column: Column, values: pd.Series) -> Characteristic:
    edges: Floats = np.empty(0)
    if column.kind in ("number", "date"):
        edges = candidate_edges(column.encode(values), column.kind == "date")
        column = column.hidden()
    elif column.kind == "category":
        column = replace(column, levels=_common_levels(column, values))
    elif (n_steps := max(len(column.levels), values.nunique())) > _MOST_ORDERED_LEVELS:
        raise ValueError(
            f"Column {column.name!r} has {n_steps:,} ordered categories, and a "
            f"scorecard lists at most {_MOST_ORDERED_LEVELS}. Turn it into numbers."
        )
    else:
        column = replace(column, levels=column.common_levels)
    part = Characteristic(column, _form(column, values), edges, edges, edges)
    counts = np.bincount(part.slots(values), minlength=part.n_slots)
    return replace(part, log_odds=np.zeros(part.n_slots), shares=counts / counts.sum())


def _common_levels(column: Column, values: pd.Series) -> tuple[str, ...]:
    codes = column.encode(values)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))[:_MOST_LEVELS]
    enough = np.clip(_LEVEL_SHARE * codes.size, FEWEST_ROWS, _LEVEL_ROWS)
    return tuple(column.levels[code] for code in np.flatnonzero(counts >= enough))


def _form(column: Column, values: pd.Series) -> Form:
    held = values.dropna().head(1000).astype(object)
    inferred = _inferred(held)
    if column.kind == "date":
        written = held.map(str).astype(str)
        if inferred != "period" and written.str.fullmatch(_PLAIN_DATE).all():
            return "text" if inferred == "string" else "plain"
        in_utc = all(str(getattr(moment, "tzinfo", None)) == "UTC" for moment in held)
        return "utc" if in_utc else "foreign"
    if inferred in _DURATIONS:
        return "foreign"
    if inferred == "boolean":
        return "flag"
    if inferred == "floating" and column.kind != "number":
        # Databases print these differently, and categories are matched by their text.
        awkward = (
            level != f"{float(level):.12f}".rstrip("0").rstrip(".")
            for level in column.levels
        )
        return "foreign" if any(awkward) else "plain"
    return "text" if inferred in ("string", "mixed", "mixed-integer") else "plain"
