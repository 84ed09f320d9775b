"""ROC curves of ranked cells, and a ranking's sup-norm and AUC regret."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skactiverank._base._arrays import Floats, Ints

_Curve = tuple[Floats, Floats]


def _check_vector(name: str, values: Any, size: int | None = None) -> Floats:
    """Return `values` as a non-empty vector of finite floats."""
    try:
        vector = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a list of numbers, one per cell.") from error
    if vector.ndim != 1 or vector.size == 0:
        raise ValueError(
            f"{name} must be a flat list with one number per cell; "
            f"got shape {vector.shape}."
        )
    if size is not None and vector.size != size:
        raise ValueError(f"{name} has {vector.size} entries for {size} cells.")
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite; it holds NaN or infinity.")
    return vector


def check_cells(means: Any, weights: Any = None) -> tuple[Floats, Floats]:
    """Return the event rates, and the masses scaled to sum to 1."""
    rates = _check_vector("means", means)
    if (outside := rates[(rates < 0) | (rates > 1)]).size:
        raise ValueError(
            f"means are event rates and must lie in [0, 1]; got {outside[0]:g}."
        )
    if weights is None:
        return rates, np.full(rates.size, 1 / rates.size)
    masses = _check_vector("weights", weights, rates.size)
    if (masses < 0).any() or masses.sum() == 0:
        raise ValueError("weights must be at least 0, and not all 0.")
    return rates, masses / masses.sum()


def tied_blocks(scores: Floats) -> tuple[Ints, Ints]:
    """Return the cells from best to worst, and where each run of ties starts."""
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    return order, np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1]])


def running_share(amounts: Floats) -> Floats:
    """Accumulate along the last axis, from 0 to 1."""
    total = np.cumsum(amounts, axis=-1)
    return np.concatenate([np.zeros_like(total[..., :1]), total / total[..., -1:]], -1)


def roc_corners(
    scores: Floats, means: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the false- and true-positive rates at the corners of the curve.

    `means` has shape (..., n_cells). Tied cells form one segment.
    """
    order, starts = tied_blocks(scores)
    events = np.add.reduceat((weights * means)[..., order], starts, axis=-1)
    others = np.add.reduceat((weights * (1 - means))[..., order], starts, axis=-1)
    return running_share(others), running_share(events)


def area(fpr: Floats, tpr: Floats) -> Floats:
    """Return the area under each curve."""
    return np.asarray(np.trapezoid(tpr, fpr, axis=-1))


def roc_regret(
    scores: ArrayLike, means: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """Return the largest vertical gap between the best ROC curve and the ranking's.

    Parameters
    ----------
    scores : array-like of shape (n_cells,)
        Higher ranks first. Tied cells form one straight segment of the curve.
    means : array-like of shape (n_cells,)
        The true event rate of each cell.
    weights : array-like of shape (n_cells,), optional
        The mass of each cell, on any scale. Equal by default.

    Returns
    -------
    float
        Between 0 and 1. It is 0 when only one class exists, since no order is then
        better than another.

    Examples
    --------
    >>> from skactiverank.metrics import roc_regret
    >>> round(roc_regret([1, 2, 2], [0.1, 0.2, 0.6]), 6)
    0.37037
    """
    curves = _ranked_and_best(scores, means, weights)
    if curves is None:
        return 0.0
    (fpr, tpr), (best_fpr, best_tpr) = curves
    # A cell of rate 1 is a vertical segment. On the left edge only its top counts;
    # elsewhere its foot is the limit from the left, where the gap is widest.
    start = np.searchsorted(fpr, 0, side="right") - 1
    best_start = np.searchsorted(best_fpr, 0, side="right") - 1
    fpr, tpr = fpr[start:], tpr[start:]
    best_fpr, best_tpr = best_fpr[best_start:], best_tpr[best_start:]
    at_own_corners = np.interp(fpr, best_fpr, best_tpr) - tpr
    at_best_corners = best_tpr - np.interp(best_fpr, fpr, tpr)
    return float(max(at_own_corners.max(), at_best_corners.max(), 0.0))


def auc_regret(
    scores: ArrayLike, means: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """Return the AUC of the best order minus the AUC of the ranking.

    Parameters
    ----------
    scores : array-like of shape (n_cells,)
        Higher ranks first. Ties count half.
    means : array-like of shape (n_cells,)
        The true event rate of each cell.
    weights : array-like of shape (n_cells,), optional
        The mass of each cell, on any scale. Equal by default.

    Returns
    -------
    float
        Between 0 and 1. It is 0 when only one class exists.

    Examples
    --------
    >>> from skactiverank.metrics import auc_regret
    >>> round(auc_regret([2, 1], [0.2, 0.6]), 6)
    0.416667
    """
    curves = _ranked_and_best(scores, means, weights)
    if curves is None:
        return 0.0
    return max(float(area(*curves[1]) - area(*curves[0])), 0.0)


def _ranked_and_best(
    scores: Any, means: Any, weights: Any
) -> tuple[_Curve, _Curve] | None:
    rates, masses = check_cells(means, weights)
    ranking = _check_vector("scores", scores, rates.size)
    if masses @ rates == 0 or masses @ (1 - rates) == 0:
        return None
    return roc_corners(ranking, rates, masses), roc_corners(rates, rates, masses)
