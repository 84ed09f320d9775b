"""Write campaigns of format 2 for a lender, a validator and a team of labellers.

    python tests/compatibility/write_format_2_jobs.py tests/fixtures/format-2-jobs

The loans are simulated. The campaigns hold prices, earlier rows and a scorecard; scores
being judged; and held rows, notes and second opinions.
"""

import gzip
import json
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, datasets
from skactiverank._campaign import Agreement, Screen, Team, offer_round

_FIRST_WRITER = runpy.run_path(str(Path(__file__).with_name("write_fixtures.py")))
run = _FIRST_WRITER["run"]

N_ROWS, N_EARLIER = 400, 100


def _ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 120, "random_state": 0} | settings)


def lender(path, X, y):
    X, earlier = X[:N_ROWS], (X[N_ROWS:], y[N_ROWS:])
    prices = X["amount"].where(X["late_payments"] < 3, np.inf)
    card = Scorecard(monotonic_cst={"utilisation": 1})
    ranker = _ranker(estimator=card, max_cost=100 * X["amount"].mean())
    campaign = Campaign.create(path, X, costs=prices, earlier=earlier, ranker=ranker)
    run(campaign, y, 50, 12)


def validator(path, X, y):
    scores = ["utilisation", "late_payments"]
    run(Campaign.create(path, X, evaluate=scores, ranker=_ranker()), y, 70, 12)


def team(path, X, y):
    campaign = Campaign.create(path, X, ranker=_ranker())
    run(campaign, y, 40, 0)
    crew, first, second = Team(Campaign.open(path)), Screen("first"), Screen("second")
    offer_round(crew.campaign)
    with crew.step() as step:
        step.double_share = 0.5
        step.instruct("Mark the loans that defaulted.")
        for _ in range(8):
            row = step.take(first).row
            step.answer(first, row, int(y[row]), note="checked")
        step.undo(first, row, step.assignments.opinions["first"][row].entry)
        step.put_off(first, step.take(first).row, "ask the branch")
        for turn in range(8):
            row = step.take(second).row
            step.answer(second, row, int(y[row]) ^ turn % 2)
        step.take(second)


JOBS = {"lender": lender, "validator": validator, "team": team}


def facts(job, path, X):
    """Return what the campaign says: exact facts, and figures that a refit may move."""
    campaign = Campaign.open(path)
    exact = {
        "log": campaign.log().drop(columns="time").to_csv(lineterminator="\n"),
        "pending": campaign.pending().index.tolist(),
        "labels": list(map(list, campaign.labels().items())),
    }
    if job == "validator":
        figures = [one.auc for one in campaign.evaluation().estimates.values()]
    else:
        ranker = campaign.ranker()
        figures = [*ranker.decision_function(X[:20]).tolist(), ranker.cost_ or 0]
    if job == "team":
        with Team(Campaign.open(path)).step(write=False) as step:
            pairs = Agreement.of(step.assignments.cases.values()).counts.tolist()
            exact |= {"pairs": pairs, "rules": [step.instructions, step.double_share]}
    return {"exact": exact, "figures": figures}


def write(folder):
    def save(name, data):
        (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    X, y = datasets.make_credit(N_ROWS + N_EARLIER, random_state=0)
    X = X[["age", "amount", "late_payments", "utilisation"]].assign(label=y)
    X.to_parquet(folder / "loans.parquet")
    X, recorded = pd.read_parquet(folder / "loans.parquet"), {}
    y = X.pop("label").to_numpy()
    with tempfile.TemporaryDirectory() as scratch:
        for job, start in JOBS.items():
            start(path := Path(scratch, job), X, y)
            save(f"campaign-{job}.db", path.read_bytes())
            recorded[job] = facts(job, path, X)
    save("recorded.json", json.dumps(recorded).encode())


if __name__ == "__main__":
    write(Path(sys.argv[1]))
