"""Who holds which rows, and answers that come while a round is being chosen."""

import gzip
import json
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._campaign import Agreement, Screen, Team, offer_round
from skactiverank._campaign._assignments import Assignments
from skactiverank._campaign._storage._database import checksum, extended
from skactiverank._campaign._team import Refusal
from skactiverank._study._ledger import SKIPPED
from skactiverank._study._study import Study
from skactiverank.exceptions import CampaignError

FIXTURES = Path(__file__).parents[1] / "fixtures"
ANN, BOB, CAT = Screen("ann"), Screen("bob"), Screen("cat")


@pytest.fixture
def create(grades, tmp_path):
    def create(name="c.db", partition="segments", costs=None, **settings):
        settings = {"budget": 60, "stop": "budget", "random_state": 0} | settings
        ranker = ActiveBipartiteRanker(partition, **settings)
        X = grades[0][:400]
        return Campaign.create(tmp_path / name, X, costs=costs, ranker=ranker)

    return create


def team_for(campaign, double=0.0):
    team = Team(Campaign.open(campaign.path))
    with team.step() as step:
        step.double_share = double
    offer_round(team.campaign)
    return team


def take(team, screen):
    with team.step() as step:
        case = step.take(screen)
    return None if case is None else case.row


def answer(team, screen, row, label, **more):
    with team.step() as step:
        return step.answer(screen, row, int(label), **more)


def undo(team, screen, row):
    with team.step() as step:
        deed = step.undo(screen.labeller, step.assignments.turns[screen.labeller])
        assert deed.row == row
        step.bring_back(screen, row)


def an_hour_passes(monkeypatch):
    now = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: now)


def questions(campaign):
    with closing(sqlite3.connect(campaign.path)) as db:
        query = "SELECT pool_row, round, purpose, chance FROM questions"
        return db.execute(query).fetchall()


ROWS = st.lists(
    st.tuples(st.integers(), st.none() | st.text(), st.floats()), max_size=4
)


@pytest.mark.slow
@given(ROWS, ROWS)
def test_an_extended_checksum_is_that_of_the_whole_table(old, new):
    whole = str(zlib.crc32(json.dumps(old + new).encode())).encode()
    assert extended(checksum(old), new, not old) == whole


def test_released_rows_go_out_again_and_stay_the_same_questions(create):
    campaign = create()
    first = campaign.ask(6, labeller="ann").index
    asked = questions(campaign)
    campaign.tell({first[0]: 1}, labeller="ann")
    assert campaign.release(first[:4]) == 3
    assert campaign.ask(2, labeller="bob").index.equals(first[1:3])
    assert questions(campaign) == asked
    topped_up = campaign.ask(3).index
    assert topped_up[0] == first[3]
    assert not topped_up[1:].isin(first).any()
    notes = campaign.log().groupby("action")["note"].agg(set)
    assert notes["tell"] == {"by ann"}
    assert notes["lend"] == {"to ann", "to bob", ""}


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda c: c.release([0]), CampaignError, "never handed out"),
        (lambda c: c.release(["x"]), CampaignError, "not in the pool"),
        (lambda c: c.release("L1"), TypeError, "rows.index"),
        (lambda c: c.ask(1, labeller=""), ValueError, "printable"),
        (lambda c: c.ask(1, labeller="a\nb"), ValueError, "printable"),
        (lambda c: c.tell({}, labeller=7), TypeError, "as text"),
    ],
)
def test_bad_names_and_ids_change_nothing(create, call, error, words):
    campaign = create()
    with pytest.raises(error, match=words):
        call(campaign)
    assert len(campaign.log()) == 1


def test_a_few_rows_at_a_time_use_up_no_round(create):
    campaign = create(n_rounds=2)
    for name in ["ann", "bob"] * 3:
        assert len(campaign.ask(5, labeller=name)) == 5
    assert [q[1] for q in questions(campaign)] == [1] * 30


