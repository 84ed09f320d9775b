"""The owner's queue, in Chromium."""

import re

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign

from .tabs import DESKTOP, SMALL_PHONE


@pytest.fixture
def search(create, loans):
    """A search with an open round, which lies at the top of its queue."""
    campaign = create(goal="find", budget=100)
    campaign.tell(loans[1][campaign.ask(40).index])
    campaign.ask(10)
    return campaign


def queue_of(campaign, serve, visit):
    tab = visit(serve(campaign).links["owner"])
    tab.follow("Queue")
    tab.wait_for("unlabelled rows")
    return tab


def column(tab, selector="th"):
    return tab.page.locator(f"tbody {selector}").all_inner_texts()


def test_the_queue_is_ranked_and_takes_unasked_labels(search, serve, visit, loans):
    tab = queue_of(search, serve, visit)
    assert "likeliest to be bad" in tab.words
    X, listed = loans[0].drop(search.labels().index), column(tab)
    risk = pd.Series(-search.ranker().predict_rank(X), X.index)
    assert risk[listed].tolist() == risk.nlargest(25).tolist()
    assert f"debt {X['debt'][listed[0]]}" in tab.text(".reasons")

    unasked = risk.drop(search.pending().index)
    top, low = next(key for key in listed if key in unasked), unasked.idxmin()
    tab.page.get_by_role("button", name=f"bad: row {top}").focus()
    tab.page.keyboard.down("Enter")
    tab.wait_for(top, "#message")
    tab.page.keyboard.down("Enter")  # held down
    tab.page.keyboard.up("Enter")
    tab.page.get_by_label("Any row, by id").fill(low)
    with tab.page.expect_navigation():
        tab.page.keyboard.press("Enter")
    tab.press("0")
    assert search.labels()[[top, low]].tolist() == ["bad", "good"]
    assert (len(search.labels()), search.status().n_labels) == (42, 40)
    assert search.log().iloc[-1]["note"] == "unasked; by owner"

    tab.follow("Label")
    tab.press("u")
    assert low not in search.labels()
    tab.follow("My answers")
    tab.follow(top)
    tab.press("s")
    assert top not in search.labels()
    tab.press("u")
    assert search.labels()[top] == "bad"


def test_labels_are_free_or_marked_and_every_count_agrees(search, serve, visit):
    tab = queue_of(search, serve, visit)
    marks = dict(zip(column(tab)[:20], column(tab, ".cost"), strict=False))
    assert set(marks.values()) == {"free", "charged"}
    for row, mark in marks.items():
        before = search.status().n_labels
        tab.click(f"bad: row {row}")
        assert search.status().n_labels - before == (mark == "charged")
        assert ("It is free" in tab.message) == (mark == "free")

    n_found = (search.labels() == "bad").sum()
    tab.follow("Overview")
    tab.wait_for("Up to date")
    assert f"Events found {n_found} " in tab.words
    chart = tab.page.get_by_role("img", name="events are known")
    ticks = chart.locator("text[text-anchor=end]").evaluate_all(
        "ticks => ticks.map(t => [t.y.baseVal[0].value - 4, +t.textContent]).reverse()"
    )
    end = float(chart.locator("circle").get_attribute("cy"))
    assert np.interp(end, *np.transpose(ticks)) == pytest.approx(n_found, abs=0.1)
    report = tab.page.request.get(f"{tab.home}/owner/download/report.html", timeout=0)
    tab.page.goto("about:blank")
    tab.page.set_content(report.text())
    assert re.search(rf"Events found\s+{n_found}\s", tab.text("#search .cards"))


@pytest.mark.parametrize("size", [DESKTOP, SMALL_PHONE], ids=["desktop", "phone"])
def test_rows_stay_put_through_a_refit_and_a_slip_is_undone(search, serve, visit, size):
    tab = queue_of(search, serve, visit)
    tab.page.set_viewport_size(size)
    listed, before = column(tab), search.labels()
    for row in listed[:6]:  # against the scorer, so that a refit has another order
        button = tab.page.get_by_role("button", name=f"good: row {row}")
        button.evaluate("button => button.scrollIntoView({block: 'center'})")
        place = button.bounding_box()
        tab.click(f"good: row {row}")
        assert button.bounding_box() == pytest.approx(place, abs=1)
        assert button.get_attribute("aria-pressed") == "true"
    while "Up to date" not in tab.page.request.get(f"{tab.home}/owner/").text():
        tab.page.wait_for_timeout(200)
    tab.click(f"bad: row {listed[5]}")
    assert (column(tab), search.labels()[listed[5]]) == (listed, "bad")
    tab.press("u")
    assert search.labels()[listed[5]] == "good"
    tab.press("u")
    assert set(search.labels().index) == {*before.index, *listed[:5]}
    assert column(tab) == listed
    tab.follow("rank them again")
    assert not set(column(tab)) & set(listed[:5])


