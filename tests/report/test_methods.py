"""The figures that the report works out for itself."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from skactiverank._tables._source import as_table
from skactiverank.report._columns import find_drivers
from skactiverank.report._write import number, outward, percent, text


@pytest.mark.parametrize(
    "container",
    [
        np.asarray,
        sparse.csr_matrix,
        lambda values: pd.DataFrame(values, index=np.zeros(len(values))),
        lambda values: pl.DataFrame(values, schema=["x0", "x1", "x2"]),
        lambda values: pa.table(list(values.T), names=["x0", "x1", "x2"]),
    ],
)
def test_drivers_follow_the_weights_and_keep_the_container(container):
    pool = as_table(container(np.random.default_rng(0).normal(size=(500, 3))))

    def score(table):
        assert type(table.raw) is type(pool.raw)
        return (table.column(0) - 3 * table.column(2)).to_numpy()

    strong, weak = find_drivers(score, pool).listed
    assert (strong.name, weak.name) == ("x2", "x0")
    assert strong.move > 2 * weak.move
    assert strong.at_top.startswith("median -1.")
    assert strong.at_bottom.startswith("median 1.")


def test_shuffling_the_only_driver_moves_rows_a_third_of_the_way():
    # That is the mean distance between two uniform draws.
    pool = as_table(np.random.default_rng(0).exponential(size=(5000, 2)))
    (driver,) = find_drivers(lambda table: table.raw[:, 1], pool).listed
    assert driver.move == pytest.approx(1 / 3, abs=0.02)


def test_a_wide_table_is_searched_in_few_passes():
    pool = as_table(np.random.default_rng(0).normal(size=(100, 3000)))
    passes = []

    def score(table):
        passes.append(table.n_rows)
        return table.raw[:, [2999, 5, 1400]] @ [4, 2, 1]

    found = find_drivers(score, pool)
    assert [driver.name for driver in found.listed] == ["x2999", "x5", "x1400"]
    assert found.screened
    assert len(passes) < 100


def test_categories_and_flags_are_told_by_their_share():
    kind = np.repeat(["rare", "usual", "plain"], [20, 40, 40])
    pool = as_table(pd.DataFrame({"kind": kind, "flag": kind != "rare"}))

    def score(table):
        return (table.raw["kind"].eq("rare") - 0.5 * table.raw["flag"]).to_numpy()

    listed = find_drivers(score, pool).listed
    assert {driver.name: (driver.at_top, driver.at_bottom) for driver in listed} == {
        "kind": ("rare: 100%", "rare: 0%"),
        "flag": ("true: 0%", "true: 100%"),
    }


def test_guarantees_are_rounded_outward_and_rare_rates_keep_their_digits():
    assert outward(0.12399, 0.45601) == "12.3% to 45.7%"
    assert (number(0.05001, 3, "up"), number(0.07, 3, "up")) == ("0.051", "0.070")
    assert (percent(0.00034), percent(np.nan)) == ("0.034%", "–")


def test_values_are_written_as_the_user_knows_them():
    moment = pd.Timestamp("2024-03-01 09:30:15.25", tz="UTC")
    values = [12.0, pd.NaT, None, moment, "a\ud800\nb"]
    assert [*map(text, values)] == ["12", "", "", "2024-03-01 09:30:15 UTC", "a  b"]
    assert text("begin" + "x" * 500 + "end", 12) == "beginx…xxend"


def test_a_column_that_is_often_missing_at_the_top_shows_it():
    rng = np.random.default_rng(0)
    debt = np.where(rng.random(2000) < 0.16, np.nan, rng.random(2000))
    pool = as_table(pd.DataFrame({"debt": debt}))
    (driver,) = find_drivers(lambda t: t.column(0).fillna(2).to_numpy(), pool).listed
    assert driver.at_top.endswith(f"missing: {np.isnan(debt).mean() / 0.2:.0%}")
    assert driver.at_bottom.endswith("missing: 0%")
