"""Undo, and the rest of a labeller's own work, in Chromium."""

import numpy as np
import pandas as pd
import pytest

from skactiverank import Campaign
from skactiverank._cli import main


def test_undo_of_a_change_restores_the_answer_before(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    row = tab.answer("0")
    tab.follow("My answers")
    tab.follow(row)
    tab.press("1")
    assert campaign.labels().to_dict() == {row: "bad"}
    tab.follow("Label")
    tab.press("u")
    assert campaign.labels().to_dict() == {row: "good"}
    assert tab.message == f"Your answer for {row} is as before: good."
    tab.press("u")
    assert (tab.row, len(campaign.labels())) == (row, 0)


def test_two_rows_that_were_put_off_come_back_and_the_answer_stays(
    create, serve, visit
):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    one, two, three = map(tab.answer, "1ll")
    for row in (three, two):
        tab.press("u")
        assert (tab.row, campaign.labels().to_dict()) == (row, {one: "bad"})
    assert [tab.answer("0"), tab.answer("0")] == [two, three]


def test_a_second_opinion_stands_when_the_first_is_undone(create, serve, visit):
    campaign = create(budget=1)
    server = serve(campaign, "--double", 1)
    first = visit(server.links["first"])
    row = first.answer("1")
    second = visit(server.links["second"])
    assert second.answer("0") == row
    first.press("u")
    assert campaign.labels().to_dict() == {row: "good"}
    second.follow("Look now")
    assert second.next_row() is None
    assert first.answer("1") == row
    owner = visit(server.links["owner"])
    owner.follow("Agreement")
    assert "First first bad Second second good" in owner.words


def test_undo_passes_over_a_settled_answer_and_a_ruling_can_be_undone(
    create, serve, visit
):
    campaign = create()
    server = serve(campaign)
    tab, owner = visit(server.links["first"]), visit(server.links["owner"])
    one, two = map(tab.answer, "11")
    owner.page.goto(f"{owner.home}/owner/agreement/{int(two[1:])}")
    owner.press("0")
    tab.page.reload()
    tab.press("u")
    assert f"{two} is final by now" in tab.message
    assert (tab.row, campaign.labels().to_dict()) == (one, {two: "good"})
    owner.press("u")
    assert campaign.labels().to_dict() == {two: "bad"}


@pytest.mark.parametrize("key", ["1", "u"])
def test_at_the_end_of_the_budget_a_skip_can_be_changed_back(create, serve, visit, key):
    campaign = create(budget=2)
    server = serve(campaign)
    tab = visit(server.links["first"])
    one, two = map(tab.answer, "11")
    colleague = visit(server.links["second"])
    tab.follow("My answers")
    tab.follow(one)
    tab.press("s")
    colleague.wait_for("L", "#row-id")  # asked for with the budget that this has freed
    tab.press(key)
    assert campaign.labels().to_dict() == {one: "bad", two: "bad"}
    assert campaign.status().stop_reason == "budget"
    colleague.press("0")
    assert "withdrawn" in colleague.message
    assert len(campaign.labels()) == 2


def test_undo_of_a_skip_whose_budget_is_spent_takes_no_other_answer(
    create, serve, visit
):
    campaign = create(budget=2)
    server = serve(campaign)
    tab = visit(server.links["first"])
    one = tab.answer("1")
    tab.write_note("no statement")
    skipped, two = tab.answer("s"), tab.next_row()
    campaign.tell({two: "good"})
    tab.press("u")
    assert "Extend it by 1" in tab.message
    assert campaign.labels().to_dict() == {one: "bad", two: "good"}
    campaign.extend(1)
    tab.press("u")
    assert tab.row == skipped
    assert tab.page.get_by_label("Note").input_value() == "no statement"


def test_a_row_that_was_put_off_is_listed_and_opens(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    tab.write_note("ring the branch")
    row = tab.answer("l")
    tab.follow("My answers")
    assert f"{row} put off ring the branch" in tab.words
    tab.follow(row)
    assert tab.page.get_by_label("Note").input_value() == "ring the branch"
    assert tab.answer("1") == row
    assert campaign.labels().to_dict() == {row: "bad"}

    other = tab.answer("l")
    campaign.tell({other: "good"})
    tab.follow("My answers")
    assert f"{other} put off no longer open" in tab.words
    tab.follow(other)
    assert tab.row == other


def test_a_slow_reply_shows_a_sign_and_a_lost_one_keeps_the_note(create, serve, visit):
    campaign = create()
    tab, held = visit(serve(campaign).links["first"]), []
    row = tab.next_row()
    tab.page.route("**/", lambda route: held.append(route), times=1)
    tab.page.keyboard.press("1")
    tab.wait_for("Saving…", "#message")
    request = held[0].request
    form = {"headers": {"content-type": "application/x-www-form-urlencoded"}}
    assert tab.page.request.post(request.url, data=request.post_data, **form).ok
    held[0].abort()
    tab.wait_for("may not be saved", "#message")
    assert (tab.row, campaign.labels().to_dict()) == (row, {row: "bad"})

    tab.write_note("written while waiting")
    tab.press("1")
    assert tab.row != row
    assert campaign.status().n_labels == 1
    tab.follow("My answers")
    assert f"{row} bad written while waiting" in tab.words


def test_values_are_shown_as_the_file_wrote_them(tmp_path, serve, visit):
    table = pd.DataFrame(
        {
            "seen": [f"2025-03-{day}T23:30:00-05:00" for day in range(10, 30)],
            "country": ["NA", "NA", "NA", "ZA"] * 5,
            "used": [f"{share}%" for share in range(71, 91)],
            "amount": [f"$6,{dollars}.50" for dollars in range(374, 394)],
        },
        pd.Index([f"T{number}" for number in range(20)], name="id"),
    )
    table[::2].to_csv(tmp_path / "monday.csv")
    table[1::2].to_csv(tmp_path / "tuesday.csv")
    for command, day in [("init", "monday"), ("append", "tuesday")]:
        with pytest.raises(SystemExit, match=r"^0$"):
            main([command, str(tmp_path / "c"), str(tmp_path / f"{day}.csv")])
    tab = visit(serve(Campaign.open(tmp_path / "c")).links["first"])
    for _ in range(6):
        expected = table.loc[tab.next_row()].tolist()
        assert tab.page.locator(".value").all_inner_texts() == expected
        tab.press("l")


def test_a_search_does_not_hide_the_next_row(create, serve, visit):
    X = pd.DataFrame(np.random.default_rng(0).random((40, 30))).add_prefix("sensor ")
    tab = visit(serve(create(X)).links["first"])
    tab.page.keyboard.press("/")
    tab.page.keyboard.type(tab.text(".value"))
    assert tab.page.locator(".cells dt:visible").count() == 1
    tab.page.keyboard.type("?")
    assert "No column or value has that" in tab.text()
    tab.page.keyboard.press("Escape")
    tab.press("1")
    assert tab.page.locator(".cells dt:visible").count() == 30


def test_a_note_on_an_old_answer_is_kept_and_then_saved(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    row = tab.answer("0")
    tab.follow("My answers")
    tab.follow(row)
    tab.page.get_by_label("Note").fill("repaid in May")
    tab.follow("Back to my answers")
    tab.follow(row)
    assert tab.page.get_by_label("Note").input_value() == "repaid in May"
    tab.page.get_by_label("Note").focus()
    tab.press("Enter")
    assert campaign.log().iloc[-1]["note"].endswith("note: repaid in May")
    assert campaign.labels().to_dict() == {row: "good"}
