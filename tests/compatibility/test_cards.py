"""What a card of the last release can and cannot do of all that cards now do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from skactiverank import load, upgrade_pickle

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDER = FIXTURES / "82d1ed6"
LOANS = pd.read_parquet(FIXTURES / "986ae67/loans.parquet")


def test_a_bare_card_gives_reasons_but_kept_no_rows_to_compare_with(unpack, tmp_path):
    card = upgrade_pickle(unpack("card.pickle", FOLDER))
    assert clone(card).bins is None
    gaps = pd.DataFrame(np.nan, index=[0], columns=card.feature_names_in_)
    points = card.points().query("bin == 'missing'")["points"].sum()
    total = card.explain(gaps, top=None)["contribution"].sum()
    assert total == pytest.approx(-points * np.log(2) / 20)
    assert "reason_1" in card.to_sql("loans", reasons=1)
    for method, argument in ((card.save, tmp_path / "card"), (card.stability, gaps)):
        with pytest.raises(ValueError, match="Fit it again"):
            method(argument)


def test_a_ranker_s_card_saves_by_itself(unpack, tmp_path):
    pickled = upgrade_pickle(unpack("frozen-scorecard.pickle", FOLDER))
    for ranker in (pickled, load(FOLDER / "frozen-scorecard.model")):
        X = LOANS[ranker.feature_names_in_]
        ranker.estimator_.save(tmp_path / "card")
        model = load(tmp_path / "card")
        np.testing.assert_array_equal(model.predict_proba(X), ranker.predict_proba(X))
        pd.testing.assert_frame_equal(model.explain(X), ranker.explain(X))
