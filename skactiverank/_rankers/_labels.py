"""Reading the arguments of a fit: owned labels, an oracle, ids, groups and prices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import EarlierRows
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._source import (
    Table,
    as_table,
    refuse_other_order,
    with_columns_of,
)
from skactiverank.oracles._classes import RECODED, Classes, LabelError
from skactiverank.oracles._purchases import Purchases

# With more of the pool than this in the class 1, the class -1 is the rare one.
COMMON_SHARE = 2 / 3


@dataclass(frozen=True)
class LabelSource:
    """The labels that are free, and where the others are bought."""

    sample_ids: NDArray[Any] | None
    owned: Ints
    """Each row's known label, 1 for the event, or `NO_LABEL`."""
    classes: Classes
    purchases: Purchases
    groups: NDArray[Any] | None = None
    prices: Floats | None = None
    earlier: EarlierRows | None = None
    values: Floats | None = None


def read_labels(
    table: Table, y: Any, oracle: Any, sample_ids: Any, classes: Any, pos_label: Any
) -> LabelSource:
    """Check the arguments. With no oracle, `y` stands in for one and nothing is owned."""
    if y is None and oracle is None:
        raise ValueError(
            "fit needs an oracle to buy labels from. To simulate one, the ranker "
            "requires y to be passed, but the target y is None."
        )
    n_rows = table.n_rows
    ids = check_ids(sample_ids, n_rows)
    if oracle is not None:
        owned, coder = read_owned(y, n_rows, classes, pos_label)
        purchases = Purchases(oracle, coder, owned == NO_LABEL, ids, table)
        return LabelSource(ids, owned, coder, purchases)

    values = _check_y(y, n_rows)
    if (n_missing := pd.isna(values).sum()) > 0:
        raise ValueError(
            f"y is missing (NaN or None) for {n_missing:,} rows. Did you forget "
            "to pass oracle=? Without one, y stands in for it and must be complete."
        )
    coder = _coded(values, classes, pos_label, complete=True)[1]
    index = None if ids is None else pd.Index(ids)

    def look_up(asked: NDArray[Any]) -> NDArray[Any]:
        return values[asked if index is None else index.get_indexer(asked)]

    owned = np.full(n_rows, NO_LABEL, dtype=np.int8)
    purchases = Purchases(look_up, coder, owned == NO_LABEL, ids, None)
    return LabelSource(ids, owned, coder, purchases)


def read_owned(
    y: Any, n_rows: int, classes: Any, pos_label: Any
) -> tuple[Ints, Classes]:
    """Code the labels that the user already has, if any."""
    if y is None:
        owned = np.full(n_rows, NO_LABEL, dtype=np.int8)
        return owned, Classes(classes, pos_label, guess_event=False)
    return _coded(_check_y(y, n_rows), classes, pos_label, complete=False)


def _coded(
    values: NDArray[Any], classes: Any, pos_label: Any, complete: bool
) -> tuple[Ints, Classes]:
    where, distinct = pd.factorize(values)
    _check_binary(distinct)
    if classes is None and distinct.size == 2:
        classes = distinct.tolist() if distinct.dtype == object else distinct
        if not complete and distinct.dtype.kind == "f":
            classes = distinct.astype(np.int64)  # the gaps made them floats
    coder = Classes(classes, pos_label, guess_event=complete)
    try:
        codes = np.array([*map(coder.code, distinct), NO_LABEL], dtype=np.int8)
    except LabelError as error:
        is_recoded = distinct.dtype.kind in "iu" and {*distinct.tolist()} <= {0, 1}
        raise ValueError(
            f"y cannot be used as the labels of two classes. {error}{RECODED * is_recoded}"
        ) from None
    return codes[where], coder


def _check_y(y: Any, n_rows: int) -> NDArray[Any]:
    values = np.asarray(y)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        values = np.array(y, dtype=object)  # NumPy would turn NaN into "nan"
    if values.ndim != 1:
        column_or_1d(np.empty(values.shape), warn=True)
        values = values.ravel()
    if values.size != n_rows:
        raise ValueError(
            f"X has {n_rows:,} rows and y has {values.size:,} labels, which are "
            "inconsistent numbers of samples. Give one per row, with NaN or None where "
            "the label is not known."
        )
    return values


def _check_binary(distinct: NDArray[Any]) -> None:
    for value in distinct[:100].tolist():
        if isinstance(value, float) and not value.is_integer():
            raise ValueError(
                f"y holds continuous values such as {value!r}. Give each row's class, "
                "such as 0 or 1."
            )
    if distinct.size > 2:
        raise ValueError(
            f"Only binary classification is supported. y holds {distinct.size} values, "
            f"such as {distinct[:3].tolist()}. Mark an unknown label as NaN or None: "
            "-1 is a real label."
        )


