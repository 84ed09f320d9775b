"""`backtest` against independent formulas, and on simulated books with known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

from skactiverank import backtest
from skactiverank._quality._outcomes import jeffreys_table, measures


@pytest.fixture(scope="module")
def book():
    """Tied probabilities, some on an edge, and no outcome for the riskiest."""
    rng = np.random.default_rng(0)
    p = rng.beta(1, 5, 1500).round(2)
    y = np.where(p < 0.45, rng.random(p.size) < p, np.nan)
    return pd.DataFrame({"p": p, "y": y, "area": rng.choice(list("nsw"), p.size)})


def pairwise_delong(p, y):
    wins = (np.sign(p[y == 1, None] - p[y == 0]) + 1) / 2
    variance = sum(wins.mean(k).var(ddof=1) / wins.shape[1 - k] for k in (0, 1))
    return stats.norm.interval(0.95, wins.mean(), np.sqrt(variance))


def assert_rates_agree(line, rows):
    known = rows.dropna()
    n, k, mean = len(known), known["y"].sum(), known["p"].mean()
    posterior = stats.beta(k + 0.5, n - k + 0.5)
    names = [
        "n_rows",
        "n_missing",
        "n_events",
        "predicted",
        "observed",
        "low",
        "high",
        "p_value",
    ]
    assert [line[name] for name in names] == pytest.approx(
        [
            n,
            len(rows) - n,
            k,
            mean,
            k / n,
            *posterior.interval(0.9),
            posterior.cdf(mean),
        ]
    )


def test_grades_agree_with_scipy(book):
    grades = backtest(book["p"], book["y"], [0.05, 0.2, 0.5]).grades.to_dict("records")
    by_grade = book.groupby(
        pd.cut(book["p"], [0, 0.05, 0.2, 0.5], right=False), observed=True
    )
    for line, (_, rows) in zip(grades[:3], by_grade, strict=True):
        assert_rates_agree(line, rows)
    assert (grades[3]["verdict"], grades[3]["n_missing"]) == ("", sum(book["p"] >= 0.5))


def test_the_book_and_each_segment_agree_with_scikit_learn_and_all_pairs(book):
    result = backtest(book["p"], book["y"], by=book["area"], threshold=0.2)
    parts = [(result.segments.loc[name], rows) for name, rows in book.groupby("area")]
    for line, rows in [(result.overall, book), *parts]:
        assert_rates_agree(line, rows)
        p, y = rows.dropna()[["p", "y"]].to_numpy().T
        assert line["auc"] == pytest.approx(roc_auc_score(y, p))
        assert line["brier"] == pytest.approx(brier_score_loss(y, p))
        assert (line["auc_low"], line["auc_high"]) == pytest.approx(
            pairwise_delong(p, y)
        )
        assert line["approval_rate"] == pytest.approx(sum(rows["p"] < 0.2) / len(rows))
    rates = result.segments["approval_rate"]
    assert list(result.segments["approval_ratio"]) == list(rates / rates.max())
    north = book[book["area"] == "n"]
    pd.testing.assert_frame_equal(
        result.segment_grades.loc["n"].reset_index(drop=True),
        backtest(north["p"], north["y"]).grades,
    )


@pytest.mark.parametrize("n", [1, 7, 60])
@pytest.mark.parametrize("p", [0, 1e-5, 0.003, 0.1, 0.5, 0.99, 1])
def test_the_false_alarm_is_the_chance_of_the_counts_that_fail(n, p):
    counts = np.arange(n + 1)
    y = (np.arange(n) < counts[:, None]).ravel().astype(int)
    table = jeffreys_table(np.full(y.size, p), y, counts.repeat(n), n + 1)
    fails = table["verdict"] == "too low"
    assert not fails[0]
    assert list(fails) == list(table["predicted"] < table["low"])
    chance = stats.binom.pmf(counts[fails], n, p).sum()
    assert list(table["false_alarm"]) == pytest.approx([chance] * (n + 1))


def test_right_probabilities_fail_at_the_level_and_halved_ones_fail():
    rng, n_books = np.random.default_rng(0), 1000
    p = rng.beta(0.8, 7, 3000)
    grade = np.digitize(p, [0.02, 0.05, 0.1, 0.2, 0.35])
    y = (rng.random((n_books, p.size)) < p).ravel().astype(int)
    groups = (grade + 6 * np.arange(n_books)[:, None]).ravel()
    right, halved = (
        jeffreys_table(np.tile(given, n_books), y, groups, 6 * n_books)
        for given in (p, p / 2)
    )
    failed = (right["verdict"] == "too low").to_numpy().reshape(-1, 6).mean(0)
    assert failed == pytest.approx(0.05, abs=0.03)
    assert failed.mean() == pytest.approx(right["false_alarm"].mean(), abs=0.007)
    failed = (halved["verdict"] == "too low").to_numpy().reshape(-1, 6).mean(0)
    assert failed[0] > 0.3
    assert failed[2:].min() > 0.95


def test_the_interval_covers_a_known_auc():
    rng, y = np.random.default_rng(0), np.repeat([1, 0], [80, 720])
    runs = pd.DataFrame(measures(stats.norm.cdf(rng.normal(y)), y) for _ in range(500))
    truth = stats.norm.cdf(0.5**0.5)
    covered = (runs["auc_low"] < truth) & (truth < runs["auc_high"])
    assert covered.mean() == pytest.approx(0.95, abs=0.025)
