import math
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, PassiveRanker, Scorecard, datasets
from skactiverank._models._blend._features import Features
from skactiverank._models._blend._fit import fit_blend
from skactiverank._models._blend._reasons import Background, BlendParts

pytestmark = pytest.mark.xdist_group("production")


def event_log_odds(ranker, X):
    return ranker.decision_function(X) * (-1 if ranker.pos_label == "bad" else 1)


def contributions(ranker, X):
    reasons = ranker.explain(X, top=None)
    return reasons.pivot(index="row", columns="column", values="contribution")


def shapley_values(worth, n_players):
    """By the definition, from the worth of each coalition, given as a bit mask."""
    worths = [worth(coalition) for coalition in range(2**n_players)]
    return np.transpose(
        [
            sum(
                (worths[c | 1 << j] - worths[c])
                / (n_players * math.comb(n_players - 1, c.bit_count()))
                for c in range(2**n_players)
                if not c >> j & 1
            )
            for j in range(n_players)
        ]
    )


@pytest.mark.slow
def test_reasons_add_up_to_the_distance_from_the_pools_mean(case):
    ranker, pool, later = case
    reasons = ranker.explain(later[:40], top=None)
    np.testing.assert_allclose(
        reasons.groupby("row")["contribution"].sum(),
        event_log_odds(ranker, later[:40]) - event_log_odds(ranker, pool).mean(),
        rtol=0,
        atol=1e-10,
    )
    alone = ranker.explain(later[7:8], top=None)
    among = reasons[reasons["row"] == 7]
    assert alone["column"].tolist() == among["column"].tolist()
    np.testing.assert_allclose(alone["contribution"], among["contribution"], atol=1e-12)


@pytest.mark.slow
def test_the_table_lists_the_users_own_columns_and_values_highest_first(fitted):
    ranker, pool, later = fitted("default")
    reasons = ranker.explain(later[:30], top=None)
    assert list(reasons) == ["row", "reason", "column", "value", "contribution"]
    for row, lines in reasons.groupby("row"):
        assert lines["reason"].tolist() == list(range(1, pool.shape[1] + 1))
        assert lines["contribution"].is_monotonic_decreasing
        assert lines.set_index("column")["value"][list(pool)].equals(later.iloc[row])
    assert ranker.explain(later)["reason"].max() == 4
    assert contributions(ranker, pool).mean().abs().max() < 1e-9
    with pytest.raises(ValueError, match="top"):
        ranker.explain(later, top=0)


@pytest.mark.slow
def test_reasons_are_near_shapley_values_and_noise_gets_little():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    truth = 1.5 * X[:, 0] + 2.5 * (X[:, 1] > 0.5) * (X[:, 2] > 0) - 1.5
    ranker = PassiveRanker(budget=800, random_state=0)
    ranker.fit(X, rng.random(2000) < expit(truth))
    rows, background = rng.normal(size=(30, 4)), X[:60]

    def worth(coalition):
        told = [bool(coalition >> j & 1) for j in range(4)]
        mixed = np.where(told, rows[:, None], background).reshape(-1, 4)
        return ranker.decision_function(mixed).reshape(30, -1).mean(axis=1)

    ours, exact = contributions(ranker, rows).to_numpy(), shapley_values(worth, 4)
    # The small background has a mean of its own.
    assert (ours - exact).std(axis=0).max() < 0.1 * exact[:, 0].std()
    sizes = np.abs(ours).mean(axis=0)
    assert sizes[3] < 0.12 * sizes[0]
    assert sizes[3] < 0.5 * sizes[1:3].min()


def test_the_scorers_parts_add_up_unaided_with_a_contrast_and_a_prior_score():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    y = rng.random(1500) < expit(2 * X[:, 2] - 3.5)
    features = Features.from_pool(X, np.zeros(4, int), 2, rng)
    codes = features.bins.codes(X[:99])
    scorer = fit_blend(features, codes, y[:99], rng, final=True).scorer
    assert scorer.bins.pairs.tolist() == [[0, 1]]
    assert scorer.fallback.share > 0.05
    split = BlendParts(scorer, Background.learn(scorer, X), np.arange(4))
    by_terms = np.outer(rng.normal(size=len(X)), [0, 0, 0, 0.1])
    parts = split(X, by_terms)
    np.testing.assert_allclose(
        split.base + parts.sum(axis=1), scorer.log_odds(X, by_terms.sum(axis=1))
    )
    assert np.corrcoef(parts[:, 2], X[:, 2])[0, 1] > 0.9
    assert parts.std(axis=0).argmax() == 2


def test_fixed_cells_give_shapley_values_of_the_pools_conditional_means():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(2, (600, 3), p=[0.7, 0.3]), columns=list("abc"))
    y = rng.random(600) < 0.1 + 0.6 * X["a"] * X["b"] + 0.2 * X["c"]
    ranker = ActiveBipartiteRanker("segments", budget=200, random_state=0).fit(X, y)
    scores = pd.Series(ranker.decision_function(X))

    def worth(coalition):
        keys = [X[name] * (coalition >> j & 1) for j, name in enumerate(X)]
        return scores.groupby(keys).transform("mean").to_numpy()

    exact = shapley_values(worth, 3)
    np.testing.assert_allclose(contributions(ranker, X), exact, atol=1e-9)
    stranger = contributions(ranker, X[:1].assign(c=5)).iloc[0]
    assert stranger.sum() == pytest.approx(
        ranker.decision_function(X[:1].assign(c=5))[0] - scores.mean()
    )


