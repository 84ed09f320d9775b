"""What commit 82d1ed6 stored for users with labels of their own opens whole."""

import gzip
import json
import pickle
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign, load, upgrade_pickle
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank.oracles import CachedOracle

FOLDER = Path(__file__).parents[1] / "fixtures" / "82d1ed6"
WRITER = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).with_name("write_82d1ed6.py")))
)
RECORDED = json.loads(gzip.decompress((FOLDER / "recorded.json.gz").read_bytes()))
LOANS = pd.read_parquet(FOLDER / "loans.parquet")
POOL, LATER = LOANS[: WRITER.N_POOL], LOANS[WRITER.N_POOL :]

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def assert_close(found, expected):
    # The last digits may differ on another processor.
    for name in found:
        np.testing.assert_allclose(
            found[name], expected[name], rtol=0, atol=1e-9, err_msg=name
        )


def assert_same_estimate(estimate, expected):
    for name, value in expected.items():
        found = getattr(estimate, name)
        if name == "whole_pool" and value is not None:
            assert_same_estimate(found, value)
        else:
            found = WRITER.table(found) if name == "roc_band" else found
            np.testing.assert_equal(found, value, err_msg=name)


def assert_as_recorded(ranker, name):
    X, expected = WRITER.columns_for(name, LATER), RECORDED[f"ranker-{name}"]
    assert_close(WRITER.predictions(ranker, X), expected)
    assert_close({"psi": ranker.stability(X)["psi"]}, expected)
    assert ranker.predict_rank(X).tolist() == expected["ranks"]
    assert ranker.apply(X).tolist() == expected["cells"]
    assert_same_estimate(ranker.estimate_, expected["estimate"])


@pytest.mark.parametrize("name", WRITER.MODELS)
def test_a_model_file_says_what_its_ranker_said(name, tmp_path):
    model = load(FOLDER / f"{name}.model")
    assert_as_recorded(model, name)
    model.save(tmp_path / "again")
    assert_as_recorded(load(tmp_path / "again"), name)


@pytest.mark.parametrize("name", WRITER.RANKERS)
def test_a_pickled_ranker_says_what_it_said(name, unpack):
    first = upgrade_pickle(unpack(f"ranker-{name}.pickle", FOLDER))
    expected = RECORDED[f"ranker-{name}"]
    for ranker in (first, pickle.loads(pickle.dumps(first))):
        assert_as_recorded(ranker, name)
        assert list(map(list, ranker.labels_.items())) == expected["labels"]
        for method in ("grades", "cutoffs"):
            found = WRITER.table(getattr(ranker, method)(rows="unowned"))
            # The intervals are worked out anew, and one event is 2% of these.
            for end in [x for x in found if x.endswith(("_low", "_high"))]:
                moved = np.subtract(found.pop(end), expected[method][end])
                assert np.nanmedian(np.abs(moved)) < 0.05
            assert_close(found, expected[method])


@pytest.mark.parametrize("name", WRITER.MODELS)
def test_a_pickled_ranker_is_saved_exactly(name, unpack, tmp_path):
    ranker = upgrade_pickle(unpack(f"ranker-{name}.pickle", FOLDER))
    ranker.save(tmp_path / "model")
    assert_as_recorded(load(tmp_path / "model"), name)


def test_a_pickled_scorecard_keeps_its_points(unpack):
    card = upgrade_pickle(unpack("card.pickle", FOLDER))
    expected = RECORDED["card"]
    assert_close(WRITER.predictions(card, WRITER.columns_for("card", LATER)), expected)
    pd.testing.assert_frame_equal(
        card.points(), pd.DataFrame(expected["points"]), check_dtype=False, rtol=1e-12
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITER.CAMPAIGNS)
def test_a_campaign_with_appended_rows_and_unasked_labels_goes_on(name, unpack):
    path = unpack(f"campaign-{name}.db", FOLDER)
    campaign, expected = Campaign.open(path), RECORDED[f"campaign-{name}"]
    np.testing.assert_equal(WRITER.campaign_facts(campaign), expected)
    stored = CampaignFile.open(path).stored
    assert stored.ids.tolist() == POOL.index.tolist()
    pd.testing.assert_frame_equal(
        stored.pool.table.raw.set_axis(POOL.index), WRITER.columns_for(name, POOL)
    )

    campaign.tell(LOANS["label"][expected["pending"]])
    campaign.append(WRITER.columns_for(name, LATER), sample_ids=LATER.index)
    while len(rows := campaign.ask()):
        campaign.tell(LOANS["label"][rows.index])
    assert campaign.status().n_labels == 120
    assert dict(expected["labels"]).items() <= campaign.labels().to_dict().items()


@pytest.mark.filterwarnings("ignore:.*labels that this fit has not asked for")
@pytest.mark.parametrize("name", WRITER.CACHES)
def test_an_oracle_cache_keeps_its_labels_and_never_buys_them_again(name, unpack):
    saved, bought = dict(RECORDED[f"cache-{name}"]), []
    y = POOL["label"] if name == "ids" else POOL["label"].reset_index(drop=True)

    def analyst(ids):
        bought.extend(ids.tolist())
        return y[ids].tolist()

    oracle = CachedOracle(analyst, unpack(f"cache-{name}.db", FOLDER))
    assert oracle.labels().to_dict() == saved
    ranker = ActiveBipartiteRanker(budget=80).fit(
        POOL[WRITER.NUMERIC],
        oracle=oracle,
        sample_ids=y.index if name == "ids" else None,
    )
    assert ranker.labels_.to_dict() == y[ranker.labels_.index].to_dict()
    assert set(bought) == set(ranker.labels_.index) - set(saved)
    assert oracle.labels().to_dict() == saved | y[bought].to_dict()
