"""Write campaigns and pickled rankers, with their scores, into a folder.

Run it once per release, with that release importable:

    python tests/compatibility/write_fixtures.py tests/fixtures/<commit>

Every pool is simulated. Its columns are stored beside the fixtures, so that they do not
depend on `make_credit` staying as it is.
"""

import gzip
import json
import pickle
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    UncertaintySamplingRanker,
    datasets,
)
from skactiverank._cli import main
from skactiverank.partitions import QuantileGrid

N_ROWS, N_SCORED = 900, 60
NUMERIC = ["age", "utilisation", "late_payments"]


def simulated_loans():
    X, y = datasets.make_credit(N_ROWS, random_state=0)
    rng = np.random.default_rng(0)
    # The label shows in the branch, so a change in its encoding moves the scores.
    branch = (rng.integers(75, size=N_ROWS) + 75 * (rng.random(N_ROWS) < 0.2 + y)) % 150
    return X.assign(branch=[f"b{number}" for number in branch], label=y)


def pool_for(name, loans):
    """Return the columns that the fixture of this name was made on."""
    if name.endswith("estimator"):
        return loans[NUMERIC]
    if name.endswith("grid"):
        return loans[["branch", "utilisation"]]
    if name == "sparse":
        words = (np.arange(N_ROWS)[:, None] * np.arange(1, 301)) % 97 < 3
        return sparse.csr_array(np.column_stack([loans[NUMERIC], words]).astype(float))
    return loans.drop(
        columns=["label"] if "categories" in name else ["label", "branch"]
    )


def estimator_for(name):
    return LogisticRegression() if name.endswith("estimator") else None


def ranker_for(name):
    settings = {"budget": 160, "random_state": 0, "estimator": estimator_for(name)}
    if name == "passive":
        return PassiveRanker(**settings)
    if name == "uncertainty":
        return UncertaintySamplingRanker(**settings)
    if name.endswith("grid"):
        settings |= {"partition": QuantileGrid(3), "policy": "active-rank"}
    return ActiveBipartiteRanker(**settings, n_rounds=2 if "rounds" in name else None)


# The labels bought in whole rounds, and the size of one more round that has one row
# skipped and a quarter left open.
CAMPAIGNS = {
    "new": (0, 0),
    "training": (60, 30),
    "drawing": (136, 20),
    "two-rounds": (80, 80),
    "own-estimator": (136, 20),
    "many-categories": (160, 0),
    "categories-in-a-grid": (60, 30),
    "sparse": (160, 0),
}
PICKLES = ["many-categories", "own-estimator", "grid", "passive", "uncertainty"]


def run(campaign, y, n_labels, n_more):
    while campaign.status().n_labels < n_labels:
        ids = campaign.ask().index
        campaign.tell(dict(zip(ids, y[ids], strict=True)))
    if n_more:
        ids = campaign.ask(n_more).index
        ids = ids.delete(slice(len(ids) // 2, None, 2))
        campaign.tell({**dict(zip(ids, y[ids], strict=True)), ids[0]: None})


def from_the_command_line(path, loans):
    """Make a campaign with text ids, word labels, owned labels and a dropped column."""
    words = np.where(loans["label"], "bad", "good").astype(object)
    table = loans.assign(label=np.where(loans.index < 40, words, None))
    table.rename(index="L{:04}".format).to_csv(f"{path}.csv", index_label="loan")
    options = (
        "--id loan --label label --positive bad --drop branch --budget 160 --seed 0"
    )
    with suppress(SystemExit):
        main(["init", str(path), f"{path}.csv", *options.split()])
    campaign = Campaign.open(path)
    ids = campaign.ask().index[10:]
    campaign.tell({key: words[int(key[1:])] for key in ids})
    campaign.tell({ids[0]: None}, allow_changes=True)
    campaign.extend(20)
    return campaign


def facts(ranker, X):
    found = {
        "scores": ranker.decision_function(X[:N_SCORED]).tolist(),
        "ranks": ranker.predict_rank(X[:N_SCORED]).tolist(),
        "labels": list(map(list, ranker.labels_.items())),
        "stop_reason": ranker.stop_reason_,
    }
    if isinstance(ranker, ActiveBipartiteRanker):
        found["cells"] = ranker.apply(X[:N_SCORED]).tolist()
        found["cell_sizes"] = ranker.cells_["n_rows"].tolist()
        found["n_draws"] = ranker.certificate_.n_labels
        found["n_rounds"] = len(ranker.history_)
    return found


def write(folder):
    def save(name, data):
        (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    def keep(name, campaign):
        save(f"campaign-{name}.db", campaign.path.read_bytes())
        recorded[f"campaign-{name}"] = facts(
            campaign.ranker(), pool_for(name, loans)
        ) | {
            "pending": campaign.pending().index.tolist(),
            "n_log_entries": len(campaign.log()),
        }

    simulated_loans().to_parquet(folder / "loans.parquet")
    loans, recorded = pd.read_parquet(folder / "loans.parquet"), {}
    y = loans["label"].to_numpy()
    with tempfile.TemporaryDirectory() as scratch:
        for name, progress in CAMPAIGNS.items():
            X = pool_for(name, loans)
            campaign = Campaign.create(Path(scratch, name), X, ranker=ranker_for(name))
            run(campaign, y, *progress)
            keep(name, campaign)
        keep("command-line", from_the_command_line(Path(scratch, "typed"), loans))
    for name in PICKLES:
        ranker = ranker_for(name).fit(X := pool_for(name, loans), y)
        save(f"ranker-{name}.pickle", pickle.dumps(ranker))
        recorded[f"ranker-{name}"] = facts(ranker, X)
    save("recorded.json", json.dumps(recorded).encode())


if __name__ == "__main__":
    write(Path(sys.argv[1]))
