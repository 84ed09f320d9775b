"""The owner's pages, in Chromium."""

from pathlib import Path

import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign


@pytest.fixture
def campaign(create, loans):
    """Two rounds are answered."""
    campaign = create(budget=100)
    for _ in range(2):
        campaign.tell(loans[1][campaign.ask(40).index])
    return campaign


def download(tab, name):
    with tab.page.expect_download(timeout=0) as started:
        tab.page.get_by_role("link", name=name).click(no_wait_after=True)
    return Path(started.value.path())


def test_the_overview_and_the_downloads_agree_with_the_campaign(campaign, serve, visit):
    tab = visit(serve(campaign).links["owner"])
    tab.wait_for("Up to date")
    status = campaign.status()
    estimate, shown = status.estimate, " ".join(tab.text().split())
    low, high = estimate.auc_interval
    assert "80 of 100 labels" in shown
    assert f"AUC {estimate.auc:.3f} 95% interval {low:.3f} to {high:.3f}" in shown
    assert f"Events found {(campaign.labels() == 'bad').sum()} " in shown
    assert f"Events left {estimate.events_left:.0f} " in shown
    assert " ".join(status.advice.split()) in shown
    curve = tab.page.get_by_role("img", name="The AUC went from")
    assert f"to {estimate.auc:.2f} at 80." in curve.get_attribute("aria-label")

    labels = pd.read_csv(download(tab, "labels.csv"), index_col="id")["label"]
    assert labels.to_dict() == campaign.labels().to_dict()
    ranking = pd.read_csv(download(tab, "ranking.csv"))
    assert len(ranking) == 300
    assert ranking["score"].is_monotonic_decreasing
    assert f"{estimate.auc:.3f}" in download(tab, "report.html").read_text("utf-8")

    campaign.tell({campaign.pending().index[0]: "bad"})
    tab.wait_for("81 of 100 labels")  # with no reload


def test_the_overview_leads_with_all_rows(loans, tmp_path, serve, visit):
    X, y = loans
    ranker = ActiveBipartiteRanker(budget=80, pos_label="bad", random_state=0)
    owned = y.where(X["debt"] < 1500)
    campaign = Campaign.create(
        tmp_path / "c", X, owned, sample_ids=X.index, ranker=ranker
    )
    for _ in range(2):
        campaign.tell(y[campaign.ask(40).index])
    tab = visit(serve(campaign).links["owner"])
    tab.wait_for("Up to date")
    estimate, shown = campaign.status().estimate, " ".join(tab.text().split())
    assert f"AUC of all rows {estimate.whole_pool.auc:.3f} " in shown
    assert f"Unowned rows: {estimate.auc:.3f} " in shown
    assert "AUC of the unowned rows" in shown
    n_owned = (owned == "bad").sum()
    n_found = n_owned + campaign.status().n_events
    assert f"Events found {n_found} Rows labelled bad · {n_owned} owned" in shown


def test_a_search_leads_with_found_and_a_range_of_events_left(
    create, loans, serve, visit
):
    campaign = create(goal="find", budget=40, holdout=4)
    is_rare = loans[0]["debt"].mod(130).eq(0) | loans[0]["debt"].gt(2900)
    while len(ids := campaign.ask().index):
        campaign.tell(is_rare[ids].map({True: "bad", False: "good"}))
    tab = visit(serve(campaign).links["owner"])
    tab.wait_for("Up to date")
    headings = tab.page.locator(".tile h2").all_inner_texts()
    assert headings == ["Events found", "Events left", "Progress", "AUC"]
    low, high = campaign.status().estimate.events_left_interval
    assert high > 5 * (low + 1)
    assert f"Events left {low:.0f} to {high:.0f} 95%" in " ".join(tab.text().split())


