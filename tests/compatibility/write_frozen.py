"""Write campaigns with frozen cells, each with its model file and pickle.

Run it with the version to record installed, given a new folder in tests/fixtures.
"""

import gzip
import json
import pickle
import sys
import tempfile
from pathlib import Path

import pandas as pd

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard

LOANS = pd.read_parquet(Path(__file__).parents[1] / "fixtures/986ae67/loans.parquet")
X, Y = LOANS[["branch", "utilisation", "late_payments"]], LOANS["label"]
SCORERS = {"blend": None, "scorecard": Scorecard()}


def facts(ranker):
    later = X[:40].assign(branch=[*X["branch"][:30], *["never seen"] * 10])
    return {
        "scores": ranker.decision_function(later).tolist(),
        "cells": ranker.apply(later).tolist(),
        "reasons": ranker.explain(later[:3], top=None)["contribution"].tolist(),
        "bound": [ranker.certificate_.regret_bound, ranker.certificate_.n_labels],
    }


def write(folder):
    def save(name, data):
        (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    recorded = {}
    for name, estimator in SCORERS.items():
        ranker = ActiveBipartiteRanker(
            estimator=estimator, budget=150, holdout=80, refit=False, random_state=0
        )
        with tempfile.TemporaryDirectory() as scratch:
            campaign = Campaign.create(Path(scratch, "c.db"), X, ranker=ranker)
            while campaign.status().n_labels < 110:
                campaign.tell(Y[campaign.ask(10).index])
            save(f"frozen-{name}.db", campaign.path.read_bytes())
            ranker = campaign.ranker()
        ranker.save(folder / f"frozen-{name}.model")
        save(f"frozen-{name}.pickle", pickle.dumps(ranker))
        recorded[name] = facts(ranker)
    save("frozen.json", json.dumps(recorded).encode())


if __name__ == "__main__":
    write(Path(sys.argv[1]))
