"""A lender learns its cut-off: few events bought, and a decision with intervals."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign, PassiveRanker, Scorecard, load
from skactiverank.report import write_report

EVEN = 0.2


def book(seed, n=3000):
    """Simulated applicants, their outcomes, and those of the half that was accepted."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["debt", "age"])
    risk = 1.5 * X["debt"] - 0.5 * X["age"] - 1.8
    y = (rng.random(n) < 1 / (1 + np.exp(-risk))).astype(int)
    return X, y, y.where(risk + rng.normal(0, 1.2, n) < -1.8)


def fit(seed=0, costs=None, **settings):
    X, y, history = book(seed)
    usual = {"goal": "cutoff", "break_even": EVEN, "budget": 200, "n_rounds": 2}
    usual |= {"estimator": Scorecard(), "random_state": seed}
    ranker = ActiveBipartiteRanker(**usual | settings)
    return ranker.fit(X, history, oracle=y.take, costs=costs), X, y, history


@pytest.fixture(scope="module")
def fitted():
    return fit()


@pytest.mark.parametrize(
    "estimator", [None, Scorecard(), LogisticRegression()], ids=repr
)
def test_it_buys_far_fewer_events_than_random_labels_and_still_counts_them(estimator):
    ranker, _, y, history = fit(estimator=estimator)
    rate = y[history.isna()].mean()
    assert ranker.goal_ == "cutoff"
    assert ranker.labels_.mean() < 0.7 * rate
    assert ranker.queries_["chance"].between(0, 1, "neither").all()
    low, high = ranker.estimate_.event_rate_interval
    assert low < rate < high < low + 0.25


def test_each_row_is_drawn_as_often_as_its_chance_says():
    X = pd.DataFrame({"score": np.arange(30.0)})
    y, runs = np.arange(30) % 2, []
    for seed in range(150):
        ranker = ActiveBipartiteRanker(
            goal="cutoff", break_even=EVEN, prior_score="score", random_state=seed
        )
        asked = []

        def stop(rows, asked=asked):
            asked.extend(rows)
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            ranker.set_params(budget=10, n_rounds=1).fit(X, oracle=stop)
        runs.append(np.isin(np.arange(30), asked))
    seen = np.mean(runs, axis=0)
    stated = ranker.fit(X, y).queries_.set_index("id")["chance"]
    assert np.abs(seen[stated.index] - stated).max() < 0.13
    assert 0 < seen[-8:].mean() < seen[:15].mean() / 2


def test_prices_and_a_cap_are_kept():
    prices = np.random.default_rng(0).lognormal(size=3000)
    prices[:100] = np.inf
    ranker, _, _, history = fit(costs=prices, budget=None, max_cost=150)
    assert 140 < ranker.cost_ <= 150
    first = ranker.queries_.query("round == round.min()")["id"]
    assert prices[first].sum() == pytest.approx(75, rel=0.2)
    assert ranker.labels_.index.min() >= 100
    assert ranker.swap_set()["n_rows"].sum() == 3000 - history[:100].isna().sum()


