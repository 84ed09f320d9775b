"""What kind each column is, and its values as numbers."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import compress, takewhile
from typing import Any, Literal

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._rounding import FEWEST_ROWS
from skactiverank._tables._source import Table
from skactiverank._tables._values import (
    AMBIGUOUS,
    DURATIONS,
    as_values,
    if_plain,
    inferred_type,
    style_of,
)
from skactiverank._tables._words import script

Kind = Literal[
    "number",
    "date",
    "category",
    "ordered",
    "words",
    "empty",
    "unique",
    "text",
    "vector",
    "hour",
    "weekday",
]
ASPECTS = ("words", "hour", "weekday")
"""The kinds that read a column for a second time."""

RARE = "\uffff"
"""The level that stands in for those of too few rows. No text holds this character."""
REMEMBERED_LEVELS = 1000
_DAY_SECONDS = 86_400

# Long enough for any code, and short enough to be exact in a Decimal's 28 digits.
_NUMBER = re.compile(r"[+-]?(\d{1,20}(\.\d{0,8})?|\.\d{1,8})")
_TRUTHS = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}


def find_levels(levels: Sequence[str], names: pd.Index) -> Ints:
    """Return each name's position among the levels, or -1.

    A name that is no level takes the one level that could have been respelled as it.
    """
    return _find(levels, map(essence, levels), names, str)


def _hashed(level: str) -> str:
    """Return what recognises a level, in any spelling, without showing it."""
    return f"{_digest(level)} {_digest(essence(level))}"


def _find(
    levels: Sequence[str],
    essences: Iterable[str],
    names: pd.Index,
    written: Callable[[str], str],
) -> Ints:
    found = pd.Index(levels).get_indexer(pd.Index(map(written, names), dtype=object))
    if (unseen := found < 0).any():
        known = pd.Series(essences, dtype=object)
        new = pd.Series([written(essence(n)) for n in names[unseen]], dtype=object)
        truths = {written(word): written(truth) for word, truth in _TRUTHS.items()}
        # "N" is a region or a grade, unless the pool has both a yes and a no.
        if set(truths.values()) <= set(known.replace(truths)):
            known, new = known.replace(truths), new.replace(truths)
        alone = known.drop_duplicates(keep=False)
        found[unseen] = np.append(alone.index, -1)[pd.Index(alone).get_indexer(new)]
    return np.asarray(found)


def essence(name: str) -> str:
    """Drop what spreadsheets and databases change: case, spaces and a number's zeros."""
    text = " ".join(unicodedata.normalize("NFC", name).split()).casefold()
    return f"{Decimal(text).normalize():f}" if _NUMBER.fullmatch(text) else text


