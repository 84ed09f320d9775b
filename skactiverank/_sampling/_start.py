"""From the settings to a study and its sampler."""

import warnings
from dataclasses import replace
from typing import Any

from skactiverank._arguments import check_choice, check_flag, check_optional_count
from skactiverank._arrays import Ints
from skactiverank._sampling._cell_loop import DrawingRules
from skactiverank._sampling._find import FindEvents
from skactiverank._sampling._find_settings import settings_for_finding
from skactiverank._sampling._fixed_cells import FixedCells
from skactiverank._sampling._partition_choice import choose_partition
from skactiverank._sampling._recut import RecutCells
from skactiverank._sampling._split import check_holdout
from skactiverank._sampling._train_then_certify import Certifying, Training
from skactiverank._sampling._trainer import ScorerTrainer
from skactiverank._study import Ledger, Pool, Sampler, Settings, Study
from skactiverank._table import Table
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import Classes
from skactiverank.policies import Adaptive

SAMPLERS: dict[str, type[Sampler]] = {
    sampler.name: sampler
    for sampler in (FindEvents, FixedCells, RecutCells, Training, Certifying)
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
) -> tuple[Study, Settings]:
    """Check the settings and start their study, buying nothing.

    The settings come back with the partition settled, so that a later version or a
    larger budget does not choose other cells.
    """
    ledger = Ledger(owned, settings.limits)
    if ledger.budget.repeat and (table.whole or table).n_rows > table.n_rows:
        raise ValueError(
            "repeat_queries=True cannot be used on a Dask frame this large. Rows are drawn "
            "from a sample of it, so the guarantee would hold for that sample only. Pass "
            "X.compute(), or set repeat_queries=False."
        )
    pool = Pool.learn(
        table, sample_ids, settings.prior_score, settings.random_state, groups
    )
    if settings.estimator is not None and classes.event != 1:
        settings = replace(settings, pos_label=classes.event)
    sampler, settings = _start_sampler(settings, pool, ledger)
    return Study(pool, ledger, sampler, classes), settings


def _start_sampler(
    settings: Settings, pool: Pool, ledger: Ledger
) -> tuple[Sampler, Settings]:
    rules = DrawingRules.of(settings)
    check_holdout(settings.holdout, settings.budget)
    check_flag("refit", settings.refit)
    n_cells = check_optional_count("n_cells", settings.n_cells)
    if finding := check_choice("goal", settings.goal, ("rank", "find")) == "find":
        settings = settings_for_finding(settings, rules)
    wants_scorer = (
        settings.estimator is not None
        or pool.prior_position is not None
        or pool.groups is not None
        or settings.holdout != "auto"
        or ledger.n_unlabelled < pool.n_rows
    )
    partition = choose_partition(
        settings.partition, n_cells, pool, ledger.most_labels, wants_scorer
    )
    proves = (
        not finding and settings.holdout != 0 and _asks_for_a_proof(settings, rules)
    )
    if pool.group_codes is not None and (partition is not None or proves):
        raise ValueError(
            "A certificate is proven only for independent rows, so groups cannot be used "
            "with fixed cells or with settings that ask for one: a holdout, refit=False, "
            "another policy or stop, repeat_queries, or a budget over "
            f"{MOST_LABELS_TO_RECUT:,} or None. Leave those out, or keep one row per group."
        )
    if ledger.most_labels:
        pool.refuse_if_useless(
            own_code=partition is not None or settings.estimator is not None
        )
    if partition is None:
        settings = replace(
            settings, partition="learned", n_cells=n_cells or _LEARNED_CELLS
        )
        ScorerTrainer.of(settings).check(pool)
        if finding:
            return FindEvents(settings), settings
        if _asks_for_a_proof(settings, rules):
            return Training.start(settings, ledger), settings
        return RecutCells(settings), settings
    if settings.estimator is not None:
        warnings.warn(
            f"estimator is ignored with partition={settings.partition!r}: only learned "
            "cells use a scorer.",
            RankingWarning,
            stacklevel=5,
        )
    settings = replace(settings, partition=partition, n_cells=None, estimator=None)
    return FixedCells.start(partition, rules, pool, ledger), settings


def _asks_for_a_proof(settings: Settings, rules: DrawingRules) -> bool:
    """Say whether any setting speaks of frozen cells, or of having no draws at all."""
    return (
        settings.holdout != "auto"
        or not settings.refit
        or rules.policy != Adaptive()
        or rules.stop in ("posterior", "policy")
        or settings.repeat_queries
        or settings.budget is None
        or settings.budget > MOST_LABELS_TO_RECUT
    )
