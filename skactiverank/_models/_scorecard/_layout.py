"""Everything about a scorecard that is learned from rows without their labels."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._blend._codes import Kind
from skactiverank._models._scorecard._card import Characteristic, Form
from skactiverank._tables._columns import (
    RARE,
    Column,
    factorized,
    find_levels,
)
from skactiverank._tables._rounding import (
    FEWEST_ROWS,
    as_typed,
    blurred,
    for_both_precisions,
)
from skactiverank._tables._schema import THIN_SCALE, Schema
from skactiverank._tables._sentinels import sentinels
from skactiverank._tables._source import Table, sample_rows
from skactiverank._tables._values import DURATIONS, inferred_type
from skactiverank.exceptions import RankingWarning

_UNORDERED = {
    "category": "categories that have no order. Turn it into numbers or an ordered "
    "pandas.Categorical",
    "unique": "a different text in nearly every row. Turn it into numbers",
    "text": "free text. Turn it into numbers",
    "vector": "lists of numbers. Give each number a column",
}

# Narrower in the tails, where rare events live.
_QUANTILES = np.r_[0.005, 0.015, 0.03, np.linspace(0.05, 0.95, 19), 0.97, 0.985, 0.995]
# A value that this share of the rows hold, such as 0, can have a bin to itself.
_COMMON_SHARE = 0.05
# An edge may stray from its quantile by this part of the way to the next one.
_LEEWAY = 0.4

# Fitting is cubic in the number of curves, so wide tables get fewer per column.
_ALLOWANCE = 400
_MOST_WIGGLES = 12
_WALK_LENGTH = 4

_MOST_COLUMNS = 250
_SAMPLE_ROWS = 20_000
_MOST_LEVELS, _MOST_ORDERED_LEVELS = 64, 500
_MOST_RESPELLINGS = 1000
# A rarer category says little and may name a person. In a small table the share will do.
_LEVEL_ROWS, _LEVEL_SHARE = 10, 0.05
_LEFT_OUT = {
    "text": "free text",
    "vector": "lists of numbers",
    "unique": "a different text in nearly every row",
}
_PLAIN_DATE = r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?"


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


def candidate_edges(numbers: Floats, is_date: bool) -> Floats:
    """Return rising edges near fixed quantiles, which leave no bin empty."""
    numbers = numbers[~np.isnan(numbers)]
    values, counts = np.unique(
        np.floor(numbers) if is_date else numbers, return_counts=True
    )
    # Gap i lies between values i and i + 1. Each edge is sought in a run of gaps.
    first = last = np.arange(max(values.size - 1, 0))
    if first.size > _QUANTILES.size:
        below = np.cumsum(counts)[:-1] / counts.sum()
        steps = np.diff(np.r_[0, _QUANTILES, 1])
        reach = _LEEWAY * np.minimum(steps[:-1], steps[1:])
        common = np.flatnonzero(counts >= _COMMON_SHARE * counts.sum())
        beside = np.r_[common - 1, common].clip(0, below.size - 1)
        first, last = (
            np.r_[beside, np.rint(np.interp(at, below, first)).astype(np.intp)]
            for at in (_QUANTILES - reach, _QUANTILES + reach)
        )
    roundest: Callable[[float, float], float] = _roundest_day if is_date else _roundest
    edges = np.unique(
        [roundest(*pair) for pair in zip(values[first], values[last + 1], strict=True)]
    )
    edges = blurred(edges, values, counts)
    return np.ceil(edges) if is_date else for_both_precisions(edges)


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    start, end = Decimal(repr(float(low))), Decimal(repr(float(high)))
    top = max(abs(start), abs(end)).adjusted()
    for power in range(top, top - 17, -1):
        for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            least, most = math.floor(start / step) + 1, math.floor(end / step)
            if (
                least <= most
                and low < (edge := float((least + most) // 2 * step)) <= high
            ):
                return edge
    return float(high)


def _roundest_day(low: float, high: float) -> float:
    """Return the start of a year or a month if there is one, in days as for `_roundest`."""
    for unit in "YM":
        start = np.datetime64(int(high), "D").astype(f"M8[{unit}]").astype("M8[D]")
        if (day := float(start.astype(np.int64))) > low:
            return day
    return (low + high) // 2 + ((low + high) // 2 == low)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Centred curves, of which a column's effect is a weighted sum.

    Attributes
    ----------
    curves : ndarray of shape (n_slots, n_curves)
    kinds : ndarray of shape (n_curves,)
    n_ordered : int
        So many of the first slots have an order.
    sign : int
        1 if the effect may only rise along them, -1 if it may only fall, else 0.
    """

    curves: Floats
    kinds: Ints
    n_ordered: int
    sign: int

    @classmethod
    def of(cls, part: Characteristic, sign: int, n_columns: int) -> Self:
        """Return the shapes for one of so many columns."""
        n_ordered = part.n_bins or len(part.column.levels) * (
            part.column.kind == "ordered"
        )
        most = max(_ALLOWANCE // n_columns, 3)
        blocks = []
        if np.count_nonzero(part.shares[:n_ordered]) > 1:
            blocks = _along(part.shares[:n_ordered], min(most, _MOST_WIGGLES))
        apart = (
            n_ordered + np.argsort(-part.shares[n_ordered:], kind="stable")[: 4 * most]
        )
        apart = apart[part.shares[apart] > 0]
        own = (np.arange(part.n_slots)[:, None] == apart).astype(float)
        blocks.append((Kind.GAP if n_ordered else Kind.LEVEL, own))
        curves = np.hstack(
            [np.pad(b, [(0, part.n_slots - len(b)), (0, 0)]) for _, b in blocks]
        )
        curves -= part.shares @ curves
        # With no row to go by, a value is as risky as the average row.
        curves[n_ordered:][part.shares[n_ordered:] == 0] = 0
        kinds = np.concatenate([np.full(b.shape[1], kind) for kind, b in blocks])
        return cls(curves, kinds, n_ordered, sign)

    @property
    def rises(self) -> Floats:
        """Rows whose products with the weights must not be negative."""
        # A few smooth curves cannot turn much between this many slots.
        n_checked = min(self.n_ordered, 2 * self.kinds.size + 1) * abs(self.sign)
        checked = np.linspace(0, self.n_ordered - 1, n_checked).round().astype(np.intp)
        return self.sign * np.diff(self.curves[checked], axis=0)


def _along(shares: Floats, n_wiggles: int) -> list[tuple[Kind, Floats]]:
    """Return a trend, and the slowest components of a random walk along the bins."""
    mass = shares / shares.sum()
    trend = ndtri((np.cumsum(mass) - mass / 2).clip(1e-3, 1 - 1e-3))
    # By quantiles alone, the few bins beside a very common value could hardly differ.
    lengths = (np.diff(trend) + _WALK_LENGTH / (mass.size - 1)) / 2
    steps = np.tri(mass.size, mass.size - 1, -1) * np.sqrt(lengths)
    steps -= mass @ steps
    directions = np.linalg.eigh(steps.T @ steps)[1][:, -n_wiggles:]
    return [
        (Kind.RANK, (trend - mass @ trend)[:, None]),
        (Kind.STEP, steps @ directions),
    ]


@dataclass(frozen=True, eq=False)
class Layout:
    """Each usable column, finely binned, and the shapes that its effect may take."""

    characteristics: tuple[Characteristic, ...]
    shapes: tuple[Shapes, ...]
    columns: tuple[Column, ...]
    """All that the table has."""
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
        return cls(tuple(parts), tuple(shapes), columns, signs)

    @property
    def left_out(self) -> list[Column]:
        """The columns that cannot be binned, or only in part."""
        return [
            c
            for c in self.columns
            if c.kind in _LEFT_OUT or (c.kind == "ordered" and RARE in c.levels)
        ]

    def warn_of_losses(self) -> None:
        """Name the columns that are left out."""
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
    codes, respellings = edges, None
    if column.kind in ("number", "date"):
        numbers, is_date = as_typed(column.encode(values)), column.kind == "date"
        codes = codes if is_date else sentinels(numbers)
        edges = candidate_edges(numbers[~np.isin(numbers, codes)], is_date)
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
    if column.kind in ("category", "ordered"):
        names = factorized(values)[1].difference(pd.Index(column.levels, dtype=object))
        respellings = tuple(
            names[find_levels(column.levels, names) >= 0][:_MOST_RESPELLINGS]
        )
    form = _form(column, values)
    part = Characteristic(
        column, form, edges, edges, edges, tuple(codes.tolist()), respellings
    )
    counts = np.bincount(part.slots(values), minlength=part.n_slots)
    return replace(part, log_odds=np.zeros(part.n_slots), shares=counts / counts.sum())


def _common_levels(column: Column, values: pd.Series) -> tuple[str, ...]:
    codes = column.encode(values)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))[:_MOST_LEVELS]
    enough = np.clip(_LEVEL_SHARE * codes.size, FEWEST_ROWS, _LEVEL_ROWS)
    return tuple(column.levels[code] for code in np.flatnonzero(counts >= enough))


def _form(column: Column, values: pd.Series) -> Form:
    held = values.dropna().head(1000).astype(object)
    inferred = inferred_type(held)
    if column.convention and column.kind != "category":
        return "foreign"
    if column.kind == "date":
        written = held.map(str).astype(str)
        if inferred != "period" and written.str.fullmatch(_PLAIN_DATE).all():
            return "text" if inferred == "string" else "plain"
        in_utc = all(str(getattr(moment, "tzinfo", None)) == "UTC" for moment in held)
        return "utc" if in_utc else "foreign"
    if inferred in DURATIONS:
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
