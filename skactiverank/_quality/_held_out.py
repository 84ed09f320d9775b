"""Making scores fair to rows whose own label, or whose group's, the scorer saw."""

from dataclasses import dataclass

import numpy as np

from skactiverank._base._arrays import Floats, Ints

# A held-out score comes from fewer trees and labels than the delivered one, and ranks
# worse. This share of the fitted score offsets that on average.
_TOWARD_FITTED = 0.04


def with_held_out(log_odds: Floats, rows: Ints, held_out: Floats) -> Floats:
    """Return our scorer's log-odds of a pool, with the labelled rows' made fair.

    These take their held-out scores, moved 4% × r⁴ of the way to the fitted ones. The
    correlation r of the two is lower where the scorer has fitted noise, and there is
    then no handicap to offset.
    """
    scores, fitted = log_odds.copy(), log_odds[rows]
    varied = rows.size > 1 and min(np.ptp(fitted), np.ptp(held_out)) > 0
    agreement = np.corrcoef(fitted, held_out)[0, 1] if varied else 0.0
    scores[rows] = held_out + _TOWARD_FITTED * agreement**4 * (fitted - held_out)
    return scores


def on_final_scale(scores: Floats, by_fold: Floats, by_final: Floats) -> Floats:
    """Move a fold's held-out scores to the same quantiles of the final model's scores.

    `by_fold` and `by_final` are the two models' scores of the same unlabelled rows; a
    thousand are enough. Without this, a model whose scale swings with its training
    rows, as naive Bayes does, seems to rank worse than it does.
    """
    own, final = np.sort(by_fold), np.sort(by_final)
    middle = np.searchsorted(own, scores) + np.searchsorted(own, scores, side="right")
    return final[np.minimum(middle // 2, final.size - 1)]


@dataclass(frozen=True)
class Clustering:
    """Two design effects, each 1 for independent rows."""

    of_labels: Floats | float = 1.0
    """For each label, how many like it tell what one independent label does."""
    of_rows: float = 1.0
    """The size of a typical row's group. Its rows are taken to score alike."""


INDEPENDENT = Clustering()


def shifted_by_group(
    scores: Floats, rows: Ints, held_out: Floats, groups: Ints
) -> Floats:
    """Return a pool's scores as they would be had no row of their own group been seen.

    Labelled `rows` take their held-out scores, and the other rows of a group move as its
    labelled ones do on average.
    """
    size = int(groups.max()) + 1
    moves = np.bincount(groups[rows], held_out - scores[rows], size)
    fair = (
        scores + (moves / np.maximum(np.bincount(groups[rows], None, size), 1))[groups]
    )
    fair[rows] = held_out
    return np.asarray(fair)
