"""Starting a campaign in a new file."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arguments import check_positive, check_seed
from skactiverank._campaign._daily import rows_by_day
from skactiverank._campaign._retire import check_can_retire, retire_by_age
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank._campaign._storage._contents import (
    Part,
    Sheet,
    StoredPool,
    first_diary,
)
from skactiverank._campaign._storage._database import refuse_existing
from skactiverank._campaign._storage._draft import Draft
from skactiverank._campaign._times import read_times, refuse_leap
from skactiverank._models._pool import Pool
from skactiverank._rankers._active import ActiveBipartiteRanker, settings_of
from skactiverank._rankers._labels import (
    check_costs,
    check_groups,
    check_ids,
    check_values,
    read_earlier,
    read_owned,
)
from skactiverank._study._ledger import LIVE, PENDING, SKIPPED, Ledger
from skactiverank._study._samplers._given_scores import score_positions, start_judging
from skactiverank._study._samplers._start import NO_PROOF, start_study
from skactiverank._study._settings import Settings
from skactiverank._tables._source import as_table, refuse_other_order
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import plain
from skactiverank.oracles._store import to_json

_TO_JUDGE = ("budget", "n_rounds", "batch_size", "classes", "pos_label", "random_state")
_HARMLESS = ("n_jobs", "verbose")


@dataclass(frozen=True)
class CarriedLedger:
    """An earlier campaign's questions and answers, for a new one on the same rows."""

    source: str
    ledger: Ledger
    """In the new table's order, and coded for the new event."""
    was_certifying: bool
    """Whether some of its draws were made for a certificate."""


@dataclass(frozen=True)
class Plan:
    """What a campaign starts from: the arguments of `Campaign.create`, and three more."""

    X: Any
    y: Any = None
    sample_ids: Any = None
    groups: Any = None
    costs: Any = None
    earlier: Any = None
    ranker: Any = None
    evaluate: Any = None
    values: Any = None
    time: Any = None
    lifetime: float | None = None
    sheet: Sheet | None = None
    written: pd.DataFrame | None = None
    carried: CarriedLedger | None = None


def create_file(path: Path, plan: Plan) -> CampaignFile:
    """Write a new campaign; see `Campaign.create`."""
    path = path.expanduser().absolute()
    refuse_existing(path)
    ranker = ActiveBipartiteRanker() if plan.ranker is None else plan.ranker
    if not isinstance(ranker, ActiveBipartiteRanker):
        raise TypeError(
            f"ranker must be an ActiveBipartiteRanker; got {type(ranker).__name__}. "
            "Pass a scorer as ActiveBipartiteRanker(estimator=...)."
        )
    if ranker.repeat_queries:
        raise ValueError(
            "A campaign asks about each row once: set repeat_queries=False."
        )
    table, carried = as_table(plan.X), plan.carried
    if plan.sample_ids is None and _is_renumbered(table.index):
        warnings.warn(
            "X has an integer index of its own, but the campaign's ids will be row "
            "positions, so y[rows.index] would fetch other rows' labels. Pass "
            "sample_ids=X.index, or look labels up by position.",
            RankingWarning,
            stacklevel=3,
        )
    by_row = "y", "sample_ids", "groups", "costs", "values", "time"
    refuse_other_order(table, **{name: getattr(plan, name) for name in by_row})
    ids = check_ids(plan.sample_ids, table.n_rows)
    owned, classes = read_owned(plan.y, table.n_rows, ranker.classes, ranker.pos_label)
    settings = settings_of(ranker, check_seed(ranker.random_state))
    groups = check_groups(plan.groups, table.n_rows)
    prices = check_costs(plan.costs, owned)
    values = check_values(plan.values, table.n_rows)
    before = read_earlier(plan.earlier, table, classes)
    # A proof cannot go on. Its settings are kept for the campaign after this one.
    idle: dict[str, Any] = {}
    if carried is not None and carried.was_certifying and settings.goal == "rank":
        idle = {name: getattr(settings, name) for name in NO_PROOF}
        settings = replace(settings, **NO_PROOF)
    if plan.lifetime and plan.evaluate is None and settings.partition == "auto":
        settings = replace(settings, partition="learned")  # fixed cells cannot grow
    if plan.evaluate is None:
        study, settings = start_study(
            settings, table, ids, owned, classes, groups, prices, before, values
        )
    else:
        _refuse_unused_in_judging(
            settings,
            costs=prices,
            earlier=before,
            values=values,
            lifetime=plan.lifetime,
        )
        scores = score_positions(table, plan.evaluate)
        limits, seed = settings.limits, settings.random_state
        study = start_judging(table, scores, ids, groups, owned, classes, limits, seed)
        settings = replace(settings, goal="evaluate")
    settings = replace(settings, **idle)
    held = study.pool.training_labels(owned)
    spellings = [plain(classes.by_code[code]) for code in (0, 1) if code in held]
    note = f"{table.n_rows} rows, budget {settings.budget}"
    if settings.max_cost is not None:
        note += f", max_cost {settings.max_cost}"
    if before is not None:
        note += f", {before.y.size} earlier rows"
    extra = plan.sheet and plan.sheet.extra
    rows = Part(table, np.arange(table.n_rows), ids, groups, extra, owned)
    joined = None if carried is None else carried.ledger.joined
    rows = replace(
        rows, joined=joined, prices=prices, values=values, written=plan.written
    )
    stored = _first_rows(plan, study.pool, rows)
    draft = Draft(study, settings, stored, spellings)
    draft.entries.append(("create", None, None, note))
    if carried is not None:
        _go_on_from(carried, draft)
    if plan.lifetime is not None:
        check_can_retire(draft)
        draft.replace_rows(replace(stored.whole, retired=np.full(table.n_rows, LIVE)))
        retire_by_age(draft)
    if plan.time is not None and study.sampler.follows_live_rows:
        draft.relearn()
    return CampaignFile.create(path, draft)


