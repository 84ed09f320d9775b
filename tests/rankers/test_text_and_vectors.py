"""Free text and vectors need no preprocessing."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import as_table
from skactiverank.exceptions import RankingWarning

N = 900
Y = (np.arange(N) % 4 == 0) * 1
SYLLABLES = [c + v for c in "bdklmnprst" for v in "aeiou"]
WORDS = np.array([a + b for a in SYLLABLES[:20] for b in SYLLABLES[20:40]])


def phrases(n_words, n_distinct=N, vocabulary=WORDS, space=" "):
    """Events favour the first words of the vocabulary. Length gives nothing away."""
    rng = np.random.default_rng(0)
    words = rng.integers(10, len(vocabulary), size=(n_distinct, n_words))
    words[Y[:n_distinct] == 1, :2] = rng.integers(10, size=(Y[:n_distinct].sum(), 2))
    return np.resize([space.join(row) for row in vocabulary[words]], N).tolist()


def vectors(length):
    rng = np.random.default_rng(0)
    return rng.normal(size=(N, length)) + Y[:, None] * 4 / np.sqrt(length)


def with_gaps(cells):
    return [None if row % 31 == 5 else cell for row, cell in enumerate(cells)]


def fit(X):
    return ActiveBipartiteRanker(budget=90, random_state=0).fit(X[:600], Y[:600])


def kind(values):
    return Schema.learn(as_table(pd.DataFrame({"x": values}))).columns[0].kind


HANZI = np.array([chr(0x4E00 + k) for k in range(400)])
CELLS = {
    "text": with_gaps(phrases(8)),
    "unspaced": phrases(10, vocabulary=HANZI, space=""),
    "short": with_gaps(vectors(5).tolist()),
    "long": with_gaps(list(vectors(200).astype(np.float32))),
}
ARROW = pa.array(CELLS["short"], pa.list_(pa.float64(), 5))
TABLES = {name: pd.DataFrame({"x": cells}) for name, cells in CELLS.items()} | {
    "polars text": pl.DataFrame({"x": CELLS["text"]}),
    "polars list": pl.DataFrame({"x": CELLS["short"]}),
    "polars array": pl.DataFrame({"x": vectors(5)}),
    "arrow": pa.table({"x": ARROW}),
    "arrow in pandas": pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(ARROW)}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_one_such_column_ranks_new_rows(name):
    X = TABLES[name]
    assert roc_auc_score(Y[600:], fit(X).decision_function(X[600:])) > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("name", ["text", "long"])
def test_a_rows_numbers_do_not_depend_on_the_other_rows(name):
    X = TABLES[name]
    schema = pickle.loads(pickle.dumps(Schema.learn(as_table(X))))
    alone = [schema.encode(as_table(X[row : row + 1])) for row in range(20)]
    np.testing.assert_array_equal(np.vstack(alone), schema.encode(as_table(X))[:20])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (phrases(3), "text"),
        (phrases(5, 600), "text"),
        (phrases(9, 200), "text"),
        (
            [f"{['card declined', 'refund sent'][k % 2]} for {k}" for k in range(N)],
            "text",
        ),
        (phrases(9, 40), "category"),
        (phrases(4, 200), "category"),
        (phrases(3, 600), "category"),
        ([f"MCC-{k % 300}" for k in range(N)], "category"),
        ([f"{WORDS[k % 30]} {WORDS[k // 30]}" for k in range(N)], "unique"),
        ([f"{name}@mail.example.com" for name in phrases(3, space=".")], "unique"),
        ([f"{k * 7919**5:x}-{k:04x}" for k in range(N)], "unique"),
        ([f"the customer with number {k}" for k in range(N)], "unique"),
        ([[k / 7] * (1 + k % 3) for k in range(N)], "unique"),
        ([text.split() for text in phrases(8)], "unique"),
        ([(k, k / 7) for k in range(N)], "vector"),
    ],
)
def test_text_is_told_from_categories_and_ids(values, expected):
    assert kind(values) == expected


@pytest.mark.slow
def test_many_such_columns_share_a_bounded_width():
    X = pd.DataFrame({k: CELLS["long" if k % 2 else "text"] for k in range(12)})
    assert 200 < Schema.learn(as_table(X)).encode(as_table(X[:3])).shape[1] <= 12 + 256


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[1.0, 2.0]] * N, "No column of X can rank"),
        ([*vectors(2).tolist(), [1.0, np.inf]], "'x' holds infinite values"),
    ],
)
def test_unusable_vectors_cost_no_label(cells, message):
    with pytest.raises(ValueError, match=message):
        ActiveBipartiteRanker(budget=50).fit(
            pd.DataFrame({"x": cells}), oracle=pytest.fail
        )


def test_later_vectors_must_be_like_the_pools():
    ranker = fit(TABLES["short"])
    for cell, message in [([1.0, 2.0], "holds 2"), ("1 2 3", "holds '1 2 3'")]:
        with pytest.raises(ValueError, match=f"'x' must hold a list of 5 .*{message}"):
            ranker.decision_function(pd.DataFrame({"x": [cell]}))
    with pytest.warns(RankingWarning, match="'x' is missing in 100%"):
        ranker.decision_function(pd.DataFrame({"x": [None] * 50}))


@pytest.mark.slow
def test_a_reopened_campaign_ranks_as_fit_does(tmp_path):
    holes = [None if v is None else [None, 1, *v[2:]] for v in CELLS["short"][:10]]
    X = pd.DataFrame(CELLS).assign(
        short=holes + CELLS["short"][10:], arrow=TABLES["arrow in pandas"]["x"]
    )
    ranker = ActiveBipartiteRanker(budget=40, n_rounds=2, random_state=0)
    Campaign.create(tmp_path / "c", X, ranker=ranker)
    while len(asked := (campaign := Campaign.open(tmp_path / "c")).ask()):
        assert type(asked["short"].dropna().iloc[0]) is list
        campaign.tell({row: Y[row] for row in asked.index})
    np.testing.assert_array_equal(
        campaign.ranker().decision_function(X), ranker.fit(X, Y).decision_function(X)
    )