def test_a_limited_round_waits_for_the_team_and_for_spreadsheets(create, grades):
    campaign = create(n_rounds=2)
    team, sheet = team_for(campaign), campaign.ask(10).index
    while (row := take(team, ANN)) is not None:
        assert row not in sheet
        with team.step() as step:
            assert not step.is_round_due(margin=100)
        answer(team, ANN, row, grades[1][row])
    with team.step() as step:
        assert not step.is_round_due()
    campaign.tell(dict.fromkeys(sheet, 0))
    with team.step() as step:
        assert step.is_round_due()


@pytest.fixture
def meanwhile(monkeypatch):
    """Do something in the middle of the next `ask`, where the scorer is fitted."""
    monkeypatch.setattr("skactiverank._base._safe_writes._WAIT_SECONDS", 0)

    def meanwhile(action):
        ask = Study.ask

        def interrupted(study, n):
            monkeypatch.setattr(Study, "ask", ask)
            tickets = ask(study, n)
            action(study.ledger.row[tickets].tolist())
            return tickets

        monkeypatch.setattr(Study, "ask", interrupted)

    return meanwhile


@pytest.mark.slow
@pytest.mark.parametrize(
    ("partition", "stop"), [("segments", "budget"), ("learned", "guaranteed")]
)
def test_answers_during_a_refit_count_as_given_just_after_it(
    create, grades, meanwhile, partition, stop
):
    y = grades[1]
    busy, quiet = both = [create(name, partition, stop=stop) for name in "ab"]
    for campaign in both:
        ids = campaign.ask(30).index
        campaign.tell(dict(zip(ids[:20], y[ids[:20]], strict=True)))

    def late(campaign, new):
        answers = {key: y[key] for key in [*ids[20:], new[0]]} | {ids[0]: 1 - y[ids[0]]}
        campaign.tell(answers, allow_changes=True, unasked=True)

    meanwhile(lambda new: late(Campaign.open(busy.path), new))
    handed_out = busy.ask(10).index
    late(quiet, new := quiet.ask(10).index)
    assert handed_out.equals(new[1:])
    assert busy.labels().equals(quiet.labels())
    assert busy.pending().index.equals(quiet.pending().index)
    assert busy.ask().index.equals(quiet.ask().index)
    assert questions(busy) == questions(quiet)


def test_a_round_that_was_overtaken_is_chosen_again(create, meanwhile):
    campaign, theirs = create(budget=30), []
    meanwhile(lambda _: theirs.extend(Campaign.open(campaign.path).ask(20).index))
    mine = campaign.ask(20).index
    assert len(mine) == 10
    assert len({*mine, *theirs}) == len(campaign.pending()) == 30


def test_a_skip_that_gets_a_label_during_a_refit_keeps_the_budget(create, meanwhile):
    campaign = create(budget=10)
    ids = campaign.ask(5).index
    campaign.tell({ids[0]: None})
    meanwhile(
        lambda _: Campaign.open(campaign.path).tell({ids[0]: 1}, allow_changes=True)
    )
    assert len(campaign.ask(10)) == 5


