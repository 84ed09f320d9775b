"""What a search picks and draws, with values and in a queue."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._rankers._active import settings_of
from skactiverank._study._choosing import _sharpening
from skactiverank._study._choosing._to_find import hunt, without_copies
from skactiverank._study._ledger import (
    LIVE,
    NO_LABEL,
    Budget,
    Ledger,
    Proposal,
    Purpose,
)
from skactiverank._study._samplers._find import FindEvents
from skactiverank._tables._source import as_table

N_OWNED = 200


def pool_of(X):
    return Pool.learn(as_table(X), None, None, 0)


def ledger_of(y, n_owned, queue=False, values=None):
    owned = np.where(np.arange(y.size) < n_owned, y, NO_LABEL)
    ledger = Ledger(owned, Budget(100, None, None, repeat=False), values=values)
    if queue:
        ledger.joined, ledger.retired = np.zeros(y.size, int), np.full(y.size, LIVE)
    return ledger


def searcher(**settings):
    ranker = ActiveBipartiteRanker(goal="find", budget=100, **settings)
    return FindEvents(settings_of(ranker, 0))


def risky_rows(n):
    """Return a pool, its true rates, its labels and unrelated values."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    rates = expit(2 * X[:, 0] - 2)
    return pool_of(X), rates, (rng.random(n) < rates) * 1, rng.lognormal(size=n)


def test_values_steer_the_picks_to_the_most_expected_value():
    pool, rates, y, values = risky_rows(1500)
    rng, worth = np.random.default_rng(0), rates * values
    plain, steered = (
        searcher(holdout=0).propose(pool, ledger_of(y, N_OWNED, values=v), 30, rng).rows
        for v in (None, values)
    )
    assert worth[steered].sum() > 0.9 * np.sort(worth[N_OWNED:])[-30:].sum()
    assert worth[steered].sum() > 2 * worth[plain].sum()
    assert rates[plain].sum() > rates[steered].sum()


@pytest.mark.parametrize("n_valued", [0, 3])
def test_rows_of_no_value_come_last_in_the_order_of_their_risk(n_valued):
    pool, rates, y, _ = risky_rows(600)
    valued = N_OWNED + np.argsort(rates[N_OWNED:])[:n_valued]
    sampler, values = searcher(holdout=0), 1.0 * np.isin(np.arange(600), valued)
    plain, steered = (
        sampler.propose(
            pool, ledger_of(y, N_OWNED, values=v), 20, np.random.default_rng(0)
        ).rows
        for v in (None, values)
    )
    assert set(steered) == {*valued, *plain[: 20 - n_valued]}


@pytest.mark.parametrize("queue", [False, True])
def test_each_row_is_drawn_as_often_as_its_stated_chance(queue):
    pool, _, y, values = risky_rows(N_OWNED + 30)
    ledger, rng = ledger_of(y, N_OWNED, queue, values), np.random.default_rng(0)
    sampler, n_trials = searcher(estimator=LogisticRegression()), 600
    rounds = [sampler.propose(pool, ledger, 20, rng) for _ in range(n_trials)]
    asked = pd.concat(
        pd.DataFrame({"row": r.rows, "chance": r.chance}) for r in rounds
    ).groupby("row")["chance"]
    assert asked.ngroups == 30
    np.testing.assert_allclose(asked.min(), asked.max())
    chance = asked.mean().to_numpy()
    error = np.sqrt(chance * (1 - chance) / n_trials)
    assert (np.abs(asked.size() / n_trials - chance) <= 4 * error).all()


def drawn(pool, ledger, **settings):
    sampler = searcher(estimator=LogisticRegression(), **settings)
    rng = np.random.default_rng(0)
    rounds = [sampler.propose(pool, ledger, 20, rng) for _ in range(100)]
    return np.concatenate([r.rows[r.purpose == Purpose.DRAWN] for r in rounds])


def test_draws_lean_to_rows_of_high_value():
    pool, _, y, values = risky_rows(1500)
    rows = drawn(pool, ledger_of(y, N_OWNED, values=values))
    assert np.log(values[rows]).mean() > 0.2


def test_a_queue_s_draws_find_more_unless_the_holdout_is_given():
    pool, rates, y, _ = risky_rows(1500)
    single, queue = ledger_of(y, N_OWNED), ledger_of(y, N_OWNED, queue=True)
    counting, cheap = drawn(pool, single), drawn(pool, queue)
    assert rates[cheap].mean() > 1.5 * rates[counting].mean()
    assert rates[cheap].min() < np.median(rates)
    np.testing.assert_array_equal(drawn(pool, queue, holdout=0.1), counting)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [({}, [8]), ({"queue": True}, [4, 5, 8]), ({"values": np.ones(9)}, [4, 5, 8])],
)
def test_copies_of_an_event_are_reviewed_where_each_find_counts(settings, kept):
    kind = np.array([1, 1, 0, 0, 1, 1, 0, 0, 2])
    ledger = ledger_of(1 * (kind == 1), 4, **settings)
    rows = without_copies(pool_of(1.0 * kind[:, None]), ledger, np.arange(4, 9), 1)
    assert rows.tolist() == kept


@pytest.mark.parametrize(("first_find", "explores"), [(0, True), (3, False)])
def test_only_misses_since_the_first_find_lead_away_from_the_top(first_find, explores):
    pool, rates, y, _ = risky_rows(600)
    ledger = ledger_of(y, 0)
    for batch in np.arange(40).reshape(4, 10):
        ledger.open_round(Proposal.chosen(batch), np.arange(10))
    ledger.label[:] = np.arange(40) == 10 * first_find
    rows = np.arange(40, 600)
    picked = hunt(pool, ledger, rows, rates[rows], 20, np.random.default_rng(0))
    n_others = np.sum(rates[picked] < np.sort(rates[rows])[-20])
    assert n_others >= 5 if explores else n_others == 0


def test_a_word_that_two_events_share_leads_to_the_others():
    rng = np.random.default_rng(0)
    words = ["".join(w) for w in rng.choice(list("abcdefgh"), (100, 6))]
    y = (np.arange(800) % 20 == 0) * 1
    notes = [" ".join([*rng.choice(words, 7), "refund" * event]) for event in y]
    known, rows = LabelledRows(np.arange(40), y[:40]), np.arange(40, 800)
    pool = pool_of(pd.DataFrame({"note": notes}))
    scores = _sharpening.sharpened(pool, known, rows, np.full(rows.size, -3.0), rng)
    assert y[rows[np.argsort(-scores)[:20]]].sum() >= 15


def test_rows_past_those_sharpened_keep_their_order_below_them(monkeypatch):
    monkeypatch.setattr(_sharpening, "_MOST_SHARPENED", 100)
    monkeypatch.setattr(_sharpening, "_MOST_LABELS", 100)
    pool, rates, y, _ = risky_rows(1000)
    known = LabelledRows(np.arange(N_OWNED), y[:N_OWNED])
    rows = N_OWNED + np.argsort(-rates[N_OWNED:])
    hopeful, rng = np.linspace(9, 8, rows.size), np.random.default_rng(0)
    scores = _sharpening.sharpened(pool, known, rows, hopeful, rng)
    assert scores[:100].min() >= scores[100] - 1e-9
    assert (np.diff(scores[100:]) < 0).all()