def test_the_queue_is_ranked_and_takes_unasked_labels(campaign, serve, visit, loans):
    tab = visit(serve(campaign).links["owner"])
    tab.follow("Queue")
    tab.wait_for("likeliest")
    X = loans[0].drop(campaign.labels().index)
    risk = pd.Series(-campaign.ranker().predict_rank(X), X.index)
    listed = tab.page.locator("tbody th").all_inner_texts()
    assert risk[listed].tolist() == risk.nlargest(25).tolist()
    assert f"debt {X['debt'][listed[0]]}" in tab.text(".reasons")

    unasked = risk.drop(campaign.pending().index)
    top, low = next(key for key in listed if key in unasked), unasked.idxmin()
    tab.page.get_by_role("button", name=f"bad: row {top}").focus()
    tab.page.keyboard.down("Enter")
    tab.wait_for(top, "#message")
    tab.page.keyboard.down("Enter")  # held down, on the next row's button
    tab.page.keyboard.up("Enter")
    assert top not in tab.text("tbody")
    tab.page.get_by_label("Any row, by id").fill(low)
    with tab.page.expect_navigation():
        tab.page.keyboard.press("Enter")
    tab.press("0")
    assert campaign.labels()[[top, low]].tolist() == ["bad", "good"]
    assert (len(campaign.labels()), campaign.status().n_labels) == (82, 80)
    assert campaign.log().iloc[-1]["note"] == "unasked; by owner"

    tab.follow("Label")
    tab.press("u")
    assert low not in campaign.labels()


def test_rounds_money_and_rows_that_are_out(create, serve, visit):
    campaign = create(budget=None, max_cost=16, costs=[2.0] * 300, n_rounds=2)
    sheet = campaign.ask().index
    server = serve(campaign)
    labeller, tab = visit(server.links["first"]), visit(server.links["owner"])
    assert labeller.next_row() is None
    tab.follow("Manage")
    tab.page.get_by_label("Instructions").fill("Look at the debt.")
    tab.click("Save the instructions")
    tab.click("Take back from spreadsheets")
    labeller.follow("Look now")
    assert labeller.row == sheet[0]
    assert "Look at the debt." in labeller.text()

    tab.page.get_by_label("More money").fill("10")
    tab.click("Extend the budget")
    assert campaign.status().max_cost == 26
    tab.click("Open the next round now")
    tab.follow("Overview")
    tab.wait_for("Round 2 of 3")


def test_scores_being_judged_are_the_owners_alone(create, serve, visit, loans):
    campaign = create(budget=50, evaluate=["debt"])
    campaign.tell(loans[1][campaign.ask(40).index])
    server = serve(campaign)
    tab = visit(server.links["first"])
    assert tab.row is not None
    assert "debt" not in tab.page.content()
    tab = visit(server.links["owner"])
    tab.wait_for("Up to date")
    auc = campaign.evaluation().estimates["debt"].auc
    assert tab.text("tbody").split()[:2] == ["debt", f"{auc:.3f}"]


def test_rows_retire_and_are_erased_under_the_pages(campaign, serve, visit, loans):
    X, server = loans[0], serve(campaign)
    owner, labeller = (visit(server.links[name]) for name in ("owner", "first"))
    shown = labeller.next_row()
    campaign.retire([*X.index[:150], shown])
    labeller.press("1")
    assert campaign.labels()[shown] == "bad"
    assert campaign.status().n_labels == 80

    following = labeller.next_row()
    assert following in X.index[150:]
    assert str(X["debt"][following]) in labeller.text(".cells").split()
    campaign.erase([shown, following])
    labeller.write_note("a private remark")
    labeller.click("bad")
    assert "erased" in labeller.message
    assert b"private remark" not in campaign.path.read_bytes()
    labeller.follow("My answers")
    assert "(removed)" in labeller.text()
    assert shown not in labeller.text()

    owner.follow("Queue")
    owner.wait_for("likeliest")
    waiting = campaign.rows().drop(campaign.labels().index, errors="ignore")
    listed = owner.page.locator("tbody th").all_inner_texts()
    assert len(listed) == 25
    assert set(listed) <= set(waiting.index)