def _digest(text: str) -> str:
    """Hash some text. Saved models depend on this, so it never changes."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


@pickled_as("Column")
@dataclass(frozen=True)
class Column:
    """How one column is read. NaN stands for missing, and for unseen categories."""

    position: int
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    """Categories, most frequent first; or in their own order, if they have one.

    In a column of numbers: the words, such as "n/a", that stand in for a number.
    A second column of the kind "words" may tell those apart. Words after `RARE` are for
    messages, and reach no model file.
    """
    convention: str = ""
    """How its text is read, if not as programs write it.

    Numbers have their decimal mark, and dates "dmy" or "mdy"; or `AGREED` if both gave
    the same in the pool. Text that fits both in different ways stays text, `AMBIGUOUS`.
    """

    @classmethod
    def learn(cls, position: int, name: str, values: pd.Series) -> "Column":
        """Decide the kind from the pool's values, and refuse unusable ones."""
        column = cls(position, name, *_how_to_read(values))
        if column.kind == "number":
            column.encode(values)
        return column

    def read(self, table: Table) -> Floats:
        """Return what `encode` makes of this column of a table."""
        return self.encode(table.column(self.position))

    def encode(self, values: pd.Series) -> Floats:
        """Return the values as floats: days for dates, and codes for categories.

        Of a text this gives only the length, and of a vector only whether it is there.
        The schema's embeddings give the rest.
        """
        if self.kind == "text":
            return script(self.convention).lengths(values)
        if self.kind == "vector":
            return np.where(values.isna(), np.nan, 0.0)
        if self.kind in ("empty", "unique"):
            return np.full(len(values), np.nan)
        if self.kind == "words":
            values = values.astype(object).where(values.isin(self.levels))
        if self.kind in ("category", "ordered", "words"):
            codes, names = factorized(values)
            known = self._find(names)
            return np.append(np.where(known < 0, np.nan, known), np.nan)[codes]
        if self.levels:
            values = values.astype(object).mask(values.isin(self.levels))
        if RARE in self.levels:  # the pool had stray words, which a model does not list
            values = values.mask(pd.to_numeric(values, errors="coerce").isna())
        kind = "number" if self.kind == "number" else "date"
        try:
            numbers = as_values(values, kind, self.convention)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"Column {self.name!r} must hold {kind}s or missing values, as "
                f"it does in the pool: {error}"
            ) from error
        refuse_infinite(self.name, numbers)
        if self.kind == "hour":
            return np.floor(np.rint(numbers * _DAY_SECONDS) % _DAY_SECONDS / 3600)
        # Day 0 was a Thursday.
        return (np.floor(numbers) + 3) % 7 if self.kind == "weekday" else numbers

    def spells(self, values: pd.Series) -> Bools:
        """Say which values are categories of the pool, spelled exactly as there."""
        codes, names = factorized(values)
        return np.append(self._as_levels(names).isin(self.levels), False)[codes]

    def without_rare(self, values: pd.Series) -> "Column":
        """Put `RARE` after the levels that enough rows hold, and forget rare categories.

        A scale given by hand keeps its thin steps, which would lose their place in the
        order. Where most steps are thin, it is a list of names and no scale.
        """
        if not self.levels:
            return self
        counts = rows_by_name(values).reindex(self.levels, fill_value=0)
        rare = counts < FEWEST_ROWS
        if rare.mean() <= (0.5 if self.kind == "ordered" else 0):
            return self
        words = counts.index[rare] if self.kind == "number" else ()
        return replace(self, levels=(*counts.index[~rare], RARE, *words))

    @property
    def common_levels(self) -> tuple[str, ...]:
        """The levels before `RARE`."""
        return tuple(takewhile(RARE.__ne__, self.levels))

    def commonest(self, values: pd.Series) -> "Column":
        """Return the column with only the categories that are common among these rows."""
        if self.kind != "category":
            return self
        counts = rows_by_name(values)[:REMEMBERED_LEVELS]
        return replace(self, levels=tuple(counts.index[counts >= FEWEST_ROWS]))

    def shortened(self) -> "Column":
        """Forget all but the most frequent categories, which keep their codes."""
        if self.kind != "category" or len(self.levels) <= REMEMBERED_LEVELS:
            return self
        return self.keeping(np.arange(len(self.levels)) < REMEMBERED_LEVELS)

    def keeping(self, kept: Bools) -> "Column":
        """Forget the other categories, except those that sway which names find these."""
        meanings = pd.Index(_TRUTHS.get(e, e) for e in map(essence, self.levels))
        needed = meanings.isin(["0", "1", *meanings[kept]])
        return replace(self, levels=tuple(compress(self.levels, needed)))

    def hidden(self) -> "Column":
        """Return a column that encodes alike, but holds no category's name."""
        if self.kind == "number" and RARE in self.levels:
            return replace(self, levels=(*self.common_levels, RARE))
        if self.kind not in ("category", "ordered"):
            return self
        levels = tuple(map(_hashed, self.levels))
        return HiddenColumn(self.position, self.name, self.kind, levels)

    def _find(self, names: pd.Index) -> Ints:
        return find_levels(self.levels, names)

    def _as_levels(self, names: pd.Index) -> pd.Index:
        return names

    def show(self, number: float, digits: int = 4) -> str:
        """Write an encoded value as the user would."""
        if np.isnan(number):
            return "missing"
        if self.kind == "date":
            moment = np.datetime64(round(number * _DAY_SECONDS), "s")
            return str(np.datetime_as_string(moment, unit="auto"))
        if self.kind != "number":
            return self.levels[int(np.ceil(number))]
        if abs(number) >= 1e6 and number % 1:  # the whole number may be some row's
            return f"{number:.1f}"
        if abs(number) >= 10**digits and abs(number) < 1e15:
            return f"{number:.0f}"
        return f"{number:.{digits}g}"


