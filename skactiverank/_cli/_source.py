"""A user's table split into ids, known labels and the columns to score on."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._campaign import Sheet
from skactiverank._files import (
    Conventions,
    FileError,
    LoadedTable,
    ReadOptions,
    find_column,
    parse_answer,
    read_table,
)
from skactiverank._table._columns import category_name

LABEL = "label"
RANKING_COLUMNS = ("score", "probability", "rank", "cell")
_OPPOSITES = {"1": "0", "0": "1", "yes": "no", "true": "false"}


@dataclass(frozen=True)
class Labels:
    """A label column read as the campaign's two values, with None for a blank."""

    event: Any
    other: Any
    values: np.ndarray | None


def read_with_ids(
    path: Path,
    options: ReadOptions,
    id_name: str | None,
    drop: list[str] | None,
    conventions: Conventions | None = None,
    group_name: str | None = None,
) -> tuple[LoadedTable, str | None]:
    """Read a table, keeping its id column as exact text. By default that is `id`."""
    table = read_table(
        path,
        options,
        text_columns=[id_name or "id", *filter(None, [group_name])],
        conventions=conventions,
    )
    present, dropped = (
        any(_same("id", n) for n in names) for names in (table.frame, drop or ())
    )
    if id_name is None and (dropped or not present):
        return table, None
    return table, find_column(table.frame, id_name or "id")


def read_ids(table: LoadedTable, column: str) -> pd.Series:
    """Return a column of ids, or name the first line whose id is blank or repeated."""
    ids = table.frame[column]
    if (wrong := np.flatnonzero(ids.isna() | ids.duplicated())).size:
        value = ids.iloc[wrong[0]]
        problem = "has no id" if pd.isna(value) else f"repeats the id {value!r}"
        raise FileError(
            f"{table.path}, line {table.lines[wrong[0]]} {problem} in column {column!r}. "
            "Each row needs its own. Mend the file, or start with another column as --id."
        )
    return ids


def read_groups(table: LoadedTable, column: str) -> pd.Series:
    """Return a column of groups, or name the first line that has none."""
    for row in np.flatnonzero(table.frame[column].isna())[:1]:
        raise FileError(
            f"{table.path}, line {table.lines[row]} has no group in column {column!r}. "
            "Give such a row a group of its own."
        )
    return table.frame[column]


def read_labels(
    table: LoadedTable, column: str | None, positive: str | None, negative: str | None
) -> Labels:
    """Settle the two labels, and read the column of known ones if there is one."""
    event = 1 if positive is None else _typed(positive)
    if column is None:
        return Labels(event, _other(event, negative, []), None)
    codes, distinct = pd.factorize(table.frame[column])
    words = [category_name(value) for value in distinct.tolist()]
    other, parsed = _other(event, negative, words), []
    for code, word in enumerate(words):
        try:
            parsed.append(parse_answer(word, event, other))
        except FileError as error:
            line = table.lines[np.argmax(codes == code)]
            raise FileError(
                f"Column {column!r}, line {line}: {error} Say which label is the "
                "event with --positive."
            ) from None
    return Labels(event, other, np.array([*parsed, None], dtype=object)[codes])


def feature_columns(
    frame: pd.DataFrame, drop: list[str] | None, *roles: str | None
) -> list[str]:
    """Return the columns left once the dropped ones and those with a role are gone."""
    gone = {*(find_column(frame, name) for name in drop or ()), *roles}
    features = [name for name in frame if name not in gone]
    if not features:
        raise FileError("No column is left to score on. Drop fewer columns.")
    return features


def sheet_for(
    table: LoadedTable,
    id_column: str | None,
    features: list[str],
    group_column: str | None,
    label_column: str | None,
    cost_column: str | None,
) -> Sheet:
    """Keep the columns that are shown with each question but not scored."""
    frame, id_name = table.frame, id_column or "id"
    shown = [
        n for n in frame if n not in (id_name, label_column) and not is_label_name(n)
    ]
    extra = [name for name in shown if name not in features]
    if id_column is None and "id" in frame:
        # Kept, so that `append` and `--from` do not take a dropped column for the ids.
        extra.append("id")
    roles = group_column, label_column, cost_column
    return Sheet(id_name, shown, frame[extra], table.conventions, *roles)


def refuse_outcomes_as_features(
    frame: pd.DataFrame, features: list[str], path: Path
) -> None:
    """Refuse columns that hold the answer, or an earlier ranking of these rows."""
    if set(RANKING_COLUMNS) <= set(frame) and set(RANKING_COLUMNS) & set(features):
        raise FileError(
            f"{path} is a ranking that `rank` wrote, so a campaign would learn from its "
            "score, rank and cell. To use its labels, give init the original table and "
            "add --from with the earlier campaign."
        )
    for name in filter(is_label_name, features):
        raise FileError(
            f"{path} has a column named {name!r}. If it holds outcomes that you already "
            f"know, add --label {name}. To leave it out, add --drop {name}."
        )


def is_label_name(name: str) -> bool:
    """Say whether a column would be taken for the answer column."""
    return _same(name, LABEL)


def _same(first: str, second: str) -> bool:
    return first.strip().casefold() == second.strip().casefold()


def _typed(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?(0|[1-9]\d*)", text.strip()) else text.strip()


def _other(event: int | str, negative: str | None, words: list[str]) -> int | str:
    """Return the label that is not the event: as given, as seen, or as usual."""
    name = str(event).casefold()
    rest = {word.strip().casefold(): word for word in words}
    if negative is None and rest.pop(name, "") and len(rest) == 1:
        (negative,) = rest.values()
    negative = negative or _OPPOSITES.get(name)
    if negative is None and words:
        raise FileError(
            f"The column must hold {event!r} and one other label; it holds "
            f"{', '.join(map(repr, words[:5]))}."
        )
    if negative is None:
        raise FileError(f"Give --negative too: the label that is not {event!r}.")
    other = _typed(negative)
    if isinstance(other, str) != isinstance(event, str):
        raise FileError(
            f"The labels {event!r} and {other!r} must both be words or both be numbers. "
            "Give them with --positive and --negative."
        )
    if len({name, str(other).casefold(), "skip"}) < 3:
        raise FileError("The two labels must differ, and neither may be skip.")
    return other