@pytest.mark.slow
def test_later_undo_and_second_opinions_leave_no_trace_in_the_results(create, grades):
    y, shared, alone = grades[1], create("shared.db"), create("alone.db")
    while len(ids := alone.ask().index):
        alone.tell(dict(zip(ids, y[ids], strict=True)))
    team, rng = team_for(shared, double=0.25), np.random.default_rng(0)
    said = {}
    while True:
        with team.step() as step:
            turns = [(screen, step.take(screen, True)) for screen in (ANN, BOB)]
        turns = [(screen, case.row, case.label >= 0) for screen, case in turns if case]
        if not turns and not offer_round(team.campaign)[0]:
            break
        assert len({row for _, row, _ in turns}) == len(turns)
        for screen, row, is_second in turns:
            if (luck := rng.random()) < 0.15:
                with team.step() as step:
                    step.put_off(screen, row)
            elif luck < 0.3:
                answer(team, screen, row, 1 - y[row])
                undo(team, screen, row)
            else:
                label = y[row] ^ (is_second and luck > 0.8)
                assert answer(team, screen, row, label) is None
                said.setdefault(row, {})[screen] = label
    assert questions(shared) == questions(alone)
    assert shared.labels().equals(alone.labels())
    pd.testing.assert_frame_equal(shared.ranker().history_, alone.ranker().history_)

    pairs = np.array([list(both.values()) for both in said.values() if len(both) == 2])
    with team.step() as step:
        kept = step.assignments
    with Team(team.campaign).step() as step:
        assert step.assignments.cases == kept.cases
        agreement = Agreement.of(step.assignments.cases.values())
    assert agreement.n_pairs == len(pairs) == 15
    assert agreement.share == np.mean(pairs[:, 0] == pairs[:, 1]) < 1
    assert agreement.kappa == pytest.approx(cohen_kappa_score(*pairs.T))


def test_rows_that_were_undone_come_back_first(create):
    team, rows = team_for(create()), []
    for _ in range(3):
        rows.append(take(team, ANN))
        answer(team, ANN, rows[-1], 1)
    for row in reversed(rows):
        undo(team, ANN, row)
    for row in rows:
        assert take(team, ANN) == row
        answer(team, ANN, row, 0)


def test_a_row_goes_back_after_its_time_and_a_late_answer_replaces_nothing(
    create, monkeypatch
):
    campaign = create()
    team = team_for(campaign)
    row = take(team, ANN)
    assert take(team, ANN) == row
    assert row not in campaign.ask(3).index
    an_hour_passes(monkeypatch)
    assert take(team, BOB) == row
    answer(team, BOB, row, 1)
    assert "second opinion" in answer(team, ANN, row, 0)
    assert campaign.labels().to_dict() == {row: 1}


def test_a_row_that_has_gone_to_a_spreadsheet_stays_with_it(create, monkeypatch):
    campaign = create()
    team = team_for(campaign)
    row = take(team, ANN)
    an_hour_passes(monkeypatch)
    assert campaign.ask(1).index.tolist() == [row]
    assert "not the row's label" in answer(team, ANN, row, 1)
    assert campaign.labels().empty
    assert campaign.log().iloc[-1][["action", "label"]].tolist() == ["unused", 1]
    assert take(team, ANN) != row


def test_stale_and_repeated_forms_overwrite_nothing(create):
    campaign = create()
    team = team_for(campaign)
    row = take(team, ANN)
    answer(team, ANN, row, 1)
    with team.step() as step:
        entry = step.assignments.opinions["ann"][row].entry
    assert "already saved" in answer(team, ANN, row, 1)
    with pytest.raises(Refusal, match="another window"):
        answer(team, ANN, row, 0)
    with pytest.raises(Refusal, match="not handed to you"):
        answer(team, BOB, row, 0)
    campaign.tell({row: 0}, allow_changes=True)
    with pytest.raises(Refusal, match="settled"):
        answer(team, ANN, row, SKIPPED, replaces=entry)
    with pytest.raises(Refusal, match="Nothing is left to undo"):
        undo(team, ANN, row)
    assert campaign.labels().to_dict() == {row: 0}


@pytest.mark.parametrize("limit", [{"budget": 5}, {"max_cost": 10}])
def test_undoing_a_skip_cannot_pass_a_limit(create, limit):
    campaign = create(costs=np.full(400, 2.0), batch_size=5, **limit)
    team, asked = team_for(campaign), campaign.pending().index
    answer(team, ANN, row := take(team, ANN), SKIPPED)
    assert offer_round(team.campaign)[0] == 1
    undo(team, ANN, row)
    assert campaign.pending().index.equals(asked)
    assert take(team, ANN) == row

    answer(team, ANN, row, SKIPPED)
    offer_round(team.campaign)
    campaign.tell(dict.fromkeys(campaign.pending().index, 0))
    with pytest.raises(CampaignError, match="Extend it by"):
        undo(team, ANN, row)
    with team.step() as step:
        entry = step.assignments.opinions["ann"][row].entry
    with pytest.raises(CampaignError, match="Extend it by"):
        answer(team, ANN, row, 1, replaces=entry)
    assert (len(campaign.labels()), len(campaign.pending())) == (5, 0)


