"""The tables and summaries that a fitted ranker shows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from skactiverank._arrays import Ints
from skactiverank._certificate import Certificate, summarise
from skactiverank._engine._frozen import Frozen
from skactiverank._engine._ledger import SKIPPED
from skactiverank._engine._pool_loop import PoolLoop
from skactiverank._engine._ranking import smoothed_rates
from skactiverank._estimate import (
    Draws,
    Estimate,
    draw_rates,
    estimate,
    estimate_cell_order,
    no_estimate,
)
from skactiverank._estimators._labels import LabelSource

_STATUS = np.array(["labelled", "labelled", "pending", "skipped"])


def cell_numbers(frozen: Frozen) -> Ints:
    """Return each cell's row in `cells_`, and a final -1 for rows in no cell."""
    order = np.argsort(-frozen.loop.evidence.scores, kind="stable")
    return np.append(np.argsort(order), -1)


def cells_table(frozen: Frozen) -> pd.DataFrame:
    """Describe the cells, highest event rate first."""
    cells, evidence = frozen.cells, frozen.loop.evidence
    if hasattr(cells.partition, "describe"):
        described = list(cells.partition.describe())
        descriptions = [described[key] for key in cells.keys]
    else:
        descriptions = [f"cell {key}" for key in cells.keys]
    table = pd.DataFrame(
        {
            "description": descriptions,
            "n_rows": cells.n_rows,
            "n_labels": evidence.n_labels,
            "n_events": evidence.n_events,
            "observed_rate": pd.Series(evidence.n_events) / evidence.n_labels,
            "event_rate": smoothed_rates(evidence),
            "lower": evidence.intervals[0],
            "upper": evidence.intervals[1],
        },
        index=pd.RangeIndex(cells.keys.size),
    )
    order = np.argsort(cell_numbers(frozen)[:-1])
    return table.iloc[order].reset_index(drop=True).rename_axis("cell")


def bought_labels(loop: PoolLoop, source: LabelSource) -> pd.Series:
    """Return the labels by id, in the order asked, without skips."""
    ledger, by_code = loop.ledger, source.classes.by_code
    bought = ledger.label >= 0
    ids = pd.Index(source.purchases.ids(ledger.row[bought]), name="id")
    return pd.Series(by_code[ledger.label[bought]], ids, name="label")


def queries_table(loop: PoolLoop, frozen: Frozen, source: LabelSource) -> pd.DataFrame:
    """List every row asked about, in order."""
    ledger, evidence = loop.ledger, frozen.loop.evidence
    cells, bought = frozen.cells.of_row[ledger.row], ledger.label >= 0
    labels = bought_labels(loop, source).set_axis(np.flatnonzero(bought))
    if not bought.all():
        labels = labels.convert_dtypes()  # so that a gap does not turn 1 into 1.0
    weights = evidence.weights / np.maximum(evidence.n_labels, 1)
    return pd.DataFrame(
        {
            "id": source.purchases.ids(ledger.row),
            "round": ledger.round,
            "phase": np.where(ledger.is_draw, "certify", "train"),
            "cell": cell_numbers(frozen)[cells],
            "label": labels,
            "status": _STATUS[ledger.label],
            "weight": np.where(ledger.counted & bought, weights[cells], np.nan),
        },
        index=pd.RangeIndex(ledger.row.size),
    )


def history_row(loop: PoolLoop) -> dict[str, Any]:
    """Describe the run after its latest round."""
    ledger, evidence = loop.ledger, loop.evidence
    return {
        "round": ledger.n_rounds,
        "phase": "train" if evidence is None else "certify",
        "n_labels": int((ledger.label >= 0).sum()),
        "n_events": int((ledger.label == 1).sum()),
        "regret_estimate": np.nan if evidence is None else evidence.regret_estimate,
        "regret_bound": np.nan if evidence is None else evidence.regret_bound,
    }


def certificate(loop: PoolLoop, frozen: Frozen) -> Certificate:
    """Write the certificate, with what it assumes of this pool."""
    notes = [
        "This concerns the order of the cells, not how good the cells are or the "
        "order within them. It assumes that the rows are independent draws from one "
        "population, and weights the cells as in this pool."
    ]
    if (loop.owned >= 0).any():
        notes.append(
            "Like the AUC estimate and the cell sizes, it describes the "
            f"{(loop.owned < 0).sum():,} rows that had no label at the start."
        )
    if loop.limits.repeat:
        notes.append("With repeated queries, the population is this pool's own rows.")
    n_skipped = int((loop.ledger.label == SKIPPED).sum())
    if n_skipped:
        notes.append("Skips are assumed to be unrelated to the label within a cell.")
    held_back = int(
        (loop.ledger.is_draw & ~loop.ledger.counted & (loop.ledger.label >= 0)).sum()
    )
    if held_back:
        notes.append(
            f"{held_back:,} answers do not count yet, because an earlier row of their "
            "cell is still open."
        )
    result = summarise(frozen.loop.evidence, n_skipped, tuple(notes))
    n_left = int(frozen.deck.available.sum())
    if (result.more_labels or 0) <= n_left:
        return result
    too_few = f"Only {n_left:,} rows are left to draw, which is probably too few."
    return replace(result, notes=(too_few, *result.notes))


def auc_estimate(loop: PoolLoop, frozen: Frozen) -> Estimate:
    """Judge the frozen scorer on the set-aside draws, or the order of fixed cells."""
    ledger, of_row = loop.ledger, frozen.cells.of_row
    used = ledger.counted & (ledger.label >= 0)
    rows, labels = ledger.row[used], ledger.label[used]
    rng = np.random.default_rng([loop.rules.seed, 7])
    if not labels.size and loop.learning is not None and not loop.set_aside.any():
        return no_estimate(labels, "no rows were set aside for random draws.")
    if loop.frozen_on is not None and loop.frozen_on.n_rarer == 0 and labels.size:
        reason = "the training labels held one class, so no scorer was there to judge."
        return no_estimate(labels, reason)
    if (scores := loop.frozen_log_odds) is None:
        evidence = frozen.loop.evidence
        rates = draw_rates(evidence, rng, getattr(loop.rules.policy, "rank", None))
        return estimate_cell_order(evidence, rates, frozen.cells.n_rows, rng)
    # Training rows would distort the masses: the scorer has seen their labels.
    n_rows = np.bincount(of_row[loop.set_aside], minlength=frozen.cells.keys.size)
    draws = Draws(of_row[rows], scores[rows], labels, logit(expit(scores).mean()))
    return estimate(draws, n_rows, rng)
