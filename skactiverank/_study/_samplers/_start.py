"""From the settings to a study and its sampler."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skactiverank._base._arguments import (
    check_choice,
    check_flag,
    check_fraction,
    check_optional_count,
)
from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import EarlierRows, Pool
from skactiverank._models._scorers import kind_for
from skactiverank._study._ledger import Budget, Ledger
from skactiverank._study._sampler import Sampler
from skactiverank._study._samplers._cutoff import LearnCutoff
from skactiverank._study._samplers._find import FindEvents
from skactiverank._study._samplers._fixed_cells import FixedCells
from skactiverank._study._samplers._given_scores import JudgeScores
from skactiverank._study._samplers._recut import RecutCells
from skactiverank._study._samplers._rounds import ChooseAndDraw
from skactiverank._study._samplers._spending import budget_in_labels
from skactiverank._study._samplers._train_then_certify import (
    Certifying,
    Training,
    check_holdout,
)
from skactiverank._study._settings import Settings
from skactiverank._study._study import Study
from skactiverank._tables._columns import refuse_ambiguous
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import Classes
from skactiverank.partitions import (
    Partition,
    QuantileGrid,
    ScoreBins,
    Segments,
    UniformGrid,
)
from skactiverank.policies import Adaptive
from skactiverank.policies._cell_loop import check_policy

_NAMES = ("auto", "uniform", "quantile", "segments", "learned")
_LABELS_PER_SEGMENT = 50
# Labels from which a grid on this many columns is fine enough to rival a model. It
# is then preferred, because all of its labels count toward the certificate.
_LABELS_FOR_GRID = {1: 3_000, 2: 50_000}

SAMPLERS: dict[str, type[Sampler]] = {
    sampler.name: sampler
    for sampler in (
        FindEvents,
        FixedCells,
        JudgeScores,
        LearnCutoff,
        RecutCells,
        Training,
        Certifying,
    )
}
"""The samplers that a campaign can hold, by the names that its file uses."""

WITHOUT_PROOF: dict[str, type[ChooseAndDraw]] = {
    "find": FindEvents,
    "cutoff": LearnCutoff,
}
"""The goals that never attempt a proof, and read `holdout` as their random draws."""

NO_PROOF: dict[str, Any] = {
    "holdout": "auto",
    "refit": True,
    "policy": "adaptive",
    "stop": "guaranteed",
    "epsilon": 0.05,
    "delta": 0.05,
    "target": "roc",
}
"""The settings of a proof, at their defaults."""

_OF_A_SCORER: dict[str, Any] = {"estimator": None, "holdout": "auto", "refit": True}
_LEARNED_CELLS = 8


def wants_scorer(settings: Settings, pool: Pool, ledger: Ledger) -> bool:
    """Say whether anything was given that only learned cells can use."""
    given = settings.estimator, pool.prior_position, pool.groups, pool.earlier
    return (
        any(part is not None for part in (*given, ledger.values))
        or settings.goal in WITHOUT_PROOF
        or settings.holdout != "auto"
        or int(ledger.askable.sum()) < pool.n_rows  # owned labels, or barred rows
    )


def choose_partition(
    partition: Any,
    n_cells: int | None,
    pool: Pool,
    n_labels: int,
    learned: bool,
) -> Partition | None:
    """Return an unfitted partition, or None for learned cells."""
    table, schema, prior_position = pool.table, pool.schema, pool.prior_position
    if isinstance(partition, Partition) and not isinstance(partition, type):
        if n_cells is not None:
            raise ValueError(
                "n_cells does not apply to a partition object. Set the number of cells "
                "on the object, and leave n_cells=None."
            )
        chosen = clone(partition, safe=False)
        if isinstance(chosen, ScoreBins) and chosen.column is None:
            chosen.column = prior_position
            if prior_position is not None and isinstance(table.data, pd.DataFrame):
                chosen.column = table.data.columns[prior_position]
    else:
        name = check_choice(
            "partition", partition, _NAMES, "an object with fit and apply"
        )
        if name == "auto":
            name = "learned" if learned else _automatic(table, schema, n_labels)
        if name == "learned":
            return None
        total = min(np.sqrt(n_labels) / 2, 256)
        size = n_cells or int(np.clip(round(total ** (1 / table.n_columns)), 2, 32))
        grids = {"uniform": UniformGrid, "quantile": QuantileGrid}
        chosen = grids[name](size) if name in grids else Segments()
    return chosen


def _automatic(table: Table, schema: Schema, n_labels: int) -> str:
    """Use fixed cells only where the budget can tell every one of them apart."""
    if schema.projection is not None or any(
        c.kind in ("unique", "text", "vector") for c in schema.columns
    ):
        return "learned"
    most = n_labels // _LABELS_PER_SEGMENT
    # A few rows usually show at once that there are too many segments.
    parts = (table.take(slice(0, 20 * most + 20)), table)
    if all(_n_distinct_rows(part, schema, most) <= most for part in parts):
        return "segments"
    if n_labels >= _LABELS_FOR_GRID.get(table.n_columns, np.inf):
        return "quantile"
    return "learned"


def _n_distinct_rows(table: Table, schema: Schema, most: int) -> int:
    """Count distinct rows, giving up once there are more than `most`."""
    keys, n_distinct = np.zeros(table.n_rows, dtype=np.int64), 1
    for column in schema.columns:
        codes, values = pd.factorize(column.read(table))
        keys, distinct = pd.factorize(keys * (values.size + 1) + codes + 1)
        if (n_distinct := distinct.size) > most:
            break
    return n_distinct


def start_study(
    settings: Settings,
    table: Table,
    sample_ids: Any,
    owned: Ints,
    classes: Classes,
    groups: Any = None,
    prices: Floats | None = None,
    earlier: EarlierRows | None = None,
    values: Floats | None = None,
) -> tuple[Study, Settings]:
    """Check the settings and start their study, buying nothing.

    The settings come back with the partition settled, so that a later version or a
    larger budget does not choose other cells.
    """
    _ = settings.drawing_rules  # checks them
    check_choice("goal", settings.goal, ("rank", "certify", *WITHOUT_PROOF))
    if settings.break_even is not None:
        check_fraction("break_even (unless None)", settings.break_even)
    elif settings.goal == "cutoff":
        raise ValueError(
            'goal="cutoff" needs break_even: the probability of the event at which a row '
            "earns nothing. If a default loses 4 times what a good loan earns, that is 0.2."
        )
    check_flag("refit", settings.refit)
    n_cells = check_optional_count("n_cells", settings.n_cells)
    ledger = start_ledger(owned, settings.limits, prices, values, table)
    check_holdout(settings.holdout, settings.budget)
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
    n_labels = budget_in_labels(ledger).most_labels(ledger.n_unlabelled)
    learned = wants_scorer(settings, pool, ledger)
    cells = choose_partition(settings.partition, n_cells, pool, n_labels, learned)
    if cells is None and not kind_for(settings.estimator).is_code:
        refuse_ambiguous(pool.schema.columns)
    if ledger.most_labels:
        pool.refuse_if_useless(
            cells is not None or kind_for(settings.estimator).is_code
        )
    if cells is None:
        settings = replace(
            settings, partition="learned", n_cells=n_cells or _LEARNED_CELLS
        )
        settings.trainer.check(pool)
    sampler = _decide(settings, cells, pool, ledger)
    _warn_of_ignored(settings, sampler)
    if cells is not None:
        settings = replace(settings, partition=cells, n_cells=None, estimator=None)
    return Study(pool, ledger, sampler, classes), settings


def start_ledger(
    owned: Ints,
    budget: Budget,
    prices: Floats | None,
    values: Floats | None,
    table: Table,
) -> Ledger:
    """Return an empty ledger, if the prices and the cap leave something to buy."""
    ledger = Ledger(owned, budget, prices=prices, values=values)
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


def asking_for_a_proof(settings: Settings) -> list[str]:
    """Name the settings that need cells that stand still."""
    asks = {
        "goal": settings.goal == "certify",
        "partition": settings.partition not in ("auto", "learned"),
        "holdout": settings.holdout != "auto" and settings.goal not in WITHOUT_PROOF,
        "budget": settings.budget is None and settings.max_cost is None,
        "policy": check_policy(settings.policy) != Adaptive(),
        "stop": settings.stop in ("posterior", "policy"),
        "refit": not settings.refit,
        "repeat_queries": settings.repeat_queries,
    }
    return [name for name, is_set in asks.items() if is_set]


def _decide(
    settings: Settings, cells: Partition | None, pool: Pool, ledger: Ledger
) -> Sampler:
    """Return what runs: the first case that fits. `cells` is None if they are learned."""
    if settings.goal in WITHOUT_PROOF:
        _check_without_proof(settings)
        return WITHOUT_PROOF[settings.goal](settings)
    if cells is not None:
        _check_proof(settings, cells, pool, ledger)
        return FixedCells.start(cells, settings.drawing_rules, pool, ledger)
    if settings.goal == "rank" and settings.holdout == 0:  # training, and no draws
        if ledger.values is not None:
            raise ValueError('With holdout=0, values are of use only to goal="find".')
        return Training.start(settings, ledger)
    if asking_for_a_proof(settings):
        _check_proof(settings, cells, pool, ledger)
        return Training.start(settings, ledger)
    return RecutCells(settings)


def _check_without_proof(settings: Settings) -> None:
    asked = asking_for_a_proof(settings)
    if named := _spelled(settings, [name for name in asked if name != "budget"]):
        raise ValueError(
            f'goal="{settings.goal}" cannot be used with {named}. It asks about each row '
            "once and refits its scorer in every round, so it has no frozen cells to draw "
            'from. Leave that at its default, or use goal="certify".'
        )
    if "budget" in asked and not (settings.n_rounds and settings.batch_size):
        raise ValueError(
            f'goal="{settings.goal}" cannot be used with budget=None: it has no stop rule, '
            "and would ask about every row. Set a budget. A campaign's can be extended."
        )


def _check_proof(
    settings: Settings, cells: Partition | None, pool: Pool, ledger: Ledger
) -> None:
    named = _spelled(settings, asking_for_a_proof(settings))
    or_do_without = f"To rank with no proof, do without {named}."
    if n_barred := ledger.n_unlabelled - int(ledger.askable.sum()):
        raise ValueError(
            f"{n_barred:,} rows may never be asked, since their price is infinite or over "
            "max_cost, and a certificate needs every row to have a chance. Leave them out "
            f"of X: the fitted ranker still scores them. {or_do_without}"
        )
    if pool.group_codes is not None:
        raise ValueError(
            "A certificate is proven only for independent rows, so it cannot be used with "
            f"groups. Keep one row per group. {or_do_without}"
        )
    if ledger.values is not None:
        raise ValueError(
            f"A certificate counts every event alike, so leave out values. {or_do_without}"
        )
    if cells is None and settings.holdout == 0:
        raise ValueError(
            'goal="certify" needs random draws, and holdout=0 allows none. Set holdout to '
            '"auto", or use goal="rank".'
        )
    if cells is not None and pool.earlier is not None:
        raise ValueError(
            "earlier rows train a scorer, and fixed cells have none. Leave out earlier, or "
            'use partition="learned".'
        )
    if cells is not None and kind_for(settings.estimator).is_points:
        raise ValueError(
            "A scorecard cannot be used with fixed cells, which are ranked by their own "
            "rates and would not keep its constraints. Leave out one of the two."
        )


def _warn_of_ignored(settings: Settings, sampler: Sampler) -> None:
    if isinstance(sampler, FixedCells):
        usual = _OF_A_SCORER
        why = (
            f"with partition={settings.partition!r}: only learned cells use a scorer. "
            'Pass partition="learned"'
        )
    elif sampler.goal != "certify":
        usual = NO_PROOF | {"holdout": settings.holdout}
        draws = ' with holdout="auto"' * (settings.holdout == 0)
        why = f'as no proof is attempted. Pass goal="certify"{draws} for one'
    else:
        return
    # Every run without a proof goes to the end of its budget.
    stop = "guaranteed" if settings.stop == "budget" else settings.stop
    policy = "adaptive" if check_policy(settings.policy) == Adaptive() else None
    given = vars(settings) | {"stop": stop, "policy": policy}
    if names := [name for name, value in usual.items() if given[name] != value]:
        verb, them = ("is", "it") if len(names) == 1 else ("are", "them")
        warnings.warn(
            f"{' and '.join(names)} {verb} ignored {why}, or leave {them} out.",
            RankingWarning,
            stacklevel=5,
        )


def _spelled(settings: Settings, names: list[str]) -> str:
    return " and ".join(f"{name}={getattr(settings, name)!r}" for name in names)
