"""What the modeller asks of a card, checked against the table's columns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from skactiverank._base._arguments import check_optional_count, is_number
from skactiverank._base._arrays import Floats
from skactiverank._tables._columns import Column, category_name, find_levels
from skactiverank._tables._rounding import as_typed, for_both_precisions
from skactiverank._tables._source import Table
from skactiverank._tables._values import inferred_type

_UNORDERED = {
    "category": "categories that have no order. Turn it into numbers or an ordered "
    "pandas.Categorical",
    "unique": "a different text in nearly every row. Turn it into numbers",
    "text": "free text. Turn it into numbers",
    "vector": "lists of numbers. Give each number a column",
}
_EXAMPLES = {
    "special_values": "{'bureau_score': [-9999, -8888]}",
    "bins": "{'age': [25, 40], 'housing': [['own'], ['rent', 'other']]}",
}
# Fitting is cubic in the number of bins.
_MOST_BINS = 100


@dataclass(frozen=True, eq=False)
class Given:
    """One column, as its special values and bins make it."""

    column: Column
    edges: Floats | None = None
    groups: tuple[tuple[str, ...], ...] = ()
    codes: Floats | None = None
    """Special numbers or days. With None, the fit looks for them."""
    words: tuple[str, ...] = ()
    """Special categories, or special words among numbers."""

    @property
    def by_hand(self) -> bool:
        """Whether the bins are the user's."""
        return self.edges is not None or bool(self.groups)


@dataclass(frozen=True, eq=False)
class Settings:
    """A scorecard's parameters, as plain values by the position of their column."""

    signs: dict[int, int]
    special_values: dict[int, list[Any]]
    bins: dict[int, list[Any]]
    max_columns: int | None

    @classmethod
    def read(cls, scorecard: Any, table: Table) -> Self:
        """Refuse what has the wrong form, or names no column."""
        return cls(
            _signs(scorecard.monotonic_cst, table),
            _by_column("special_values", scorecard.special_values, table),
            _by_column("bins", scorecard.bins, table),
            check_optional_count("max_columns", scorecard.max_columns),
        )

    def mentions(self, column: Column) -> bool:
        """Say whether a column has special values or bins."""
        return column.position in self.special_values or column.position in self.bins

    def given(self, column: Column, table: Table) -> Given:
        """Apply them to a column, and refuse those that do not fit what it holds."""
        sign, given = self.signs.get(column.position), Given(column)
        if self.mentions(column):
            special = self.special_values.get(column.position)
            bins, values = self.bins.get(column.position), table.column(column.position)
            given = _given(column, values, special, bins, bool(sign))
        if sign and given.column.kind in _UNORDERED:
            cause = (
                "numbers that bins puts in groups, which have no order. Give it edges"
                if column.kind == "number"
                else _UNORDERED[given.column.kind]
            )
            raise ValueError(
                f"The risk cannot be made to rise or fall with {column.name!r}: it holds "
                f"{cause}, or leave it unconstrained."
            )
        return given


def as_plain(setting: Any) -> Any:
    """Return a parameter with the same meaning, in the types that JSON has."""
    if isinstance(setting, Mapping | pd.Series):
        return {_plain(key): _plain(value) for key, value in setting.items()}
    return _plain(setting)


def _plain(value: Any) -> Any:
    if is_list_like(value):
        is_set = isinstance(value, set | frozenset)
        return [_plain(v) for v in (sorted(value, key=str) if is_set else value)]
    if pd.isna(value):
        return None
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    return value if isinstance(value, str | int | float) else str(value)


def _signs(monotonic_cst: Any, table: Table) -> dict[int, int]:
    """Return 1 or -1 for the position of each constrained column."""
    signs: dict[int, int] = {}
    for key, position, sign in _entries(monotonic_cst, table):
        if not is_number(sign) or sign not in (1, 0, -1):
            raise ValueError(
                f"monotonic_cst gives {sign!r} for {key!r}. Use 1 if the risk may only "
                "rise with the column, -1 if it may only fall, and 0 to leave it free."
            )
        if signs.setdefault(position, int(float(sign))) != sign:
            raise ValueError(
                f"Two directions are given for {table.name(position)!r}. Keep one."
            )
    return {position: sign for position, sign in signs.items() if sign}