@pytest.mark.slow
def test_a_scorecards_reason_is_its_own_change_and_no_other(fitted):
    ranker, _, later = fitted("scorecard")
    changed = later.assign(utilisation=0.99)
    moves = contributions(ranker, changed) - contributions(ranker, later)
    wanted = event_log_odds(ranker, changed[:2]) - event_log_odds(ranker, later[:2])
    assert np.abs(wanted).max() > 0.01
    np.testing.assert_allclose(moves.pop("utilisation")[:2], wanted, atol=1e-10)
    assert moves.abs().max().max() < 1e-10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "strongest"),
    [("text", "note"), ("bins", "utilisation")],
)
def test_derived_inputs_are_credited_to_their_column(fitted, name, strongest):
    ranker, pool, later = fitted(name)
    sizes = contributions(ranker, later).abs().mean()
    assert set(sizes.index) == set(pool)
    assert sizes.idxmax() == strongest


def test_a_flat_ranking_has_no_reason_to_give(fitted):
    ranker, _, later = fitted("flat")
    assert ranker.explain(later).empty
    assert not ranker.explain(later, top=None)["contribution"].any()


class Sign:
    def fit(self, X):
        return self

    def apply(self, X):
        return (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    "own", [{"estimator": LogisticRegression()}, {"partition": Sign()}]
)
def test_a_users_own_code_is_refused_by_name(own, tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    ranker = ActiveBipartiteRanker(budget=40, n_rounds=1, random_state=0, **own)
    ranker.fit(X, X.sum(axis=1) > 0)
    with pytest.raises(ValueError, match=f"no reasons for your own {next(iter(own))}"):
        ranker.explain(X)
    with pytest.raises(ValueError, match=f"your own {next(iter(own))}. Use pickle"):
        ranker.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())
    assert (ranker.stability(X)["psi"] == 0).all()


@pytest.mark.slow
def test_a_long_narrow_table_takes_little_memory():
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    ranker = PassiveRanker(budget=60, random_state=0).fit(X[:2000], X[:2000, 0] > 0)
    tracemalloc.start()
    try:
        reasons = ranker.explain(X, top=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1000 * len(X)
    last = ranker.explain(X[-9:], top=1)["contribution"]
    among = reasons["contribution"][reasons["row"] >= len(X) - 9]
    np.testing.assert_allclose(among, last, atol=1e-9)


@pytest.mark.slow
def test_a_dask_frame_gives_the_same_tables(fitted):
    dd = pytest.importorskip("dask.dataframe")
    ranker, _, later = fitted("default")
    frame = dd.from_pandas(later[:90], npartitions=3)
    frame = frame[frame.index.to_series() >= later.index[30]]  # one partition is empty
    rows = later[30:90]
    lazy = ranker.explain(frame, top=3)
    assert isinstance(lazy, dd.DataFrame)
    pd.testing.assert_frame_equal(
        lazy.compute().reset_index(drop=True), ranker.explain(rows, top=3)
    )
    pd.testing.assert_frame_equal(ranker.stability(frame), ranker.stability(rows))


@pytest.mark.slow
def test_a_dask_frame_is_never_all_in_memory(fitted):
    dd = pytest.importorskip("dask.dataframe")
    from dask import config

    ranker, _, later = fitted("scorecard")
    alive, counts = weakref.WeakValueDictionary(), []

    def read(k):
        alive[k] = part = later[10 * k : 10 * k + 10].copy()
        counts.append(len(alive))
        return part

    read.__dask_tokenize__ = lambda: "read"
    with config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        frame = dd.from_map(read, range(12), meta=later[:0], enforce_metadata=False)
        rows = ranker.explain(frame, top=None).compute()["row"]
        assert rows.unique().tolist() == [*range(120)]
        ranker.stability(frame)
    assert max(counts) <= 3


@pytest.mark.parametrize("name", ["default", "scorecard", "grid", "bins", "flat"])
def test_with_top_only_columns_that_raise_the_risk_are_reasons(fitted, name):
    ranker, _, later = fitted(name)
    every = ranker.explain(later, top=None)
    raising = every[every["contribution"] > 1e-6].groupby("row").head(3)
    pd.testing.assert_frame_equal(
        ranker.explain(later, top=3), raising.reset_index(drop=True)
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"estimator": Scorecard()}, {"partition": "segments"}],
    ids=["default", "scorecard", "segments"],
)
def test_a_column_that_cannot_move_the_score_is_never_a_reason(settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"arrears": rng.integers(2, size=60_000), "country": "FR"})
    y = rng.random(len(X)) < 0.1 + 0.6 * X["arrears"]
    for labels in (y, ~y):
        ranker = ActiveBipartiteRanker(
            budget=99, n_rounds=1, random_state=0, **settings
        )
        reasons = ranker.fit(X, labels).explain(X[:20])
        assert set(reasons["column"]) == {"arrears"}


def test_a_scorecards_reasons_are_its_points():
    X, y = datasets.make_credit(5000, random_state=0)
    ranker = PassiveRanker(estimator=Scorecard(), budget=300, random_state=0)
    points = ranker.fit(X[["utilisation", "late_payments"]], y).estimator_.points()
    reasons = ranker.explain(X[["utilisation", "late_payments"]])
    lost = -points["points"].to_numpy() * np.log(2) / 20
    gaps = np.abs(reasons["contribution"].to_numpy()[:, None] - lost[lost > 0])
    assert gaps.min(axis=1).max() < 1e-9
