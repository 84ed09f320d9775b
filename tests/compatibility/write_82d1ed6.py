"""Write what users with labels of their own stored at commit 82d1ed6.

Run it from outside the checkout, with that commit importable:

    python write_82d1ed6.py tests/fixtures/82d1ed6

The loans are simulated. The lender owns the outcomes of those with a low utilisation.
"""

import gzip
import json
import pickle
import sys
import tempfile
import warnings
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, datasets
from skactiverank.oracles import CachedOracle

N_FIRST, N_POOL, N_LATER = 400, 500, 30
NUMERIC = ["age", "income", "utilisation", "late_payments"]
OWN = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
# The settings, and whether some labels are owned.
RANKERS = {
    "owned": ({}, True),
    "finding": ({"goal": "find"}, False),
    "scorecard": ({"estimator": Scorecard({"utilisation": 1})}, True),
    "own-estimator": ({"estimator": OWN}, True),
}
CAMPAIGNS = ["owned", "finding"]
MODELS = ["owned", "scorecard"]
CACHES = ["positions", "ids"]


def simulated_loans():
    X, y = datasets.make_credit(N_POOL + N_LATER, random_state=0)
    rng = np.random.default_rng(0)
    # Some branches have under five loans, and the accounts have twelve digits.
    branch = np.minimum(rng.geometric(0.15, len(X)) + 2 * y, 30)
    X = X[[*NUMERIC, "purpose"]].assign(
        branch=[f"b{number}" for number in branch],
        account=rng.integers(10**11, 10**12, len(X)),
        label=y,
    )
    return X.rename(index="L{:04}".format)


def columns_for(name, loans):
    return loans[NUMERIC] if name == "own-estimator" else loans.drop(columns="label")


def ranker_for(name):
    return ActiveBipartiteRanker(budget=120, random_state=0, **RANKERS[name][0])


def owned_for(name, loans):
    accepted = loans["label"].where(loans["utilisation"] < 0.35)
    return accepted.to_numpy() if RANKERS[name][1] else None


def table(frame):
    return frame.to_dict("list")


def figures(estimate):
    """Every field of an estimate, as plain values."""
    found = {field.name: getattr(estimate, field.name) for field in fields(estimate)}
    whole = estimate.whole_pool
    return found | {
        "roc_band": table(estimate.roc_band),
        "whole_pool": whole and figures(whole),
    }


def predictions(model, X):
    return {
        "scores": model.decision_function(X).tolist(),
        "probabilities": model.predict_proba(X)[:, 1].tolist(),
    }


def ranker_facts(ranker, X):
    return predictions(ranker, X) | {
        "ranks": ranker.predict_rank(X).tolist(),
        "cells": ranker.apply(X).tolist(),
        "psi": ranker.stability(X)["psi"].tolist(),
        "estimate": figures(ranker.estimate_),
        "labels": list(map(list, ranker.labels_.items())),
        "grades": table(ranker.grades()),
        "cutoffs": table(ranker.cutoffs()),
    }


def campaign_facts(campaign):
    """What a campaign holds that no refit may change."""
    questions = campaign.ranker().queries_[["id", "round", "label", "status", "chance"]]
    return {
        "labels": list(map(list, campaign.labels().items())),
        "pending": campaign.pending().index.tolist(),
        "questions": table(questions.astype({"label": float})),
        "log": campaign.log().to_csv(lineterminator="\n"),
    }


def campaign_for(name, path, loans):
    first, more, y = loans[:N_FIRST], loans[N_FIRST:N_POOL], loans["label"]
    campaign = Campaign.create(
        path,
        columns_for(name, first),
        owned_for(name, first),
        sample_ids=first.index,
        ranker=ranker_for(name),
    )

    def answer(n_labels):
        while campaign.status().n_labels < n_labels:
            campaign.tell(y[campaign.ask().index])

    def tell_events_unasked(rows):
        unseen = rows.drop(campaign.labels().index, errors="ignore")
        campaign.tell(unseen["label"][unseen["label"] == 1][:5], unasked=True)

    answer(40)
    tell_events_unasked(first)
    campaign.append(columns_for(name, more), sample_ids=more.index)
    answer(80)
    tell_events_unasked(more)
    ids = campaign.ask(8).index
    campaign.tell({ids[0]: None, **y[ids[1:4]]})
    return campaign


def cache_for(name, path, pool):
    y, ids = pool["label"], pool.index if name == "ids" else None
    oracle = CachedOracle(
        lambda rows: (y.iloc if ids is None else y.loc)[rows].tolist(), path
    )
    ActiveBipartiteRanker(budget=60).fit(pool[NUMERIC], oracle=oracle, sample_ids=ids)
    return oracle


def write(folder):
    def save(name, data):
        (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    simulated_loans().to_parquet(folder / "loans.parquet")
    loans, recorded = pd.read_parquet(folder / "loans.parquet"), {}
    pool, later = loans[:N_POOL], loans[N_POOL:]
    for name in RANKERS:
        ranker = ranker_for(name).fit(
            columns_for(name, pool),
            owned_for(name, pool),
            oracle=lambda ids: pool["label"][ids].tolist(),
            sample_ids=pool.index,
        )
        save(f"ranker-{name}.pickle", pickle.dumps(ranker))
        recorded[f"ranker-{name}"] = ranker_facts(ranker, columns_for(name, later))
        if name in MODELS:
            ranker.save(folder / f"{name}.model")
    card = Scorecard({"utilisation": 1}).fit(columns_for("card", pool), pool["label"])
    save("card.pickle", pickle.dumps(card))
    recorded["card"] = predictions(card, columns_for("card", later)) | {
        "points": table(card.points())
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name in CAMPAIGNS:
            campaign = campaign_for(name, Path(scratch, name), loans)
            save(f"campaign-{name}.db", campaign.path.read_bytes())
            recorded[f"campaign-{name}"] = campaign_facts(campaign)
        for name in CACHES:
            oracle = cache_for(name, Path(scratch, name), pool)
            save(f"cache-{name}.db", oracle.path.read_bytes())
            recorded[f"cache-{name}"] = list(map(list, oracle.labels().items()))
    save("recorded.json", json.dumps(recorded).encode())


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # so few labels raise doubts
    write(Path(sys.argv[1]))
