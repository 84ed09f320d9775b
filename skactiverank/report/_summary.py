"""Everything that the report says, as data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._certificate._summary import Certificate
from skactiverank._models._rules import LearnedCells
from skactiverank._models._scorecard._estimator import Scorecard
from skactiverank._quality._estimate import Estimate
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._base import n_earlier_of
from skactiverank._rankers._graded import calibration_check, doubts_of, events_found
from skactiverank._rankers._predictor import event_of, ranking_of
from skactiverank._study._sampler import Found
from skactiverank._tables._source import Table
from skactiverank.plots._cells import informed_rates, was_drawn
from skactiverank.report import _columns
from skactiverank.report._columns import Drivers, Effects, SampleRow

LOG_COLUMNS = ["time", "action", "id", "label", "note"]
_MOST_ROUNDS, _MOST_ENTRIES, _MOST_CELLS = 40, 2000, 100
_MOST_DAYS = 62


@dataclass(frozen=True)
class Excerpt:
    """The two ends of a table, as records."""

    head: list[dict[str, Any]]
    tail: list[dict[str, Any]]
    n_rows: int

    @classmethod
    def of(cls, table: pd.DataFrame, most: int) -> "Excerpt":
        """Keep a table of up to `most` rows whole, and drop the middle of a longer one."""
        if len(table) <= most:
            return cls(table.to_dict("records"), [], len(table))
        ends = table.head(most // 2), table.tail(most // 2)
        return cls(ends[0].to_dict("records"), ends[1].to_dict("records"), len(table))

    @property
    def n_left_out(self) -> int:
        """The number of rows between the ends."""
        return self.n_rows - len(self.head) - len(self.tail)


@dataclass(frozen=True)
class Trail:
    """What was asked and answered: in total, by round and row by row."""

    n_training: int
    n_draws: int
    n_skipped: int
    n_pending: int
    rounds: Excerpt
    queries: Excerpt
    log: Excerpt | None


def audit_trail(queries: pd.DataFrame, event: Any, log: pd.DataFrame | None) -> Trail:
    """Count a ranker's queries by round, and cut the long lists."""
    labelled, is_draw = queries["status"] == "labelled", was_drawn(queries)
    counts = pd.DataFrame(
        {
            "n_training": labelled & ~is_draw,
            "n_draws": labelled & is_draw,
            "n_events": queries["label"].isin([event]),
            "n_skipped": queries["status"] == "skipped",
            "n_pending": queries["status"] == "pending",
        }
    )
    totals = counts.drop(columns="n_events").sum()
    return Trail(
        **{name: int(total) for name, total in totals.items()},
        rounds=Excerpt.of(
            counts.groupby(queries["round"]).sum().reset_index(), _MOST_ROUNDS
        ),
        queries=Excerpt.of(queries.assign(drawn=is_draw), _MOST_ENTRIES),
        log=None if log is None else Excerpt.of(log[LOG_COLUMNS], _MOST_ENTRIES),
    )


@dataclass(frozen=True)
class Tables:
    """The grades and the cut-offs of some rows."""

    grades: pd.DataFrame
    cutoffs: pd.DataFrame


@dataclass(frozen=True)
class Summary:
    """The facts about one fitted ranker."""

    n_rows: int
    n_columns: int
    n_owned: int
    n_barred: int
    """The rows that may never be asked."""
    n_earlier: int
    n_labels: int
    cost: float | None
    event: Any
    stop_reason: str | None
    learned: bool
    recut: bool
    """Whether the cells are bands of the delivered probability, and were never frozen."""
    provisional: bool
    """Whether the cells may be cut again."""
    model: str
    estimate: Estimate
    """Of all rows."""
    unowned: Estimate | None
    """Of the rows that had no label, if others had one."""
    found: Found
    daily: Excerpt | None
    """The work by day, if there were several."""
    doubts: tuple[str, ...]
    cells: Excerpt
    tables: Tables | None
    """Of all rows. None, like `gains`, with no estimate."""
    unowned_tables: Tables | None
    swaps: pd.DataFrame | None
    """The swap set at `break_even`, if there is one and some rows were owned."""
    gain: tuple[float, float, float] | None
    """The profit per row that its swaps add, and the ends of that interval."""
    omits_cells: bool
    """Whether it is read for a cut-off or a queue, where cells would repeat the grades."""
    check: pd.DataFrame | None
    """The test of the probabilities: a row for each band, and a last for all rows."""
    gains: pd.DataFrame | None
    """The cut-offs at every percent of the rows."""
    drivers: Drivers
    effects: Effects | None
    samples: list[SampleRow] | None
    """None, like `effects`, if the ranker gives no reasons."""
    n_explained: int
    certificate: Certificate
    settings: dict[str, Any]
    trail: Trail


