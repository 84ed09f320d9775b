"""A Parquet pool with free text and vectors, through every command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

N = 400
Y = (np.arange(N) % 3 == 0) * 1


@pytest.fixture
def pool(run):
    rng = np.random.default_rng(0)
    words = [a + b for a in "bdklmnprst" for b in ("ad", "el", "im", "ok", "us")]
    notes = [f"={' '.join(rng.choice(words, 7))} {['thanks', 'urgent'][y]}" for y in Y]
    vectors = list((rng.normal(size=(N, 6)) + Y[:, None]).astype(np.float32))
    vectors[7] = notes[8] = None
    frame = pd.DataFrame({"id": np.arange(N), "note": notes, "vector": vectors})
    frame.to_parquet("pool.parquet")
    assert "vector, 1 missing" in run("init c pool.parquet --budget 60 --seed 0")
    return frame


def answer(run, name):
    run(f"ask c --out {name}")
    suffix = Path(name).suffix[1:].replace("xlsx", "excel")
    options = {"engine": "calamine"} if suffix == "excel" else {}
    sheet = getattr(pd, f"read_{suffix}")(name, **options)
    filled = sheet.assign(label=Y[sheet["id"].astype(int)])
    if suffix == "parquet":
        filled.to_parquet(name)
    else:
        filled.to_csv(name := "batch.csv", index=False)
    run(f"tell c {name}")
    return sheet


@pytest.mark.slow
@pytest.mark.parametrize("name", ["batch.csv", "batch.xlsx", "batch.parquet"])
def test_a_sheet_shows_the_text_and_the_vector(run, pool, name):
    answer(run, name)
    # The second batch replaces the first, which holds nothing that was not told.
    row = (
        answer(run, name.replace("batch.xlsx", "next.xlsx"))
        .dropna(subset=["note", "vector"])
        .iloc[0]
    )
    source = pool.iloc[int(row["id"])]
    assert row["note"].lstrip("'") == source["note"]
    if name.endswith("parquet"):
        np.testing.assert_array_equal(row["vector"], source["vector"])
    else:
        assert row["vector"].startswith(f"[{source['vector'][0]:.4g}, ")
        assert row["vector"].endswith("6 numbers]")


@pytest.mark.slow
def test_later_tables_reports_and_new_campaigns(run, pool):
    for _ in range(3):
        answer(run, "batch.csv")
    pool.assign(id=pool["id"] + N).to_parquet("later.parquet")
    run("rank c later.parquet --out ranked.csv")
    ranked = pd.read_csv("ranked.csv")
    assert roc_auc_score(Y[ranked["id"] - N], ranked["score"]) > 0.95

    run("report c --out report.html")
    assert "“urgent”" in Path("report.html").read_text(encoding="utf-8")

    pool.at[0, "vector"] = pool.at[0, "vector"] + 1
    pool.to_parquet("changed.parquet")
    assert "399 of 400 rows match" in run("init d changed.parquet --from c")

    pool.to_csv("later.csv", index=False)
    assert "Give a Parquet file" in run("rank c later.csv --out x.csv", code=1)
    pool.assign(vector=[[1.0, 2.0]] * N).to_parquet("short.parquet")
    assert "list of 6 numbers" in run("rank c short.parquet --out x.csv", code=1)


def test_ragged_lists_are_refused_with_their_row(run):
    pd.DataFrame({"v": [[1.0, 2.0], None, [1.0], [3.0, 4.0]]}).to_parquet("p.parquet")
    message = run("init c p.parquet", code=1)
    assert "line 3" in message
    assert "length 1" in message
