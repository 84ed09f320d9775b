"""One fitted ranker of each kind, on simulated loans."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from skactiverank import (
    ActiveBipartiteRanker,
    PassiveRanker,
    Scorecard,
    UncertaintySamplingRanker,
    datasets,
)
from skactiverank.partitions import ScoreBins

N_POOL = 600
X, Y = datasets.make_credit(900, random_state=0)
Y = Y.to_numpy()


def with_text_and_vectors():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("aeioubcdfg"), 5)) for _ in range(30)]
    return X[["age"]].assign(
        note=[" ".join(rng.choice(words[15 * event :][:15], 6)) for event in Y],
        vector=list(rng.normal(size=(Y.size, 3))),
        shop=[f"shop {n}" for n in rng.integers(150, size=Y.size)],
        grade=pd.Categorical(rng.choice(list("ABC"), Y.size), ordered=True),
    )


def wide_and_sparse():
    noise = sparse.random(Y.size, 260, density=0.002, random_state=0)
    return sparse.hstack([X[["utilisation"]].to_numpy(), noise]).tocsr()


def active(*args, **settings):
    return ActiveBipartiteRanker(*args, **{"budget": 90, "random_state": 0, **settings})


WORDS = np.where(Y, "bad", "good")
OWNED = np.where(np.arange(Y.size) < 200, Y, np.nan)[:N_POOL]
CASES = {
    "default": lambda: (active(n_rounds=2, pos_label="bad"), X, WORDS, None),
    "prior": lambda: (active(n_rounds=1, prior_score="utilisation"), X, Y, None),
    "certifying": lambda: (active(holdout=30, n_rounds=2), X, Y == 1, None),
    "scorecard": lambda: (
        active(estimator=Scorecard({"age": -1}), n_rounds=1, pos_label="bad"),
        X,
        WORDS,
        None,
    ),
    "grid": lambda: (
        active("quantile", n_cells=3, policy="active-rank"),
        X[["utilisation", "purpose", "income"]],
        Y,
        None,
    ),
    "segments": lambda: (active("segments"), X[["housing", "region"]], Y, OWNED),
    "bins": lambda: (active(ScoreBins("utilisation")), X, Y, None),
    "flat": lambda: (active(n_rounds=1, classes=[0, 1]), X, 0 * Y, None),
    "text": lambda: (
        PassiveRanker(budget=90, random_state=0),
        with_text_and_vectors(),
        Y,
        None,
    ),
    "sparse": lambda: (
        PassiveRanker(budget=40, random_state=0),
        wide_and_sparse(),
        Y,
        None,
    ),
    "array": lambda: (
        UncertaintySamplingRanker(budget=50, random_state=0),
        X[["age", "income", "utilisation"]].to_numpy(),
        Y,
        None,
    ),
}


@cache
def _fitted(name):
    ranker, table, labels, owned = CASES[name]()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # so few labels raise doubts
        ranker.fit(table[:N_POOL], owned, oracle=labels.__getitem__)
    return ranker, table[:N_POOL], table[N_POOL:]


@pytest.fixture(scope="session")
def fitted():
    """By name: a ranker, its pool and later rows. Tests must not change them."""
    return _fitted


@pytest.fixture(params=CASES)
def case(request):
    return _fitted(request.param)