def test_a_second_opinion_outlives_the_undoing_of_the_first(create):
    campaign = create(budget=1)
    team = team_for(campaign, double=1)
    answer(team, ANN, row := take(team, ANN), 1)
    assert take(team, ANN) is None
    assert take(team, BOB) == row
    assert take(team, CAT) is None
    answer(team, BOB, row, 0)
    undo(team, ANN, row)
    assert campaign.labels().to_dict() == {row: 0}
    with team.step() as step:
        step.leave(ANN)
    assert take(team, BOB) is None
    assert take(team, CAT) == row


def test_undo_gives_back_what_a_file_had_said(create):
    campaign = create()
    (row,) = campaign.ask(1).index
    campaign.tell({row: 0})
    campaign.tell({row: 1}, allow_changes=True, labeller="ann")
    undo(Team(campaign), ANN, row)
    assert campaign.labels().to_dict() == {row: 0}


def test_an_undo_that_is_sent_twice_counts_once(create):
    campaign = create()
    team = team_for(campaign)
    for _ in range(2):
        answer(team, ANN, take(team, ANN), 1)
    with team.step() as step:
        step.undo("ann", turn := step.assignments.turns["ann"])
    with pytest.raises(Refusal, match="already undone"), team.step() as step:
        step.undo("ann", turn)
    assert len(campaign.labels()) == 1


def test_a_row_whose_free_label_was_taken_back_can_be_asked_for(create):
    campaign = create(budget=400, batch_size=400)
    team = Team(campaign)
    with team.step() as step:
        step.tell("ann", 7, 1)
    assert (campaign.labels().to_dict(), campaign.status().n_labels) == ({7: 1}, 0)
    undo(team, ANN, 7)
    while offer_round(campaign)[0]:
        pass
    with Team(campaign).step() as step:
        assert 7 in step.assignments.offered


def test_an_answer_reads_neither_the_sampler_nor_earlier_answers(create, monkeypatch):
    team = team_for(create())
    answer(team, ANN, take(team, ANN), 1)
    statements, connect = [], sqlite3.connect

    def watched(database, **options):
        db = connect(database, **options)
        db.set_trace_callback(statements.append)
        return db

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.setattr(Assignments, "__init__", None)
    answer(team, ANN, take(team, ANN), 0)
    whole = {s.split()[3] for s in statements if s.endswith("ORDER BY 1")}
    assert whole == {"parts", "facts"}
    assert not [s for s in statements if "sampler/" in s or "pool/" in s]


def test_damage_to_the_teams_table_is_noticed(create):
    campaign = create()
    team = team_for(campaign)
    answer(team, ANN, take(team, ANN), 1)
    with closing(sqlite3.connect(campaign.path)) as db, db:
        db.execute("DROP TRIGGER work_is_never_changed")
        db.execute("UPDATE work SET labeller = 'bob' WHERE action = 'answer'")
    with pytest.raises(CampaignError, match="damaged"):
        take(Team(team.campaign), ANN)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["986ae67/campaign-training", "format-2/campaign-fixed"]
)
def test_earlier_files_gain_the_table_and_keep_their_open_rows(name, tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((FIXTURES / f"{name}.db.gz").read_bytes()))
    campaign = Campaign.open(path)
    labels, pending = campaign.labels(), campaign.pending().index
    team = Team(Campaign.open(path))
    assert take(team, ANN) is None
    assert campaign.release(pending[:1]) == 1
    answer(team, ANN, take(team, ANN), 1)
    assert Campaign.open(path).labels().drop(pending[0]).equals(labels)
