"""What the commands are given: shared options, and a table with its ids and labels."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import Argument, Option

from skactiverank._base._arrays import Floats
from skactiverank._campaign import CampaignView, is_campaign_file
from skactiverank._cli._terminal import say
from skactiverank._models._container import is_model_file
from skactiverank._tables._columns import Column, category_name
from skactiverank._tables._files._answers import parse_answer
from skactiverank._tables._files._columns import EXAMPLES
from skactiverank._tables._files._conventions import Conventions
from skactiverank._tables._files._errors import FileError, listed
from skactiverank._tables._files._options import ReadOptions, find_column, matches
from skactiverank._tables._files._read import LoadedTable, read_table

Command = Callable[..., None]
_READING = {
    "separator": "The character between fields.",
    "decimal": "The decimal mark: . or ,",
    "encoding": "Such as utf-8 or cp1252.",
    "header": "The header's line; 0 if there is none.",
    "sheet": "The workbook's sheet.",
    "dates": "The order in dates: dmy or mdy.",
}

CampaignPath = Annotated[Path, Argument(metavar="CAMPAIGN", help="The campaign file.")]
TableFile = Annotated[
    Path,
    Argument(
        metavar="TABLE",
        help="A CSV, TSV, Excel or Parquet file, or a folder of Parquet files.",
    ),
]
TableOut = Annotated[
    Path, Option(help="The file to write: .csv, .xlsx, .tsv or .parquet.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON for a program to read.")]
Drop = Annotated[
    list[str] | None,
    Option(metavar="COL", help="A column not to score on. Repeat for several."),
]
Positive = Annotated[
    str | None,
    Option(metavar="V", help="The label of the event, such as bad. Default: 1."),
]

LABEL = "label"
RANKING_COLUMNS = ("score", "probability", "rank", "cell")
_OPPOSITES = {"1": "0", "0": "1", "yes": "no", "true": "false"}


def reads_table(command: Command, has_dates: bool = True) -> Command:
    """Give a command a flag for each field of its last argument, `options`."""
    names = [name for name in _READING if has_dates or name != "dates"]

    @wraps(command)
    def run(*arguments: Any, **named: Any) -> None:
        options = ReadOptions(**{name: named.pop(name, None) for name in names})
        command(*arguments, options=options, **named)

    *own, _ = signature(command).parameters.values()
    run.__signature__ = Signature([*own, *map(_flag, names)])  # type: ignore[attr-defined]
    return run


def _flag(name: str) -> Parameter:
    is_count, panel = name == "header", "Reading the file (detected unless given)"
    option = Option(
        min=0 if is_count else None, help=_READING[name], rich_help_panel=panel
    )
    kind = Annotated[int | None, option] if is_count else Annotated[str | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)


def holds_model(path: Path) -> bool:
    """Say whether a file is a model or a campaign, and refuse one that is neither."""
    if is_model_file(path) or is_campaign_file(path):
        return is_model_file(path)
    if not path.exists():
        raise FileError(f"There is no campaign or model at {path}. Check the name.")
    if path.is_file() and not path.stat().st_size:
        raise FileError(f"{path} is empty. Copy it again, or export the model again.")
    raise FileError(
        f"{path} is not a campaign or a model, or its first bytes are damaged. Check the "
        "name."
    )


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
    """Read a table, keeping its id column as exact text.

    By default that is `id`, unless it is dropped, or names groups of several rows.
    """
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
    column = find_column(table.frame, id_name or "id")
    names_groups = group_name and find_column(table.frame, group_name) == column
    if names_groups and table.frame[column].duplicated().any():
        if id_name is None:
            return table, None
        raise FileError(
            f"Column {column!r} repeats, so it can be --group but not --id. Leave out "
            "--id, and row numbers serve as ids."
        )
    return table, column


def ids_in(table: LoadedTable, column: str) -> pd.Series:
    """Return a column of ids, or name the first line whose id is blank or repeated."""
    ids = table.frame[column]
    if (wrong := np.flatnonzero(ids.isna() | ids.duplicated())).size:
        value = ids.iloc[wrong[0]]
        problem = "has no id" if pd.isna(value) else f"repeats the id {value!r}"
        raise FileError(
            f"{table.path}, line {table.lines[wrong[0]]} {problem} in column {column!r}. "
            "Each row needs its own. Mend the file, or start with another column as --id. "
            "If it names a customer or the like, give it to --group instead."
        )
    return ids


def groups_in(table: LoadedTable, column: str) -> pd.Series:
    """Return a column of groups, or name the first line that has none."""
    groups, fix = table.frame[column], "Give such a row a group of its own"
    _refuse_first(table, column, groups.isna(), "group", fix)
    return groups


def labels_in(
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
                f"Column {column!r}, line {line}: {error} Leave it blank if there is no "
                "outcome, or say which label is the event with --positive."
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


def prices_in(
    table: LoadedTable, column: str, owned: np.ndarray | None = None
) -> Floats:
    """Return a column of prices, or name a line without one. `owned` labels need none."""
    prices = _numbers(table, column, "prices. Check --cost")
    needed = True if owned is None else pd.isna(owned)
    fix = "Give a number of 0 or more, or inf if the row may never be asked"
    _refuse_first(table, column, needed & ~(prices >= 0), "price", fix)
    return prices


def values_in(table: LoadedTable, column: str) -> Floats:
    """Return a column of what events are worth, or name a line without such a value."""
    values = _numbers(table, column, "values. Check --value")
    wrong = ~(np.isfinite(values) & (values >= 0))
    _refuse_first(table, column, wrong, "value", "Give a number of 0 or more")
    return values


def times_in(table: LoadedTable, column: str) -> pd.Series:
    """Return a column of times, or name a line without one."""
    times = table.frame[column]
    wrong = times.isna().to_numpy()
    if times.dtype.kind not in "Miuf":
        dates = pd.to_datetime(
            times.astype(str), errors="coerce", format="mixed", utc=True
        )
        wrong = dates.isna().to_numpy()
    _refuse_first(table, column, wrong, "time", "Give a date, or a number of days")
    return times


def _numbers(table: LoadedTable, column: str, lacking: str) -> Floats:
    if (cells := table.frame[column]).dtype.kind in "mMb":
        raise FileError(f"Column {column!r} of {table.path} holds no {lacking}.")
    numbers = pd.to_numeric(cells.astype(object), errors="coerce")
    return np.asarray(numbers.to_numpy(float, na_value=np.nan))


def _refuse_first(
    table: LoadedTable, column: str, wrong: Any, noun: str, fix: str
) -> None:
    for row in np.flatnonzero(wrong)[:1]:
        value = table.frame[column].tolist()[row]
        held = f"no {noun}" if pd.isna(value) else f"the {noun} {value!r}"
        raise FileError(
            f"{table.path}, line {table.lines[row]} has {held} in column {column!r}. {fix}."
        )


def with_stated_kinds(
    pool: pd.DataFrame, columns: Iterable[Column], options: ReadOptions
) -> pd.DataFrame:
    """Let --dates and --decimal apply where a data frame held such values as text."""
    stated, pool = (
        {"date": options.dates, "number": options.decimal},
        pool.copy(deep=False),
    )
    for column in columns:
        if column.convention and stated.get(column.kind):
            pool[column.name] = EXAMPLES[column.kind]
    return pool


def scored_columns(
    loaded: LoadedTable, pool: pd.DataFrame, id_name: str
) -> dict[str, str]:
    """Return a table's name for each of the pool's columns that it has."""
    frame = loaded.frame
    names = {own: find_column(frame, own) for own in pool if matches(list(frame), own)}
    for name in set(names.values()) & set(matches(list(frame), id_name)):
        raise FileError(
            f"In {loaded.path}, the column {name!r} could be the pool's column of that "
            f"name or its ids, {id_name!r}. Give the file both, spelled as in the pool."
        )
    return names


def read_like(
    pool: pd.DataFrame,
    conventions: Conventions | None,
    exact: list[str],
    path: Path,
    options: ReadOptions,
) -> tuple[LoadedTable, pd.DataFrame]:
    """Return a table, and its scored columns alone.

    The columns in `exact`, of which the ids come first, are kept as written.
    """
    loaded = read_table(
        path, options, text_columns=exact, like=pool, conventions=conventions
    )
    say(loaded.describe())
    names = scored_columns(loaded, pool, exact[0])
    if lacking := [name for name in pool if name not in names]:
        spare = [n for n in loaded.frame if not matches([*pool, *exact], n)]
        raise FileError(
            f"{path} has no column {listed(lacking)}, which the scores need. Add it, even "
            "if it is blank." + f" Or is it one of {listed(spare)}?" * bool(spare)
        )
    return loaded, loaded.frame[list(names.values())].set_axis(pool.columns, axis=1)


def pool_as_model(
    view: CampaignView, options: ReadOptions, id_name: str | None = None
) -> tuple[pd.DataFrame, Conventions, list[str]]:
    """Return the first arguments of `read_like`, for a campaign's pool."""
    pool, sheet = view.stored.pool.table.data, view.sheet
    if not isinstance(pool, pd.DataFrame) or not all(isinstance(c, str) for c in pool):
        raise FileError(
            "This campaign's columns have no names, so a file cannot be matched to them."
        )
    exact = [id_name or sheet.id_column, *filter(None, [sheet.group_column])]
    pool = with_stated_kinds(pool, view.stored.pool.schema.columns, options)
    return pool, sheet.conventions, exact
