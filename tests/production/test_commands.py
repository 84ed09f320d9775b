"""`export`, and `rank` with a model, reasons and a later table."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest

from skactiverank import Campaign, datasets, load
from skactiverank._cli import main
from skactiverank._models._blend._model import Blend

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("production"),
    pytest.mark.filterwarnings("default::skactiverank.exceptions.RankingWarning"),
]

FORMULA = "=1+1"


def run(line, code=0):
    printed = io.StringIO()
    with (
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        pytest.raises(SystemExit) as stop,
    ):
        main(line.split())
    assert stop.value.code == code, printed.getvalue()
    return printed.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A campaign on a German file, its model, and next month's rows."""
    X, y = datasets.make_credit(700, random_state=0)
    X = X[["age", "utilisation", "income", "region", "applied_on"]]
    X = X.rename(columns={"age": FORMULA}).rename(index="{:05}".format)
    style = {
        "sep": ";",
        "decimal": ",",
        "date_format": "%d/%m/%Y",
        "index_label": "loan",
    }
    with contextlib.chdir(path := tmp_path_factory.mktemp("commands")):
        X[:400].to_csv("pool.csv", **style)
        # Only the pool can say whether this is in February or in March.
        later = X[400:].assign(applied_on=pd.Timestamp("2025-02-03"), region="mars")
        later.iloc[:, ::-1].to_csv("later.csv", **style)
        run("init c.db pool.csv --id loan --budget 90 --seed 0")
        assert "Nothing can be ranked yet" in run("export c.db --out m", 1)
        campaign = Campaign.open("c.db")
        campaign.tell({key: y[int(key)] for key in campaign.ask(90).index})
        assert "from 90 labels" in run("export c.db --out m")
    return path


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_a_model_ranks_a_table_as_its_campaign_does(folder):
    flags = "later.csv --reasons 2 --with-columns --overwrite --out r.csv"
    by_campaign = run(f"rank c.db {flags}"), (folder / "r.csv").read_bytes()
    printed = run(f"rank m {flags}")
    assert (printed, (folder / "r.csv").read_bytes()) == by_campaign
    moved = printed.partition("Moved from the pool:")[2]
    assert "100% unseen values" in moved
    assert "applied_on" in moved
    assert "utilisation" not in moved
    ranking = pd.read_csv("r.csv", dtype=str)
    assert list(ranking)[4:7] == ["cell", "reason_1", "reason_2"]
    assert set(ranking["applied_on"]) == {"2025-02-03"}
    assert ranking["loan"].str.startswith("00").all()
    texts = ranking[["reason_1", "reason_2"]].stack()
    assert texts.str.contains(FORMULA, regex=False).any()
    assert not texts.str.startswith("=").any()


def test_reasons_are_those_of_explain_and_the_file_can_be_told(folder):
    (folder / "copy.db").write_bytes((folder / "c.db").read_bytes())
    run("rank copy.db --reasons 9 --with-columns --unlabelled --top 5 --out q.xlsx")
    queue = pd.read_excel("q.xlsx", engine="calamine", dtype={"loan": str})
    model = load("m")
    reasons = model.explain(queue[model.feature_names_in_], top=None)
    for line in reasons.itertuples():
        text = queue[f"reason_{line.reason}"][line.row]
        if line.contribution > 0:
            assert text.startswith(line.column)
            assert text.endswith(f"({line.contribution:+.2f})")
        else:
            assert pd.isna(text)
    assert (reasons["contribution"] < 0).any()
    queue.assign(label=[1, 0, 1, 0, 1]).to_csv("q.csv", index=False)
    run("tell copy.db q.csv --unasked")
    assert Campaign.open("copy.db").labels()[queue["loan"]].tolist() == [1, 0, 1, 0, 1]


def test_rows_with_no_reason_keep_their_blank_columns(fitted, folder):
    ranker, _, later = fitted("bins")
    ranker.save("bins.model")
    safest = later[ranker.predict_rank(later) == ranker.predict_rank(later).max()]
    safest.to_parquet("safe.parquet")
    run("rank bins.model safe.parquet --reasons 2 --out safe.csv")
    reasons = pd.read_csv("safe.csv")[["reason_1", "reason_2"]]
    assert reasons.isna().sum().tolist() == [len(safest)] * 2


def test_a_table_may_name_its_ids_otherwise_but_not_lack_a_column(folder):
    text = (folder / "later.csv").read_text()
    (folder / "renamed.csv").write_text(text.replace("loan", "case"))
    run("rank m renamed.csv --id CASE --out ids.csv")
    assert pd.read_csv("ids.csv", dtype=str)["case"].str.startswith("00").all()
    assert "no column 'id'" in run("rank m renamed.csv --id id --out x.csv", 1)
    assert "for a new table" in run("rank c.db --id loan --out x.csv", 1)
    (folder / "lacking.csv").write_text(text.replace("income", "pay"))
    said = " ".join(run("rank m lacking.csv --out x.csv", 1).split())
    assert "no column 'income', which the scores need" in said
    assert said.endswith("one of 'pay'?")


@pytest.mark.parametrize(("name", "n_scorers"), [("default", 1), ("certifying", 2)])
def test_each_scorer_sees_a_row_once(fitted, monkeypatch, name, n_scorers):
    ranker, _, later = fitted(name)
    ranker.save("once.model")
    later.to_parquet("once.parquet", index=False)
    cells, sizes, log_odds = ranker.apply(later), [], Blend.log_odds
    monkeypatch.setattr(
        Blend,
        "log_odds",
        lambda self, X, *rest: sizes.append(len(X)) or log_odds(self, X, *rest),
    )
    run("rank once.model once.parquet --out once.csv --overwrite")
    assert 1 <= sizes.count(len(later)) <= n_scorers
    assert pd.read_csv("once.csv").sort_values("id")["cell"].tolist() == cells.tolist()


def test_one_mistyped_category_is_pointed_out(fitted):
    ranker, _, later = fitted("default")
    ranker.save("typo.model")
    later = later.astype({"housing": str})
    later.to_csv("typo.csv", index=False)
    line = "rank typo.model typo.csv --out typo-out.csv --overwrite"
    assert "does not know" not in run(line)
    later.iloc[0, later.columns.get_loc("housing")] = "tenant."
    later.to_csv("typo.csv", index=False)
    assert "does not know: 1 in 'housing'." in run(line)


def test_a_model_saved_in_python_ranks_a_file(fitted):
    ranker, _, later = fitted("text")
    ranker.save("python.model")
    later.to_parquet("later.parquet")
    printed = run("rank python.model later.parquet --reasons 5 --out p.parquet")
    assert "No column has" in printed
    ranking = pd.read_parquet("p.parquet").sort_values("id")
    np.testing.assert_allclose(
        ranking["score"], ranker.decision_function(later), atol=1e-6
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rank m --out x.csv", "holds no rows. Name a table"),
        ("rank m later.csv --unlabelled --out x.csv", "holds no labels"),
        ("rank cut later.csv --out x.csv", "is damaged"),
        ("export c.db --out m", "add --overwrite"),
        ("export c.db --out c.db --overwrite", "may hold paid labels"),
    ],
)
def test_mistakes_are_named(line, message, folder):
    (folder / "cut").write_bytes((folder / "m").read_bytes()[:-9])
    assert message in run(line, 1)
    assert not (folder / "x.csv").exists()
