"""A campaign in which a large budget asked for a proof still gets one."""

from pathlib import Path

import pandas as pd
import pytest

from skactiverank import Campaign
from skactiverank._cli import main

FOLDER = Path(__file__).parents[1] / "fixtures" / "82d1ed6"


@pytest.mark.parametrize("phase", ["train", "certify"])
def test_it_goes_on_and_so_does_one_made_from_it(phase, unpack, tmp_path):
    loans = pd.read_parquet(FOLDER / "loans.parquet")
    path, table = unpack(f"campaign-large-{phase}.db", FOLDER), tmp_path / "t.csv"
    loans[["age", "income", "utilisation"]].to_csv(table, index_label="id")
    for name, options in {"certify": [], "rank": ["--goal", "rank"]}.items():
        new = tmp_path / name
        with pytest.raises(SystemExit, match="0"):
            main(["init", str(new), str(table), "--from", str(path), *options])
        assert Campaign.open(new).ranker().goal_ == name
    campaign = Campaign.open(path)
    while len(rows := campaign.ask(400)):
        campaign.tell(loans["label"][rows.index])
    ranker = campaign.ranker()
    assert ranker.goal_ == "certify"
    assert ranker.certificate_.n_labels