def test_days_values_and_retired_rows(loans, tmp_path, serve, visit):
    X, y = loans[0], (loans[1] == "bad").astype(int)
    day = pd.Series(pd.date_range("2025-03-01", periods=3).repeat(100), X.index)
    worth = pd.Series(np.random.default_rng(0).integers(1, 900, 300), X.index)
    ranker = ActiveBipartiteRanker(goal="find", budget=20, random_state=0)
    for n, (_, ids) in enumerate(X.groupby(day).groups.items()):
        rows = {"sample_ids": ids, "values": worth[ids], "time": day[ids]}
        if n == 0:
            path = tmp_path / "c"
            campaign = Campaign.create(path, X[:100], ranker=ranker, lifetime=2, **rows)
        else:
            campaign.append(X.loc[ids], budget=20, **rows)
        campaign.tell(y[campaign.ask(20).index])
    labels, tab = campaign.labels(), queue_of(campaign, serve, visit)
    assert "Retired rows are left out: 100." in tab.words
    waiting = X[100:].drop(labels.index, errors="ignore")
    promise = campaign.ranker().predict_proba(waiting)[:, 1] * worth[waiting.index]
    assert column(tab) == promise.nlargest(25).index.tolist()
    top = promise.idxmax()
    assert re.search(rf"{top} {day[top].date()} \S+% {worth[top]} ", tab.words)
    assert f"event (1): row {top}" in tab.page.content()
    campaign.retire([top])
    tab.click(f"no event (0): row {column(tab)[1]}")
    assert column(tab, ".cost")[:2] == ["retired", "free"]

    tab.follow("Overview")
    tab.wait_for("Up to date")
    found = labels.index[labels == 1]
    assert f"Value found {worth[found].sum():,} " in tab.words
    assert "300 199 live · 100 new on day 2025-03-03 · 101 retired" in tab.words
    first = labels.index[(labels == 1) & (labels.index < "L100")]
    lines = [line.split() for line in tab.text("#days tbody").splitlines()]
    assert [line[:3] for line in lines] == [
        [f"2025-03-0{n}", "100", "20"] for n in (3, 2, 1)
    ]
    assert sum(int(line[3]) for line in lines) == len(found) > len(first) > 0


@pytest.mark.parametrize("is_opened", [False, True])
def test_a_row_that_retires_meanwhile_still_takes_its_label(
    search, serve, visit, is_opened
):
    tab = queue_of(search, serve, visit)
    row = next(key for key in column(tab) if key not in search.pending().index)
    if is_opened:
        tab.follow(row)
    search.retire([row])
    tab.press("1") if is_opened else tab.click(f"bad: row {row}")
    assert search.labels()[row] == "bad"
    assert row not in search.rows().index


def test_a_withdrawn_question_stays_in_the_queue(create, loans, serve, visit):
    campaign = create(loans[0][:60], goal="find", budget=40)
    campaign.tell(loans[1][campaign.ask(39).index])
    tab = visit(serve(campaign).links["owner"])
    tab.follow("Label")
    skipped, replacement = tab.answer("s"), tab.next_row()
    tab.press("u")
    assert tab.answer("0") == skipped
    assert campaign.status().n_skipped == 0
    tab.follow("Overview")
    tab.wait_for("Up to date")
    assert "0 skipped" in tab.words
    tab.follow("Queue")
    tab.click(f"bad: row {replacement}")
    assert campaign.labels()[replacement] == "bad"
    assert campaign.status().n_labels == 40


def test_labels_that_are_only_digits_are_called_events(create, loans, serve, visit):
    campaign = create(classes=[0, 1], pos_label=1, budget=40)
    campaign.tell((loans[1] == "bad").astype(int)[campaign.ask(30).index])
    assert "likeliest to be events." in queue_of(campaign, serve, visit).words
