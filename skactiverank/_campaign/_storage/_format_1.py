"""Campaign format 1, read into the terms of the current one.

This is a frozen copy. A stored scorer reads the stored pool through it, so any change
here would move the scores of every such campaign.

It stored no encoding, so that is learned again by the rules of its time.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.extmath import randomized_svd

from skactiverank._campaign._storage import _codec
from skactiverank._campaign._storage._contents import (
    Part,
    Sheet,
    StoredPool,
    StoredStudy,
    first_diary,
)
from skactiverank._campaign._storage._database import Transaction
from skactiverank._campaign._storage._format import budget_of
from skactiverank._campaign._storage._format_2 import in_todays_terms
from skactiverank._models._pool import Pool
from skactiverank._study._ledger import Ledger, Purpose
from skactiverank._study._sampler import State
from skactiverank._tables._columns import Column
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table, as_table
from skactiverank.partitions._product import fitted_facts

_MAX_LEVELS = 64
_FEW_PLACEHOLDERS = 5
_UNIQUE_SHARE = 0.9
_TEXT_SAMPLE = 50_000
_MAX_SPARSE_COLUMNS, _N_COMPONENTS, _PROJECTION_ROWS = 200, 50, 20_000
_DATES = {"date", "datetime", "datetime64", "period"}
_NUMBERS = {
    "integer",
    "floating",
    "mixed-integer-float",
    "decimal",
    "boolean",
    "complex",
}
_DURATIONS = {"timedelta", "timedelta64"}

_RENAMED = {
    "pool.set_aside": "set_aside",
    "plan.n_training": "labels_to_train",
    "plan.n_set_aside": "rows_to_set_aside",
    "plan.n_early_draws": "draws_before_freezing",
    "plan.training_rounds": "rounds_to_train",
    "cells.keys": "cell_keys",
    "cells.of_row": "cell_of_row",
    "cells.n_rows": "cell_sizes",
    "hint.log_odds": "expected_log_odds",
    "owned_only.keys": "owned_cell_keys",
    "owned_only.n_rows": "owned_cell_sizes",
    "owned_only.log_odds": "owned_cell_log_odds",
    "deck.rows": "shuffled_rows",
    "deck.starts": "next_in_cell",
    "deck.ends": "end_of_cell",
    "counts.n_asks": "policy_calls",
    "counts.eliminated": "policy_finished",
    "frozen_on.rows": "trained_rows",
    "frozen_on.y": "trained_labels",
    "learned.edges": "cell_edges",
    "learned.scores": "frozen_scores",
}


def _learn_schema(table: Table, keep: int | None) -> Schema:
    """Return the encoding of a pool whose prior score is at `keep`."""
    if not sparse.issparse(table.data):
        columns = tuple(_scored_column(table, j) for j in range(table.n_columns))
        return Schema(columns, None, _MAX_LEVELS)
    positions, projection = np.arange(table.n_columns), None
    if table.n_columns > _MAX_SPARSE_COLUMNS + _N_COMPONENTS:
        filled = np.bincount(table.data.indices, minlength=table.n_columns)
        if keep is not None:
            filled[keep] = table.n_rows + 1
        positions = np.sort(np.argsort(-filled, kind="stable")[:_MAX_SPARSE_COLUMNS])
        step = -(-table.n_rows // _PROJECTION_ROWS)
        rows = sparse.csr_array(table.data[::step], dtype=float, copy=True)
        np.nan_to_num(rows.data, copy=False)
        projection = randomized_svd(rows, _N_COMPONENTS, random_state=0)[2].T
    columns = tuple(Column(j, table.name(j), "number") for j in positions.tolist())
    return Schema(columns, projection, _MAX_LEVELS)


def _learn_column(position: int, name: str, values: pd.Series) -> Column:
    """Return how a partition read a column."""
    if values.isna().all():
        return Column(position, name, "empty")
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if isinstance(values.dtype, pd.ArrowDtype):
            inferred = types.infer_dtype(values.dropna().head(100).tolist())
        else:
            inferred = types.infer_dtype(
                values.dropna() if values.dtype == object else values
            )
        if inferred in _DATES | _NUMBERS | _DURATIONS:
            return Column(position, name, "date" if inferred in _DATES else "number")
    elif values.dtype.ordered:
        in_order = dict.fromkeys(map(_category_name, values.dtype.categories))
        return Column(position, name, "ordered", tuple(in_order))
    # A stored pool holds no lists or dicts: they were written as text.
    codes, uniques = pd.factorize(values)
    names = pd.Index(map(_category_name, uniques.tolist()), dtype=object)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)), names)
    levels = (
        counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable").index
    )
    text = levels.to_series()
    is_id = len(levels) == (codes >= 0).sum() and text.str.isdigit().all()
    if len(levels) > _MAX_LEVELS and not is_id:
        if _parses(lambda: text.astype(object).to_numpy(dtype=float)):
            return Column(position, name, "number")
        if _parses(lambda: _iso_dates(text)):
            return Column(position, name, "date")
        words = text[pd.to_numeric(text, errors="coerce").isna()]
        if len(words) <= _FEW_PLACEHOLDERS:
            return Column(position, name, "number", tuple(words))
    return Column(position, name, "category", tuple(levels))


def _scored_column(table: Table, position: int) -> Column:
    name, values = table.name(position), table.column(position)
    parts = [values]
    if values.dtype.kind not in "biufmM" and len(values) > _TEXT_SAMPLE:
        parts.insert(0, values.sample(_TEXT_SAMPLE, random_state=0))
    for part in parts:
        column = _learn_column(position, name, part)
        n_levels = len(column.levels) if column.kind == "category" else 0
        if n_levels > _MAX_LEVELS and n_levels >= _UNIQUE_SHARE * part.count():
            return Column(position, name, "unique")
    return column


def _category_name(value: Any) -> str:
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)


def _iso_dates(text: pd.Series) -> Any:
    try:
        return pd.to_datetime(text, utc=True, format="ISO8601")
    except pd.errors.OutOfBoundsDatetime:
        return [pd.Timestamp(value) for value in text]


def _parses(read: Callable[[], Any]) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            read()
        except (TypeError, ValueError, OverflowError):
            return False
    return True


def read_pool(file: Transaction) -> StoredPool:
    """Read the pool, and encode it as the release did."""
    records = file.read("setup/")
    facts, sheet = _codec.unpack_json(records["facts"]), None
    parts = {
        n.removeprefix("pool."): d for n, d in records.items() if n.startswith("pool.")
    }
    table, settings = as_table(_codec.unpack_table(parts)), facts["settings"]
    prior = settings["prior_score"]
    prior = None if prior is None else table.position(prior, "prior_score")
    ids = pd.Index(_codec.unpack_json(records["ids"])).to_numpy()
    pool = Pool(
        table, ids, _learn_schema(table, prior), prior, settings["random_state"]
    )
    if "sheet" in facts:
        id_column, columns, extra = facts["sheet"]
        sheet = Sheet(id_column, columns, _codec.unpack_frame(records["extra"], extra))
    numbers, owned = np.arange(table.n_rows), _codec.unpack_array(records["owned"])
    rows = Part(table, numbers, ids, None, sheet and sheet.extra, owned)
    return StoredPool(pool, rows, sheet, first_diary(rows, [table.n_rows]))


def refreshed(file: Transaction, stored: StoredPool) -> StoredPool:
    """Return the pool as it is: it could not grow."""
    return stored


def read_study(file: Transaction, stored: StoredPool) -> StoredStudy:
    """Read everything but the pool."""
    setup, records = (
        _codec.unpack_json(file.read_one("setup/facts")),
        file.read("state/"),
    )
    facts = _codec.unpack_json(records.pop("facts"))
    arrays = {name: _codec.unpack_array(data) for name, data in records.items()}
    settings = setup["settings"] | {
        "estimator": setup["estimator"],
        "budget": facts["budget"],
        "n_rounds": facts["n_rounds"],
    }
    is_draw = arrays["ledger.is_draw"]
    ledger = Ledger(
        stored.whole.owned,
        budget_of(settings),
        row=arrays["ledger.row"],
        round=arrays["ledger.round"],
        purpose=np.where(is_draw, Purpose.CERTIFYING, Purpose.CHOSEN),
        chance=np.where(is_draw, np.nan, 1.0),
        label=arrays["ledger.label"],
    )
    state = _state(arrays)
    if settings["partition"] == "learned":
        sampler = "certifying" if "cell_keys" in state else "training"
    else:
        sampler, partition = "fixed cells", clone(settings["partition"])
        partition._fit_apply(stored.pool.table, _learn_column)
        state |= {f"partition/{n}": v for n, v in fitted_facts(partition).items()}
    history = {row.pop("round"): row for row in facts["history"]}
    spellings = setup["known_classes"], facts["told_classes"]
    study = StoredStudy(settings, sampler, state, ledger, history, *spellings)
    return in_todays_terms(study, replace(stored.pool.schema, unseen_is_rare=False))


def _state(arrays: dict[str, np.ndarray]) -> State:
    values: dict[str, Any] = {
        n: a.item() if a.ndim == 0 else a for n, a in arrays.items()
    }
    state: State = {"rounds_to_train": None}
    for name, value in values.items():
        group, _, member = name.partition(".")
        if name in _RENAMED:
            state[_RENAMED[name]] = value
        elif group == "memory":
            state[f"policy_memory/{member}"] = value
        elif group == "scorer":
            state[f"scorer/{member}"] = arrays[name]
    if "hint.log_odds" in values:
        state["expectation"] = {n: values[f"hint.{n}"] for n in ("trusted", "learned")}
    return state
