"""A fitted scorecard as plain data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase
from typing import Literal, Self

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._columns import Column, essence, factorized, find_levels
from skactiverank._tables._rounding import FEWEST_ROWS, as_typed, in_single
from skactiverank._tables._source import Table

Form = Literal["plain", "flag", "text", "utc", "foreign"]
"""How a column's values were held. Databases hold "foreign" ones each in their own way."""

UNSEEN, MISSING = -2, -1
LAST_DAY = float(np.datetime64("9999-12-31").astype(np.int64))
_WHOLE = re.compile(r"-?\d+")
_TRUTHS = {"0": "false", "1": "true"}
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


@pickled_as("Characteristic")
@dataclass(frozen=True, eq=False)
class Characteristic:
    """A column's slots: its bins, levels and codes, then `UNSEEN` and `MISSING`.

    Attributes
    ----------
    column : Column
        Its levels are only those with a slot of their own.
    form : str
    edges : ndarray of shape (n_bins - 1,)
        Rising. A value on an edge is in the bin above. Empty for categories.
    log_odds, shares : ndarray of shape (n_slots,)
        What each slot adds, which is 0 on average, and the share of the rows in it.
    codes : tuple of float
        Numbers or days that stand for no amount, and so are outside the bins.
    respellings : tuple of str or None
        Other spellings of the levels that the fit saw. With None, levels match exactly.
    by_hand : bool
        Whether the user gave its edges or groups, which are then never merged.
    group_sizes : tuple of int
        The user's groups, as runs of the levels.
    n_special : int
        So many of the last levels have a bin each, outside any order.
    counts : ndarray of shape (3, n_slots) or None
        Each slot's rows, labels and events. The last two are sums of weights. Cards of
        version 0.1 have none.
    """

    column: Column
    form: Form
    edges: Floats
    log_odds: Floats
    shares: Floats
    codes: tuple[float, ...] = ()
    respellings: tuple[str, ...] | None = None
    by_hand: bool = False
    group_sizes: tuple[int, ...] = ()
    n_special: int = 0
    counts: Floats | None = None

    @property
    def n_bins(self) -> int:
        """The number of ranges; none for categories."""
        return self.edges.size + 1 if self.column.kind in ("number", "date") else 0

    @property
    def n_ordered(self) -> int:
        """So many of the first slots have an order."""
        if self.column.kind == "ordered":
            return len(self.column.levels) - self.n_special
        return self.n_bins

    @property
    def n_slots(self) -> int:
        """The number of values that it can add."""
        return self.n_bins + len(self.column.levels) + len(self.codes) + 2

    @cached_property
    def spellings(self) -> dict[str, int]:
        """The slot of each text that SQL looks for as it is.

        The codes 1, 1.0 and true are the same, since one gap can turn one into another.
        """
        levels = self.column.levels
        slots = {level: self.n_bins + at for at, level in enumerate(levels)}
        for level in filter(_WHOLE.fullmatch, () if self.n_bins else levels):
            slots.setdefault(f"{level}.0", slots[level])
            slots.setdefault("nan", self.n_slots + MISSING)
            if set(levels) <= set(_TRUTHS):
                slots[_TRUTHS[level]] = slots[level]
        if self.respellings is None:
            return slots
        typed = [essence(level) for level in levels] + list(_TRUTHS)
        typed = [text for text in typed if _WHOLE.fullmatch(text)]
        others = [*self.respellings, *typed, *(f"{text}.0" for text in typed)]
        return self._found(others) | slots

    @property
    def folded_spellings(self) -> dict[str, int]:
        """The slot of each text that SQL looks for in lower case, without padding."""
        if self.respellings is None:
            return {}
        texts = [text.strip(" ") for text in [*self.spellings, *_TRUTHS.values()]]
        # SQLite lowers only ASCII, and others all letters.
        lowered = [*map(str.lower, texts), *(t.translate(_ASCII_LOWER) for t in texts)]
        rivals = pd.Index(map(essence, self.column.levels))
        in_doubt = set(rivals[rivals.duplicated()])
        return self._found([text for text in lowered if essence(text) not in in_doubt])

    def _found(self, texts: list[str]) -> dict[str, int]:
        places = find_levels(self.column.levels, pd.Index(texts, dtype=object)).tolist()
        return {text: at for text, at in zip(texts, places, strict=True) if at >= 0}

    @property
    def code_slots(self) -> dict[float, int]:
        """The slot of each code, in either precision."""
        codes, first = np.array(self.codes), self.n_bins + len(self.column.levels)
        both = [*enumerate(in_single(codes), first), *enumerate(codes, first)]
        return {float(code): slot for slot, code in both if np.isfinite(code)}

    def slots(self, values: pd.Series) -> Ints:
        """Return each value's slot, from 0."""
        if not self.n_bins:
            return self._by_name(values, UNSEEN)
        numbers = self.column.encode(values)
        slots = np.searchsorted(self.edges, numbers, side="right")
        if self.column.kind == "date":
            numbers = np.minimum(np.floor(numbers), LAST_DAY)
        for code, slot in self.code_slots.items() if self.codes else ():
            slots[numbers == code] = slot
        gaps = np.isnan(numbers)
        slots[gaps] = (
            self._by_name(values[gaps], MISSING)
            if self.column.levels
            else self.n_slots + MISSING
        )
        return slots

    def _by_name(self, values: pd.Series, otherwise: int) -> Ints:
        codes, names = factorized(values)
        slots = self.spellings
        if self.respellings is not None and (
            new := [n for n in names if n not in slots]
        ):
            slots = slots | self._found(new)
        found = [slots.get(name, otherwise) for name in names]
        return np.array([*found, MISSING])[codes] % self.n_slots

    def without_idle_edges(self) -> Self:
        """Join the neighbouring bins that add the same."""
        if not self.n_bins or self.by_hand:
            return self
        assert self.counts is not None
        kept = np.flatnonzero(np.diff(self.log_odds[: self.n_bins]))
        firsts = np.r_[0, kept + 1, self.n_bins : self.n_slots]
        return replace(
            self,
            edges=self.edges[kept],
            log_odds=self.log_odds[firsts],
            shares=np.add.reduceat(self.shares, firsts),
            counts=np.add.reduceat(self.counts, firsts, axis=1),
        )

    def level_groups(self) -> list[list[int]]:
        """Return the levels' slots, in the user's groups or else by what they add."""
        end = self.n_bins + len(self.column.common_levels) - self.n_special
        special = [[slot] for slot in range(end, end + self.n_special)]
        if self.group_sizes:
            runs = np.split(np.arange(end), np.cumsum(self.group_sizes)[:-1])
            return [run.tolist() for run in runs] + special
        groups: dict[float, list[int]] = {}
        for slot in range(self.n_bins, end):
            groups.setdefault(self.log_odds[slot], []).append(slot)
        order = groups if self.column.kind == "ordered" else sorted(groups)
        return [groups[value] for value in order] + special

    def bins(self) -> Iterator[tuple[str, list[int]]]:
        """Yield each bin's description and its slots."""
        for slot in range(self.n_bins):
            yield self._range(slot), [slot]
        for slots in self.level_groups():
            levels = (self.column.levels[slot - self.n_bins] for slot in slots)
            yield ", ".join(map(repr, levels)), slots
        for slot, code in enumerate(self.codes, self.n_bins + len(self.column.levels)):
            yield f"= {self.show_edge(code)}", [slot]
        if not self.n_bins:
            yield "any other" if self.by_hand else "rare or unseen", [UNSEEN]
        yield "missing", [MISSING]

    def _range(self, slot: int) -> str:
        if not self.edges.size:
            return "any value"
        if self.form == "flag":
            return str(bool(slot))
        ends = [self.show_edge(e) for e in self.edges[max(slot - 1, 0) : slot + 1]]
        if len(ends) == 2:
            return f"[{ends[0]}, {ends[1]})"
        return f">= {ends[0]}" if slot else f"< {ends[0]}"

    def shareable(self) -> Self:
        """Return it with counts by bin alone, and with none that tell of a few rows."""
        if self.counts is None:
            return self
        counts, shares = np.zeros_like(self.counts), np.zeros_like(self.shares)
        for _, slots in self.bins():
            counts[:, slots[0]] = self.counts[:, slots].sum(axis=1)
            shares[slots[0]] = self.shares[slots].sum()
        labelled = np.flatnonzero(counts[1] > 0)
        labelled = labelled[np.argsort(counts[0, labelled], kind="stable")]
        rows = counts[0, labelled]
        if n_thin := np.sum(rows < FEWEST_ROWS):
            # The totals would give the thin bins back, unless enough rows go with them.
            n_enough = np.searchsorted(np.cumsum(rows), FEWEST_ROWS) + 1
            withheld = labelled[: max(n_thin, n_enough)]
            counts[:, withheld] = np.nan
            shares[withheld] = shares[withheld].round(3)  # or it would tell a weight
        return replace(self, counts=counts, shares=shares)

    def show_edge(self, edge: float) -> str:
        """Write an edge in full."""
        if self.column.kind == "date":
            return str(np.datetime64(int(edge), "D"))
        return repr(as_typed(np.array([edge])).item()).removesuffix(".0")


@pickled_as("Card")
@dataclass(frozen=True, eq=False)
class Card:
    """The log-odds of the event: an intercept, plus a look-up for each column in use."""

    intercept: float
    characteristics: tuple[Characteristic, ...]
    totals: Floats | None = None
    """The labels and the events that it was fitted on, as in `counts`."""

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds, the same to the last bit whatever the other rows."""
        total = np.full(table.n_rows, self.intercept)
        for part in self.characteristics:
            total += _added_by(part, table)
        return total

    def contributions(self, table: Table) -> Floats:
        """Return what each column adds to the intercept, shape (n_rows, n_columns)."""
        added = np.zeros((table.n_rows, table.n_columns))
        for part in self.characteristics:
            added[:, part.column.position] = _added_by(part, table)
        return added

    def rescaled(self, shift: float, scale: float) -> Self:
        """Return the card whose log-odds are `shift + scale *` this one's."""
        parts = (replace(c, log_odds=scale * c.log_odds) for c in self.characteristics)
        intercept = float(shift + scale * self.intercept)
        return replace(self, intercept=intercept, characteristics=tuple(parts))


def _added_by(part: Characteristic, table: Table) -> Floats:
    return part.log_odds[part.slots(table.column(part.column.position))]
