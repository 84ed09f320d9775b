"""A labeller's pages, in Chromium."""

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from .tabs import KEYS


def test_a_whole_campaign_by_keyboard_to_the_end_of_the_budget(
    create, serve, visit, loans
):
    campaign, y = create(budget=12, batch_size=5), loans[1]
    server = serve(campaign, "--instructions", "Bad means 90 days late.")
    tab = visit(server.links["first"])
    assert "/join/" not in tab.page.url
    skipped = tab.row
    tab.press("s")
    put_off = tab.row
    tab.write_note("waiting for 1 letter")
    tab.press("l")
    seen = []
    while (row := tab.next_row()) is not None:
        assert "Bad means 90 days late." in tab.text()
        assert ("You put this row off" in tab.text()) == (row == put_off)
        tab.press(KEYS[y[row]])
        assert campaign.labels()[row] == y[row]
        seen.append(row)
    assert len(seen) == len(set(seen)) == 12
    assert seen[-1] == put_off
    assert skipped not in seen
    assert "the budget is spent" in tab.text()
    status = campaign.status()
    assert (status.stop_reason, status.n_skipped) == ("budget", 1)
    assert campaign.log().iloc[-1]["note"] == "by first; note: waiting for 1 letter"
    assert all(url.startswith(f"{server.url}/") for url in tab.requests)

    owner = visit(server.links["owner"])
    owner.tab_to("Manage")
    with owner.page.expect_navigation():
        owner.page.keyboard.press("Enter")
    owner.tab_to("Extend the budget")
    owner.press("Enter")
    assert "12 of 112 labels" in owner.text()
    tab.wait_for("L", "#row-id")  # with no key pressed
    assert campaign.status().budget == 112


def test_a_row_shows_each_values_place_and_no_score(create, serve, visit, loans):
    X = loans[0].assign(bureau=0.987654)
    tab = visit(serve(create(X, prior_score="bureau")).links["first"])
    debt, region, _ = X.loc[tab.row]
    below, above = (X["debt"] < debt).mean(), (X["debt"] > debt).mean()
    place = f"higher than {below:.0%}" if below >= above else f"lower than {above:.0%}"
    share = f"{(X['region'] == region).mean():.0%} of rows"
    cells = ["debt", str(debt), place, "region", region, share]
    assert tab.text(".cells").splitlines() == cells
    assert "0.987" not in tab.page.content()


def test_two_labellers_and_a_spreadsheet_share_no_row(create, serve, visit, loans):
    campaign, y = create(budget=12, batch_size=6), loans[1]
    server = serve(campaign)
    tabs = [visit(server.links[name]) for name in ("first", "second")]
    sheet, seen = campaign.ask(3).index, []
    while turns := [(tab, row) for tab in tabs if (row := tab.next_row())]:
        for tab, row in turns:  # both send before either has its next row
            tab.page.keyboard.press(KEYS[y[row]])
        for tab, row in turns:
            tab.wait_for(row, ".last")
            seen.append(row)
    assert len({*seen, *sheet}) == len(seen) + 3 == 12
    tabs[0].wait_for("Out in spreadsheets: 3")
    campaign.tell(y[sheet])
    assert campaign.labels().to_dict() == y[[*seen, *sheet]].to_dict()
    assert {"by first", "by second"} < set(campaign.log()["note"])


def test_the_row_of_someone_who_left_goes_to_a_colleague(create, serve, visit):
    campaign = create(budget=1)
    server = serve(campaign, "--hold", 0.005)
    assert "goes back after 0.005 minutes" in server.printed
    gone, colleague = (visit(server.links[name]) for name in ("first", "second"))
    colleague.wait_for(row := gone.row, "#row-id")
    colleague.press("1")
    gone.press("0")
    assert "yours is a second opinion" in gone.message
    assert campaign.labels().to_dict() == {row: "bad"}


