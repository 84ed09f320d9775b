"""Starting a campaign: the checks that `fit` makes, and then a file."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._arguments import check_seed
from skactiverank._campaign._carry import Carried
from skactiverank._campaign._judging import start_evaluation
from skactiverank._estimators import ActiveBipartiteRanker, settings_of
from skactiverank._estimators._labels import (
    check_costs,
    check_groups,
    check_ids,
    read_earlier,
    read_owned,
)
from skactiverank._sampling import NO_PROOF, start_study
from skactiverank._storage import (
    CampaignFile,
    Draft,
    Sheet,
    StoredPool,
    refuse_existing,
)
from skactiverank._study import PENDING, SKIPPED
from skactiverank._table import as_table, refuse_other_order
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._classes import plain
from skactiverank.oracles._store import to_json


def create_file(
    path: Path,
    X: Any,
    y: Any,
    sample_ids: Any,
    ranker: Any,
    groups: Any = None,
    sheet: Sheet | None = None,
    carried: Carried | None = None,
    *,
    costs: Any = None,
    earlier: Any = None,
    evaluate: Any = None,
) -> CampaignFile:
    """Write a new campaign; see `Campaign.create`.

    With `carried`, from a campaign on the same pool, it goes on from that ledger.
    """
    path = path.expanduser().absolute()
    refuse_existing(path)
    ranker = ActiveBipartiteRanker() if ranker is None else ranker
    if not isinstance(ranker, ActiveBipartiteRanker):
        raise TypeError(
            f"ranker must be an ActiveBipartiteRanker; got {type(ranker).__name__}. "
            "Pass a scorer as ActiveBipartiteRanker(estimator=...)."
        )
    if ranker.repeat_queries:
        raise ValueError(
            "A campaign asks about each row once: set repeat_queries=False."
        )
    table = as_table(X)
    if sample_ids is None and _is_renumbered(table.index):
        warnings.warn(
            "X has an integer index of its own, but the campaign's ids will be row "
            "positions, so y[rows.index] would fetch other rows' labels. Pass "
            "sample_ids=X.index, or look labels up by position.",
            RankingWarning,
            stacklevel=3,
        )
    refuse_other_order(table, y=y, sample_ids=sample_ids, groups=groups, costs=costs)
    ids = check_ids(sample_ids, table.n_rows)
    owned, classes = read_owned(y, table.n_rows, ranker.classes, ranker.pos_label)
    settings = settings_of(ranker, check_seed(ranker.random_state))
    groups, prices = check_groups(groups, table.n_rows), check_costs(costs, owned)
    before = read_earlier(earlier, table, classes)
    # A proof cannot go on. Its settings are kept for the campaign after this one.
    idle: dict[str, Any] = {}
    if carried is not None and carried.was_certifying and settings.goal == "rank":
        idle = {name: getattr(settings, name) for name in NO_PROOF}
        settings = replace(settings, **NO_PROOF)
    parts = settings, table, ids, owned, classes, groups, prices, before
    study, settings = (
        start_study(*parts) if evaluate is None else start_evaluation(*parts, evaluate)
    )
    settings = replace(settings, **idle)
    held = study.pool.training_labels(owned)
    spellings = [plain(classes.by_code[code]) for code in (0, 1) if code in held]
    note = f"{table.n_rows} rows, budget {settings.budget}"
    if settings.max_cost is not None:
        note += f", max_cost {settings.max_cost}"
    if before is not None:
        note += f", {before.y.size} earlier rows"
    draft = Draft(study, settings, spellings, entries=[("create", None, None, note)])
    if carried is not None:
        _go_on_from(carried, draft)
    stored = StoredPool(study.pool, owned, sheet, study.ledger.joined, prices=prices)
    return CampaignFile.create(path, stored, draft)


def _go_on_from(carried: Carried, draft: Draft) -> None:
    """Take over the questions and answers, as bought under this campaign's budget."""
    study = draft.study
    ledger, budget = carried.renumbered(study.classes), study.ledger.budget
    ledger = replace(ledger, prices=study.ledger.prices)
    if ledger.spent == np.inf:
        raise ValueError(
            f"A row that {carried.name} has asked about now has an infinite price. Give it "
            "the price that was paid."
        )
    budget = replace(
        budget,
        labels=budget.labels and max(budget.labels, ledger.n_charged),
        max_cost=budget.max_cost and max(budget.max_cost, ledger.spent or 0.0),
    )
    study.ledger = replace(ledger, budget=budget, n_before_extension=ledger.row.size)
    study.tell(np.arange(ledger.row.size), ledger.label)
    note, spelled = f"from {carried.name}", study.classes.by_code
    rows = np.append(ledger.row, np.setdiff1d(list(ledger.unasked), ledger.row)).astype(
        int
    )
    labels = np.append(ledger.label, ledger.by_row()[rows[ledger.row.size :]])
    for key, label in zip(study.pool.ids(rows), labels.tolist(), strict=True):
        action = {PENDING: "ask", SKIPPED: "skip"}.get(label, "tell")
        value = to_json(spelled[label]) if label >= 0 else None
        draft.entries.append((action, to_json(key), value, note))


def _is_renumbered(index: pd.Index | None) -> bool:
    if index is None or index.dtype.kind not in "iu":
        return False
    return not index.equals(pd.RangeIndex(len(index)))
