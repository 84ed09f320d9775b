"""Write one campaign, and its pickled ranker, for each sampler of format 2.

    python tests/compatibility/write_format_2.py tests/fixtures/format-2

The pool is simulated, and holds text and vectors. Part of it is appended where a sampler
allows that.
"""

import gzip
import json
import pickle
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from skactiverank import ActiveBipartiteRanker, Campaign, datasets
from skactiverank.partitions import ScoreBins

_FIRST_WRITER = runpy.run_path(str(Path(__file__).with_name("write_fixtures.py")))
facts, run = _FIRST_WRITER["facts"], _FIRST_WRITER["run"]

N_ROWS, N_FIRST = 500, 400
SETTINGS = {
    "re-cut": {},
    "finding": {"goal": "find"},
    "training": {"budget": 300, "holdout": 40},
    "certifying": {"holdout": 60},
    "fixed": {"partition": ScoreBins("utilisation", quantiles=[0.5, 0.8])},
}


def simulated_claims():
    X, y = datasets.make_credit(N_ROWS, random_state=0)
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("aeioubcdfg"), 5)) for _ in range(40)]
    notes = [" ".join(rng.choice(words[5 * event :][:35], 6)) for event in y]
    vectors = rng.normal(size=(N_ROWS, 4)) + 0.5 * np.asarray(y)[:, None]
    return X[["age", "utilisation"]].assign(note=notes, vector=list(vectors), label=y)


def campaign_for(name, path, X, y):
    ranker = ActiveBipartiteRanker(
        **{"budget": 120, "random_state": 0, **SETTINGS[name]}
    )
    if name in ("re-cut", "finding"):
        groups = np.arange(N_ROWS) // 2
        campaign = Campaign.create(
            path, X[:N_FIRST], groups=groups[:N_FIRST], ranker=ranker
        )
        run(campaign, y, 30, 0)
        campaign.append(X[N_FIRST:], groups=groups[N_FIRST:])
    else:
        campaign = Campaign.create(path, X, ranker=ranker)
    run(campaign, y, 70, 12)
    return campaign


def write(folder):
    def save(name, data):
        (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    simulated_claims().to_parquet(folder / "claims.parquet")
    X, recorded = pd.read_parquet(folder / "claims.parquet"), {}
    y = X.pop("label").to_numpy()
    with tempfile.TemporaryDirectory() as scratch:
        for name in SETTINGS:
            campaign = campaign_for(name, Path(scratch, name), X, y)
            save(f"campaign-{name}.db", campaign.path.read_bytes())
            save(f"ranker-{name}.pickle", pickle.dumps(ranker := campaign.ranker()))
            recorded[name] = facts(ranker, X) | {
                "pending": campaign.pending().index.tolist()
            }
    save("recorded.json", json.dumps(recorded).encode())


if __name__ == "__main__":
    write(Path(sys.argv[1]))
