"""Warnings about a finished ranking that may not be what the user meant."""

import warnings
from collections.abc import Iterator

from skactiverank._ranking import LearnedCells
from skactiverank._sampling._cell_loop import warn_if_one_cell
from skactiverank._study import Result, Study
from skactiverank.exceptions import RankingWarning

# With more of the pool than this in the class 1, the class -1 is the rare one.
_COMMON = 2 / 3


def warn_of_doubts(study: Study, result: Result) -> None:
    """Warn of each."""
    cells = result.findings.ranking.cells
    learned = cells is not None and isinstance(cells.partition, LearnedCells)
    if (
        cells is not None
        and learned
        and study.pool.can_train(study.ledger.labelled().y)
    ):
        warn_if_one_cell(cells.keys.size)
    for doubt in _doubts(study, result):
        warnings.warn(doubt, RankingWarning, stacklevel=3)


def _doubts(study: Study, result: Result) -> Iterator[str]:
    known, ranking = study.ledger.labelled(), result.findings.ranking
    if not study.pool.can_train(known.y):
        found = "Only events were" if known.y.any() else "No event was"
        yield (
            f"{found} found in {known.y.size:,} labels, so every row gets the same "
            "score and nothing is certified. Check pos_label, raise the budget, or "
            "give ActiveBipartiteRanker a prior_score to start from."
        )
    elif study.classes.minus_one_was_passed_over and ranking.mean_probability > _COMMON:
        yield (
            f"The label 1 was taken for the event, but about "
            f"{ranking.mean_probability:.0%} of the pool has it. If -1 marks the outliers, "
            "as in scikit-learn's detectors, the ranking is upside down: set pos_label=-1. "
            "Otherwise set pos_label=1."
        )
    if (model := ranking.rule.model) is not None and model.is_points:
        pool = study.pool
        yield from model.doubts(
            pool.training_table(known.rows), pool.training_labels(known.y)
        )
    yield from result.findings.doubts