def _first_rows(plan: Plan, pool: Pool, rows: Part) -> StoredPool:
    """Return the rows with any times, and the diary that they begin."""
    lifetime = plan.lifetime
    if plan.time is None:
        if lifetime is not None:
            raise ValueError("A lifetime needs each row's time, so give time too.")
        diary = replace(first_diary(rows, [pool.n_rows]), began={0: 0})
        return StoredPool(pool, rows, plan.sheet, diary)
    times, has_dates = read_times(plan.time, pool.table, pool.schema)
    column: Any = plan.sheet and plan.sheet.time_column
    if np.ndim(plan.time) == 0:
        position = pool.table.position(plan.time, "time")
        column = getattr(pool.table.data, "columns", range(position + 1))[position]
    if lifetime is not None:
        lifetime = check_positive("lifetime", lifetime)
        refuse_leap(times, -np.inf, lifetime, has_dates)
    rows, arrived = replace(rows, times=times), rows_by_day(times)
    diary = replace(
        first_diary(rows, [pool.n_rows]),
        time_column=plain(column),
        has_dates=has_dates,
        lifetime=lifetime,
        arrived=arrived,
        began={max(arrived): 0},
    )
    return StoredPool(pool, rows, plan.sheet, diary)


def _refuse_unused_in_judging(settings: Settings, **arguments: Any) -> None:
    usual = vars(settings_of(ActiveBipartiteRanker(), settings.random_state))
    unused = [
        name
        for name, value in vars(settings).items()
        if name not in (*_TO_JUDGE, *_HARMLESS) and value != usual[name]
    ]
    unused += [name for name, value in arguments.items() if value is not None]
    if unused:
        raise ValueError(
            f"A campaign that judges scores cannot use {', '.join(unused)}. Of the "
            f"ranker's settings it takes {', '.join(_TO_JUDGE)}."
        )


def _go_on_from(carried: CarriedLedger, draft: Draft) -> None:
    """Take over the questions and answers, as bought under this campaign's budget."""
    study = draft.study
    budget = study.ledger.budget
    ledger = replace(
        carried.ledger, prices=study.ledger.prices, values=study.ledger.values
    )
    if ledger.spent == np.inf:
        raise ValueError(
            f"A row that {carried.source} has asked about now has an infinite price. "
            "Give it the price that was paid."
        )
    budget = replace(
        budget,
        labels=budget.labels and max(budget.labels, ledger.n_charged),
        max_cost=budget.max_cost and max(budget.max_cost, ledger.spent or 0.0),
    )
    study.ledger = replace(ledger, budget=budget, n_before_extension=ledger.row.size)
    study.tell(np.arange(ledger.row.size), ledger.label)
    note, spelled = f"from {carried.source}", study.classes.by_code
    unasked = np.setdiff1d(list(ledger.unasked), ledger.row).astype(int)
    rows = np.append(ledger.row, unasked)
    labels = np.append(ledger.label, ledger.by_row()[unasked])
    for key, label in zip(study.pool.ids(rows), labels.tolist(), strict=True):
        action = {PENDING: "ask", SKIPPED: "skip"}.get(label, "tell")
        value = to_json(spelled[label]) if label >= 0 else None
        draft.entries.append((action, to_json(key), value, note))


def _is_renumbered(index: pd.Index | None) -> bool:
    if index is None or index.dtype.kind not in "iu":
        return False
    return not index.equals(pd.RangeIndex(len(index)))