def test_undo_a_reload_and_a_changed_answer(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    one = tab.row
    tab.write_note("in arrears")
    tab.press("1")
    two = tab.row
    tab.page.reload()
    assert tab.row == two
    tab.press("0")
    assert campaign.labels().to_dict() == {one: "bad", two: "good"}

    tab.press("u")
    assert (tab.row, campaign.labels().to_dict()) == (two, {one: "bad"})
    tab.press("u")
    assert (tab.row, campaign.labels().to_dict()) == (one, {})
    assert tab.page.get_by_label("Note").input_value() == "in arrears"
    tab.press("0")
    assert tab.row == two

    tab.follow("My answers")
    assert tab.text("tbody").split()[:4] == [one, "good", "in", "arrears"]
    tab.follow(one)
    tab.press("1")
    assert tab.message == "Your answer was saved."
    assert campaign.labels().to_dict() == {one: "bad"}
    actions = campaign.log().query("id == @one")["action"].tolist()
    assert actions == ["ask", "tell", "undo", "tell", "change"]


def test_later_can_be_undone_and_no_note_is_dropped(create, serve, visit):
    campaign = create()
    server = serve(campaign)
    tab = visit(server.links["first"])
    one = tab.row
    tab.press("1")
    two = tab.row
    tab.write_note("call the branch")
    tab.press("l")
    three = tab.row
    tab.write_note("half a thought")
    tab.press("u")
    assert (tab.row, campaign.labels().to_dict()) == (two, {one: "bad"})
    tab.page.get_by_label("Note").fill("")
    tab.page.keyboard.press("Escape")
    tab.press("0")
    tab.page.reload()
    assert tab.row == three
    assert tab.page.get_by_label("Note").input_value() == "half a thought"

    owner = visit(server.links["owner"])
    owner.follow("Notes")
    assert "call the branch" in owner.text()
    owner.follow(two)
    owner.follow("Overrule it")
    owner.press("1")
    assert campaign.labels()[two] == "bad"
    tab.follow("My answers")
    assert "good settled as bad" in " ".join(tab.text().split())


def test_two_keys_struck_together_label_one_row(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    row = tab.row
    # Both are made at one moment, and the second arrives once the next row shows.
    tab.page.evaluate(
        "window.keys = ['0', '1']"
        ".map(key => new KeyboardEvent('keydown', {key, bubbles: 1}))"
    )
    for _ in range(2):
        tab.page.evaluate("document.body.dispatchEvent(keys.shift())")
        tab.wait_for(row, ".last")
    assert tab.text("[aria-busy]") is None
    assert campaign.labels().to_dict() == {row: "good"}


def test_a_key_that_is_held_down_labels_one_row(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    row = tab.row
    tab.page.keyboard.down("1")
    tab.wait_for(row, ".last")
    tab.page.keyboard.down("1")  # which repeats it
    assert tab.text("[aria-busy]") is None
    assert len(campaign.labels()) == 1


def test_the_page_says_when_the_server_is_gone_and_goes_on_after_a_restart(
    create, serve, visit
):
    campaign = create()
    server = serve(campaign, "--instructions", "Kept for next time.")
    tab = visit(server.links["first"])
    one = tab.row
    tab.press("1")
    two = tab.row
    server.stop()
    tab.write_note("typed meanwhile")
    tab.press("0")
    assert tab.message.startswith("This may not be saved")
    assert (tab.row, campaign.labels().to_dict()) == (two, {one: "bad"})

    assert serve(campaign, team=(), port=server.port).links == server.links
    tab.press("0")
    assert not tab.message
    assert tab.row not in (one, two, None)
    assert "Kept for next time." in tab.text()
    assert campaign.labels().to_dict() == {one: "bad", two: "good"}
    assert campaign.log().iloc[-1]["note"] == "by first; note: typed meanwhile"


def test_the_page_says_when_the_file_is_gone(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    row, away = tab.row, campaign.path.rename(campaign.path.with_name("away"))
    tab.press("1")
    assert tab.message.startswith("This may not be saved. The server cannot use")
    away.rename(campaign.path)
    tab.press("1")
    assert campaign.labels().to_dict() == {row: "bad"}


def test_a_disagreement_is_blind_listed_and_settled(create, serve, visit):
    campaign = create(budget=5, batch_size=5)
    server = serve(campaign, "--double", 1)
    firsts, seconds = list("11000"), list("10000")
    tab, rows = visit(server.links["first"]), []
    for key in firsts:
        rows.append(tab.next_row())
        tab.write_note("a hunch")
        tab.press(key)
    assert tab.next_row() is None
    before, tab = campaign.labels(), visit(server.links["second"])
    for row, key in zip(rows, seconds, strict=True):
        assert tab.next_row() == row
        assert "hunch" not in tab.page.content()
        assert not tab.page.locator(".row .chip").count()
        tab.press(key)
    assert tab.next_row() is None
    pd.testing.assert_series_equal(campaign.labels(), before)

    owner = visit(server.links["owner"])
    owner.follow("Agreement")
    assert owner.text("#agreement .figure") == "80%"
    kappa = cohen_kappa_score(firsts, seconds)
    assert float(owner.text("#kappa .figure")) == pytest.approx(kappa, abs=0.005)
    assert owner.text("#unsettled .figure") == "1"
    owner.follow(rows[1])
    owner.press("0")
    owner.follow("Agreement")
    assert owner.text("#unsettled .figure") == "0"
    assert owner.text("#agreement .figure") == "80%"
    assert campaign.labels()[rows[1]] == "good"
    assert len(campaign.ranker().queries_) == campaign.status().n_labels == 5
    said = campaign.log().query("id == @rows[1] and action != 'ask'")
    assert said[["action", "label"]].to_numpy().tolist() == [
        ["tell", "bad"],
        ["second", "good"],
        ["settle", "good"],
    ]
    tab.follow("My answers")
    tab.follow(rows[1])
    assert "your answer is final" in tab.text()


def test_the_forms_work_without_the_script(create, serve, visit):
    campaign = create()
    page = visit(serve(campaign).links["first"], with_script=False).page
    row = page.inner_text("#row-id")
    with page.expect_navigation():
        page.get_by_role("button", name="bad").click()
    page.reload()  # which sends the form again
    assert page.inner_text("#message") == "That answer was already saved."
    assert campaign.labels().to_dict() == {row: "bad"}
