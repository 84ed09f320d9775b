"""Rankers pickled in format 1.

A pickle names each class by its module. Importing this file makes the modules that
have since moved importable again, holding only those classes.
"""

import sys
from dataclasses import replace
from types import ModuleType
from typing import Any

from skactiverank._estimate._assessment import UNOWNED
from skactiverank._ranking import (
    Bands,
    ByCell,
    CellIndex,
    DefaultModel,
    LearnedCells,
    OwnedCells,
    PoolScores,
    Ranking,
    UserModel,
    WithinBands,
)


class _Ranking1:
    """Receives the fields `partition`, `keys`, `log_odds`, `bands` and `owned_only`."""


_LATER_COLUMNS = {
    "cells_": ["rate_low", "rate_high"],
    "queries_": ["chance", "held_out_score"],
    "history_": ["auc", "auc_low", "auc_high"],
}
_MOVED: dict[str, dict[str, type]] = {
    "_engine": {},
    "_engine._cells": {"LearnedCells": LearnedCells, "OwnedCells": OwnedCells},
    "_engine._models": {"DefaultModel": DefaultModel, "UserModel": UserModel},
    "_engine._ranking": {
        "Bands": Bands,
        "PoolScores": PoolScores,
        "Ranking": _Ranking1,
    },
}


def plant(module: str, **classes: type) -> None:
    """Make a module that has moved importable again, holding only these classes."""
    planted = sys.modules[f"skactiverank.{module}"] = ModuleType(
        f"skactiverank.{module}"
    )
    vars(planted).update(classes, __path__=[])


for _name, _classes in _MOVED.items():
    plant(_name, **_classes)


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of a ranker of format 1, as today's ranker holds them."""
    if "holdout" in state:  # the baselines have no goal
        state = {"goal": "rank", **state}
    if "_ranking" not in state:
        return state
    state = dict(state)
    old, numbers = state["_ranking"], state.pop("_cell_numbers", None)
    state["_ranking"] = Ranking(
        ByCell(old.partition, old.keys, old.log_odds, old.owned_only)
        if old.bands is None
        else WithinBands(old.partition, old.bands),
        state.pop("_pool"),
        None if numbers is None else CellIndex(old.partition, old.keys, numbers),
    )
    for name, columns in _LATER_COLUMNS.items():
        if name in state:
            state[name] = state[name].assign(**dict.fromkeys(columns, float("nan")))
    if (
        "cells_" in state
        and state["cells_"]["n_rows"].sum() < state["_ranking"].n_pool_rows
    ):
        state["estimate_"] = replace(state["estimate_"], population=UNOWNED)
    state |= {"_assessment": None, "_doubts": ()}
    return state
