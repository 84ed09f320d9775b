"""Which columns the ranking leans on, and what each does to the score."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._models._ranking import Ranking
from skactiverank._models._scorecard._estimator import Scorecard
from skactiverank._tables._columns import Column
from skactiverank._tables._embeddings import vector_length
from skactiverank._tables._schema import shuffled_cells
from skactiverank._tables._source import Table, as_table
from skactiverank._tables._words import is_free_text, words_in

_MOST_DRIVERS = 15
_MOST_SINGLE_COLUMNS = 64
_GROUPS_KEPT = 8
_ROWS_SCORED, _FEWEST_SHUFFLED, _MOST_SHUFFLED = 24_000, 400, 2000
_END_SHARE = 0.2
_NOTABLY_MISSING = 0.05
_FEW_LEVELS = 64
_WORDS_SHOWN = 3


@dataclass(frozen=True)
class Driver:
    """One column, and what it typically holds at each end of the ranking."""

    name: str
    move: float
    """How far shuffling it moves a row on average, as a share of the pool."""
    at_top: str
    at_bottom: str


@dataclass(frozen=True)
class Drivers:
    """The columns that move rows furthest, strongest first."""

    listed: list[Driver]
    n_sampled: int
    screened: bool
    """Whether the table was too wide to shuffle every column on its own."""


def find_drivers(score: Callable[[Table], Floats], pool: Table) -> Drivers:
    """Shuffle columns within a seeded sample of the pool, and see how far rows move."""
    rng = np.random.default_rng(0)
    size = int(
        np.clip(_ROWS_SCORED // pool.n_columns, _FEWEST_SHUFFLED, _MOST_SHUFFLED)
    )
    sample = pool.take(rng.choice(pool.n_rows, min(size, pool.n_rows), replace=False))
    donors = sample.take(rng.permutation(sample.n_rows))
    scores = score(sample)
    ordered = np.sort(scores)

    def places(values: Floats) -> Floats:
        below, through = (ordered.searchsorted(values, s) for s in ("left", "right"))
        return (below + through) / (2 * ordered.size)

    def move(columns: Ints) -> float:
        shuffled = as_table(_with_columns_of(sample.raw, donors.raw, columns))
        return float(np.abs(places(score(shuffled)) - places(scores)).mean())

    low, high = np.quantile(scores, [_END_SHARE, 1 - _END_SHARE])
    # Where most rows tie, one end would otherwise swallow the other.
    top, bottom = (scores >= high) & (scores > ordered[0]), scores <= low
    bottom &= ~top
    screened = pool.n_columns > _MOST_SINGLE_COLUMNS
    # After screening, the weaker half are there only as neighbours of the stronger.
    most = _GROUPS_KEPT if screened else _MOST_DRIVERS
    listed = [
        Driver(pool.name(j), distance, *_typical(sample, j, top, bottom))
        for j, distance in _strongest(move, pool.n_columns)[:most]
        if distance > 0 and top.any()
    ]
    return Drivers(listed, sample.n_rows, screened)


def _strongest(
    move: Callable[[Ints], float], n_columns: int
) -> list[tuple[int, float]]:
    """Rank single columns. A wide table is halved group by group, in logarithmic time."""
    n_groups = n_columns if n_columns <= _MOST_SINGLE_COLUMNS else 2 * _GROUPS_KEPT
    groups = np.array_split(np.arange(n_columns), n_groups)
    while True:
        ranked = sorted(((g, move(g)) for g in groups), key=lambda pair: -pair[1])
        if all(group.size == 1 for group in groups):
            return [(int(group[0]), distance) for group, distance in ranked]
        groups = [
            half
            for group, distance in ranked[:_GROUPS_KEPT]
            for half in np.array_split(group, 2)
            if half.size and distance > 0
        ]


def _with_columns_of(rows: Any, donors: Any, columns: Ints) -> Any:
    """Swap in the donors' columns, in the container that a user's scorer expects."""
    if sparse.issparse(rows):
        swapped = np.isin(np.arange(rows.shape[1]), columns)
        kept, taken = rows.copy(), donors.copy()
        kept.data[swapped[kept.indices]] = 0
        taken.data[~swapped[taken.indices]] = 0
        return kept + taken
    if isinstance(rows, np.ndarray):
        mixed = rows.copy()
        mixed[:, columns] = donors[:, columns]
        return mixed
    if isinstance(rows, pd.DataFrame):
        frame = rows.copy()
        frame.isetitem(columns, donors.iloc[:, columns].set_axis(rows.index))
        return frame
    ours, theirs = (nw.from_native(part, eager_only=True) for part in (rows, donors))
    return ours.with_columns(theirs[theirs.columns[j]] for j in columns).to_native()


def _typical(sample: Table, position: int, *ends: Bools) -> list[str]:
    """Give each end's median, or its share of the value that best tells them apart."""
    values = sample.column(position)
    if vector_length(values):
        return ["a vector"] * len(ends)
    column = Column.learn(position, "", values)
    if len(column.levels) > _FEW_LEVELS and is_free_text(shuffled_cells(values)):
        return _typical_words(values, *ends)
    codes = pd.Series(column.encode(values))
    parts = [codes[end] for end in ends]
    if column.kind != "category" and codes.nunique() > 2:
        medians = [part.dropna().quantile(0.5, "nearest") for part in parts]
        texts = [column.show(median, digits=3) for median in medians]
        if texts[0] != texts[1]:
            gaps = [part.isna().mean() for part in parts]
            shown = max(gaps) >= _NOTABLY_MISSING
            return [
                f"median {text}{f', missing: {gap:.0%}' if shown else ''}"
                for text, gap in zip(texts, gaps, strict=True)
            ]
    top, bottom = (part.value_counts(normalize=True, dropna=False) for part in parts)
    gaps = top.sub(bottom, fill_value=0)
    code = gaps.idxmax() if gaps.max() >= -0.5 * gaps.min() else gaps.idxmin()
    name = column.show(code)
    if values.dtype == bool:
        code, name = 1.0, "true"
    return [f"{name}: {shares.get(code, 0):.0%}" for shares in (top, bottom)]


def _typical_words(values: pd.Series, *ends: Bools) -> list[str]:
    """Give the words that each end uses more than the other, with their shares of it."""
    top, bottom = (
        pd.Series(
            [w for words in words_in(values[end]) for w in sorted(set(words))],
            dtype=object,
        ).value_counts()
        / max(end.sum(), 1)
        for end in ends
    )
    typical = []
    for own, other in (top, bottom), (bottom, top):
        gaps = own.sub(other, fill_value=0).nlargest(_WORDS_SHOWN)
        shares = (f"“{word}”: {own[word]:.0%}" for word in gaps.index[gaps > 0])
        typical.append(", ".join(shares) or "no typical word")
    return typical


_MOST_EFFECTS, _MOST_CATEGORIES = 12, 8
_BAND_ENDS = (0.05, 0.25, 0.5, 0.75, 0.95)
# The reasons of a sample hold about this many values.
_VALUES, _FEWEST_EXPLAINED, _MOST_EXPLAINED = 200_000, 300, 4000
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

    @staticmethod
    def points_at(probability: float) -> float:
        """Return the score that a scorecard gives a row of this probability."""
        odds = (1 - probability) / probability / _SCALE["base_odds"]
        return float(_SCALE["base_points"] + _SCALE["pdo"] * np.log2(odds))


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
        np.clip(_VALUES // pool.n_columns, _FEWEST_EXPLAINED, _MOST_EXPLAINED),
        pool.n_rows,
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
    for name in strong[:_MOST_EFFECTS]:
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
