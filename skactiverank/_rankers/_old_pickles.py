"""Reading what versions before 0.2 pickled. Those pickles name private modules."""

import os
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
from joblib import numpy_pickle

import skactiverank
from skactiverank import partitions, policies
from skactiverank._base._arrays import Floats
from skactiverank._base._pickling import FORMAT_KEY, PARTS, PICKLE_FORMAT, PlainState
from skactiverank._models._blend._features import Kernel
from skactiverank._models._container import is_database, is_model_file
from skactiverank._models._default_scorer import DefaultScorer
from skactiverank._models._model_file import Record
from skactiverank._models._ranking import Ranking
from skactiverank._models._rules import ByCell, CellIndex, WithinBands
from skactiverank._models._scorecard._estimator import Scorecard
from skactiverank._quality._account import Account
from skactiverank._quality._assessment import UNOWNED, Assessment
from skactiverank._rankers._base import BaseRanker
from skactiverank._study._sampler import Found
from skactiverank._tables._schema import Schema

_RENAMED = {
    "DefaultModel": "blend scorer",
    "ScorecardModel": "scorecard scorer",
    "UserModel": "own scorer",
    "CalibratedModel": "calibration scorer",
    "Scorer": "Blend",
    "_Unproven": "Unproven",
    "_Usual": "Usual",
}
_GONE = {"RateCurve", "Population", "_PosteriorPopulation", "Assessment"}
_LATER_COLUMNS = {
    "cells_": ["rate_low", "rate_high"],
    "queries_": ["chance", "held_out_score"],
    "history_": ["auc", "auc_low", "auc_high"],
}
_N_PAIRS = 48


def upgrade_pickle(path: str | os.PathLike[str]) -> Any:
    """Read a file that pickle or joblib wrote with a version before 0.2.

    Like any pickle it can run code, so read only files that you trust. Pickle the result
    again, or `save` it, and later versions need no such step.

    Parameters
    ----------
    path : str or path
        It may hold a ranker, a scorecard or an evaluation, or anything that holds one,
        such as a pipeline.

    Returns
    -------
    object
        What was pickled. It gives the same scores, cells and certificate.

    Examples
    --------
    >>> import joblib, tempfile, skactiverank
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = joblib.dump(skactiverank.PassiveRanker(budget=50), f"{folder}/old.joblib")
    ...     skactiverank.upgrade_pickle(f"{folder}/old.joblib")
    PassiveRanker(budget=50)
    """
    if is_model_file(file := Path(path)) or is_database(file):
        raise ValueError(
            f"{path} is no pickle, and needs no upgrade. Open a model with "
            "skactiverank.load, and a campaign with Campaign.open."
        )
    # joblib reads plain pickles and its own compressed ones, but takes no unpickler.
    with mock.patch.object(numpy_pickle, "NumpyUnpickler", _Unpickler):
        return joblib.load(path)


class _Fields:
    """Receives the fields of a class that is gone."""