@pytest.mark.parametrize(("holdout", "n_drawn"), [(0.25, 50), (80, 80), (0, 0)])
def test_holdout_is_the_number_drawn_and_the_rest_lie_at_the_cut(holdout, n_drawn):
    ranker, X, *_ = fit(holdout=holdout)
    chosen = ranker.queries_.query("chance == 1")["id"]
    assert len(chosen) == 200 - n_drawn
    risk = 1 / (1 + np.exp(1.8 - X.iloc[chosen] @ [1.5, -0.5]))
    assert EVEN / 2 < risk.median() < EVEN


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"break_even": None}, "needs break_even"),
        ({"break_even": 20}, "break_even"),
        ({"partition": "quantile"}, 'goal="cutoff" cannot be used with partition'),
        ({"refit": False}, 'goal="cutoff" cannot be used with refit'),
        ({"budget": None, "n_rounds": None}, "no stop rule"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(**settings)


def test_the_swap_set_counts_the_rows_and_covers_their_rates(fitted):
    ranker, X, y, history = fitted
    p = pd.Series(ranker.predict_proba(X)[:, 1])
    for threshold in (None, 0.1):
        swaps = ranker.swap_set(threshold)
        groups = 2 * history.isna() + (p >= (threshold or EVEN))
        assert swaps["n_rows"].tolist() == groups.value_counts().sort_index().tolist()
        assert np.allclose(swaps["mean_probability"], p.groupby(groups).mean())
        rates = y.groupby(groups).mean().to_numpy()
        assert ((swaps["rate_low"] <= rates) & (rates <= swaps["rate_high"])).all()
        assert np.allclose(swaps["rate"][:2], rates[:2], atol=0.03)
    assert ranker.swap_set(1 - 1e-9).iloc[[1, 3], 2:].isna().all(axis=None)


def test_the_profit_is_that_of_accepting_the_rows_below(fitted):
    ranker, X, y, _ = fitted
    p, gains = ranker.predict_proba(X)[:, 1], np.where(y, -1, EVEN / (1 - EVEN))
    cuts = ranker.cutoffs()
    truth = [np.mean(gains * (p < threshold)) for threshold in cuts["threshold"]]
    assert ((cuts["profit_low"] < truth) & (truth < cuts["profit_high"])).all()
    assert np.allclose(cuts["profit"], truth, atol=0.025)
    assert p[p >= EVEN].min() in cuts["threshold"].tolist()
    assert ranker.cutoffs([1.0])["profit"].item() == 0
    assert (
        ranker.cutoffs([0.3], break_even=0.4)["profit"] > cuts["profit"].max()
    ).all()


def test_tables_that_need_what_is_not_there_say_so(credit):
    ranker = PassiveRanker(budget=100, random_state=0).fit(*credit[:2])
    assert "profit" not in ranker.cutoffs()
    with pytest.raises(ValueError, match="Give a threshold"):
        ranker.swap_set()
    with pytest.raises(ValueError, match="needs both owned labels"):
        ranker.swap_set(0.2)


def test_a_loaded_model_gives_the_same_tables_and_no_rows_label(fitted, tmp_path):
    ranker = fitted[0]
    ranker.save(tmp_path / "card.model")
    model = load(tmp_path / "card.model")
    for table in (
        lambda m: m.grades(),
        lambda m: m.grades([0.1, 0.3], rows="unowned"),
        lambda m: m.cutoffs(),
        lambda m: m.swap_set(),
    ):
        pd.testing.assert_frame_equal(table(model), table(ranker), atol=1e-9)
    assert (tmp_path / "card.model").stat().st_size < 150_000
    stored = model._assessment.of_all_rows.account
    alone = stored.levels.sizes == 1
    assert alone.any()
    assert np.unique((stored.events / stored.levels.sizes)[alone].round(6)).size > 2


def test_a_campaign_says_what_its_labels_saved_and_reports_the_decision(tmp_path):
    X, y, history = book(1)
    settings = ActiveBipartiteRanker(
        goal="cutoff", break_even=EVEN, budget=200, n_rounds=2, estimator=Scorecard()
    )
    Campaign.create(
        tmp_path / "c", X, history, ranker=settings.set_params(random_state=1)
    )
    while len(rows := (campaign := Campaign.open(tmp_path / "c")).ask()):
        campaign.tell(y[rows.index])
    ranker, status = campaign.ranker(), campaign.status()
    assert ranker.labels_.equals(fit(1)[0].labels_)
    n_random = 200 * status.estimate.event_rate
    assert " ".join(str(status).split()).startswith(
        f"The 200 labels bought hold {ranker.labels_.sum()} events. As many random labels "
        f"would have held about {n_random:.0f} ("
    )
    page = write_report(ranker, X, tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.index("Swapped in") < page.index("How good the ranking is")
    assert f"{ranker.swap_set()['rate']['swapped in']:.1%}" in page
    assert [w for w in ('id="cells"', "No proof", "Learning curve") if w in page] == []
    again = Campaign.create_from(campaign, tmp_path / "d", X, history).ranker()
    assert (again.goal_, again.break_even, again.n_labels_) == ("cutoff", EVEN, 200)


def test_the_report_says_when_the_old_decisions_earned_more(fitted, tmp_path):
    ranker, X, y, _ = fitted
    informed = y.where(X.index % 10 < np.where(y, 1, 9))
    worse = clone(ranker).fit(X, informed, oracle=y.take)
    gains = np.where(y, -1, EVEN / (1 - EVEN))
    truth = np.mean(
        gains * (1 * (worse.predict_proba(X)[:, 1] < EVEN) - informed.notna())
    )
    page = write_report(worse, X, tmp_path / "r.html").read_text(encoding="utf-8")
    assert "earns less than the old decisions" in page
    figures = re.search(r"profit per row by (\S+) \((\S+) to (\S+)\)", page).groups()
    gain, low, high = (float(n.replace("−", "-")) for n in figures)
    # One book misses a 95% interval one time in twenty, but hardly twice its reach.
    assert low < gain < high < 0
    assert abs(gain - truth) < high - low < 0.05
    assert "527.1 points" in page  # odds of 4 to 1


@pytest.mark.slow
def test_a_loan_with_no_outcome_yet_is_not_skipped(tmp_path):
    X, y, history = book(0)
    settings = ActiveBipartiteRanker(
        goal="cutoff", break_even=0.1, budget=40, n_rounds=1
    )
    campaign = Campaign.create(tmp_path / "c.db", X, history, ranker=settings)
    loans = campaign.ask().index
    outcomes = y[loans].where(loans.isin(loans[:10]))
    with pytest.raises(ValueError, match="has not matured, leave it out"):
        campaign.tell(outcomes)
    assert campaign.tell(outcomes.dropna()) == 10
    assert campaign.tell({loans[-1]: None}) == 1
    assert len(campaign.pending()) == 29
