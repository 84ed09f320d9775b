"""A stored queue goes on, and a release's campaign can become one."""

import json
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from skactiverank import Campaign

FIXTURES = Path(__file__).parents[1] / "fixtures"
WRITER = runpy.run_path(str(Path(__file__).with_name("write_queue.py")))
pytestmark = pytest.mark.filterwarnings(
    "ignore::skactiverank.exceptions.RankingWarning"
)


def test_a_stored_queue_knows_its_days_and_its_archive(unpack):
    expected = json.loads(unpack("queue.json", FIXTURES / "0.2.0").read_text())
    campaign = Campaign.open(unpack("queue.db", FIXTURES / "0.2.0"))
    for day in range(5):
        assert WRITER["append"](campaign, day).tolist() == [
            *range(80 * day, 80 * day + 80)
        ]
    assert WRITER["facts"](campaign) == expected
    old = WRITER["Y"][:160].drop(campaign.labels().index, errors="ignore")
    assert campaign.tell(old, unasked=True) == len(old) - 1  # one was erased


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("82d1ed6", "campaign-finding"),
        ("82d1ed6", "campaign-owned"),
        ("82d1ed6", "frozen-blend"),
        ("format-2", "campaign-finding"),
        ("format-2", "campaign-re-cut"),
        ("format-2", "campaign-fixed"),
        ("format-2-jobs", "campaign-team"),
        ("format-2-jobs", "campaign-lender"),
        ("format-2-jobs", "campaign-validator"),
        ("986ae67", "campaign-command-line"),
    ],
)
def test_rows_of_a_release_can_be_counted_erased_and_retired(folder, name, unpack):
    campaign = Campaign.open(unpack(f"{name}.db", FIXTURES / folder))
    before, labels, rows = campaign.status(), campaign.labels(), campaign.rows()
    daily = campaign.daily().sum()
    assert (daily["n_rows"], daily["n_reviews"]) == (len(rows), before.n_labels)
    gone = labels.index[:2].append(rows.index.difference(labels.index)[-2:])
    assert campaign.erase(gone) == 4
    with closing(sqlite3.connect(campaign.path)) as db:
        logged = {key for (key,) in db.execute("SELECT id FROM log")}
    assert logged.isdisjoint(map(json.dumps, gone.tolist()))
    if before.phase == "train" and before.certificate is not None:
        assert campaign.retire(rows.index[::2]) == len(rows.index[::2].difference(gone))
        rows = rows[1::2]
    campaign = Campaign.open(campaign.path)
    pd.testing.assert_series_equal(campaign.labels(), labels[2:])
    assert campaign.rows().index.equals(rows.index.drop(gone, errors="ignore"))
    assert campaign.status().n_labels == before.n_labels