class _Unpickler(numpy_pickle.NumpyUnpickler):
    """Finds our classes by their names alone, and brings their fields up to date."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "skactiverank" or "._" not in module:
            return super().find_class(module, name)
        if name in _GONE or (module, name) == (
            "skactiverank._engine._ranking",
            "Ranking",
        ):
            return _Fields
        # Importing the public names also lists their parts.
        homes = (skactiverank, partitions, policies, skactiverank.oracles)
        exported = {n: getattr(home, n) for home in homes for n in home.__all__}
        if (found := (exported | PARTS).get(_RENAMED.get(name, name))) is None:
            raise pickle.UnpicklingError(
                f"The file holds a {name}, which is no part of a ranker, a scorecard or an "
                "evaluation. Read it with the version that wrote it."
            )
        return found

    def load_build(self) -> None:
        if isinstance(self.stack[-1], dict):
            self.stack[-1] = _up_to_date(*self.stack[-2:])
        super().load_build()

    dispatch = numpy_pickle.NumpyUnpickler.dispatch | {pickle.BUILD[0]: load_build}


def _up_to_date(made: Any, state: dict[str, Any]) -> dict[str, Any]:
    if isinstance(made, DefaultScorer) and "scorer" in state:
        return {"schema": state["schema"], "blend": state["scorer"]}
    if isinstance(made, Schema):
        return {"unseen_is_rare": state.pop("shareable", False), **state}
    if isinstance(made, Record):
        return {"goal": None, **state}
    if isinstance(made, Kernel):
        return {"averaged": False, **state}
    if not isinstance(made, PlainState) or state.get(FORMAT_KEY, 1) >= PICKLE_FORMAT:
        return state
    if isinstance(made, BaseRanker):
        state = _from_format_2(state if FORMAT_KEY in state else _from_format_1(state))
        if isinstance(card := state.get("estimator_"), Scorecard):
            card._ranking = replace(state["_ranking"], cells=None)
    if isinstance(made, Scorecard):
        state = {"special_values": None, "bins": None, "max_columns": None, **state}
    return state | {FORMAT_KEY: PICKLE_FORMAT}


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    if "holdout" in state:  # the baselines have no goal
        state = {"goal": "rank", **state}
    if "_ranking" not in state:
        return state
    old, numbers = state["_ranking"], state.pop("_cell_numbers", None)
    state["_ranking"] = ranking = Ranking(
        ByCell(old.partition, old.keys, old.log_odds, old.owned_only)
        if old.bands is None
        else WithinBands(old.partition, old.bands),
        state.pop("_pool"),
        None if numbers is None else CellIndex(old.partition, old.keys, numbers),
    )
    for name in _LATER_COLUMNS.keys() & state.keys():
        state[name] = state[name].assign(**dict.fromkeys(_LATER_COLUMNS[name], np.nan))
    if "cells_" in state and state["cells_"]["n_rows"].sum() < ranking.n_pool_rows:
        state["estimate_"] = replace(state["estimate_"], population=UNOWNED)
    return state | {"_assessment": None, "_doubts": ()}


def _from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    state = {"max_cost": None, **state}
    if "goal" in state:
        state = {"break_even": None, **state}
    if "n_labels_" in state:
        state = {"cost_": None, **state}
    if "certificate_" in state:
        proved = state["certificate_"].n_labels or "certify" in set(
            state["queries_"]["phase"]
        )
        state["goal_"] = "certify" if proved else state["goal"]
    if "estimate_" in state:
        state["_found"] = _found(state)
    if (old := state.get("_assessment")) is None:
        return state
    # It kept no tally of the rows that may never be asked, so all rows include those.
    unowned = state["_described"]
    every = unowned if old.whole_pool is None else state["_ranking"].pool_scores
    return state | {
        "_assessment": _assessment(old, state["estimate_"]),
        "_described": {"all": every, "unowned": unowned},
    }


def _found(state: dict[str, Any]) -> Found:
    event, old = state["classes_"][int(state["_event_is_second"])], state["_assessment"]
    n_bought = int((state["labels_"] == event).sum())
    rows = old and (old.whole_pool or old).population
    return Found(n_bought, max(round(rows.found_events) - n_bought, 0) if rows else 0)


def _assessment(old: Any, estimate: Any) -> Assessment:
    rows = old.population
    return Assessment(
        rows
        and Account(
            rows.levels,
            rows.given_events,
            rows.given_others,
            _curves(rows),
            rows.rows_per_group,
        ),
        old.calibration,
        0.0 if rows is None else rows.found_events,
        np.array([estimate.events_left, *estimate.events_left_interval]),
        old.n_labels,
        old.n_events,
        old.reason,
        old.description,
        old.whole_pool and _assessment(old.whole_pool, estimate),
    )


def _curves(rows: Any) -> Floats:
    """Turn a Gaussian curve of rates into plausible ones."""
    if hasattr(rows, "plausible"):
        return np.vstack([rows.curve.log_odds, rows.plausible])
    factors = rows.curve.factors
    n_pairs = max(_N_PAIRS, factors.shape[1])
    normal = np.random.default_rng(0).normal(size=(n_pairs, factors.shape[1]))
    errors = np.sqrt(n_pairs) * np.linalg.qr(normal)[0] @ factors.T
    return np.asarray(
        rows.curve.log_odds + np.vstack([0 * errors[:1], errors, -errors])
    )
