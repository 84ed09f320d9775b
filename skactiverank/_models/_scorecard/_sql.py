"""A card as one SELECT."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skactiverank._models._parts import NOTHING, TIE_DECIMALS
from skactiverank._models._scorecard._card import (
    LAST_DAY,
    MISSING,
    UNSEEN,
    Card,
    Characteristic,
)
from skactiverank._models._scorecard._dialects import Dialect, find_dialect
from skactiverank._models._scorecard._points import Scale

_TEXT_LENGTH = 255
_CODES, _CODE_DIGITS = "reason_codes", 3
# SQLite refuses an expression that is a thousand deep.
_TERMS_AT_ONCE = 100
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:\d\d.*")


class _Test(NamedTuple):
    """A row takes the slot of its column's first test that holds."""

    condition: str
    slot: int
    is_bound: bool = False
    """Whether it is one of a run of rising upper bounds."""
    unless: str | None = None
    """A further condition, under which the row gets no score at all."""

    def written(self, result: str) -> str:
        if self.unless is not None:
            result = f"CASE WHEN {self.unless} THEN NULL ELSE {result} END"
        return f"WHEN {self.condition} THEN {result}"


def select(
    card: Card,
    inputs: Sequence[str],
    table: Any,
    keep: Any,
    dialect_name: Any,
    scale: Scale,
    n_reasons: int,
    offsets: Mapping[int, float],
) -> str:
    """Return the query, for a table that holds the columns named in `inputs`.

    `offsets` has what `explain` takes from the log-odds of the column at each position.
    """
    dialect = find_dialect(dialect_name)
    source = ".".join(map(_identifier, _names("table", table, least=1)))
    kept = inputs if keep is None else _names("keep", keep, least=0)
    reasons = [f"reason_{k + 1}" for k in range(n_reasons)]
    for name in ["probability", "points", *reasons, *[_CODES] * bool(reasons)]:
        if name in map(str.lower, kept):
            raise ValueError(
                f"The result would have two columns named {name!r}. Name the others to "
                "pass on with keep=[...]."
            )
    _check_readable(card, inputs)
    tests = {part: list(_tests(part, dialect)) for part in card.characteristics}
    log_odds = _sum(card.intercept, {part: part.log_odds for part in tests}, tests)
    points = _sum(scale.base(card), {part: scale.of(part) for part in tests}, tests)
    shown = ["t.*"] if keep is None else [f"t.{_identifier(name)}" for name in kept]
    listed = [
        *shown,
        f"1 / (1 + EXP(-(\n    {log_odds}\n  ))) AS probability",
        f"(\n    {points}\n  ) AS points",
    ]
    if reasons:
        listed.append(f"{_reason_codes(tests, offsets)} AS {_CODES}")
        source = f"(\n{_query(listed, source)}\n)"
        listed = [*shown, *([] if keep is None else ["t.probability", "t.points"])]
        listed += [f"{_reason(card, k)} AS {name}" for k, name in enumerate(reasons)]
    return dialect.written(_query(listed, source))


