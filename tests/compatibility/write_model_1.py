"""Write one model file for each kind of ranking that format 1 holds.

    python tests/compatibility/write_model_1.py tests/fixtures/model-1

The pool is simulated, and holds categories, dates, text and vectors.
"""

import gzip
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from skactiverank import ActiveBipartiteRanker, Scorecard, datasets

N_POOL, N_LATER = 500, 12
FEW = ["utilisation", "purpose", "applied_on"]
MODELS = {
    "default": ({"prior_score": "utilisation"}, [*FEW, "shop", "note", "vector"]),
    "certifying": ({"holdout": 30}, FEW),
    "scorecard": ({"estimator": Scorecard({"utilisation": 1})}, [*FEW, "income"]),
    "grid": ({"partition": "quantile", "n_cells": 2}, [*FEW, "income", "region"]),
}


def simulated_loans():
    X, y = datasets.make_credit(N_POOL + N_LATER, random_state=0)
    rng = np.random.default_rng(0)
    words = ["late", "paid", "called", "moved", "new", "job", "car", "loan"]
    X = X.assign(
        shop=[f"Shop {n}" for n in rng.integers(90, size=len(X))],
        note=[" ".join(rng.choice(words[event:][:7], 6)) for event in y],
        vector=list(rng.normal(size=(len(X), 2))),
    )
    # A respelled category, an unseen one and a missing one.
    X.loc[N_POOL : N_POOL + 2, "purpose"] = [X["purpose"][0].upper(), "yacht", None]
    X.loc[N_POOL, "shop"] = "Shop 999"
    return X, np.where(y, "bad", "good")


def facts(ranker, X):
    """What a model says, as numbers and as text."""
    reasons = ranker.explain(X, top=None).query("reason <= 2")
    stability = ranker.stability(X)
    return {
        "numbers": {
            "probabilities": ranker.predict_proba(X)[:, 0].tolist(),
            "contributions": reasons["contribution"].tolist(),
            "psi": stability["psi"].tolist(),
            "auc": np.nan_to_num(ranker.estimate_.auc_interval).tolist(),
            "bound": ranker.certificate_.regret_bound,
        },
        "exact": {
            "cells": ranker.apply(X).tolist(),
            "reasons": reasons["column"].tolist(),
            "descriptions": ranker.cells_["description"].tolist(),
        },
        "ranks": ranker.predict_rank(X).tolist(),
    }


def write(folder):
    X, y = simulated_loans()
    X[N_POOL:].to_parquet(folder / "later.parquet")
    later, recorded = pd.read_parquet(folder / "later.parquet"), {}
    for name, (settings, columns) in MODELS.items():
        ranker = ActiveBipartiteRanker(
            budget=90, pos_label="bad", random_state=0, **settings
        )
        ranker.fit(X[columns][:N_POOL], y[:N_POOL]).save(folder / f"{name}.model")
        recorded[name] = facts(ranker, later[columns])
    data = gzip.compress(json.dumps(recorded).encode(), mtime=0)
    (folder / "recorded.json.gz").write_bytes(data)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # so few labels raise doubts
    write(Path(sys.argv[1]))
