"""The two small campaigns of format 1 still open, whole, and can be finished.

Each fixture is a campaign on `make_credit(400, random_state=0)`, stopped midway with
one row skipped and three open.
"""

import gzip
from pathlib import Path

import numpy as np
import pytest

from skactiverank import Campaign
from skactiverank._campaign._storage._campaign_file import CampaignFile

FIXTURES = Path(__file__).parents[1] / "fixtures"
# The labels, the events, the draws that count, the log's entries and the cells' sizes.
STORED = {
    "1-learned": (107, 17, 5, 220, [21, 21, 34, 38, 56, 57, 66, 67]),
    "1-fixed": (117, 20, 117, 240, [100] * 4),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STORED)
def test_opens_whole_and_goes_on(name, tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(
        gzip.decompress((FIXTURES / f"campaign-{name}.db.gz").read_bytes())
    )
    campaign = Campaign.open(path)
    status, ranker, log = campaign.status(), campaign.ranker(), campaign.log()
    found = status.n_labels, status.n_events, status.certificate.n_labels, len(log)
    assert (*found, sorted(ranker.cells_["n_rows"])) == STORED[name]
    assert (status.n_pending, status.n_skipped) == (3, 1)
    told = log[log["action"] == "tell"]
    assert ranker.labels_.to_dict() == dict(zip(told["id"], told["label"], strict=True))

    # Today's code, reading the stored pool and scorer, must find the stored cells.
    stored = CampaignFile.open(path).stored
    pool = stored.pool.table.raw.set_axis(stored.ids)
    assert np.array_equal(
        ranker.apply(pool.loc[ranker.queries_["id"]]), ranker.queries_["cell"]
    )

    campaign.tell(dict.fromkeys(campaign.pending().index, "good"))
    while len(rows := campaign.ask()):
        campaign.tell(dict.fromkeys(rows.index, "good"))
    assert (campaign.status().n_labels, campaign.status().stop_reason) == (
        120,
        "budget",
    )
