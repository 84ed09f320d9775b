"""A fitted scorecard as plain data, and as a table of points."""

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
from skactiverank._tables._rounding import as_typed, in_single
from skactiverank._tables._source import Table

Form = Literal["plain", "flag", "text", "utc", "foreign"]
"""How a column's values were held. Databases hold "foreign" ones each in their own way."""

UNSEEN, MISSING = -2, -1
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
        Numbers that stand for no amount, and so are outside the bins.
    respellings : tuple of str or None
        Other spellings of the levels that the fit saw. With None, levels match exactly.
    """

    column: Column
    form: Form
    edges: Floats
    log_odds: Floats
    shares: Floats
    codes: tuple[float, ...] = ()
    respellings: tuple[str, ...] | None = None

    @property
    def n_bins(self) -> int:
        """The number of ranges; none for categories."""
        return self.edges.size + 1 if self.column.kind in ("number", "date") else 0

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
        if not self.n_bins:
            return self
        kept = np.flatnonzero(np.diff(self.log_odds[: self.n_bins]))
        firsts = np.r_[0, kept + 1, self.n_bins : self.n_slots]
        return replace(
            self,
            edges=self.edges[kept],
            log_odds=self.log_odds[firsts],
            shares=np.add.reduceat(self.shares, firsts),
        )

    def level_groups(self) -> list[list[int]]:
        """Return the slots of the levels, with those that add the same together."""
        groups: dict[float, list[int]] = {}
        for slot in range(self.n_bins, self.n_bins + len(self.column.common_levels)):
            groups.setdefault(self.log_odds[slot], []).append(slot)
        if self.column.kind == "ordered":
            return list(groups.values())
        return [groups[value] for value in sorted(groups)]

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
        return type(self)(float(shift + scale * self.intercept), tuple(parts))


def _added_by(part: Characteristic, table: Table) -> Floats:
    return part.log_odds[part.slots(table.column(part.column.position))]


def points_table(
    card: Card, pdo: float, base_points: float, base_odds: float
) -> pd.DataFrame:
    """Return a row for the base, and one for each bin of each column in use."""
    factor = pdo / np.log(2)
    base = base_points - factor * (np.log(base_odds) + card.intercept)
    rows = [("(base)", "every row", 1.0, base)]
    for part in card.characteristics:
        rows += [
            (
                part.column.name,
                name,
                part.shares[slots].sum(),
                0 - factor * part.log_odds[slots[0]],
            )
            for name, slots in _bins(part)
        ]
    return pd.DataFrame(rows, columns=["column", "bin", "share", "points"])


def _bins(part: Characteristic) -> Iterator[tuple[str, list[int]]]:
    """Yield each bin's description and its slots."""
    for slot in range(part.n_bins):
        yield _range(part, slot), [slot]
    for slots in part.level_groups():
        levels = (part.column.levels[slot - part.n_bins] for slot in slots)
        yield ", ".join(map(repr, levels)), slots
    for slot, code in enumerate(part.codes, part.n_bins + len(part.column.levels)):
        yield f"= {part.show_edge(code)}", [slot]
    if not part.n_bins:
        yield "rare or unseen", [UNSEEN]
    yield "missing", [MISSING]


def _range(part: Characteristic, slot: int) -> str:
    edges = [part.show_edge(edge) for edge in part.edges]
    if not edges:
        return "any value"
    if part.form == "flag":
        return str(bool(slot))
    if slot == 0:
        return f"< {edges[0]}"
    return (
        f">= {edges[-1]}"
        if slot == len(edges)
        else f"[{edges[slot - 1]}, {edges[slot]})"
    )
