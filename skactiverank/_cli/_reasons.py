"""Reasons, as the columns of a sheet."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._campaign import CampaignView
from skactiverank._models._ranking import Ranking
from skactiverank._rankers._active import ranker_of
from skactiverank._rankers._predictor import ranking_of
from skactiverank._study._ledger import Purpose
from skactiverank._tables._embeddings import is_sequence
from skactiverank._tables._source import Table

ADDED_COLUMNS = r"why_asked|reason_\d+"
_LONGEST_VALUE = 60


def why_asked(view: CampaignView, numbers: Ints, top: int) -> pd.DataFrame:
    """Return how each of some open rows was picked and, once there is a ranking, why."""
    study, settings = view.study()
    ledger, rows = study.ledger, view.stored.positions(numbers)
    is_chosen = ledger.purpose[pd.Index(ledger.row).get_indexer(rows)] == Purpose.CHOSEN
    ways = np.where(is_chosen, "chosen", "drawn at random").astype(object)
    if not study.pool.can_train(ledger.labelled().y):
        ways[is_chosen] += " to explore, as the labels do not yet hold both classes"
        return pd.DataFrame({"why_asked": ways})
    ranking, table = ranking_of(ranker_of(study, settings)), study.pool.table.take(rows)
    n_rows, ranks = ranking.n_pool_rows, ranking.rank(ranking.log_odds(table))
    ways += [f"; ranks {rank:,} of {n_rows:,} by risk" for rank in ranks]
    return pd.DataFrame({"why_asked": ways}).join(reason_columns(ranking, table, top))


def reason_columns(ranking: Ranking, rows: Table, top: int) -> pd.DataFrame:
    """Return `reason_1` and so on, as text such as "income = 1200 (+0.42)".

    A column that lowers the risk is no reason to decline, and leaves a blank.
    """
    reasons = ranking.explain(rows, top)
    lines = zip(*(reasons[c] for c in ("column", "value", "contribution")), strict=True)
    reasons["text"] = [
        f"{column}{_holding(value)} ({size:+.2f})" for column, value, size in lines
    ]
    texts = reasons.pivot(index="row", columns="reason", values="text")
    numbers = range(1, min(top, rows.n_columns) + 1)
    return texts.reindex(index=range(rows.n_rows), columns=numbers).add_prefix(
        "reason_"
    )


def _holding(value: Any) -> str:
    if is_sequence(value):
        return ""
    if pd.isna(value) is True:
        return " is missing"
    if isinstance(value, float):
        return f" = {value:.10g}"
    text = " ".join(str(value).split())
    if isinstance(value, datetime):
        text = text.removesuffix(" 00:00:00")
    return f" = {text[:_LONGEST_VALUE]}{'…' * (len(text) > _LONGEST_VALUE)}"
