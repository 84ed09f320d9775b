"""Whether more labels are likely to help, in words."""

import numpy as np
from scipy.stats import spearmanr

from skactiverank._sampling._trainer import ScorerTrainer
from skactiverank._streams import Stream
from skactiverank._study import LabelledRows, Ledger, Pool, Sampler

# Rules of thumb for a scorer that has most of what it will learn.
_MANY_OF_EACH_CLASS = 100
_SETTLED = 0.93


def when_stuck(sampler: Sampler, ledger: Ledger) -> str | None:
    """Return the advice for a study with no rows left or with one class, else None."""
    if not ledger.waiting and sampler.stop_reason(ledger) == "pool_exhausted":
        if not ledger.free().any():
            return "This pool has no more labels to give. Only more rows could help."
        return (
            "The rows for random draws have run out. To use the others, start a new "
            "campaign with these labels as owned labels."
        )
    if ledger.labelled().n_rarer == 0:
        return "More labels are needed: ranking takes both classes."
    return None


def for_a_scorer(trainer: ScorerTrainer, pool: Pool, known: LabelledRows) -> str:
    """Say whether a scorer still has much to learn."""
    if known.n_rarer < _MANY_OF_EACH_CLASS:
        return (
            "More labels are likely to help: the scorer has seen only "
            f"{known.n_rarer:,} of the rarer class."
        )
    agreement = _agreement_with_half(trainer, pool, known)
    settled = agreement >= _SETTLED
    verdict = "unlikely to change the ranking much" if settled else "likely to help"
    return (
        f"More labels are {verdict}: a scorer with half of them gives a rank "
        f"correlation of {agreement:.3f} with one that has all."
    )


def _agreement_with_half(
    trainer: ScorerTrainer, pool: Pool, known: LabelledRows
) -> float:
    """Return the rank correlation of scorers fitted on half the labels and on all."""
    rng = Stream.ADVICE.generator(pool.seed)
    half = np.lexsort([rng.random(known.y.size), known.y])[::2]
    rows = pool.table.take(rng.integers(pool.n_rows, size=2000))
    models = (
        trainer.fit(pool, part, final=False)
        for part in (known, LabelledRows(known.rows[half], known.y[half]))
    )
    scores = [model.decision_function(rows) for model in models if model is not None]
    return float(spearmanr(*scores)[0]) if min(map(np.ptp, scores)) > 0 else 0.0
