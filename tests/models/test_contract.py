"""What every kind of scorer must do, a new one included."""

import pickle
import pickletools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, load
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import KINDS, Fit, Scorer, Trainer, register
from skactiverank._tables._source import as_table

pytestmark = pytest.mark.slow


@register
@dataclass(frozen=True, repr=False)
class MeanDifference(Scorer):
    """A toy: each column weighs as much as the classes' means differ in it."""

    weights: np.ndarray
    kind = "mean difference"

    @classmethod
    def fit(cls, trainer, pool, known, final):
        X, y = pool.training_table(known.rows).data, pool.training_labels(known.y)
        return Fit(cls((X[y == 1].mean() - X[y == 0].mean()).to_numpy()))

    def decision_function(self, X):
        return self.splitter(slice(None), None)(as_table(X))[0].sum(axis=1)

    def splitter(self, positions, background):
        return lambda table: (
            (np.nan_to_num(np.array(table.data, order="C")) * self.weights)[
                :, positions
            ],
            0.0,
        )

    def write(self, writer):
        return {"weights": self.weights}

    @classmethod
    def read(cls, entry, reader):
        return cls(entry["weights"].floats(reader.n_columns))


STORED = {"blend": None, "scorecard": Scorecard(), "mean difference": "mean difference"}
EVERY = STORED | {"own": LogisticRegression()}
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["strong", "weak", "idle"])
Y = (2 * X["strong"] + 0.7 * X["weak"] - 1 > rng.logistic(size=3000)).to_numpy() * 1
POOL, LATER = X[:1500], X[1500:]


def ranker(kind, **settings):
    settings = {"budget": 200, "n_rounds": 3, "random_state": 0} | settings
    return ActiveBipartiteRanker(estimator=EVERY[kind], **settings)


@pytest.fixture(scope="module")
def fitted():
    return {kind: ranker(kind).fit(POOL, Y[:1500]) for kind in EVERY}


def test_every_registered_kind_is_tested():
    assert set(KINDS) == {*EVERY, "calibration"}


@pytest.mark.parametrize("kind", EVERY)
def test_it_ranks_is_calibrated_and_knows_how_good_it_is(kind, fitted):
    chances, estimate = fitted[kind].predict_proba(LATER)[:, 1], fitted[kind].estimate_
    auc = roc_auc_score(Y[1500:], chances)
    assert auc > 0.84
    assert estimate.auc_interval[0] < auc < estimate.auc_interval[1]
    assert chances.mean() == pytest.approx(Y.mean(), abs=0.07)


@pytest.mark.parametrize("kind", EVERY)
def test_a_row_s_score_does_not_depend_on_the_others(kind, fitted):
    alone = [fitted[kind].decision_function(LATER[k : k + 1])[0] for k in range(5)]
    assert alone == fitted[kind].decision_function(LATER)[:5].tolist()


@pytest.mark.parametrize("kind", EVERY)
def test_held_out_scores_know_nothing_of_their_own_labels(kind):
    pool, noise = Pool.learn(as_table(POOL), None, None, 0), rng.integers(2, size=300)
    fit = Trainer(EVERY[kind], None, 1).fit_held_out(
        pool, LabelledRows(np.arange(300), noise), final=True
    )
    assert roc_auc_score(noise, fit.held_out) < 0.6
    assert not np.allclose(fit.held_out, fit.scores(pool, np.arange(300)))


@pytest.mark.parametrize("kind", STORED)
def test_reasons_add_up_and_name_the_strong_column(kind, fitted):
    reasons = fitted[kind].explain(LATER, top=None)
    totals = reasons.groupby("row")["contribution"].sum()
    assert np.ptp(fitted[kind].decision_function(LATER) - totals) < 1e-8
    assert reasons.groupby("column")["contribution"].std().idxmax() == "strong"


@pytest.mark.parametrize("kind", STORED)
def test_a_saved_model_is_exact(kind, fitted, tmp_path):
    fitted[kind].save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert np.array_equal(model.predict_proba(LATER), fitted[kind].predict_proba(LATER))
    pd.testing.assert_frame_equal(model.explain(LATER), fitted[kind].explain(LATER))


@pytest.mark.parametrize("kind", EVERY)
def test_a_pickle_is_exact_and_names_nothing_private(kind, fitted):
    stored = pickle.dumps(fitted[kind])
    assert np.array_equal(
        pickle.loads(stored).predict_proba(LATER), fitted[kind].predict_proba(LATER)
    )
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert [word for word in words if word.startswith("skactiverank.")] == []


@pytest.mark.parametrize("settings", [{}, {"holdout": 100}], ids=["rank", "certify"])
@pytest.mark.parametrize("kind", EVERY)
def test_a_campaign_that_is_opened_anew_each_round_ends_as_fit_does(
    kind, settings, tmp_path
):
    own = None if kind in STORED else EVERY[kind]
    path = Campaign.create(
        tmp_path / "c.db", POOL, ranker=ranker(kind, **settings)
    ).path
    while len(rows := (campaign := Campaign.open(path, estimator=own)).ask().index):
        campaign.tell(pd.Series(Y[rows], rows))
    expected = ranker(kind, **settings).fit(POOL, Y[:1500])
    assert np.array_equal(
        campaign.ranker().predict_proba(LATER), expected.predict_proba(LATER)
    )
    assert (
        campaign.ranker().certificate_.regret_bound
        == expected.certificate_.regret_bound
    )