def _entries(monotonic_cst: Any, table: Table) -> list[tuple[Any, int, Any]]:
    """Return each constraint's column as given, its position, and its sign."""
    if monotonic_cst is None:
        return []
    if isinstance(monotonic_cst, Mapping | pd.Series):
        return [
            (key, _position("monotonic_cst", key, table), sign)
            for key, sign in monotonic_cst.items()
        ]
    listed = isinstance(monotonic_cst, list | tuple | np.ndarray)
    if not listed or np.array(monotonic_cst, dtype=object).shape != (table.n_columns,):
        raise ValueError(
            "monotonic_cst must be a dict such as {'debt': 1, 'income': -1}, or hold "
            f"1, 0 or -1 for each of the {table.n_columns} columns of X; got "
            f"{monotonic_cst!r}."
        )
    return [(table.name(j), j, sign) for j, sign in enumerate(monotonic_cst)]


def _position(argument: str, key: Any, table: Table) -> int:
    names = [table.name(j) for j in range(table.n_columns)]
    if not isinstance(key, str):
        return table.position(key, f"Each key of {argument}")
    if key in names:
        return names.index(key)
    # JSON, in which a campaign keeps its settings, turns the key 2 into "2".
    if key.removeprefix("-").isdecimal():
        return _position(argument, int(key), table)
    close = get_close_matches(key.lower(), [name.lower() for name in names], 1)
    meant = [name for name in names if name.lower() in close]
    hint = f"Did you mean {meant[0]!r}?" if meant else f"Its first are {names[:10]}."
    start = (
        "The risk cannot be made to rise or fall with"
        if argument == "monotonic_cst"
        else f"{argument} names"
    )
    raise ValueError(f"{start} {key!r}, which is not one of the columns of X. {hint}")


def _by_column(argument: str, setting: Any, table: Table) -> dict[int, list[Any]]:
    if setting is None:
        return {}
    if not isinstance(setting, Mapping | pd.Series):
        raise ValueError(
            f"{argument} must be a dict by column, such as {_EXAMPLES[argument]}; got "
            f"{setting!r}."
        )
    found: dict[int, list[Any]] = {}
    for key, given in setting.items():
        position, values = _position(argument, key, table), _plain(given)
        if argument == "special_values" and not isinstance(values, list):
            values = [values]
        problem = None
        if argument == "bins" and isinstance(values, list):
            # The ends that pandas.cut wants say nothing.
            values = values[values[:1] == [-math.inf] :]
            values = values[: len(values) - (values[-1:] == [math.inf])]
        if position in found:
            problem = "is given twice. Keep one"
        elif (
            isinstance(given, Mapping)
            or not isinstance(values, list)
            or any(isinstance(v, list) for v in _flat(values, argument == "bins"))
        ):
            problem = f"must be a list, as in {_EXAMPLES[argument]}; got {given!r}"
        elif None in _flat(values):
            problem = "lists a missing value. Leave it out: those have a bin already"
        elif math.inf in _flat(values) or -math.inf in _flat(values):
            problem = "lists an infinite value, which X cannot hold. Leave it out"
        elif len(values) >= _MOST_BINS:
            problem = f"has {len(values):,} entries. Give fewer than {_MOST_BINS}"
        if problem:
            raise ValueError(f"{argument} for {table.name(position)!r} {problem}.")
        found[position] = values
    return found


def _flat(values: list[Any], groups: bool = True) -> Iterator[Any]:
    for value in values:
        yield from value if groups and isinstance(value, list) else [value]


def _given(
    column: Column,
    values: pd.Series,
    special: list[Any] | None,
    bins: list[Any] | None,
    constrained: bool,
) -> Given:
    name, kind = column.name, column.kind
    if kind in ("text", "vector") or (kind == "unique" and not bins):
        raise ValueError(
            f"Column {name!r} can have no bins or special values: it holds "
            f"{_UNORDERED[kind]}, or leave it out of both."
        )
    if bins and any(isinstance(entry, list) for entry in bins):
        if kind == "date":
            raise ValueError(
                f"bins gives groups for {name!r}, which holds dates. Give edges, such as "
                "['2024-01-01', '2025-01-01']."
            )
        return _in_groups(column, values, special or [], bins, constrained)
    if kind not in ("number", "date"):
        if bins is None:
            return Given(column, words=_names(column, special or []))
        column = _read_as_numbers(column, values, special or [], bins)
    words = [v for v in special or () if kind != "date" and _is_word(v)]
    codes = _numbers(
        "special_values", column, [v for v in special or () if v not in words]
    )
    if bins is None:
        return Given(
            column, None, (), np.unique(as_typed(codes)), _names(column, words)
        )
    if inferred_type(values) == "boolean":
        raise ValueError(
            f"Column {name!r} holds booleans, which have two bins already. Leave it out "
            "of bins."
        )
    edges = for_both_precisions(_numbers("bins", column, bins))
    if (np.diff(edges) <= 0).any():
        raise ValueError(
            f"bins for {name!r} must be edges that rise, with none twice; got {bins}."
        )
    return Given(column, edges, (), np.unique(as_typed(codes)), _names(column, words))