def check_ids(sample_ids: Any, n_rows: int) -> NDArray[Any] | None:
    """Return one distinct id per row, or None if the rows go by position."""
    if sample_ids is None:
        return None
    ids = np.asarray(sample_ids)
    if ids.dtype.kind == "U":
        ids = np.array(sample_ids, dtype=object)
    if ids.shape != (n_rows,):
        raise ValueError(
            f"sample_ids must hold one id for each of the {n_rows:,} rows of X; got "
            f"shape {ids.shape}."
        )
    index = pd.Index(ids)
    if index.hasnans or not index.is_unique:
        example = index[index.isna() | index.duplicated()].tolist()[0]
        raise ValueError(
            f"sample_ids must name each row once, and {example!r} is missing or "
            "repeated. Leave sample_ids out to use row positions."
        )
    return ids


def check_groups(groups: Any, n_rows: int) -> NDArray[Any] | None:
    """Return each row's group, if there are groups."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise ValueError(
            f"groups must hold one value for each of the {n_rows:,} rows of X, such as its "
            f"customer; got shape {np.shape(groups)}."
        )
    values = pd.Series(list(groups) if isinstance(groups, range) else groups)
    if values.hasnans:
        raise ValueError(
            f"groups is missing for {values.isna().sum():,} rows. Give such a row a "
            "group of its own."
        )
    return np.asarray(values.to_numpy())


def check_costs(costs: Any, owned: Ints) -> Floats | None:
    """Return each row's price. That of an owned label may be missing."""
    if costs is None:
        return None
    given, prices = _amounts(costs, owned.size, "costs", "price")
    prices = np.where(owned == NO_LABEL, prices, 0.0)
    if (wrong := np.flatnonzero(~(prices >= 0))).size:
        raise ValueError(
            f"costs must be prices of 0 or more, and {wrong.size:,} are not, such as "
            f"{given.tolist()[wrong[0]]!r} at position {wrong[0]}. Give a row that may "
            "never be asked the price numpy.inf."
        )
    return prices


def check_values(values: Any, n_rows: int) -> Floats | None:
    """Return what each row is worth if it is an event."""
    if values is None:
        return None
    given, worth = _amounts(values, n_rows, "values", "value")
    if (wrong := np.flatnonzero(~(np.isfinite(worth) & (worth >= 0)))).size:
        raise ValueError(
            f"values must be finite numbers of 0 or more, and {wrong.size:,} are not, such "
            f"as {given.tolist()[wrong[0]]!r} at position {wrong[0]}. Give a row whose "
            "value is not known a typical one."
        )
    return worth


def _amounts(
    amounts: Any, n_rows: int, argument: str, noun: str
) -> tuple[pd.Series, Floats]:
    """Return one amount per row as it was given, and as a number or NaN."""
    if (shape := np.shape(amounts)) != (n_rows,):
        raise ValueError(
            f"{argument} must hold one {noun} for each of the {n_rows:,} rows of X, such "
            f"as X['amount']; got {f'shape {shape}' if shape else repr(amounts)}."
        )
    given = pd.Series(np.asarray(amounts))
    if given.dtype.kind in "mMb":
        raise ValueError(f"{argument} must be numbers; got the type {given.dtype}.")
    return given, pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)


def read_earlier(earlier: Any, table: Table, classes: Classes) -> EarlierRows | None:
    """Return the labelled ones among rows of another pool, coded as this pool's are."""
    if earlier is None:
        return None
    if not isinstance(earlier, tuple | list) or len(earlier) != 2:
        raise ValueError(
            "earlier must be a pair (X_old, y_old) of rows and their labels; got "
            f"{type(earlier).__name__}."
        )
    try:
        refuse_other_order(old := as_table(earlier[0]), y_old=earlier[1])
        rows = with_columns_of(table, old)
        where, distinct = pd.factorize(_check_y(earlier[1], rows.n_rows))
        _check_binary(distinct)
        y = np.array([*map(classes.code, distinct), NO_LABEL])[where]
    except (ValueError, LabelError) as error:
        message = str(error).replace("The new rows", "Its rows")
        raise ValueError(f"earlier cannot be used. {message}") from None
    if not (labelled := np.flatnonzero(y != NO_LABEL)).size:
        raise ValueError("earlier has no labels: they are all missing. Leave it out.")
    return EarlierRows(rows.take(labelled), y[labelled])
