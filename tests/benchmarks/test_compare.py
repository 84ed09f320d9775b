import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from skactiverank import ActiveBipartiteRanker, PassiveRanker
from skactiverank.benchmarks import Comparison, compare

QUIET = {"n_jobs": 1, "verbose": 0}


@pytest.mark.slow
def test_a_run_is_the_protocol_done_by_hand(credit):
    X, y, *_ = credit
    words = np.array(["good", "bad"])[y]
    result = compare(
        X,
        words,
        {"ours": ActiveBipartiteRanker()},
        budgets=[80],
        n_seeds=2,
        pos_label="bad",
        pool_size=600,
        **QUIET,
    )
    pool, X_test, labels, y_test = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=1
    )
    ranker = ActiveBipartiteRanker(budget=80, random_state=1).fit(
        pool[:600], labels[:600]
    )
    assert result.runs["auc"][1] == pytest.approx(ranker.score(X_test, y_test))


@pytest.mark.slow
def test_the_default_methods_take_a_raw_table(credit):
    runs = compare(*credit[:2], budgets=[100], n_seeds=1, **QUIET).runs
    assert len(runs) == 4
    assert (runs["n_labels"] == 100).all()


@pytest.mark.slow
def test_parallel_runs_give_the_same_result_and_show_progress(grades, capsys):
    settings = {
        "methods": {"a": ActiveBipartiteRanker()},
        "budgets": [200, 10**6],
        "n_seeds": 2,
    }
    serial, parallel = (compare(*grades, **settings, n_jobs=n).runs for n in (1, 2))
    pd.testing.assert_frame_equal(
        serial.drop(columns="seconds"), parallel.drop(columns="seconds")
    )
    assert serial["budget"].max() == 1400
    assert "4/4" in capsys.readouterr().err


def test_summary_pairs_by_seed_and_plot_keeps_names_as_text():
    runs = pd.MultiIndex.from_product(
        [["ours", r"_$\x$"], [100, 400], [0, 1]], names=["method", "budget", "seed"]
    ).to_frame(index=False)
    runs["auc"] = [0.6, 0.8, 0.7, 0.9, 0.55, 0.75, 0.65, 0.85]
    summary = Comparison(runs).summary()
    assert summary["auc_se"].tolist() == pytest.approx([0.1] * 4)
    assert summary["difference"].tolist() == pytest.approx([0, 0, -0.05, -0.05])
    assert summary["difference_se"].tolist() == pytest.approx([0] * 4)
    assert summary["labels_saved"][3] == 200
    ax = Comparison(runs).plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "ours",
        r"_$\x$",
    ]
    assert ax.lines[0].get_ydata() == pytest.approx([0.7, 0.8])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": {"plain": LogisticRegression()}}, "has no budget"),
        ({"methods": [PassiveRanker()]}, "must map names"),
        ({"budgets": 500}, "budgets must be a list"),
        ({"budgets": [0]}, "Each budget"),
        ({"test_size": 30}, "test_size"),
        ({"y": np.zeros(2000)}, "4 rows of each class"),
    ],
)
def test_bad_arguments(settings, message, grades):
    with pytest.raises(ValueError, match=message):
        compare(**{"X": grades[0], "y": grades[1], **settings})
