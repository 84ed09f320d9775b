"""The points, the effects, the calibration and the reasons in a report."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Scorecard
from skactiverank.report import write_report

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "<b>debt": RNG.random(1500),
        "arrears": RNG.poisson(0.15, 1500),
        "town": RNG.choice(["<i>Ayr", "Ely", None], 1500),
    }
)
Y = (RNG.random(1500) < 0.6 * X["<b>debt"] ** 2 + 0.3 * (X["arrears"] > 0)) * 1


def cells(path, section):
    page = path.read_text(encoding="utf-8")
    assert "<b>debt" not in page
    assert "<i>Ayr" not in page
    part = page.partition(f'<section id="{section}"')[2].partition("</section>")[0]
    return [
        [
            " ".join(
                html.unescape(re.sub(r"<[^>]*>", "", cell)).replace("−", "-").split()
            )
            for cell in re.findall(r"<td[^>]*>(.*?)</td>", row, re.DOTALL)
        ]
        for row in re.findall(r"<tr>(.*?)</tr>", part, re.DOTALL)
        if "<td" in row
    ]


def report(tmp_path, table=X, edges=None, costs=None, **settings):
    ranker = ActiveBipartiteRanker(budget=300, n_rounds=2, random_state=0, **settings)
    ranker.fit(table, Y, costs=costs)
    return ranker, write_report(ranker, table, tmp_path / "r.html", edges=edges)


@pytest.mark.slow
def test_a_scorecard_s_report_has_its_points_grades_and_reasons(tmp_path):
    ranker, path = report(tmp_path, edges=[0.1, 0.3], estimator=Scorecard({0: 1}))
    points = ranker.estimator_.points()[1:]
    shown = cells(path, "effects")
    assert [row[0] for row in shown] == points["bin"].tolist()
    np.testing.assert_allclose(
        [float(r[2]) for r in shown], points["points"], atol=0.051
    )
    counts = [f"{row.n_events}/{row.n_labels}" for row in points.itertuples()]
    assert [row[3] for row in shown] == counts
    grades = ranker.grades([0.1, 0.3])
    rates = [[float(c.rstrip("%")) for c in r[3:5]] for r in cells(path, "grades")]
    np.testing.assert_allclose(
        rates, 100 * grades[["mean_probability", "rate"]], atol=0.051
    )
    for rank, _, first, *_ in cells(path, "reasons")[:3]:
        row = X[ranker.predict_rank(X) == int(rank)][:1]
        (reason,) = ranker.explain(row, top=1).itertuples()
        assert first.startswith(f"{reason.column}: ")
        assert first.endswith(f"+{reason.contribution:.2f}")


@pytest.mark.slow
def test_effects_follow_the_truth_and_barred_rows_are_named(tmp_path):
    costs = np.where(np.arange(1500) < 100, np.inf, 2.0)
    _, path = report(tmp_path, costs=costs)
    effects = {row[0]: float(row[2]) for row in cells(path, "effects")}
    debt = list(effects.values())[:6]
    assert debt[0] < 0 < debt[-1]
    assert effects["0"] < 0 < effects["1"]
    assert {"<i>Ayr", "(missing)"} < set(effects)
    page = path.read_text(encoding="utf-8")
    assert "1,400 rows that could be asked about, which leaves out 100" in page
    assert "600.00" in page


@pytest.mark.slow
def test_owned_rows_are_not_taken_for_barred_ones(tmp_path):
    place = np.arange(1500)
    ranker = ActiveBipartiteRanker(budget=200, n_rounds=2, random_state=0).fit(
        X,
        Y.where(place >= 1000),
        oracle=lambda rows: Y[rows],
        costs=np.where(place < 100, np.inf, 2.0),
    )
    page = write_report(ranker, X, tmp_path / "r.html").read_text(encoding="utf-8")
    assert (
        "1,400 rows that were owned or could be asked about, which leaves out 100"
        in page
    )
    assert "the 900 rows that had no label at the start and could be asked" in page


@pytest.mark.slow
def test_a_user_s_scorer_is_said_to_have_no_reasons(tmp_path):
    _, path = report(tmp_path, X.iloc[:, :2], estimator=LogisticRegression())
    assert cells(path, "effects") == cells(path, "reasons") == []
    assert "cannot see inside" in path.read_text(encoding="utf-8")
