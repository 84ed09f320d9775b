import io
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    partitions,
    plots,
)

# The stability display also needs later rows, and is tested with `stability`.
# Those of a back-test and of a queue's days take no ranker, and have tests of their own.
DISPLAYS = [
    getattr(plots, name)
    for name in plots.__all__
    if name not in ("BacktestDisplay", "DailyDisplay", "StabilityDisplay")
]


def new_axes():
    return Figure(layout="constrained").subplots()


def drawn_text(display):
    """Render as SVG, where a formula would come out as separate glyphs."""
    svg = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(svg, format="svg")
    texts = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    return [node.text or "" for node in texts]


def line(display, label):
    (found,) = [drawn for drawn in display.ax_.lines if drawn.get_label() == label]
    return found.get_xydata().T


@pytest.fixture(scope="module")
def square():
    """Simulated rows whose event rate rises with `a` and falls, less so, with `b`."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((3000, 2)), columns=["a", "b"])
    return X, (rng.random(3000) < 0.25 + 0.7 * X["a"] - 0.2 * X["b"]).astype(int)


@pytest.fixture(scope="module")
def grid(square):
    ranker = ActiveBipartiteRanker("quantile", n_cells=3, budget=600, random_state=0)
    return ranker.fit(*square)


@pytest.mark.slow
@pytest.mark.parametrize("display", DISPLAYS)
def test_a_display_draws_where_it_is_told_or_on_a_new_figure(display, grid):
    ax = new_axes()
    shown = display.from_estimator(grid, ax=ax)
    assert (shown.ax_, shown.figure_) == (ax, ax.figure)
    assert ax.has_data()
    assert shown.plot() is shown
    plt.close(shown.figure_)
    assert shown.figure_ is not ax.figure
    assert shown.ax_.has_data()


@pytest.mark.parametrize("display", DISPLAYS)
def test_a_display_needs_a_fitted_active_ranker(display):
    with pytest.raises(NotFittedError):
        display.from_estimator(ActiveBipartiteRanker())
    with pytest.raises(TypeError, match="got PassiveRanker"):
        display.from_estimator(PassiveRanker())


def test_the_days_are_drawn_from_the_first_with_any_work():
    days = pd.date_range("2026-03-01", periods=4, name="day")
    work = {
        "n_reviews": [0, 20, 0, 15],
        "n_events": [0, 4, 2, 9],
        "n_unasked": [0, 0, 2, 1],
    }
    shown = plots.DailyDisplay(pd.DataFrame(work, days)).plot(new_axes())
    tops = [bar.get_y() + bar.get_height() for bar in shown.ax_.patches]
    assert tops == [20, 0, 15, 4, 0, 8, 20, 2, 16]


def test_the_curve_drawn_has_the_estimated_area(grid):
    shown = plots.RocBandDisplay.from_estimator(grid, ax=new_axes())
    fpr, tpr = line(shown, f"Estimate, AUC {grid.estimate_.auc:.3f}")
    assert np.trapezoid(tpr, fpr) == pytest.approx(grid.estimate_.auc, abs=0.003)


def test_each_cell_is_drawn_beside_its_description(grid):
    shown = plots.CellRatesDisplay.from_estimator(grid, ax=new_axes())
    cells, bars = grid.cells_, shown.ax_.patches
    rates, places = line(shown, "Estimate")
    assert list(places) == list(shown.ax_.get_yticks())
    assert list(rates) == list(cells["event_rate"])
    assert [t.get_text() for t in shown.ax_.get_yticklabels()] == list(
        cells.description
    )
    assert [bar.get_bbox().x0 for bar in bars] == pytest.approx(list(cells["lower"]))
    assert [bar.get_bbox().x1 for bar in bars] == pytest.approx(list(cells["upper"]))


def test_cells_are_numbered_if_a_description_is_too_long_to_show():
    shown = plots.AllocationDisplay(
        n_training=[1, 2], n_draws=[3, 4], n_rows=[9, 9], descriptions=["a", "b" * 45]
    ).plot(new_axes())
    assert {"0", "1", "Cell, highest event rate first"} <= set(drawn_text(shown))


def test_progress_ends_at_the_certificate(grid):
    shown = plots.ProgressDisplay.from_estimator(grid, ax=new_axes())
    proof = grid.certificate_
    assert list(line(shown, "Proven bound")[:, -1]) == [600, proof.regret_bound]
    assert list(line(shown, "Estimate")[:, -1]) == [600, proof.regret_estimate]


@pytest.mark.slow
def test_allocation_counts_the_labels_bought_and_no_skips(square):
    X, y = square
    ranker = ActiveBipartiteRanker(
        estimator=LogisticRegression(), budget=120, holdout=40, random_state=0
    )
    ranker.fit(X, oracle=lambda rows: [y[i] if i % 5 else None for i in rows])
    shown = plots.AllocationDisplay.from_estimator(ranker, ax=new_axes())
    assert len(ranker.queries_) > 120
    assert list(shown.n_draws) == list(ranker.cells_["n_labels"])
    ends = [bar.get_bbox().x1 for bar in shown.ax_.containers[-1]]
    assert ends == list(np.bincount(ranker.apply(X.iloc[ranker.labels_.index])))


@pytest.mark.slow
@pytest.mark.parametrize("value", ["event_rate", "n_labels"])
def test_the_map_puts_each_row_on_its_own_cell(square, value):
    X, y = square
    X = X.assign(b=X["b"].where(X["a"] < 0.9))[(X["a"] > 0.5) | (X["b"] < 0.5)]
    partition = partitions.UniformGrid(4, bounds=(0, 1))
    ranker = ActiveBipartiteRanker(partition, budget=400, random_state=0)
    ranker.fit(X, y[X.index])
    shown = plots.GridMapDisplay.from_estimator(ranker, value=value, ax=new_axes())
    across, up = (4 * X.fillna(1)).astype(int).to_numpy().T
    assert list(shown.values[up, across]) == list(ranker.cells_[value][ranker.apply(X)])
    assert np.isnan(shown.values[2:, :2]).all()
    assert shown.y_ticks == {1: "0.25", 2: "0.5", 3: "0.75", 4.5: "missing"}


def test_the_map_names_categories_in_their_bins(square):
    X, y = square
    grade = pd.cut(X["a"], 6, labels=list("ABCDEF"))
    region = pd.cut(X["b"], [0, 0.5, 0.8, 0.9, 1], labels=list("NESW")).astype(str)
    ranker = ActiveBipartiteRanker("uniform", n_cells=3, budget=100, random_state=0)
    ranker.fit(pd.DataFrame({"grade": grade, "region": region}), y)
    shown = plots.GridMapDisplay.from_estimator(ranker, ax=new_axes())
    assert shown.x_ticks == {0.5: "A to B", 1.5: "C to D", 2.5: "E to F"}
    assert shown.y_ticks == {0.5: "N", 1.5: "E", 2.5: "any other"}


@pytest.mark.parametrize(
    ("partition", "columns"), [("segments", ["a", "b"]), ("uniform", ["a"])]
)
def test_only_a_grid_on_two_columns_has_a_map(square, partition, columns):
    X, y = square
    ranker = ActiveBipartiteRanker(partition, budget=100, random_state=0)
    ranker.fit(X[columns].round(), y)
    with pytest.raises(
        ValueError, match=f"exactly two columns; got .* on {len(columns)}"
    ):
        plots.GridMapDisplay.from_estimator(ranker)


@pytest.mark.slow
def test_names_that_look_like_formulas_stay_text(square):
    X, y = square
    table = pd.DataFrame(
        {
            "$x$": np.where(X["a"] < 0.5, "=1+1", r"$\no$"),
            "$y$\0": np.where(X["b"] < 0.5, "<script>", "$1-$2"),
        }
    )
    ranker = ActiveBipartiteRanker("uniform", budget=100, random_state=0).fit(table, y)
    shown = plots.GridMapDisplay.from_estimator(ranker, ax=new_axes())
    assert {"$x$", "$y$ ", "=1+1", r"$\no$", "<script>", "$1-$2"} <= {
        *drawn_text(shown)
    }
    for display in (plots.CellRatesDisplay, plots.AllocationDisplay):
        shown = display.from_estimator(ranker, ax=new_axes())
        assert r"$x$ = $\no$, $y$  = <script>" in drawn_text(shown)


@pytest.mark.slow
def test_a_run_with_no_draws_says_what_is_missing(square):
    ranker = ActiveBipartiteRanker(
        estimator=LogisticRegression(), budget=60, holdout=0, random_state=0
    ).fit(*square)
    for display, words in [
        (plots.RocBandDisplay, ranker.estimate_.reason),
        (plots.CellRatesDisplay, "no random draws"),
        (plots.ProgressDisplay, "No label was drawn within frozen cells"),
    ]:
        shown = display.from_estimator(ranker, ax=new_axes())
        assert words in " ".join(drawn_text(shown))


@pytest.mark.parametrize(
    "display",
    [
        plots.ProgressDisplay(n_labels=[], regret_bound=[], regret_estimate=[]),
        plots.AllocationDisplay(n_training=[0], n_draws=[0], n_rows=[9]),
        plots.GridMapDisplay(
            values=[[np.nan]], x_name="a", y_name="b", x_ticks={}, y_ticks={}
        ),
    ],
)
def test_no_labels_at_all(display):
    said = set(drawn_text(display.plot(new_axes())))
    assert said & {"No label has been bought.", "There are no random draws."}


@pytest.mark.slow
@pytest.mark.parametrize("n_cells", [1, 5001])
def test_one_cell_or_thousands_make_a_drawing_of_bounded_size(n_cells):
    rates, ones = np.linspace(0.8, 0.1, n_cells), np.ones(n_cells, dtype=int)
    names = [f"cell {number}" for number in range(n_cells)]
    cells = plots.CellRatesDisplay(
        event_rate=rates,
        lower=rates / 2,
        upper=rates + 0.1,
        observed_rate=rates,
        descriptions=names,
    ).plot(new_axes())
    spread = plots.AllocationDisplay(
        n_training=0 * ones, n_draws=7 * ones, n_rows=ones, descriptions=names
    ).plot(new_axes())
    assert {bar.get_width() for bar in spread.ax_.patches} == {7}
    for shown in (cells, spread):
        assert shown.ax_.get_ylim() == (n_cells - 0.5, -0.5)
        assert len(shown.ax_.get_children()) < 100
        assert len(drawn_text(shown)) < 30


@pytest.mark.slow
def test_owned_and_unasked_labels_count_in_the_curve_and_the_total(square, tmp_path):
    X, y = square
    ranker = ActiveBipartiteRanker(budget=200, n_rounds=2, random_state=0)
    campaign = Campaign.create(tmp_path / "c", X, y.where(X["a"] < 0.5), ranker=ranker)
    while len(ids := campaign.ask().index):
        campaign.tell(y[ids])
    missed = y[(y == 1) & (X["a"] >= 0.5)].drop(
        campaign.labels().index, errors="ignore"
    )
    campaign.tell(missed[::2], unasked=True)
    ranker = campaign.ranker()

    found = plots.EventsFoundDisplay.from_estimator(ranker, ax=new_axes())
    n_known = y.sum() - missed.size // 2
    assert (
        line(found, f"With those owned or told unasked: {n_known:,}")[1, 0] == n_known
    )
    (band,) = found.ax_.patches
    assert band.get_y() < y.sum() < band.get_y() + band.get_height()

    roc = plots.RocBandDisplay.from_estimator(ranker, ax=new_axes())
    truth = roc_auc_score(y, ranker.decision_function(X))
    assert np.trapezoid(roc.tpr, roc.fpr) == pytest.approx(truth, abs=0.03)
    learning = plots.LearningCurveDisplay.from_estimator(ranker, ax=new_axes())
    assert learning.ax_.get_ylabel() == "AUC of the unowned rows"


@pytest.mark.parametrize(
    ("ends", "legend", "n_lines"),
    [((20, 60), "about 45 (30 to 70)", 2), ((2, 300), "12 to 310", 1)],
)
def test_a_very_wide_total_is_drawn_without_its_middle(ends, legend, n_lines):
    display = plots.EventsFoundDisplay(
        n_labels=[50], n_events=[10], events_left=35, events_left_interval=ends
    ).plot(new_axes())
    assert f"With those left: {legend}" in drawn_text(display)
    assert len(display.ax_.lines) == n_lines