def summarise(
    ranker: ActiveBipartiteRanker,
    pool: Table,
    log: pd.DataFrame | None,
    edges: Any,
    daily: pd.DataFrame | None,
) -> Summary:
    """Gather the facts from a ranker and its pool."""
    cells, queries = ranker.cells_, ranker.queries_
    estimate = ranker.estimate_.whole_pool or ranker.estimate_
    unowned = None if estimate is ranker.estimate_ else ranker.estimate_
    event = event_of(ranker)
    learned = isinstance(ranker.partition_, LearnedCells)
    recut = isinstance(cut := ranker.partition_, LearnedCells) and cut.is_calibrated
    is_midway = ranker.stop_reason_ is None
    n_unlabelled = int(cells["n_rows"].sum())
    cells = cells.assign(
        share=cells["n_rows"] / n_unlabelled, event_rate=informed_rates(cells)
    )
    ranking, sample = ranking_of(ranker), _columns.sample_of(pool)
    effects = samples = None
    if ranking.baseline is not None:
        samples = _columns.sample_reasons(ranking, sample)
        if isinstance(ranker.estimator_, Scorecard):
            effects = _columns.points_of(ranker.estimator_)
        else:
            effects = _columns.mean_effects(ranking, sample)
    tables = _tables(ranker, estimate, edges, "all")
    unowned_tables = _tables(ranker, unowned, edges, "unowned")
    gains = ranker.cutoffs(np.linspace(0.01, 1, 100)) if tables else None
    n_barred = pool.n_rows - int(tables.grades["n_rows"].sum()) if tables else 0
    days = (
        None
        if daily is None or len(daily) < 2
        else daily.rename_axis("day").reset_index()
    )
    swaps = ranker.swap_set() if ranker.break_even and unowned_tables else None
    found = events_found(ranker)
    is_for_lender = ranker.break_even is not None or unowned is not None
    return Summary(
        n_rows=pool.n_rows,
        n_columns=pool.n_columns,
        n_owned=pool.n_rows - n_unlabelled,
        n_barred=n_barred,
        n_earlier=n_earlier_of(ranker),
        n_labels=ranker.n_labels_,
        cost=ranker.cost_,
        event=event,
        stop_reason=ranker.stop_reason_,
        learned=learned,
        recut=recut,
        provisional=learned and is_midway and not ranker.certificate_.n_labels,
        model=_model_in_words(ranker, learned, recut),
        estimate=estimate,
        unowned=unowned,
        found=found,
        daily=None if days is None else Excerpt.of(days, _MOST_DAYS),
        doubts=doubts_of(ranker),
        cells=Excerpt.of(cells.reset_index(), _MOST_CELLS),
        tables=tables,
        unowned_tables=unowned_tables,
        swaps=swaps,
        gain=_gain(swaps, ranker.break_even),
        omits_cells=recut
        and (found.n_live is not None if ranker.goal_ == "find" else is_for_lender),
        check=calibration_check(ranker, edges),
        gains=gains,
        drivers=_columns.find_drivers(ranking.log_odds, pool),
        effects=effects,
        samples=samples,
        n_explained=sample.n_rows,
        certificate=ranker.certificate_,
        settings=ranker.get_params(deep=False),
        trail=audit_trail(queries, event, log),
    )


def _tables(
    ranker: ActiveBipartiteRanker, estimate: Estimate | None, edges: Any, rows: str
) -> Tables | None:
    if estimate is None or np.isnan(estimate.event_rate):
        return None
    cutoffs = ranker.cutoffs(rows=rows).drop_duplicates("share_above")
    return Tables(ranker.grades(edges, rows=rows), cutoffs)


def _gain(
    swaps: pd.DataFrame | None, break_even: float | None
) -> tuple[float, float, float] | None:
    """Return what the rows swapped in earn, less what those swapped out did."""
    if swaps is None or break_even is None:
        return None
    groups = swaps.loc[["swapped in", "swapped out"]].fillna(0)
    weights = groups["share"].to_numpy() * [1, -1] / (1 - break_even)
    earned = weights * (
        break_even - groups[["rate", "rate_low", "rate_high"]].to_numpy().T
    )
    # The two rates rest on different labels, so their errors add in squares.
    gain, errors = float(earned[0].sum()), earned[1:] - earned[0]
    return gain, gain - np.hypot(*errors.min(0)), gain + np.hypot(*errors.max(0))


def _model_in_words(ranker: ActiveBipartiteRanker, learned: bool, recut: bool) -> str:
    if not learned:
        return (
            "A table of event rates. Each row gets the smoothed rate of its cell, from "
            f"{type(ranker.partition_).__name__}, so the rows of a cell tie."
        )
    if ranker.estimator_ is None:
        return "There is none: the labels do not hold both classes, so all rows tie."
    if isinstance(card := ranker.estimator_, Scorecard):
        return _scorecard_in_words(card, recut)
    scorer = (
        "A blend of a Bayesian logistic model, a random forest and boosted trees, on "
        "columns cut into quantile bins"
        if ranker.estimator is None
        else f"The user’s own {type(ranker.estimator).__name__}, as under Settings"
    )
    if recut:
        return f"{scorer}. It was trained on every label, then calibrated in its own order."
    refitted = ", refitted on every label," if ranker.refit else ""
    return (
        f"{scorer}. It was frozen and cut into cells. Random draws order the cells, and "
        f"the scorer{refitted} orders the rows within each."
    )


def _scorecard_in_words(card: Scorecard, recut: bool) -> str:
    words = "A scorecard: each column is cut into bins, and a row’s points add up."
    if card.monotonic_cst is not None:
        words += " It is monotone in the columns that are marked under Points."
    if recut:
        return f"{words} It was trained on every label, and its points are calibrated."
    return (
        f"{words} It was frozen and cut into cells, and random draws test their order."
    )
