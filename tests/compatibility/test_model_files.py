"""Model files open as they were written, and older rankers can become one."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skactiverank import Campaign, load, upgrade_pickle
from skactiverank.exceptions import RankingWarning

FOLDER = Path(__file__).parents[1] / "fixtures" / "model-1"
facts = runpy.run_path(str(Path(__file__).with_name("write_model_1.py")))["facts"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "certifying", "scorecard", "grid"])
def test_format_1_says_what_its_ranker_said(name, unpack):
    expected = json.loads(unpack("recorded.json", FOLDER).read_text())[name]
    model = load(FOLDER / f"{name}.model")
    later = pd.read_parquet(FOLDER / "later.parquet")[model.feature_names_in_]
    found = facts(model, later)
    assert found["exact"] == expected["exact"]
    # The last digits may differ on another processor, and break a tie.
    np.testing.assert_allclose(found["ranks"], expected["ranks"], atol=1)
    for what, numbers in expected["numbers"].items():
        np.testing.assert_allclose(found["numbers"][what], numbers, rtol=0, atol=1e-7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["many-categories", "passive"])
def test_a_released_pickle_is_saved_exactly_and_says_what_it_lacks(
    name, unpack, writer, loans, tmp_path
):
    ranker = upgrade_pickle(unpack(f"ranker-{name}.pickle"))
    with pytest.warns(RankingWarning, match="rounded values of .* rows of the pool"):
        ranker.save(tmp_path / "m")
    model, X = load(tmp_path / "m"), writer.pool_for(name, loans)
    assert np.array_equal(model.predict_proba(X), ranker.predict_proba(X))
    for method in (ranker.explain, ranker.stability, model.explain):
        with pytest.raises(ValueError, match="kept too little of the pool"):
            method(X)


@pytest.mark.slow
def test_a_released_campaign_gives_reasons_and_stability(unpack, writer, loans):
    ranker = Campaign.open(unpack("campaign-drawing.db")).ranker()
    X = writer.pool_for("drawing", loans)
    totals = ranker.explain(X, top=None).groupby("row")["contribution"].sum()
    assert np.ptp(ranker.decision_function(X) - totals) < 1e-9
    assert set(ranker.stability(X)["verdict"]) == {"stable"}
