"""What each column does to the score, and why some sample rows score as they do."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._ranking import Ranking
from skactiverank._scorecard import Scorecard
from skactiverank._table import Column, Table
from skactiverank._table._vectors import vector_length

_MOST_COLUMNS, _MOST_CATEGORIES = 12, 8
_BAND_ENDS = (0.05, 0.25, 0.5, 0.75, 0.95)
# The reasons of a sample hold about this many values.
_VALUES, _FEWEST_ROWS, _MOST_ROWS = 200_000, 300, 4000
_SAMPLE_PLACES = (0.001, 0.01, 0.05, 0.2, 0.5)
_N_REASONS = 3
# A smaller part would print as nothing.
_LEAST_PART = 0.005
_SCALE = {"pdo": 20, "base_points": 600, "base_odds": 50}


@dataclass(frozen=True)
class Effects:
    """Bands of each column: their `bin`, their `share` of the rows and their `amount`."""

    by_column: dict[str, list[dict[str, Any]]]
    largest: float
    n_left_out: int = 0
    scale: dict[str, float] | None = None
    """For a scorecard, whose amounts are points: their scale, and the `base` points."""
    signs: dict[str, int] = field(default_factory=dict)
    """The direction of each of its monotone columns."""


@dataclass(frozen=True)
class SampleRow:
    """A row of the pool, and the columns that raise its risk most."""

    rank: int
    probability: float
    reasons: list[dict[str, Any]]


def points_of(scorecard: Scorecard) -> Effects:
    """Return the whole points table."""
    table = scorecard.points(**_SCALE).rename(columns={"points": "amount"})
    base, bins = table.iloc[0], table[1:]
    return Effects(
        {
            str(name): part.to_dict("records")
            for name, part in bins.groupby("column", sort=False)
        },
        float(bins["amount"].abs().max()),
        scale=_SCALE | {"base": base["amount"]},
        signs={
            key if isinstance(key, str) else f"x{key}": sign
            for key, sign in (scorecard.monotonic_cst or {}).items()
        },
    )


def sample_of(pool: Table) -> Table:
    """Return a seeded sample that is quick to explain."""
    size = min(
        np.clip(_VALUES // pool.n_columns, _FEWEST_ROWS, _MOST_ROWS), pool.n_rows
    )
    return pool.take(np.random.default_rng(0).choice(pool.n_rows, size, replace=False))


def mean_effects(ranking: Ranking, sample: Table) -> Effects:
    """Return the strongest columns' mean part of the log-odds, by band of their values."""
    reasons = ranking.explain(sample, None)
    parts = reasons.groupby(["column", "row"])["contribution"].sum().unstack("column")
    spread = parts.std(ddof=0).sort_values(ascending=False, kind="stable")
    positions = {sample.name(j): j for j in range(sample.n_columns)}
    strong = [name for name in spread.index[spread >= _LEAST_PART] if name in positions]
    by_column = {}
    for name in strong[:_MOST_COLUMNS]:
        if (bands := _bands(sample.column(positions[name]))) is not None:
            table = parts[name].groupby(bands, observed=True).agg(["size", "mean"])
            by_column[name] = [
                {"bin": band, "share": size / sample.n_rows, "amount": mean}
                for band, size, mean in table.itertuples()
            ]
    amounts = (abs(row["amount"]) for rows in by_column.values() for row in rows)
    return Effects(
        by_column, max(amounts, default=0.0), sample.n_columns - len(by_column)
    )


def sample_reasons(ranking: Ranking, sample: Table) -> list[SampleRow]:
    """Explain a few rows, from the top of the ranking to its middle."""
    log_odds = ranking.log_odds(sample)
    places = np.unique((np.array(_SAMPLE_PLACES) * sample.n_rows).astype(int))
    rows = np.argsort(-log_odds, kind="stable")[places]
    reasons = ranking.explain(sample.take(rows), _N_REASONS)
    raising = reasons[reasons["contribution"] >= _LEAST_PART]
    return [
        SampleRow(
            int(rank),
            float(expit(score)),
            raising[raising["row"] == i].to_dict("records"),
        )
        for i, (rank, score) in enumerate(
            zip(ranking.rank(log_odds[rows]), log_odds[rows], strict=True)
        )
    ]


def _bands(values: pd.Series) -> pd.Categorical | None:
    """Name each value's band, in order; or return None for vectors and free text."""
    if vector_length(values):
        return None
    column = Column.learn(0, "", values)
    codes = pd.Series(column.encode(values))
    if column.kind in ("number", "date", "ordered") and values.dtype != bool:
        few = codes.nunique() <= len(_BAND_ENDS) + 1
        cuts = codes if few else codes.quantile(_BAND_ENDS, "lower")
        keys = np.searchsorted(np.unique(cuts.dropna()), codes)
        ends = codes.groupby(keys).agg(["min", "max"]).dropna().map(column.show)
        names = ends["min"].where(
            ends["min"] == ends["max"], ends["min"] + " to " + ends["max"]
        )
        bands, order = pd.Series(keys).map(names), list(names)
    else:
        bands = (
            values.astype(object).map(str, na_action="ignore").reset_index(drop=True)
        )
        shares = bands.value_counts(normalize=True)[:_MOST_CATEGORIES]
        if shares.sum() < 0.1:
            return None
        order = [*shares.index, "(others)"]
        bands = bands.where(bands.isin(order), "(others)")
    bands = bands.where(codes.notna(), "(missing)")
    return pd.Categorical(bands, list(dict.fromkeys([*order, "(missing)"])))
