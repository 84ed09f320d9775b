import copy
import html
import re
from dataclasses import replace
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._quality._account import Account
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import ScoreBins
from skactiverank.plots import ProgressDisplay
from skactiverank.report import write_report

pytestmark = pytest.mark.slow


def words(path, section=None):
    page = path.read_text(encoding="utf-8").partition("<body>")[2]
    if section:
        page = page.partition(f'<section id="{section}"')[2].partition("</section>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture(scope="module")
def pool():
    """Simulated loans, in which only `debt` matters."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((2000, 2)), columns=["noise", "debt"])
    return X, np.where(rng.random(2000) < 0.8 * X["debt"] ** 2, "bad", "good")


def fit(X, y, oracle=None, **settings):
    ranker = ActiveBipartiteRanker(
        estimator=LogisticRegression(), pos_label="bad", random_state=0, **settings
    )
    return ranker.fit(X, y, oracle=oracle)


@pytest.fixture(scope="module")
def untested(pool):
    """A ranker with no draws."""
    return fit(*pool, budget=60, holdout=0)


def test_the_report_states_the_rankers_figures_and_points_at_the_event(pool, path):
    X, y = pool
    owned = np.where(np.arange(y.size) < 100, y, None)
    ranker = fit(X, owned, lambda rows: y[rows], budget=300, holdout=200)
    # The user's own style must not reach the report.
    with mpl.rc_context({"text.usetex": True}):
        assert write_report(ranker, X, str(path)) == path

    sections = re.findall(r'<section id="(\w+)"', path.read_text(encoding="utf-8"))
    assert sections[:8] == [
        "discrimination",
        "grades",
        "calibration",
        "cutoffs",
        "cells",
        "drivers",
        "reasons",
        "certificate",
    ]
    assert "Labels already owned 100 Event label “ bad ”" in words(path)
    for name in ("AUC", "Gini", "KS"):
        for estimate, form in [
            (ranker.estimate_.whole_pool, "{} {:.3f} 95% interval {:.3f} to {:.3f}"),
            (ranker.estimate_, "{1:.3f} ({2:.3f} to {3:.3f})"),
        ]:
            value = getattr(estimate, name.lower())
            ends = getattr(estimate, f"{name.lower()}_interval")
            assert form.format(name, value, *ends) in words(path, "discrimination")
    for cell in ranker.cells_.itertuples():
        sizes = (
            f"{cell.n_rows} {cell.n_rows / 1900:.1%} {cell.n_labels} {cell.n_events}"
        )
        assert f"{cell.Index} {cell.description} {sizes}" in words(path, "cells")
    driver = r"Bottom fifth debt \S+ median 0\.[89]\d* median 0\.[01]"
    assert re.search(driver, words(path, "drivers"))
    for note in ranker.certificate_.notes:
        assert note in words(path, "certificate")
    first = ranker.queries_.query("round == 1")
    n_bad = (y[first["id"]] == "bad").sum()
    assert f"Pending 1 {len(first)} 0 {n_bad} 0 0" in words(path, "audit")
    assert "100 chosen to train on, 200 drawn at random" in words(path, "audit")
    assert "Interim" not in words(path)


def test_with_no_draws_nothing_is_estimated(pool, untested, path):
    write_report(untested, pool[0], path)
    assert untested.estimate_.reason in words(path, "discrimination")
    assert "No draw has checked these rates" in words(path, "cells")
    assert "not tested: that takes random draws" in words(path, "calibration")
    assert "%" not in words(path, "cutoffs")
    assert not re.search(r"\bnan\b", words(path))


def test_an_unfinished_campaign_is_called_interim(pool, path):
    X, y = pool
    ranker = ActiveBipartiteRanker(
        estimator=LogisticRegression(),
        budget=300,
        holdout=45,
        pos_label="bad",
        random_state=0,
    )
    campaign = Campaign.create(path.with_suffix(".campaign"), X, ranker=ranker)
    write_report(campaign.ranker(), X, path)
    assert "No label has been requested" in words(path)
    assert "50.0%" not in words(path, "cells")  # the prior is no estimate

    asked = campaign.ask(60).index
    campaign.tell({row: y[row] for row in asked[3:]})
    write_report(campaign.ranker(), X, path, log=campaign.log(), overwrite=True)
    assert "Answers are pending for 3 rows. The cells are provisional" in words(path)
    assert "57 chosen to train on" in words(path)
    assert f"UTC tell {asked[3]} {y[asked[3]]}" in words(path, "audit")
    assert "stopped because" not in words(path)
    assert "Raise the budget" not in words(path)


def test_a_certificate_for_one_cell_is_not_passed_off_as_a_good_ranking(pool, path):
    X = pool[0]
    ranker = ActiveBipartiteRanker(
        "uniform", n_cells=1, budget=100, stop="budget", random_state=0
    )
    with pytest.warns(RankingWarning):
        ranker.fit(X, pool[1])
    write_report(ranker, X, path)
    assert "do not show that the ranking beats a random order" in words(path)
    assert "this says nothing of the ranking" in words(path)
    assert "No column moves the score" in words(path)
    assert "not tested: each is the rate of its own cell" in words(path, "calibration")


def test_a_long_trail_is_cut_and_says_so(pool, untested, path):
    ranker, n = copy.deepcopy(untested), 100_000
    ranker.queries_ = ranker.queries_.sample(n, replace=True, random_state=0).assign(
        id=[f"loan-{i}" for i in range(n)], round=1 + np.arange(n) // 100
    )
    log = ranker.queries_.assign(time="noon", action="tell", note="x" * 5000)
    write_report(ranker, pool[0], path, log=log)
    audit = words(path, "audit")
    assert path.stat().st_size < 1_500_000
    assert audit.count("98,000 of 100,000 left out here") == 2
    assert "960 of 1,000 left out here" in audit
    assert [audit.count(f"loan-{i} ") for i in (0, 50_000, n - 1)] == [2, 0, 2]


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_report(
    pool, untested, path, monkeypatch
):
    def fill_the_disk(file, *args, **kwargs):
        file.write_bytes(b"<!DOC")
        raise OSError("No space left on device")

    path.write_text("filed")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_report(untested, pool[0], path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", fill_the_disk)
        with pytest.raises(OSError, match="No space"):
            write_report(untested, pool[0], path, overwrite=True)
    assert [file.read_text() for file in path.parent.iterdir()] == ["filed"]
    write_report(untested, pool[0], path, title="Second", overwrite=True)
    assert words(path).startswith("Second")


def test_mistakes_are_named_and_write_nothing(pool, untested, path):
    X = pool[0]
    with pytest.raises(ValueError, match="had 2,000 rows; got 50"):
        write_report(untested, X[:50], path)
    with pytest.raises(ValueError, match=r"log must be .* got \['time'\]"):
        write_report(untested, X, path, log=pd.DataFrame({"time": []}))
    with pytest.raises(FileNotFoundError, match="does not exist"):
        write_report(untested, X, path / "deeper.html")
    with pytest.raises(ValueError, match="must name a file"):
        write_report(untested, X, path.parent, overwrite=True)
    assert list(path.parent.iterdir()) == []


def test_the_default_report_leads_with_estimates_and_names_their_rows(pool, path):
    X, y = pool
    owned = np.where(X["debt"] < 0.4, y, None)
    ranker = fit(X, owned, lambda rows: y[rows], budget=300)
    write_report(ranker, X, path)
    sections = re.findall(r'<section id="(\w+)"', path.read_text(encoding="utf-8"))
    assert sections == [
        "discrimination",
        "grades",
        "calibration",
        "cutoffs",
        "drivers",
        "reasons",
        "settings",
        "audit",
    ]
    top, estimate = words(path, "discrimination"), ranker.estimate_
    assert f"the {pd.isna(owned).sum():,} rows that had no label at the start" in top
    assert f"Event rate {estimate.whole_pool.event_rate:.1%}" in top
    assert f"and the event rate {estimate.event_rate:.1%}" in top
    assert "Learning curve of the unowned rows" in top
    # The scorer's order is that of `debt`, and owning its low end takes the easy rows.
    shown = float(re.search(r"AUC (\S+) 95%", top)[1])
    rest = pd.isna(owned)
    assert shown == pytest.approx(roc_auc_score(y == "bad", X["debt"]), abs=0.03)
    assert shown > roc_auc_score(y[rest] == "bad", X["debt"][rest]) + 0.06
    assert "No proof" not in top
    tables = words(path, "cutoffs").split("The same for")
    for rows, table in zip(["all", "unowned"], tables, strict=True):
        assert f"{ranker.cutoffs([0.1], rows=rows)['recall'][0]:.1%}" in table
    assert "describes all 2,000 rows" in words(path, "grades")
    assert "own LogisticRegression" in words(path, "drivers")
    assert "Guaranteed" not in words(path)
    assert not re.search(r"\bnan\b", words(path))


def test_with_no_owned_label_it_has_the_cells_and_says_they_are_unproven(pool, path):
    write_report(fit(*pool, budget=100), pool[0], path)
    assert "No proof of the cells' order was attempted" in words(path, "discrimination")
    assert "describes all 2,000 rows" in words(path, "cells")


def test_draws_that_went_out_before_freezing_are_not_called_training(pool):
    ranker = fit(*pool, budget=300, holdout=120, n_rounds=2)
    display = ProgressDisplay.from_estimator(ranker, ax=Figure().subplots())
    assert display.regret_bound[-1] == ranker.certificate_.regret_bound
    assert not display.ax_.texts


def test_reordered_bands_are_said_beside_the_figures(pool, path):
    X, y = pool[0].assign(safety=-pool[0]["debt"]), pool[1] == "bad"
    ranker = ActiveBipartiteRanker(ScoreBins("safety"), budget=400, random_state=0)
    with pytest.warns(RankingWarning, match="another order"):
        write_report(ranker.fit(X, y), X, path)
    assert "The figures judge that new order, not the score" in words(
        path, "discrimination"
    )


def test_a_search_leads_with_the_events_found_and_left(pool, path):
    X, y = pool
    owned = np.where(np.arange(y.size) < 100, y, None)
    ranker = fit(X, owned, lambda rows: y[rows], goal="find", budget=150, holdout=60)
    write_report(ranker, X, path)
    page, n_owned = words(path), (owned == "bad").sum()
    n_found = n_owned + (ranker.labels_ == "bad").sum()
    assert f"Events found {n_found} {n_owned} of them owned" in page
    low, high = map(int, re.search(r"Events left .*?(\d+) to (\d+)", page).groups())
    assert low <= (y == "bad").sum() - n_found <= high
    assert page.index("Events found") < page.index("Events left") < page.index("AUC")
    assert not re.search(r"No proof|relied on|from below|\bnan\b", page)


def test_a_search_with_no_draws_counts_only_what_it_found(pool, path):
    ranker = fit(*pool, goal="find", budget=40, holdout=0)
    write_report(ranker, pool[0], path)
    n_found = (ranker.labels_ == "bad").sum()
    assert f"found {n_found} among 40 labels Events left –" in words(path, "search")


def test_a_pool_that_was_owned_whole_is_judged_on_all_rows(pool, path):
    X, y = pool
    write_report(fit(X, y, lambda rows: y[rows]), X, path)
    shown = float(re.search(r"AUC (\S+) 95%", words(path))[1])
    assert shown == pytest.approx(roc_auc_score(y == "bad", X["debt"]), abs=0.01)
    assert not re.search(r"\bnan\b|on 0 labels", words(path))


@pytest.mark.parametrize(
    ("shift", "verdict"),
    [
        (0, "The probabilities pass the test"),
        (1, "fail the test. Over all rows they are too high"),
        (-1, "fail the test. Over all rows they are too low"),
    ],
)
def test_the_calibration_check_fails_a_model_that_is_off(
    shift, verdict, pool, path, monkeypatch
):
    right = Account.calibration

    def shifted(*arguments):
        curve = right(*arguments)
        return replace(curve, log_odds=curve.log_odds + shift)

    monkeypatch.setattr(Account, "calibration", shifted)
    X, y = pool
    ranker = fit(X, np.where(X["debt"] < 0.4, y, None), lambda i: y[i], budget=400)
    error = ranker.predict_proba(X)[:, 0].mean() - (y == "bad").mean()
    assert error == pytest.approx(0.14 * shift, abs=0.04)
    write_report(ranker, X, path, edges=[0.1, 0.3])
    assert verdict in words(path, "calibration")


def test_owned_rows_and_a_few_draws_give_no_verdict_on_the_probabilities(pool, path):
    X, y = pool
    owned = np.where(X["debt"] < 0.5, y, None)
    ranker = fit(X, owned, lambda rows: y[rows], goal="find", budget=60, holdout=6)
    write_report(ranker, X, path)
    check = words(path, "calibration")
    assert "agrees" in check  # a band of owned rows
    assert "There is no verdict on the probabilities" in check
    assert re.search(r"All rows 2,000 6 \S+ – – too few draws", check)
