"""Print, as JSON, the rows that seeded runs ask for and the scores that they give.

It uses only names that the release had, so that both versions can run it.
"""

import gzip
import json
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    UncertaintySamplingRanker,
)
from skactiverank._table import _schema
from skactiverank.partitions import ScoreBins

FIXTURES = Path(__file__).parents[1] / "fixtures" / "986ae67"
LOANS = pd.read_parquet(FIXTURES / "loans.parquet")
X, Y = LOANS.drop(columns="label"), LOANS["label"].to_numpy()
NUMBERS = X[["age", "utilisation"]]
OWNED = np.where(np.arange(Y.size) < 60, Y, np.nan)
# Settings, columns and owned labels. The default for learned cells has since changed.
CASES = {
    "learned": ({"stop": "posterior"}, X, None),
    "no refit": ({"refit": False}, X, None),
    "holdout": ({"holdout": 0.3}, X, OWNED),
    "no holdout": ({"holdout": 0}, X, None),
    "two rounds": ({"holdout": 30, "n_rounds": 2}, X, None),
    "five rounds": ({"policy": "passive", "n_rounds": 5}, X, None),
    "own scorer": ({"holdout": 30, "estimator": LogisticRegression()}, NUMBERS, None),
    "segments": ({"partition": "segments"}, X[["purpose"]], OWNED),
    "grid": ({"partition": "uniform", "policy": "active-rank"}, NUMBERS, None),
    "bands": ({"partition": ScoreBins("age"), "policy": "sticky"}, X, None),
}
MIDWAY = ["new", "training", "drawing", "two-rounds", "categories-in-a-grid"]


def answers(ids):
    return [None if row % 17 == 0 else int(Y[row]) for row in ids]


def outcome(ranker, pool):
    found = {
        "asked": ranker.labels_.index.tolist(),
        "scores": ranker.decision_function(pool).tolist(),
        "ranks": ranker.predict_rank(pool).tolist(),
        "stop": ranker.stop_reason_,
    }
    if isinstance(ranker, ActiveBipartiteRanker):
        found["queries"] = ranker.queries_[
            ["round", "phase", "cell", "weight"]
        ].to_json()
        found["history"] = ranker.history_[["n_labels", "regret_bound"]].to_json()
        found["cells"] = ranker.cells_[["n_rows", "event_rate", "upper"]].to_json()
    return found


def finish(campaign, pool):
    """Answer late: a few rows of each batch wait until the next batch is out."""
    while len(campaign.ask()) or len(campaign.pending()):
        ids = campaign.pending().index
        ids = ids[: -3 if len(ids) > 6 else None]
        campaign.tell(dict(zip(ids, answers(ids), strict=True)))
    return outcome(campaign.ranker(), pool)


def runs(folder):
    common = {"budget": 120, "random_state": 1}
    for name, (settings, pool, owned) in CASES.items():
        ranker = ActiveBipartiteRanker(**common, **settings)
        campaign = Campaign.create(folder / name, pool, owned, ranker=ranker)
        yield f"campaign: {name}", finish(campaign, pool)
        yield f"fit: {name}", outcome(ranker.fit(pool, owned, oracle=answers), pool)
    repeats = ActiveBipartiteRanker("quantile", repeat_queries=True, **common)
    yield "fit: repeats", outcome(repeats.fit(NUMBERS, oracle=Y.__getitem__), NUMBERS)
    for baseline in (PassiveRanker(**common), UncertaintySamplingRanker(**common)):
        yield (
            type(baseline).__name__,
            outcome(baseline.fit(X, OWNED, oracle=answers), X),
        )
    for name in MIDWAY:
        path = folder / f"{name}.db"
        path.write_bytes(
            gzip.decompress((FIXTURES / f"campaign-{name}.db.gz").read_bytes())
        )
        pool = (
            X[["branch", "utilisation"]] if "grid" in name else X.drop(columns="branch")
        )
        yield f"format 1: {name}", finish(Campaign.open(path), pool)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _schema._SHAREABLE = False  # the release took rows of the pool for landmarks
    with tempfile.TemporaryDirectory() as scratch:
        json.dump(dict(runs(Path(scratch))), sys.stdout)
