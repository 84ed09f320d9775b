"""Everything about a scorecard that is learned from rows without their labels."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Self
from uuid import UUID

import numpy as np
import pandas as pd
from scipy.special import ndtri

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._blend._codes import Kind
from skactiverank._models._scorecard._card import UNSEEN, Characteristic, Form
from skactiverank._models._scorecard._settings import Given, Settings
from skactiverank._tables._columns import (
    ASPECTS,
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
from skactiverank._tables._source import Table, as_table, sample_rows
from skactiverank._tables._values import DURATIONS, inferred_type
from skactiverank.exceptions import RankingWarning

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
# Databases print these as Python does, unlike times of day, bytes, lists and addresses.
_PRINTED_ALIKE = (str, Real, np.bool_, Decimal, UUID, date, pd.Interval)


def candidate_edges(numbers: Floats, weights: Floats, is_date: bool) -> Floats:
    """Return rising edges near fixed quantiles, which leave no bin empty."""
    values, where, n_rows = np.unique(
        np.floor(numbers) if is_date else numbers,
        return_inverse=True,
        return_counts=True,
    )
    counts = np.bincount(where, weights)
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
    edges = blurred(edges, values, n_rows)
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
    checked : ndarray
        The rising slots between which a constraint is checked.
    sign : int
        1 if the effect may only rise along them, -1 if it may only fall, else 0.
    """

    curves: Floats
    kinds: Ints
    checked: Ints
    sign: int

    @classmethod
    def of(cls, part: Characteristic, settings: Settings, n_columns: int) -> Self:
        """Return the shapes for one of so many columns."""
        sign = settings.signs.get(part.column.position, 0)
        # The slots of a user's group are one bin here.
        sizes = np.ones(part.n_slots - sum(part.group_sizes), dtype=np.intp)
        sizes = np.r_[part.group_sizes, sizes].astype(np.intp)
        starts = np.cumsum(sizes) - sizes
        shares = np.add.reduceat(part.shares, starts)
        n_ordered = int(np.sum(starts < part.n_ordered))
        most = max(_ALLOWANCE // n_columns, 3)
        blocks = []
        if np.count_nonzero(shares[:n_ordered]) > 1:
            n_wiggles = n_ordered if part.by_hand else min(most, _MOST_WIGGLES)
            blocks = _along(shares[:n_ordered], n_wiggles)
        apart = n_ordered + np.argsort(-shares[n_ordered:], kind="stable")
        if not settings.mentions(part.column):
            apart = apart[: 4 * most]
        apart = apart[shares[apart] > 0]
        own = (np.arange(shares.size)[:, None] == apart).astype(float)
        blocks.append((Kind.GAP if n_ordered else Kind.LEVEL, own))
        curves = np.hstack(
            [np.pad(b, [(0, shares.size - len(b)), (0, 0)]) for _, b in blocks]
        )
        curves -= shares @ curves
        # With no row to go by, a value is as risky as the average row.
        curves[n_ordered:][shares[n_ordered:] == 0] = 0
        kinds = np.concatenate([np.full(b.shape[1], kind) for kind, b in blocks])
        # A few smooth curves cannot turn much between this many bins.
        n_checked = min(n_ordered, 2 * kinds.size + 1) * abs(sign)
        checked = np.linspace(0, n_ordered - 1, n_checked).round().astype(np.intp)
        return cls(np.repeat(curves, sizes, axis=0), kinds, starts[checked], sign)

    @property
    def rises(self) -> Floats:
        """Rows whose products with the weights must not be negative."""
        return self.sign * np.diff(self.curves[self.checked], axis=0)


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
    settings: Settings
    all_binned: tuple[Characteristic, ...]
    """With those whose rows are all in one slot."""

    @classmethod
    def learn(
        cls,
        table: Table,
        settings: Settings,
        schema: Schema,
        weights: Floats | None = None,
    ) -> Self:
        """Bin the columns, and refuse settings that do not fit them."""
        if table.n_columns > _MOST_COLUMNS:
            raise ValueError(
                f"A scorecard takes at most {_MOST_COLUMNS} columns, and X has "
                f"{table.n_columns:,}. Select some first, or use the default scorer."
            )
        weights = np.ones(table.n_rows) if weights is None else weights
        sample = sample_rows(table, _SAMPLE_ROWS)
        sampled = sample_rows(as_table(weights[:, None]), _SAMPLE_ROWS).data[:, 0]
        read = (c for c in schema.columns if c.kind not in ASPECTS)
        given = [settings.given(column, table) for column in read]
        parts = tuple(
            # A sample might miss the few rows of a bin that the user asked for.
            _binned(g, table.column(g.column.position), weights)
            if settings.mentions(g.column)
            else _binned(g, sample.column(g.column.position), sampled)
            for g in given
            if g.column.kind in ("number", "date", "category", "ordered")
        )
        layout = cls((), (), tuple(g.column for g in given), settings, parts)
        return layout.with_only(
            [part for part in parts if np.count_nonzero(part.shares) > 1]
        )

    def with_only(self, parts: list[Characteristic]) -> Self:
        """Return the layout of only these characteristics."""
        shapes = (Shapes.of(part, self.settings, len(parts)) for part in parts)
        return replace(self, characteristics=tuple(parts), shapes=tuple(shapes))

    @property
    def left_out(self) -> list[Column]:
        """The columns that cannot be binned, or only in part."""
        return [
            c
            for c in self.columns
            if c.kind in _LEFT_OUT or (c.kind == "ordered" and RARE in c.levels)
        ]

    def check(self) -> None:
        """Refuse bins that sort no rows, and name empty bins and columns left out."""
        for doubt in [d for part in self.all_binned for d in _doubts_of_bins(part)]:
            warnings.warn(doubt, RankingWarning, stacklevel=3)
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


def _doubts_of_bins(part: Characteristic) -> Iterator[str]:
    if not part.by_hand:
        return
    name, n_given = part.column.name, part.n_bins or len(part.group_sizes)
    bins = list(part.bins())[:n_given]
    empty = [text for text, slots in bins if not part.shares[slots].any()]
    n_filled = n_given - len(empty)
    if not n_filled or (n_filled == 1 < n_given and not part.shares[UNSEEN]):
        raise ValueError(
            f"The bins given for {name!r} tell no rows apart, since none is in "
            f"{' or '.join(empty[:5])}. Check their unit or spelling against the column, "
            "or leave it out of bins."
        )
    if part.group_sizes:
        levels = part.column.levels[: sum(part.group_sizes)]
        empty = [repr(v) for v, s in zip(levels, part.shares, strict=False) if not s]
    if empty:
        yield (
            f"No row of {name!r} is in {' or '.join(empty[:5])}, which bins lists. That "
            "is kept, with points that no row supports. Check its unit or spelling."
        )


def _binned(given: Given, values: pd.Series, weights: Floats) -> Characteristic:
    column, respellings = given.column, None
    edges: Floats = np.empty(0)
    codes, levels = edges, column.common_levels
    stray = (RARE,) * (column.kind == "number" and RARE in column.levels)
    if column.kind in ("number", "date"):
        column = replace(column, levels=(*column.levels, *given.words))
        edges, codes = _edges_and_codes(given, as_typed(column.encode(values)), weights)
    elif given.groups:
        levels = tuple(level for group in given.groups for level in group)
    elif column.kind == "category":
        levels = _common_levels(column, values, weights)
    elif (n_steps := max(len(column.levels), values.nunique())) > _MOST_ORDERED_LEVELS:
        raise ValueError(
            f"Column {column.name!r} has {n_steps:,} ordered categories, and a "
            f"scorecard lists at most {_MOST_ORDERED_LEVELS}. Turn it into numbers."
        )
    usual = (level for level in levels if level not in given.words)
    column = replace(column, levels=(*usual, *given.words, *stray))
    if column.kind in ("category", "ordered"):
        names = factorized(values)[1].difference(pd.Index(column.levels, dtype=object))
        respellings = tuple(
            names[find_levels(column.levels, names) >= 0][:_MOST_RESPELLINGS]
        )
    part = Characteristic(
        column,
        _form(column, values),
        edges,
        log_odds=np.empty(0),
        shares=np.empty(0),
        codes=tuple(codes.tolist()),
        respellings=respellings,
        by_hand=given.by_hand,
        group_sizes=tuple(map(len, given.groups)),
        n_special=len(given.words),
    )
    slots, counts = part.slots(values), np.zeros((3, part.n_slots))
    counts[0] = np.bincount(slots, minlength=part.n_slots)
    mass = np.bincount(slots, weights, part.n_slots).astype(float)
    return replace(part, log_odds=0 * mass, shares=mass / mass.sum(), counts=counts)


def _edges_and_codes(
    given: Given, numbers: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    is_date, codes = given.column.kind == "date", given.codes
    if codes is None:
        codes = np.empty(0) if is_date else sentinels(numbers, weights)
    if given.edges is not None:
        return given.edges, codes
    coded = np.isin(np.floor(numbers) if is_date else numbers, codes)
    amounts = ~np.isnan(numbers) & ~coded
    return candidate_edges(numbers[amounts], weights[amounts], is_date), codes


def _common_levels(
    column: Column, values: pd.Series, weights: Floats
) -> tuple[str, ...]:
    known = ~np.isnan(codes := column.encode(values))
    counts = np.bincount(codes[known].astype(np.intp), weights[known])[:_MOST_LEVELS]
    enough = np.clip(_LEVEL_SHARE * weights.sum(), FEWEST_ROWS, _LEVEL_ROWS)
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
    if inferred in DURATIONS or not all(isinstance(v, _PRINTED_ALIKE) for v in held):
        return "foreign"
    if any(getattr(v, "tzinfo", None) or getattr(v, "microsecond", 0) for v in held):
        return "foreign"
    if inferred == "boolean":
        return "flag"
    if inferred == "floating" and column.kind != "number":
        # Databases print these differently, and categories are matched by their text.
        awkward = (
            level != f"{float(level):.12f}".rstrip("0").rstrip(".")
            for level in factorized(held)[1].intersection(list(column.levels))
        )
        return "foreign" if any(awkward) else "plain"
    return "text" if inferred in ("string", "mixed", "mixed-integer") else "plain"
