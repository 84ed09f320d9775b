"""A column named id that names customers, and not rows."""

import numpy as np
import pandas as pd
import pytest

from skactiverank import Campaign


def table(name, n=300, seed=0):
    x = np.random.default_rng(seed).normal(size=n).round(4)
    return pd.DataFrame({name: 9000 + np.arange(n) // 3, "x": x})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ID", "id"])
def test_row_numbers_serve_as_ids_in_every_command(name, run):
    table(name).to_csv("pool.csv", index=False)
    (later := table(name, 60, 1)).to_csv("later.csv", index=False)
    later.assign(bad=(later["x"].abs() > 0.5) * 1).to_csv("matured.csv", index=False)
    said = run("init c pool.csv --group ID --budget 60")
    assert "Ids: row numbers" in said
    assert "Groups: 100" in said
    run("ask c -n 40 --out batch.csv")
    batch = pd.read_csv("batch.csv")
    assert batch[name].equals(9000 + batch["row_id"] // 3)
    batch.assign(label=(batch["x"] > 0) * 1).to_csv("batch.csv", index=False)
    run("tell c batch.csv")
    assert set(Campaign.open("c").labels().index) == set(batch["row_id"])
    assert "Groups: 100" in run("init d pool.csv --from c")
    assert Campaign.open("d").labels().equals(Campaign.open("c").labels())
    assert "ids 300 to 359" in run("append c later.csv")
    run("export c --out m")
    for source in "cm":
        run(f"rank {source} later.csv --with-columns --out {source}.csv")
        ranking = pd.read_csv(f"{source}.csv")
        assert ranking[name].equals(9000 + ranking["row_id"] // 3)
        # These numbers are of other rows in the campaign.
        assert "label" not in ranking
        assert "label" in run(f"tell c {source}.csv --unasked", code=1)
        run(f"backtest {source} matured.csv --label bad")


def test_a_column_that_does_not_repeat_is_still_the_ids(run):
    table("ID")[::3].to_csv("pool.csv", index=False)
    assert "Ids: column 'ID'" in run("init c pool.csv --group ID")


def test_other_uses_of_a_repeating_column_name_the_fix(run):
    table("ID").to_csv("pool.csv", index=False)
    assert "Leave out --id" in run("init c pool.csv --group ID --id ID", code=1)
    assert "give it to --group" in run("init c pool.csv", code=1)
