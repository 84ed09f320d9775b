"""Write a queue with retired, withdrawn and erased rows, and what it says of itself.

Run it with the version to record installed, given a folder in tests/fixtures.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from skactiverank import ActiveBipartiteRanker, Campaign

LOANS = pd.read_parquet(Path(__file__).parents[1] / "fixtures/986ae67/loans.parquet")[
    :400
]
X = LOANS[["utilisation", "late_payments"]].assign(day=LOANS.index // 80)
Y = LOANS["label"]


def append(campaign, day):
    rows = X[X["day"] == day]
    return campaign.append(rows, values=rows["utilisation"].abs(), budget=15)


def facts(campaign):
    return {
        "labels": [*map(list, campaign.labels().items())],
        "live": campaign.rows().index.tolist(),
        "pending": campaign.pending().index.tolist(),
        "daily": campaign.daily().round(6).to_numpy().tolist(),
        "budget": campaign.status().budget,
    }


def write(folder):
    ranker = ActiveBipartiteRanker(goal="find", budget=15, random_state=0)
    with tempfile.TemporaryDirectory() as scratch:
        campaign = Campaign.create(
            Path(scratch, "c.db"),
            X[:80],
            values=X["utilisation"][:80].abs(),
            time="day",
            lifetime=2,
            ranker=ranker,
        )
        for day in range(5):
            append(campaign, day)
            campaign.tell(Y[campaign.ask(15).index[:13]])
        campaign.tell(Y[:3], unasked=True)
        campaign.erase([*campaign.labels().index[-2:], 100])
        stored = {
            "db": campaign.path.read_bytes(),
            "json": json.dumps(facts(campaign)).encode(),
        }
    for suffix, data in stored.items():
        (folder / f"queue.{suffix}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
