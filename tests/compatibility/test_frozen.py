"""A frozen scorer gives the same figures from each version's campaign, model and pickle."""

import json
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

from skactiverank import Campaign, load, upgrade_pickle

FIXTURES = Path(__file__).parents[1] / "fixtures"
WRITER = runpy.run_path(str(Path(__file__).with_name("write_frozen.py")))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:These rows are unlike the pool")
@pytest.mark.parametrize("name", WRITER["SCORERS"])
@pytest.mark.parametrize("version", ["82d1ed6", "0.2.0"])
def test_every_stored_form_says_what_was_recorded(version, name, unpack):
    folder = FIXTURES / version
    expected = json.loads(unpack("frozen.json", folder).read_text())[name]
    campaign = Campaign.open(unpack(f"frozen-{name}.db", folder))
    pickled = unpack(f"frozen-{name}.pickle", folder)
    rankers = [
        campaign.ranker(),
        load(folder / f"frozen-{name}.model"),
        upgrade_pickle(pickled)
        if version == "82d1ed6"
        else pickle.loads(pickled.read_bytes()),
    ]
    campaign.tell({})  # the first write upgrades it
    for ranker in [*rankers, Campaign.open(campaign.path).ranker()]:
        assert ranker.goal_ == "certify"
        for what, found in WRITER["facts"](ranker).items():
            np.testing.assert_allclose(
                found, expected[what], rtol=0, atol=1e-8, err_msg=what
            )