@pickled_as("HiddenColumn")
class HiddenColumn(Column):
    """A column of a saved model, whose levels are hashes of the categories."""

    def shortened(self) -> Column:
        """Return it as it is: that was done before the names were hidden."""
        return self

    def hidden(self) -> Column:
        """Return it as it is."""
        return self

    def _find(self, names: pd.Index) -> Ints:
        pairs = [both.partition(" ") for both in self.levels]
        return _find([p[0] for p in pairs], (p[2] for p in pairs), names, _digest)

    def _as_levels(self, names: pd.Index) -> pd.Index:
        return names.map(_hashed)


# With more values than this, text is probably numbers, dates or ids in disguise.
_FEW_LEVELS = 64
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
_DATES = {"date", "datetime", "datetime64", "period"}


def _how_to_read(values: pd.Series) -> tuple[Kind, tuple[str, ...], str]:
    """Return a column's kind, levels and convention."""
    if values.isna().all():
        return "empty", (), ""
    if is_named := isinstance(values.dtype, pd.CategoricalDtype):
        if values.dtype.ordered:
            steps = map(category_name, values.dtype.categories)
            return "ordered", tuple(dict.fromkeys(steps)), ""
    else:
        inferred = inferred_type(values)
        if inferred in _DATES:
            return "date", (), ""
        if inferred in _NUMBERS | DURATIONS | {"complex"}:
            return "number", (), ""
    levels = rows_by_name(values).index
    are_many = len(levels) > _FEW_LEVELS
    if len(levels) == values.count() and levels.str.isdigit().all():  # ids
        return "category", tuple(levels), ""
    if are_many and (plain := if_plain(levels)):
        return *plain, ""
    if is_named:
        return "category", tuple(levels), ""
    kind, convention = style_of(levels, are_many)
    if kind == "category":
        return kind, tuple(levels), convention
    return (
        kind,
        (),
        "" if not are_many and if_plain(levels) == (kind, ()) else convention,
    )


def rows_by_name(values: pd.Series) -> pd.Series:
    """Count each category's rows, the most first."""
    codes, names = factorized(values)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)), names)
    # Sorted by name first, so that the codes do not depend on the order of the rows.
    return counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable")


def factorized(values: pd.Series) -> tuple[Any, pd.Index]:
    """Return each row's code, -1 for missing, and the text of each code."""
    try:
        codes, uniques = pd.factorize(values)
    except (TypeError, NotImplementedError):  # lists or dicts in the cells
        codes, uniques = pd.factorize(
            values.astype(object).map(str, na_action="ignore")
        )
    return codes, pd.Index(
        [category_name(value) for value in uniques.tolist()], dtype=object
    )


def category_name(value: Any) -> str:
    """Name a category; 1, 1.0 and True agree, as one gap can turn one into another."""
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)


def refuse_infinite(name: str, numbers: Floats) -> None:
    """Raise if a column holds an infinite value."""
    if np.isinf(numbers).any():
        raise ValueError(
            f"Column {name!r} holds infinite values. Replace them with NaN, which is "
            "accepted, or with a finite number."
        )


def refuse_ambiguous(columns: Iterable[Column]) -> None:
    """Raise if a column holds dates or numbers that can be read in two ways."""
    for column in columns:
        if column.convention == AMBIGUOUS:
            raise ValueError(
                f"Column {column.name!r} holds text that can be read in two ways, as "
                "01/02/2024 and 1,234 can. Convert it first, with pandas.to_datetime and "
                "dayfirst=True or False, or to numbers. To keep it as names, use "
                '.astype("category").'
            )
