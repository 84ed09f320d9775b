import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign, backtest, datasets, load

pytestmark = pytest.mark.slow
ODD = "<b>\x1b[31m\nred"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A campaign, its model, and a table whose first 200 rows are its pool."""
    folder = tmp_path_factory.mktemp("backtest")
    X, y = datasets.make_credit(600, random_state=0)
    X, y = X[["utilisation", "late_payments"]], y.map({1: "bad", 0: "good"})
    ranker = ActiveBipartiteRanker(
        budget=80, n_rounds=1, pos_label="bad", random_state=0
    )
    campaign = Campaign.create(folder / "c", X[:200], ranker=ranker)
    campaign.tell(y[campaign.ask().index])
    campaign.ranker().save(folder / "m")
    y = y.mask(X.index >= 550)
    area = np.resize(["01", "NA", ODD], 600)
    table = X.assign(y=y, flag=y.map({"bad": 1, "good": 0}), area=area)
    table.assign(paid=y.replace("good", "paid")).to_csv(folder / "t.csv", index=False)
    return folder, X, y, area


def test_json_is_what_python_gives(run, files):
    folder, X, y, area = files
    p = load(folder / "m").predict_proba(X)[:, 0]
    expected = backtest(p, y, [0.1, 0.3], area, 0.2, pos_label="bad")
    line = f"backtest {folder}/m {folder}/t.csv --json --edges 0.1,0.3 --threshold 0.2"
    for label in ["y", "paid --positive bad", "flag --positive 1"]:
        found = json.loads(run(f"{line} --by area --label {label}"))
        assert found["overall"] == pytest.approx(expected.overall)
    pd.testing.assert_frame_equal(pd.DataFrame(found["grades"]), expected.grades)
    segments = pd.DataFrame(found["segments"]).set_index("segment")
    pd.testing.assert_frame_equal(segments, expected.segments)


def test_a_campaign_owns_up_to_trained_rows_and_text_stays_text(run, files):
    said = run(
        f"backtest {files[0]}/c {files[0]}/t.csv --label y --by area --out r.html"
    )
    page = Path("r.html").read_text(encoding="utf-8")
    for text in (" ".join(said.split()), page):
        assert "trained on 80 rows" in text
        assert "\x1b" not in text
    assert "<b> [31m red" in said
    assert "&lt;b&gt; [31m red" in page


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--label flag", 1, "--positive"),
        ("--label utilisation", 1, "cannot be the outcome"),
        ("--label y --by utilisation", 1, "--by compares at most 100"),
        ("--label y --by aera", 1, "'area'"),
        ("--label y --edges 5%", 2, "0.02,0.05,0.2"),
        ("--label y --out r.csv", 1, "must end in .html"),
    ],
)
def test_mistakes_are_named(run, files, flags, code, message):
    assert message in run(f"backtest {files[0]}/m {files[0]}/t.csv {flags}", code)


def test_spellings_of_a_segment_are_joined_and_repeated_loans_refused(run, files):
    table = pd.read_csv(files[0] / "t.csv").rename_axis("id")
    table.assign(area=np.resize(["Île", "Île", "I\u0302LE ", "b"], 600)).to_csv("t.csv")
    line = f"backtest {files[0]}/m t.csv --label y --by area --json"
    sizes = {
        s["segment"]: s["n_rows"] + s["n_missing"]
        for s in json.loads(run(line))["segments"]
    }
    assert sizes == {"b": 150, "Île": 450}
    table.assign(area="a").iloc[[*range(600), 599, 7]].to_csv("t.csv")
    assert "Line 603 repeats the id '7'" in run(line, 1)
