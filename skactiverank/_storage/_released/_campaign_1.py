"""Campaign format 1, read into the terms of the current one.

It stored no encoding, so that is learned again by the rules of its time.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skactiverank._storage import _codec
from skactiverank._storage._contents import Sheet, StoredPool, StoredStudy
from skactiverank._storage._database import Transaction
from skactiverank._storage._format import budget_of
from skactiverank._storage._released._campaign_2 import in_todays_terms
from skactiverank._storage._released._encoding_1 import learn_column, learn_schema
from skactiverank._study import Ledger, Pool, Purpose, State
from skactiverank._table import as_table
from skactiverank.partitions._fitted import fitted_facts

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


def read_pool(file: Transaction) -> StoredPool:
    """Read the pool, and encode it as the release did."""
    records = file.read("setup/")
    facts, sheet = _codec.to_json(records["facts"]), None
    parts = {
        n.removeprefix("pool."): d for n, d in records.items() if n.startswith("pool.")
    }
    table, settings = as_table(_codec.to_table(parts)), facts["settings"]
    prior = settings["prior_score"]
    prior = None if prior is None else table.position(prior, "prior_score")
    ids = pd.Index(_codec.to_json(records["ids"])).to_numpy()
    pool = Pool(table, ids, learn_schema(table, prior), prior, settings["random_state"])
    if "sheet" in facts:
        id_column, columns, extra = facts["sheet"]
        sheet = Sheet(id_column, columns, _codec.to_frame(records["extra"], extra))
    return StoredPool(pool, _codec.to_array(records["owned"]), sheet)


def with_later_parts(file: Transaction, stored: StoredPool) -> StoredPool:
    """Return the pool as it is: it could not grow."""
    return stored


def read_study(file: Transaction, stored: StoredPool) -> StoredStudy:
    """Read everything but the pool."""
    setup, records = _codec.to_json(file.read_one("setup/facts")), file.read("state/")
    facts = _codec.to_json(records.pop("facts"))
    arrays = {name: _codec.to_array(data) for name, data in records.items()}
    settings = setup["settings"] | {
        "estimator": setup["estimator"],
        "budget": facts["budget"],
        "n_rounds": facts["n_rounds"],
    }
    is_draw = arrays["ledger.is_draw"]
    ledger = Ledger(
        stored.owned,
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
        partition._fit_apply(stored.pool.table, learn_column)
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
