"""From the settings to a study and its sampler."""

import warnings
from dataclasses import replace
from typing import Any

from skactiverank._arguments import check_choice, check_flag, check_optional_count
from skactiverank._arrays import Floats, Ints
from skactiverank._sampling._cell_loop import DrawingRules
from skactiverank._sampling._find import FindEvents
from skactiverank._sampling._find_settings import settings_for_finding
from skactiverank._sampling._fixed_cells import FixedCells
from skactiverank._sampling._judge import JudgeScores
from skactiverank._sampling._partition_choice import choose_partition
from skactiverank._sampling._recut import RecutCells
from skactiverank._sampling._spending import budget_in_labels
from skactiverank._sampling._split import check_holdout
from skactiverank._sampling._train_then_certify import Certifying, Training
from skactiverank._scorecard import Scorecard
from skactiverank._study import (
    Budget,
    EarlierRows,
    Ledger,
    Pool,
    Sampler,
    Settings,
    Study,
)
from skactiverank._table import Table
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import Classes
from skactiverank.policies import Adaptive

SAMPLERS: dict[str, type[Sampler]] = {
    sampler.name: sampler
    for sampler in (
        FindEvents,
        FixedCells,
        JudgeScores,
        RecutCells,
        Training,
        Certifying,
    )
}
"""The samplers that a campaign can hold, by the names that its file uses."""

MOST_LABELS_TO_RECUT = 5000
"""Past this budget a scorer gains little, and a certificate comes within reach."""

_LEARNED_CELLS = 8


def start_study(
    settings: Settings,
    table: Table,
    sample_ids: Any,
    owned: Ints,
    classes: Classes,
    groups: Any = None,
    prices: Floats | None = None,
    earlier: EarlierRows | None = None,
) -> tuple[Study, Settings]:
    """Check the settings and start their study, buying nothing.

    The settings come back with the partition settled, so that a later version or a
    larger budget does not choose other cells.
    """
    ledger = start_ledger(owned, settings.limits, prices, table)
    if ledger.budget.repeat and (table.whole or table).n_rows > table.n_rows:
        raise ValueError(
            "repeat_queries=True cannot be used on a Dask frame this large. Rows are drawn "
            "from a sample of it, so the guarantee would hold for that sample only. Pass "
            "X.compute(), or set repeat_queries=False."
        )
    pool = Pool.learn(
        table, sample_ids, settings.prior_score, settings.random_state, groups, earlier
    )
    if settings.estimator is not None and classes.event != 1:
        settings = replace(settings, pos_label=classes.event)
    sampler, settings = _start_sampler(settings, pool, ledger)
    return Study(pool, ledger, sampler, classes), settings


def start_ledger(
    owned: Ints, budget: Budget, prices: Floats | None, table: Table
) -> Ledger:
    """Return an empty ledger, if the prices and the cap leave something to buy."""
    ledger = Ledger(owned, budget, prices=prices)
    if prices is None and budget.max_cost is not None:
        raise ValueError(
            "max_cost is a cap on the labels' prices, so give each row's price as costs. "
            "To limit the number of labels, use budget."
        )
    n_askable = int(ledger.askable.sum())
    if ledger.n_unlabelled and not n_askable:
        raise ValueError(
            "No row may be asked: every price is infinite or over max_cost. Check that "
            "costs and max_cost are in the same unit."
        )
    if n_askable < ledger.n_unlabelled and (table.whole or table).n_rows > table.n_rows:
        raise ValueError(
            "On a Dask frame this large, no price may be infinite or over max_cost. Filter "
            "those rows out of X: the fitted ranker still scores them."
        )
    return ledger


def _start_sampler(
    settings: Settings, pool: Pool, ledger: Ledger
) -> tuple[Sampler, Settings]:
    rules = DrawingRules.of(settings)
    check_holdout(settings.holdout, settings.budget)
    check_flag("refit", settings.refit)
    n_cells = check_optional_count("n_cells", settings.n_cells)
    if finding := check_choice("goal", settings.goal, ("rank", "find")) == "find":
        settings = settings_for_finding(settings, rules)
    n_barred = ledger.n_unlabelled - int(ledger.askable.sum())
    wants_scorer = (
        settings.estimator is not None
        or pool.prior_position is not None
        or pool.groups is not None
        or pool.earlier is not None
        or n_barred > 0
        or settings.holdout != "auto"
        or ledger.n_unlabelled < pool.n_rows
    )
    planned = budget_in_labels(ledger)
    most_labels = planned.most_labels(ledger.n_unlabelled)
    partition = choose_partition(
        settings.partition, n_cells, pool, most_labels, wants_scorer
    )
    freezes = not finding and _asks_for_a_proof(settings, rules, planned)
    proves = freezes and settings.holdout != 0
    if n_barred and (partition is not None or proves):
        raise ValueError(
            f"{n_barred:,} rows may never be asked, since their price is infinite or over "
            "max_cost, and a certificate needs every row to have a chance. Leave them out "
            "of X: the fitted ranker still scores them."
        )
    if pool.earlier is not None and partition is not None:
        raise ValueError(
            "earlier rows train a scorer, and fixed cells have none. Leave out earlier, or "
            'use partition="learned".'
        )
    if pool.group_codes is not None and (partition is not None or proves):
        raise ValueError(
            "A certificate is proven only for independent rows, so groups cannot be used "
            "with fixed cells or with settings that ask for one: a holdout, refit=False, "
            "another policy or stop, repeat_queries, or a budget over "
            f"{MOST_LABELS_TO_RECUT:,} or None. Leave those out, or keep one row per group."
        )
    if ledger.most_labels:
        ours = isinstance(settings.estimator, Scorecard | None)
        pool.refuse_if_useless(own_code=partition is not None or not ours)
    if partition is None:
        settings = replace(
            settings, partition="learned", n_cells=n_cells or _LEARNED_CELLS
        )
        settings.trainer.check(pool)
        if finding:
            return FindEvents(settings), settings
        if freezes:
            return Training.start(settings, ledger), settings
        return RecutCells(settings), settings
    if isinstance(settings.estimator, Scorecard):
        raise ValueError(
            "A scorecard cannot be used with fixed cells, which are ranked by their own "
            "rates and would not keep its constraints. Leave out one of the two."
        )
    if settings.estimator is not None:
        warnings.warn(
            f"estimator is ignored with partition={settings.partition!r}: only learned "
            "cells use a scorer.",
            RankingWarning,
            stacklevel=5,
        )
    settings = replace(settings, partition=partition, n_cells=None, estimator=None)
    return FixedCells.start(partition, rules, pool, ledger), settings


def _asks_for_a_proof(settings: Settings, rules: DrawingRules, planned: Budget) -> bool:
    """Say whether any setting speaks of frozen cells, or of having no draws at all."""
    return (
        settings.holdout != "auto"
        or not settings.refit
        or rules.policy != Adaptive()
        or rules.stop in ("posterior", "policy")
        or settings.repeat_queries
        or planned.labels is None
        or planned.labels > MOST_LABELS_TO_RECUT
    )
