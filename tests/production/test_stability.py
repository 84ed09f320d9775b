from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from skactiverank import ActiveBipartiteRanker, load
from skactiverank.partitions import ScoreBins
from skactiverank.plots import StabilityDisplay

pytestmark = pytest.mark.xdist_group("production")


def by_hand(before, after):
    p, q = np.divide(before, np.sum(before)), np.divide(after, np.sum(after))
    return np.sum((q - p) * np.log(q / p))


def banded(X):
    ranker = ActiveBipartiteRanker(
        ScoreBins("x", quantiles=2), budget=200, random_state=0
    )
    return ranker.fit(X, X["x"] >= X["x"].median())


def test_the_index_is_the_textbook_one():
    pool = pd.DataFrame(
        {
            "x": np.arange(1000.0),
            "kind": np.repeat(["a", "b", None], [600, 300, 100]),
            "one": 1,
        }
    )
    counts = [10, 20, 30, 40, 50, 50, 60, 70, 80, 90]
    later = pd.DataFrame(
        {
            "x": np.repeat(np.arange(50.0, 1000, 100), counts),
            "kind": np.repeat(["a", "B ", None, "new"], [200, 150, 100, 50]),
            "one": 2,
        }
    )
    table = banded(pool).stability(later)
    assert list(table.index) == ["(score)", "x", "kind", "one"]
    assert list(table) == ["psi", "missing", "missing_in_pool", "unseen", "verdict"]
    assert table["psi"]["x"] == pytest.approx(by_hand([100] * 10, counts))
    assert table["psi"]["(score)"] == pytest.approx(by_hand([1, 1], [150, 350]))
    # The pool has no new value, so that bin gets half a row.
    p, q = np.array([0.6, 0.3, 0.1, 0.0005]), np.array([0.4, 0.3, 0.2, 0.1])
    assert table.loc["kind"].tolist() == pytest.approx(
        [(q - p) @ np.log(q / p), 0.2, 0.1, 0.1, "moved"]
    )
    assert table["verdict"].tolist() == ["shifting", "moved", "moved", "moved"]


def test_the_pool_has_not_moved_from_itself(case):
    ranker, pool, _ = case
    table = ranker.stability(pool)
    assert (table["psi"] == 0).all()
    assert table["missing"].equals(table["missing_in_pool"])
    assert not table["unseen"].any()


@pytest.mark.slow
def test_small_samples_of_an_unchanged_population_raise_no_alarm():
    rng = np.random.default_rng(0)

    def rows(n):
        rare = np.where(rng.random(n) < 0.95, 0, rng.exponential(size=n))
        kind = rng.zipf(1.5, n).clip(max=40).astype(str)
        return pd.DataFrame({"x": rng.normal(size=n), "rare": rare, "kind": kind})

    ranker = banded(rows(2000))
    tables = pd.concat(ranker.stability(rows(n)) for n in [1, 5, 20, 50, 150] * 20)
    assert (tables["psi"] > 0.25).mean() > 0.2
    assert set(tables["verdict"]) == {"stable", "too few rows"}
    shifted = rows(150).assign(x=lambda t: t["x"] + 1, rare=rng.exponential(size=150))
    assert ranker.stability(shifted)["verdict"][1:3].tolist() == ["moved", "moved"]


def test_other_words_and_vectors_of_the_same_length_have_moved(fitted):
    ranker, _, later = fitted("text")
    changed = later.assign(note=later["note"].str[::-1], vector=later["vector"] * 3)
    before, after = (ranker.stability(X)["verdict"] for X in (later, changed))
    assert "moved" not in set(before)
    assert after[["note", "vector"]].tolist() == ["moved", "moved"]


@pytest.mark.parametrize("name", ["default", "scorecard"])
def test_a_respelled_category_is_not_unseen(fitted, name):
    ranker, _, later = fitted(name)
    table = ranker.stability(later.assign(region=later["region"].str.upper()))
    assert table["unseen"]["region"] == 0


@pytest.mark.slow
def test_the_plot_puts_the_score_first_and_draws_names_as_written():
    names = ["(score)", *(f"$\\x{n}$" for n in range(30))]
    psi = np.r_[0.01, np.linspace(0, 3, 30)]
    verdicts = np.where(psi > 0.25, "moved", "stable")
    display = StabilityDisplay(pd.DataFrame({"psi": psi, "verdict": verdicts}, names))
    display.plot(Figure().subplots()).figure_.draw_without_rendering()
    labels = [label.get_text() for label in display.ax_.get_yticklabels()]
    assert labels == ["(score)", *names[:-21:-1]]
    assert "3.00" in [text.get_text() for text in display.ax_.texts]
    with pytest.raises(TypeError, match="last step"):
        StabilityDisplay.from_estimator(object(), None)


def branches(numbers):
    names = [f"b{number}" for number in numbers]
    return pd.DataFrame({"x": np.arange(len(names)) % 2, "branch": names})


@pytest.mark.parametrize("n_pool", [600, 5000])
@pytest.mark.parametrize("n_later", [200, 3000])
def test_a_flood_into_one_of_many_categories_has_moved(n_pool, n_later, tmp_path):
    rng = np.random.default_rng(0)
    pool = branches([*rng.integers(200, size=n_pool), *[200] * 2, *[201] * 6])
    banded(pool).save(tmp_path / "m")
    model, fresh = load(tmp_path / "m"), rng.integers(200, size=n_later)
    assert model.stability(branches(fresh))["verdict"]["branch"] == "stable"
    for rare_or_new in (200, 201, 999):
        later = branches(np.where(rng.random(n_later) < 0.4, rare_or_new, fresh))
        assert model.stability(later)["verdict"]["branch"] == "moved"


def test_so_has_a_flood_into_several_or_a_closure_of_many():
    rng = np.random.default_rng(0)
    ranker = banded(branches(rng.integers(200, size=5000)))
    fresh, flooded = rng.integers(200, size=2000), rng.random(2000) < 0.4
    for later in (
        np.where(flooded, fresh % 30, fresh),
        np.where(flooded, fresh + 1000, fresh),
        fresh % 100,
    ):
        assert ranker.stability(branches(later))["verdict"]["branch"] == "moved"


@pytest.mark.parametrize("n_values", [30, 300, 1000, 2000, 5000, 20_000])
def test_fresh_rows_of_any_number_of_categories_raise_no_alarm(n_values):
    rng = np.random.default_rng(0)
    for power in (0, 1):
        shares = 1 / np.arange(1, n_values + 1) ** power
        draw = partial(rng.choice, n_values, p=shares / shares.sum())
        ranker = banded(branches(draw(10_000)))
        few, *many = (
            ranker.stability(branches(draw(n)))["verdict"]["branch"]
            for n in (30, 1000, 20_000)
        )
        assert few in ("stable", "too few rows")
        assert many == ["stable", "stable"]


def test_new_ids_are_no_news():
    ids = np.random.default_rng(0).integers(1000, size=3000)
    table = banded(branches(ids)).stability(branches(ids + 1000))
    assert table["verdict"]["branch"] == "stable"
