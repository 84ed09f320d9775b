"""A card as one SELECT in standard SQL."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from skactiverank._models._scorecard._card import MISSING, UNSEEN, Card, Characteristic
from skactiverank._tables._columns import RARE

_TEXT_LENGTH = 255


def select(card: Card, inputs: Sequence[str], table: Any, keep: Any) -> str:
    """Return the query, for a table that holds the columns named in `inputs`."""
    source = ".".join(map(_identifier, _names("table", table, least=1)))
    kept = inputs if keep is None else _names("keep", keep, least=0)
    if "probability" in map(str.lower, kept):
        raise ValueError(
            "The result would have two columns named 'probability'. Name the others to "
            "pass on with keep=[...]."
        )
    _check_readable(card, inputs)
    shown = ["t.*"] if keep is None else [f"t.{_identifier(name)}" for name in kept]
    total = "\n    + ".join(
        [_number(card.intercept), *map(_case, card.characteristics)]
    )
    listed = ",\n  ".join(
        [*shown, f"1 / (1 + EXP(-(\n    {total}\n  ))) AS probability"]
    )
    return f"SELECT\n  {listed}\nFROM {source} t"


def _check_readable(card: Card, inputs: Sequence[str]) -> None:
    uses = Counter(map(str.lower, inputs))
    for part in card.characteristics:
        name = part.column.name
        if uses[name.lower()] > 1:
            raise ValueError(
                f"SQL cannot tell column {name!r} from another whose name differs at most "
                "in case. Rename one, and fit again."
            )
        if part.form == "foreign":
            raise ValueError(
                f"Databases do not agree on how to read the values of {name!r}, so the SQL "
                "could give other probabilities. Fit again with it as plain numbers, text, "
                "or dates that are in UTC or have no time zone."
            )


def _case(part: Characteristic) -> str:
    # Without the alias, SQLite would read the name of an absent column as text.
    value = f"t.{_identifier(part.column.name)}"
    tests = [(f"{value} IS NULL", MISSING), *_level_tests(part, value)]
    if part.n_bins:
        # SQLite keeps an imported CSV's blanks as text, which it would take for 0.
        tests.append((f"CAST({value} AS VARCHAR({_TEXT_LENGTH})) = ''", MISSING))
        tests += (_date_tests if part.column.kind == "date" else _number_tests)(
            part, value
        )
    lines = [f"WHEN {test} THEN {_number(part.log_odds[slot])}" for test, slot in tests]
    lines.append(f"ELSE {_number(part.log_odds[MISSING if part.n_bins else UNSEEN])}")
    return "\n        ".join(["CASE", *lines]) + "\n      END"


def _level_tests(part: Characteristic, value: str) -> Iterator[tuple[str, int]]:
    # Longer than any level, so that no other value can be cut down to one.
    length = max([_TEXT_LENGTH, *(len(text.encode()) + 1 for text in part.spellings)])
    written = f"CAST({value} AS VARCHAR({length}))"
    ways = {written: part.spellings, f"LOWER(TRIM({written}))": part.folded_spellings}
    for read, spellings in ways.items():
        for slots in [*part.level_groups(), [part.n_slots + MISSING]]:
            if texts := [_text(text) for text, at in spellings.items() if at in slots]:
                yield f"{read} IN ({', '.join(texts)})", slots[0]


def _number_tests(part: Characteristic, value: str) -> Iterator[tuple[str, int]]:
    if part.form == "text":
        yield f"LOWER(CAST({value} AS VARCHAR({_TEXT_LENGTH}))) LIKE '%nan%'", MISSING
    if RARE in part.column.levels:  # stray words, which the card does not list
        text = f"CAST({value} AS VARCHAR({_TEXT_LENGTH}))"
        yield f"LTRIM({text}, '0123456789+-.eE ') <> ''", MISSING
        yield f"LTRIM({text}, '+-.eE ') = ''", MISSING
    number = (
        f"CAST({value} AS {'INTEGER' if part.form == 'flag' else 'DOUBLE PRECISION'})"
    )
    for code, slot in part.code_slots.items():
        yield f"{number} = {_number(code)}", slot
    for slot, edge in enumerate(part.edges):
        yield f"{number} < {_number(edge)}", slot
    # NaN, in the databases that have it, is above every number and fails this too.
    yield f"{number} <= {_number(sys.float_info.max)}", part.n_bins - 1


def _date_tests(part: Characteristic, value: str) -> Iterator[tuple[str, int]]:
    if part.form == "text":
        yield (
            f"CAST({value} AS VARCHAR({_TEXT_LENGTH})) NOT LIKE '____-__-__%'",
            MISSING,
        )
    # SQLite has no type for dates. In this form they also compare rightly as text.
    time = " 00:00:00+00:00" if part.form == "utc" else ""
    for slot, edge in enumerate(part.edges):
        yield f"{value} < '{part.show_edge(edge)}{time}'", slot
    yield f"{value} IS NOT NULL", part.n_bins - 1


def _names(argument: str, names: Any, least: int) -> list[str]:
    listed = list(names) if isinstance(names, list | tuple) else [names]
    if len(listed) < least or not all(
        isinstance(name, str) and name for name in listed
    ):
        raise ValueError(
            f"{argument} must be a name or a list of names; got {names!r}."
        )
    return listed


def _number(number: float) -> str:
    """Write a float with an exponent, without which SQL takes it for a decimal."""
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
