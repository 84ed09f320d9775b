"""The commands on a campaign that others are labelling."""

import io
import re

import pytest

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._cli import main
from skactiverank._study._study import Study


@pytest.fixture
def campaign(grades, tmp_path):
    ranker = ActiveBipartiteRanker("segments", budget=60, stop="budget", random_state=0)
    return Campaign.create(tmp_path / "c.db", grades[0][:400], ranker=ranker)


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*words, keyboard=None, code=0):
        monkeypatch.setattr("sys.stdin", keyboard)
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, words)))
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return err if code else out

    return run


def shown_ids(output):
    return [int(key) for key in re.findall(r"^  id +(\d+)$", output, re.M)]


@pytest.mark.slow
def test_a_named_terminal_puts_rows_off_and_leaves_spreadsheets_alone(campaign, run):
    sheet, typed = campaign.ask(3).index, io.StringIO("later\n1\nl\n0\nquit\n")
    ids = shown_ids(run("label", campaign.path, "--labeller=first", keyboard=typed))
    assert len({*ids, *sheet}) == 5 + 3
    assert campaign.labels().to_dict() == {ids[1]: 1, ids[3]: 0}
    assert {ids[0], ids[2]} < set(campaign.pending().index)
    done = campaign.log().query("action in ['later', 'tell']")
    assert done["action"].tolist() == ["later", "tell"] * 2
    assert set(done["note"]) == {"by first"}
    assert campaign.ask(1).index.tolist() == [ids[4]]  # quitting gave it back


def test_two_terminals_show_different_rows(campaign, run):
    printed = []

    class Slow:
        def readline(self):
            printed.append(run("label", campaign.path, keyboard=io.StringIO()))
            return ""

    run("label", campaign.path, keyboard=Slow())
    one, other = shown_ids(printed[0])
    assert one != other


def test_ask_reserves_nothing_until_both_labels_are_known(grades, tmp_path, run):
    ranker = ActiveBipartiteRanker("segments", pos_label="bad")
    campaign = Campaign.create(tmp_path / "c.db", grades[0], ranker=ranker)
    out = tmp_path / "batch.csv"
    assert "not the other one" in run("ask", campaign.path, "--out", out, code=1)
    assert campaign.pending().empty
    assert not out.exists()


def test_a_reports_log_ends_where_its_figures_do(campaign, grades, run, monkeypatch):
    y, ids, result, given = grades[1], campaign.ask(40).index, Study.result, {}
    campaign.tell(dict(zip(ids[1:], y[ids[1:]], strict=True)))

    def slow_result(study):
        campaign.tell({ids[0]: y[ids[0]]})
        return result(study)

    def write_report(ranker, X, out, log, **_):
        given.update(figures=len(ranker.labels_), log=sum(log["action"] == "tell"))

    monkeypatch.setattr(Study, "result", slow_result)
    monkeypatch.setattr("skactiverank.report.write_report", write_report)
    run("report", campaign.path, "--out", campaign.path.with_suffix(".html"))
    assert given == {"figures": 39, "log": 39}
    assert len(campaign.labels()) == 40
