"""From a study of given scores to its result, in the user's own ids and labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._estimate import Estimate
from skactiverank._estimate._judging import Sample, judge
from skactiverank._evaluation._evaluation import Evaluation
from skactiverank._sampling._judge import JudgeScores
from skactiverank._sampling._score_columns import score_name
from skactiverank._study import NO_LABEL, PENDING, SKIPPED, Study
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import plain

# With more of the pool than this in the class 1, the class -1 is the rare one.
_COMMON = 2 / 3


def is_evaluation(study: Study) -> bool:
    """Say whether a study judges given scores."""
    return isinstance(study.sampler, JudgeScores)


def evaluation_of(study: Study) -> Evaluation:
    """Return what the labels so far say of each score. This changes nothing."""
    sampler, pool, ledger = study.sampler, study.pool, study.ledger
    if not isinstance(sampler, JudgeScores):
        raise CampaignError(
            "This campaign learns a ranking, and judges no given score. Use ranker(), or "
            "create a campaign with evaluate=[...]."
        )
    sample = sampler.sample(ledger)
    verdict = judge(
        sampler.scores(pool), sample, ledger.by_row(), pool.group_codes, ledger.waiting
    )
    names = [score_name(pool.table, j) for j in sampler.columns]
    rows = np.append(ledger.row, ledger.given().rows)
    asked = {
        name: pool.table.column(j).iloc[rows].reset_index(drop=True)
        for name, j in zip(names, sampler.columns, strict=True)
    }
    groups = pool.group_codes
    return Evaluation(
        estimates=dict(zip(names, verdict.estimates, strict=True)),
        labels=study.bought_labels(),
        queries=_queries(study, rows, sample),
        scores=pd.DataFrame(asked),
        n_rows=pool.n_rows,
        n_groups=None if groups is None else int(groups.max()) + 1,
        pos_label=plain(study.classes.event),
        random_state=pool.seed,
        stop_reason=study.stop_reason,
        doubts=tuple(_doubts(study, verdict.estimates[0])),
        _aucs=dict(zip(names, verdict.aucs, strict=False)),
    )


def _queries(study: Study, rows: Ints, sample: Sample) -> pd.DataFrame:
    """List the questions, and after them the labels that came without one."""
    ledger, given = study.ledger, study.ledger.given()
    codes = np.append(ledger.label, given.y)
    answered = np.flatnonzero(codes >= 0)
    labels = pd.Series(study.classes.by_code[codes[answered]], answered)
    if answered.size < codes.size:
        labels = labels.convert_dtypes()  # so that a gap does not turn 1 into 1.0
    status = np.select(
        [
            codes == PENDING,
            codes == SKIPPED,
            ledger.owned[rows] != NO_LABEL,
            np.arange(rows.size) >= ledger.row.size,
        ],
        ["pending", "skipped", "owned", "unasked"],
        "labelled",
    )
    shares = pd.Series(sample.weights / study.pool.n_rows, sample.rows)
    return pd.DataFrame(
        {
            "id": study.pool.ids(rows),
            "round": np.pad(ledger.round, (0, given.y.size)),
            "label": labels,
            "status": status,
            "chance": np.pad(ledger.chance, (0, given.y.size), constant_values=np.nan),
            "weight": shares.reindex(rows).to_numpy(),
        },
        index=pd.RangeIndex(rows.size),
    )


def _doubts(study: Study, estimate: Estimate) -> Iterator[str]:
    if estimate.reason is not None and study.stop_reason is not None:
        yield f"No score could be judged: {estimate.reason} Check pos_label too."
    if study.classes.minus_one_was_passed_over and estimate.event_rate > _COMMON:
        yield (
            f"The label 1 was taken for the event, but about {estimate.event_rate:.0%} of "
            "the pool has it. If -1 marks the outliers, as in scikit-learn's detectors, "
            "set pos_label=-1. Otherwise set pos_label=1."
        )
