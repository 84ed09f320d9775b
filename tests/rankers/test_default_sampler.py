"""The default for learned cells: one ranking, judged from every label."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from skactiverank import ActiveBipartiteRanker, Campaign, PassiveRanker, datasets
from skactiverank.benchmarks._honesty import auc_with_error
from skactiverank.partitions import ScoreBins

pytestmark = pytest.mark.slow

NUMBERS = ["utilisation", "late_payments", "age"]


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 400, "random_state": 0, **settings})


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


@pytest.fixture(scope="module")
def loans():
    X, y = datasets.make_credit(26_000, random_state=1)
    return X[:6000], y.to_numpy()[:6000], X[6000:], y.to_numpy()[6000:]


@pytest.fixture(scope="module")
def fitted(loans):
    return ranker(budget=600).fit(*loans[:2])


def test_probabilities_cells_and_scorer_follow_one_order(fitted, loans):
    X = loans[2]
    chances, cells = fitted.predict_proba(X)[:, 1], fitted.apply(X)
    printed = np.array(
        [re.findall(r"\d[\d.e-]*", text) for text in fitted.cells_["description"]],
        float,
    )
    assert ((printed[cells, 0] <= chances) & (chances <= printed[cells, 1])).all()
    assert np.array_equal(fitted.estimator_.predict_proba(X)[:, 1], chances)
    assert fitted.cells_["event_rate"].is_monotonic_decreasing
    assert np.array_equal(fitted.cells_["n_rows"], np.bincount(fitted.apply(loans[0])))


def test_a_users_monotone_model_keeps_its_order_even_on_noise(loans):
    X = loans[0][NUMBERS]
    for y in (loans[1], np.random.default_rng(0).integers(2, size=len(X))):
        result = ranker(estimator=LogisticRegression()).fit(X, y)
        assert isinstance(result.estimator_, LogisticRegression)
        own = result.estimator_.decision_function(X).round(6)
        order = np.argsort(own)
        rises = np.diff(result.decision_function(X)[order])[np.diff(own[order]) > 0]
        assert (rises > 0).all()


def test_the_released_results_hold_every_label(fitted):
    cells, queries, certificate = fitted.cells_, fitted.queries_, fitted.certificate_
    assert set(queries["phase"]) == set(fitted.history_["phase"]) == {"train"}
    assert cells[["n_labels", "n_events"]].sum().tolist() == [600, fitted.labels_.sum()]
    assert (cells["lower"].max(), cells["upper"].min(), certificate.regret_bound) == (
        0,
        1,
        1,
    )
    assert cells["event_rate"].between(cells["rate_low"], cells["rate_high"]).all()
    assert queries["weight"].min() > 0
    assert queries["weight"].sum() == pytest.approx(1)
    assert 0.3 < (queries["chance"] < 1).mean() < 0.5
    assert f"about {certificate.more_labels:,} labels" in " ".join(
        str(certificate).split()
    )


def test_a_validator_can_check_the_estimate_from_the_queries(fitted):
    q = fitted.queries_
    by_hand = roc_auc_score(q["label"], q["held_out_score"], sample_weight=q["weight"])
    assert holds(fitted.estimate_.auc_interval, by_hand)
    assert holds(fitted.estimate_.event_rate_interval, q["weight"] @ q["label"])
    assert spearmanr(q["held_out_score"], -q["cell"])[0] > 0.7


def test_logged_chances_are_the_true_ones():
    # Over many seeds, each draw weighed by its chance must add up to the free rows.
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1))
    y = (rng.random(400) < 1 / (1 + np.exp(1 - 2 * X[:, 0]))).astype(int)
    shares = []
    for seed in range(30):
        result = ranker(
            budget=120, n_rounds=2, estimator=LogisticRegression(), random_state=seed
        )
        q = result.fit(X, y).queries_
        drawn = q[(q["round"] == 2) & (q["chance"] < 1)]
        free = np.setdiff1d(np.arange(400), q["id"].drop(drawn.index))
        low = X[drawn["id"], 0] < 0
        shares.append((1 / drawn["chance"][low]).sum() / (X[free, 0] < 0).sum())
    assert np.mean(shares) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ranker(budget=800),
        lambda: ranker(budget=800, holdout=400),
        lambda: ranker(budget=800, holdout=400, policy="active-rank"),
        lambda: ranker(
            budget=800,
            partition=ScoreBins("utilisation", quantiles=40),
            policy="active-rank",
        ),
        lambda: ranker(
            budget=800, estimator=RandomForestClassifier(20, min_samples_leaf=10)
        ),
        lambda: PassiveRanker(budget=800, random_state=0),
    ],
    ids=[
        "default",
        "certify",
        "certify by active-rank",
        "40 bands",
        "forest",
        "passive",
    ],
)
def test_every_figure_holds_the_delivered_ranking_s_own(make, loans):
    X, y, X_new, y_new = loans[0][NUMBERS], loans[1], loans[2][NUMBERS], loans[3]
    result = pickle.loads(pickle.dumps(make().fit(X, y)))
    estimate, chances = result.estimate_, result.predict_proba(X_new)[:, 1]
    fpr, tpr, _ = roc_curve(y_new, chances)
    (cut,) = result.cutoffs([0.2]).itertuples()
    above, grades = chances >= cut.threshold, result.grades([0.1])
    left = y.sum() - result.labels_.sum()
    covered = [
        holds(estimate.ks_interval, max(tpr - fpr)),
        holds(
            estimate.average_precision_interval, average_precision_score(y_new, chances)
        ),
        holds(estimate.event_rate_interval, y.mean()),
        holds(estimate.events_left_interval, left),
        holds((cut.precision_low, cut.precision_high), y_new[above].mean()),
        holds((cut.recall_low, cut.recall_high), y_new[above].sum() / y_new.sum()),
        holds((cut.rate_below_low, cut.rate_below_high), y_new[~above].mean()),
        holds(
            grades.loc[1, ["rate_low", "rate_high"]].tolist(),
            y_new[chances >= 0.1].mean(),
        ),
    ]
    # The new rows' own AUC has a standard error too.
    auc, error = auc_with_error(y_new, chances)
    assert holds(np.add(estimate.auc_interval, [-error, error]), auc)
    assert np.ptp(estimate.auc_interval) < 0.3
    assert sum(covered) >= 7
    assert grades["n_rows"].sum() == len(X)


@pytest.mark.parametrize(
    "settings", [{}, {"holdout": 200}, {"partition": ScoreBins("utilisation")}], ids=str
)
# Among these rejects, the score that refused them says little.
@pytest.mark.filterwarnings("ignore:The event rate does not rise")
def test_with_owned_labels_each_figure_names_its_rows(settings, loans):
    X, y = loans[:2]
    accepted = ((X["utilisation"] < 0.5) & (X["late_payments"] == 0)).to_numpy()
    result = ranker(**settings).fit(
        X, np.where(accepted, y, np.nan), oracle=y.__getitem__
    )
    estimate, whole = result.estimate_, result.estimate_.whole_pool
    assert (estimate.population, whole.population) == (
        "the rows that had no label",
        "all rows",
    )
    assert "the rows that had no label" in " ".join(str(estimate).split())
    assert holds(estimate.event_rate_interval, y[~accepted].mean())
    assert holds(whole.event_rate_interval, y.mean())
    assert whole.event_rate_interval[1] < y[~accepted].mean()
    # Any one fit may be the one in twenty that an interval misses.
    covered = []
    for seed in range(3):
        again = ranker(**settings, random_state=seed).fit(
            X, np.where(accepted, y, np.nan), oracle=y.take
        )
        fpr, tpr, _ = roc_curve(y[~accepted], again.decision_function(X[~accepted]))
        covered.append(holds(again.estimate_.ks_interval, max(tpr - fpr)))
    assert sum(covered) >= 2
    assert np.ptp(estimate.ks_interval) < 0.45
    chances = result.predict_proba(X[~accepted])[:, 1]
    grades = result.grades([0.1, 0.3], rows="unowned")
    cuts = result.cutoffs([0.05, 0.5, 1], rows="unowned")
    assert np.array_equal(grades["n_rows"], np.histogram(chances, [0, 0.1, 0.3, 1])[0])
    assert grades["mean_probability"].iloc[-1] == pytest.approx(
        chances[chances >= 0.3].mean()
    )
    assert [(chances >= cut).mean() for cut in cuts["threshold"]] == list(
        cuts["share_above"]
    )
    assert (cuts["share_above"] >= [0.05, 0.5, 1]).all()


def test_the_learning_curve_narrows_and_ends_at_the_estimate(fitted):
    curve = fitted.history_.dropna(subset="auc")
    assert len(curve) >= 6
    assert curve.iloc[-1][["auc", "auc_low", "auc_high"]].tolist() == [
        fitted.estimate_.auc,
        *fitted.estimate_.auc_interval,
    ]
    widths = (curve["auc_high"] - curve["auc_low"]).to_numpy()
    assert widths[-1] < 0.6 * widths[0]


def test_rounds_of_one_row_are_drawn_too(loans):
    result = ranker(budget=40, batch_size=1, estimator=LogisticRegression())
    queries = result.fit(loans[0][NUMBERS][:500], loans[1][:500]).queries_
    assert 0.15 < (queries["chance"] < 1).mean() < 0.6


def test_an_estimator_that_cannot_be_folded_still_ranks(loans):
    class Picky(LogisticRegression):
        def fit(self, X, y):
            if len(y) not in (100, 120):
                raise ValueError("too few rows")
            return super().fit(X, y)

    X = loans[0][NUMBERS]
    result = ranker(budget=120, n_rounds=1, estimator=Picky()).fit(X, loans[1])
    assert "could not be fitted on parts" in result.estimate_.reason
    assert result.queries_["held_out_score"].isna().all()
    assert result.score(loans[2][NUMBERS], loans[3]) > 0.6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.grades([0.5, 0.2]), "rising probabilities"),
        (lambda r: r.grades([5, 20]), "rising probabilities"),
        (lambda r: r.cutoffs([10]), "shares of the rows"),
    ],
)
def test_edges_and_shares_are_checked(call, message, fitted):
    with pytest.raises(ValueError, match=message):
        call(fitted)


def finish(campaign, y):
    while len(rows := campaign.ask()):
        campaign.tell(pd.Series(y[rows.index], rows.index))
    return campaign.ranker()


def test_a_campaign_keeps_learning_after_corrections_and_more_budget(
    loans, fitted, tmp_path
):
    X, y, X_new, y_new = loans
    campaign = Campaign.create(tmp_path / "c.db", X, ranker=ranker(budget=200))
    swapped = finish(campaign, 1 - y)
    assert swapped.score(X_new, y_new) < 0.4
    ids = swapped.labels_.index
    campaign.tell(pd.Series(y[ids], ids), allow_changes=True)
    assert campaign.ranker().score(X_new, y_new) > 0.66

    campaign.extend(400)
    campaign.ask(30)
    midway = campaign.status()
    assert midway.estimate.n_labels == 200
    assert "provisional" in str(midway)
    assert "Forecast: with 400 labels" in midway.advice
    campaign.tell(pd.Series(y[ids := campaign.pending().index], ids))
    result = finish(campaign, y)
    assert result.estimate_.n_labels == 600
    assert result.score(X_new, y_new) > fitted.score(X_new, y_new) - 0.015
    assert np.ptp(result.estimate_.auc_interval) < 1.3 * np.ptp(
        fitted.estimate_.auc_interval
    )