def _query(listed: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(listed) + f"\nFROM {source} t"


def _check_readable(card: Card, inputs: Sequence[str]) -> None:
    uses = Counter(map(str.lower, inputs))
    for part in card.characteristics:
        name = part.column.name
        if uses[name.lower()] > 1:
            raise ValueError(
                f"SQL cannot tell column {name!r} from another whose name differs at most "
                "in case. Rename one, and fit again."
            )
        # Version 0.1 did not mark times of day as foreign.
        are_times = any(map(_TIME_OF_DAY.fullmatch, part.column.levels))
        if part.form == "foreign" or (part.form == "plain" and are_times):
            raise ValueError(
                f"Databases do not agree on how to read the values of {name!r}, so the SQL "
                "could give other probabilities. Fit again with it as plain numbers, text, "
                "or dates that are in UTC or have no time zone."
            )


def _sum(
    start: Any,
    added: Mapping[Characteristic, Any],
    tests: Mapping[Characteristic, list[_Test]],
) -> str:
    first = _number(start)
    if not isinstance(start, np.integer):  # or PostgreSQL would add decimals
        first = f"CAST({first} AS DOUBLE PRECISION)"
    cases = (_case(p, tests[p], list(map(_number, added[p]))) for p in tests)
    return "\n    + ".join([first, *cases])


def _reason_codes(
    tests: Mapping[Characteristic, list[_Test]], offsets: Mapping[int, float]
) -> str:
    """Join the codes of the columns that raise a row's risk, the strongest first.

    The bins are sorted here, so that a row needs no sorting and no subquery of its own.
    """
    terms = []
    for part in tests:
        position = part.column.position
        raised = part.log_odds - offsets.get(position, 0.0)
        for amount in np.unique(raised[raised > NOTHING]):
            codes = [_code(part) if same else "''" for same in raised == amount]
            place = -amount.round(TIE_DECIMALS), position
            terms.append((place, _case(part, tests[part], codes)))
    cases = [case for _, case in sorted(terms)] or ["''"]
    return " || ".join(
        "(\n    " + "\n    || ".join(cases[start : start + _TERMS_AT_ONCE]) + "\n  )"
        for start in range(0, len(cases), _TERMS_AT_ONCE)
    )


def _reason(card: Card, place: int) -> str:
    if not card.characteristics:
        return "NULL"
    code = f"SUBSTR(t.{_CODES}, {place * _CODE_DIGITS + 1}, {_CODE_DIGITS})"
    names = (
        f"WHEN {_code(p)} THEN {_text(p.column.name)}" for p in card.characteristics
    )
    return "\n    ".join([f"CASE {code}", *names]) + "\n  END"


def _code(part: Characteristic) -> str:
    return f"'{part.column.position:0{_CODE_DIGITS}}'"


def _case(part: Characteristic, tests: list[_Test], results: list[str]) -> str:
    """Give each slot its result, with only the tests that make a difference."""
    otherwise, needed = results[MISSING if part.n_bins else UNSEEN], [tests[0]]
    for test in tests[1:]:
        last = needed[-1]
        if last.is_bound and test.is_bound and results[last.slot] == results[test.slot]:
            needed.pop()
        needed.append(test)
    while (
        needed[1:] and results[needed[-1].slot] == otherwise and not needed[-1].unless
    ):
        needed.pop()
    lines = [test.written(results[test.slot]) for test in needed]
    return "\n        ".join(["CASE", *lines, f"ELSE {otherwise}"]) + "\n      END"


def _tests(part: Characteristic, dialect: Dialect) -> Iterator[_Test]:
    # Without the alias, SQLite would read the name of an absent column as text.
    value = f"t.{_identifier(part.column.name)}"
    # Longer than any level, so that no other value can be cut down to one.
    length = max([_TEXT_LENGTH, *(len(text.encode()) + 1 for text in part.spellings)])
    text = f"CAST({value} AS VARCHAR({length}))"
    yield _Test(f"{value} IS NULL", MISSING)
    yield from _level_tests(part, text, dialect)
    if part.column.kind == "date":
        yield from _date_tests(part, value, text, dialect)
    elif part.n_bins:
        yield from _number_tests(part, value, text, dialect)
    elif part.form == "plain" and part.respellings is not None:
        yield from _numbered_level_tests(part, value, text, dialect)


def _level_tests(part: Characteristic, text: str, dialect: Dialect) -> Iterator[_Test]:
    exact, levels = part.spellings, part.column.common_levels
    if (
        len(set(map(len, levels))) == 1
    ):  # PostgreSQL's cast drops a CHAR column's padding
        exact = {spelling.rstrip(" "): at for spelling, at in exact.items()} | exact
    ways = {text: exact, f"LOWER(TRIM({text}))": part.folded_spellings}
    for read, spellings in ways.items():
        for slots in [*part.level_groups(), [part.n_slots + MISSING]]:
            if texts := [
                _level(s, dialect) for s, at in spellings.items() if at in slots
            ]:
                compared = dialect.exact.format(text=read)
                yield _Test(f"{compared} IN ({', '.join(texts)})", slots[0])


def _level(text: str, dialect: Dialect) -> str:
    # What a backslash means there depends on the server's settings.
    if dialect.name == "mysql" and not (text.isprintable() and "\\" not in text):
        return f"x'{text.encode().hex()}'"
    return _text(text)


def _numbered_level_tests(
    part: Characteristic, value: str, text: str, dialect: Dialect
) -> Iterator[_Test]:
    """Find categories that were held as numbers, which a database may print as 1.00."""
    numbers = pd.to_numeric(pd.Series(part.column.levels), errors="coerce").to_numpy(
        float
    )
    if not (np.abs(numbers) < 2**53).all():
        return
    yield _Test(f"LOWER({text}) = 'nan'", MISSING)
    yield _Test(dialect.no_number.format(value=value, text=text), UNSEEN)
    for slots in part.level_groups():
        listed = ", ".join(map(_number, numbers[slots]))
        yield _Test(f"CAST({text} AS DOUBLE PRECISION) IN ({listed})", slots[0])


def _number_tests(
    part: Characteristic, value: str, text: str, dialect: Dialect
) -> Iterator[_Test]:
    if part.form == "flag" or (part.edges.size == 1 and 0 < part.edges[0] <= 1):
        slots = part.slots(pd.Series([0.0, 1.0]))
        yield _Test(f"LOWER({text}) = 'false'", slots[0])
        yield _Test(f"LOWER({text}) = 'true'", slots[1])
    # Python refuses $21,600 where the fit saw only numbers. It must not pass for missing.
    digits = dialect.has_digits if part.form != "text" else None
    no_number = dialect.no_number.format(value=value, text=text)
    yield _Test(no_number, MISSING, unless=digits and digits.format(text=text))
    if dialect.name is None and part.form == "text":
        # Such as 10-20, 5+ and 1.2.3, which have only a number's characters.
        rest = f"LTRIM(REPLACE(REPLACE(LOWER({text}), 'e-', 'e'), 'e+', 'e'), '+- ')"
        marks = " OR ".join(f"{rest} LIKE '%{mark}%'" for mark in ("-", "+", ".%."))
        yield _Test(marks, MISSING)
    # PostgreSQL casts no boolean to a number, but every type to text.
    read = "CAST({text} AS DOUBLE PRECISION)" if part.form == "flag" else dialect.number
    number = read.format(value=value, text=text)
    for code, slot in part.code_slots.items():
        yield _Test(f"{number} = {_number(code)}", slot)
    for slot, edge in enumerate(part.edges):
        yield _Test(f"{number} < {_number(edge)}", slot, is_bound=True)
    # NaN, in the databases that have it, is above every number and fails this too.
    yield _Test(f"{number} <= {_number(sys.float_info.max)}", part.n_bins - 1, True)


def _date_tests(
    part: Characteristic, value: str, text: str, dialect: Dialect
) -> Iterator[_Test]:
    def midnight(day: float) -> str:
        # SQLite has no type for dates. In this form they also compare rightly as text.
        return f"'{part.show_edge(day)}{dialect.utc_midnight * (part.form == 'utc')}'"

    if part.form == "text":
        yield _Test(f"{text} NOT LIKE '____-__-__%'", MISSING)
    else:
        yield _Test(dialect.no_date.format(text=text), MISSING)
    for day, slot in part.code_slots.items():
        until = f" AND {value} < {midnight(day + 1)}" if day < LAST_DAY else ""
        yield _Test(f"{value} >= {midnight(day)}{until}", slot)
    for slot, edge in enumerate(part.edges):
        yield _Test(f"{value} < {midnight(edge)}", slot, is_bound=True)
    yield _Test(f"{value} IS NOT NULL", part.n_bins - 1, is_bound=True)


def _names(argument: str, names: Any, least: int) -> list[str]:
    listed = list(names) if isinstance(names, list | tuple) else [names]
    if len(listed) < least or not all(
        isinstance(name, str) and name for name in listed
    ):
        raise ValueError(
            f"{argument} must be a name or a list of names; got {names!r}."
        )
    return listed


def _number(number: Any) -> str:
    """Write a float with an exponent, without which SQL takes it for a decimal."""
    if isinstance(number, np.integer):
        return str(number)
    text = repr(float(number))
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def _identifier(name: str) -> str:
    return _quoted(name, '"')


def _text(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text or (mark == '"' and not text):
        raise ValueError(
            f"SQL has no way to write {text!r}. Replace it, and fit again."
        )
    return mark + text.replace(mark, 2 * mark) + mark
