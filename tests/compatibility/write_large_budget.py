"""Write campaigns of commit 82d1ed6 in which only the budget asked for a proof.

Run it from outside the checkout, with that commit importable:

    python write_large_budget.py tests/fixtures/82d1ed6
"""

import gzip
import sys
import tempfile
from pathlib import Path

import pandas as pd

from skactiverank import ActiveBipartiteRanker, Campaign

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    loans = pd.read_parquet(folder / "loans.parquet")
    with tempfile.TemporaryDirectory() as scratch:
        campaign = Campaign.create(
            Path(scratch, "c"),
            loans[["age", "income", "utilisation"]],
            sample_ids=loans.index,
            ranker=ActiveBipartiteRanker(budget=6000, random_state=0),
        )
        for phase, n in {"train": 100, "certify": 380}.items():
            while campaign.status().n_labels < n:
                campaign.tell(loans["label"][campaign.ask(100).index])
            campaign.tell(loans["label"][campaign.ask(60).index])
            assert campaign.status().phase == phase
            packed = gzip.compress(campaign.path.read_bytes(), mtime=0)
            (folder / f"campaign-large-{phase}.db.gz").write_bytes(packed)