def _read_as_numbers(
    column: Column, values: pd.Series, special: list[Any], edges: list[Any]
) -> Column:
    """Take edges to mean that a column of few distinct texts holds numbers."""
    words = tuple(dict.fromkeys(filter(_is_word, special)))
    numbers = Column(column.position, column.name, "number", words)
    if edges and not any(map(_is_word, edges)):
        with suppress(ValueError):
            numbers.encode(values)
            return numbers
    raise ValueError(
        f"bins gives edges for {column.name!r}, which holds categories. Give a list for "
        "each group, such as [['own'], ['rent', 'other']]. If it holds numbers and a few "
        "words, list the words in special_values."
    )


def _is_word(value: Any) -> bool:
    try:
        return not math.isfinite(float(value))
    except ValueError:
        return True


def _numbers(argument: str, column: Column, listed: list[Any]) -> Floats:
    """Read edges or codes as numbers, or as days."""
    if column.kind == "number":
        if not any(map(_is_word, listed)):
            return np.array(listed, dtype=float)
        wanted = "numbers, as the column holds, or groups such as [[1, 2], [3]]"
    else:
        wanted = "days, such as '2024-01-01', since dates are cut at midnight UTC"
        if all(isinstance(day, str) for day in listed):
            with suppress(ValueError):
                days = replace(column, convention="").encode(
                    pd.Series(listed, dtype=object)
                )
                if not (days % 1).any():
                    return days
    raise ValueError(f"{argument} for {column.name!r} must be {wanted}; got {listed}.")


def _names(column: Column, listed: Sequence[Any]) -> tuple[str, ...]:
    """Return distinct categories, spelled as the column has them."""
    names, levels = list(map(category_name, listed)), column.common_levels
    if column.kind != "number" and names:
        found = find_levels(levels, pd.Index(names, dtype=object))
        names = [
            n if at < 0 else levels[at] for n, at in zip(names, found, strict=True)
        ]
    return tuple(dict.fromkeys(names))


def _in_groups(
    column: Column,
    values: pd.Series,
    special: list[Any],
    bins: list[Any],
    constrained: bool,
) -> Given:
    name = column.name
    if column.kind == "ordered":  # with its thin steps, which the user may well list
        column = Column.learn(column.position, name, values)
    words = _names(column, special)
    groups = [_names(column, list(_flat([group]))) for group in bins]
    if not all(groups):
        raise ValueError(f"bins for {name!r} has an empty group. Leave it out.")
    listed = pd.Index([*(level for group in groups for level in group), *words])
    if listed.has_duplicates:
        raise ValueError(
            f"{listed[listed.duplicated()][0]!r} of column {name!r} is in two bins. List "
            "it once, in one group or in special_values."
        )
    if column.kind == "ordered":
        scale = [step for step in column.levels if step not in words]
        home = {level: group for group in groups for level in group}
        runs = tuple(dict.fromkeys(home[step] for step in scale if step in home))
        steps = [tuple(step for step in scale if step in run) for run in runs]
        if len(home) == len(scale) and [s for run in steps for s in run] == scale:
            return Given(column, groups=tuple(steps), words=words)
        if constrained:
            raise ValueError(
                f"The risk cannot be made to rise or fall with {name!r}: its groups are "
                f"not runs of neighbours that cover its order, {scale}. Regroup it, list "
                "steps outside the order in special_values, or leave it unconstrained."
            )
    unordered = Column(column.position, name, "category")
    return Given(unordered, groups=tuple(groups), words=words)
