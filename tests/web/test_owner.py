"""The owner's pages, in Chromium."""

from pathlib import Path

import numpy as np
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
    assert headings == [
        "Events found",
        "Events left",
        "Progress",
        "AUC",
        "Rows in the pool",
    ]
    low, high = campaign.status().estimate.events_left_interval
    assert high > 5 * (low + 1)
    assert f"Events left {low:.0f} to {high:.0f} 95%" in " ".join(tab.text().split())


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


def test_the_limit_that_still_holds_is_named(create, loans, serve, visit):
    campaign = create(n_rounds=1)
    campaign.tell(loans[1][campaign.ask().index])
    tab = visit(serve(campaign).links["owner"])
    tab.follow("Manage")
    assert "The rounds are used up" in tab.text()
    tab.page.get_by_label("More rounds").fill("0")
    tab.click("Extend the budget")
    assert "The limit of 1 on rounds is reached" in tab.message
    tab.click("Extend the budget")
    assert tab.message == "The budget was extended."
    assert len(campaign.ask())


def test_instructions_outlast_another_form(create, serve, visit):
    server = serve(create())
    tab = visit(server.links["owner"])
    tab.follow("Manage")
    tab.page.get_by_label("Instructions").fill("Look at the debt.")
    tab.click("Extend the budget")
    assert "Not saved yet" in tab.text()
    tab.click("Save the instructions")
    assert "Not saved yet" not in tab.text()
    assert "Look at the debt." in visit(server.links["first"]).text()


def test_the_owner_takes_back_the_last_row_from_someone_who_left(create, serve, visit):
    campaign = create(budget=1)
    server = serve(campaign)
    gone, colleague, owner = (
        visit(server.links[name]) for name in ("first", "second", "owner")
    )
    assert colleague.next_row() is None
    owner.follow("Manage")
    owner.click(f"Take back row {gone.row} from first")
    colleague.wait_for(gone.row, "#row-id")


def test_a_renewal_is_confirmed_and_shows_the_new_link(create, serve, visit):
    server = serve(create())
    here, elsewhere = visit(server.links["owner"]), visit(server.links["owner"])
    here.follow("Manage")
    here.page.locator("summary", has_text="Renew the link of owner").click()
    assert "Your other browsers are locked out" in here.text()
    assert elsewhere.page.reload().status == 200
    here.page.reload()
    here.renew("owner")
    assert elsewhere.page.reload().status == 403
    link = here.text("#renewed .secret")
    assert all(x.rpartition("/")[2].isalnum() for x in [link, *server.links.values()])
    elsewhere.open(link)
    assert elsewhere.text("h1") == "Overview"


def test_j_visits_each_disagreement_in_turn(create, serve, visit):
    server = serve(create(budget=5, batch_size=5), "--double", 1)
    for name, keys in {"first": "11111", "second": "00000"}.items():
        rows = list(map(visit(server.links[name]).answer, keys))
    owner, seen = visit(server.links["owner"]), []
    owner.follow("Agreement")
    owner.follow(rows[0])
    for _ in range(6):
        seen.append(owner.next_row())
        with owner.page.expect_navigation():
            owner.page.keyboard.press("j")
    assert seen == [*rows, rows[0]]


def test_the_overview_counts_appended_rows(create, loans, serve, visit):
    X = loans[0]
    campaign = create(X[:200])
    tab = visit(serve(campaign).links["owner"])
    assert "Rows in the pool 200 200 live" in tab.words
    campaign.append(X[200:], X.index[200:])
    campaign.retire(X.index[:30])
    tab.wait_for("retired", "#pool")
    assert "pool 300 270 live · 100 new in the last append · 30 retired" in tab.words


def test_judged_scores_have_their_paired_difference(create, serve, visit, loans):
    X, y = loans
    X = X.assign(rival=X["debt"] + np.random.default_rng(1).normal(0, 600, 300))
    campaign = create(X, budget=120, evaluate=["debt", "rival"])
    while len(ids := campaign.ask().index):
        campaign.tell(y[ids])
    tab = visit(serve(campaign).links["owner"])
    tab.wait_for("Up to date")
    value, (low, high) = campaign.evaluation().difference("rival", "debt")
    assert high < 0
    assert (
        f"rival against debt {value:+.3f} {low:+.3f} to {high:+.3f} worse" in tab.words
    )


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
