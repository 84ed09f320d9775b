"""The measures of difficulty in *Active Bipartite Ranking*, sections 2 and 3."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from skactiverank._base._arguments import check_fraction, check_positive
from skactiverank._base._arrays import Floats
from skactiverank._base._numerics import kl
from skactiverank.metrics._regret import check_cells


@dataclass(frozen=True, eq=False)
class Complexity:
    """How hard each cell is to place, and the sums in the paper's bounds.

    The theorems multiply these sums by constants that the paper does not give, so
    they compare problems and are not counts of labels.

    Attributes
    ----------
    gaps : ndarray of shape (n_cells,)
        Δ, as from `gaps`.
    h1 : ndarray of shape (n_cells,)
        H⁽¹⁾: one over the smaller divergence from μ_i to μ_i ± Δ_i.
    h2 : ndarray of shape (n_cells,)
        H⁽²⁾: the same for a step of Δ_i / 8, at the hardest of all the rates.
    chernoff : ndarray of shape (n_cells,)
        The Chernoff information between each rate and the nearest other.
    lower_sum : float
        Σ H⁽¹⁾, in the lower bound for any policy (Theorem 3.3).
    upper_sum : float
        Σ H⁽²⁾ ln(H⁽²⁾ K / δ), in the upper bound for active-rank (Theorem 3.2).
    passive_sum : float
        The largest H⁽¹⁾ over mass, which is K max H⁽¹⁾ for equal masses (section 2.3).
    exact_sum : float
        Σ ln(1 / δ) / `chernoff`, the order of the cost of ranking with no error.

    Examples
    --------
    >>> from skactiverank.metrics import complexity
    >>> result = complexity([0.1, 0.2, 0.25, 0.6], epsilon=0.1)
    >>> result.lower_sum < result.passive_sum < result.upper_sum
    True
    """

    gaps: Floats
    h1: Floats
    h2: Floats
    chernoff: Floats
    lower_sum: float
    upper_sum: float
    passive_sum: float
    exact_sum: float


def mass_nearby(rates: Floats, weights: Floats, reach: Floats | float) -> Floats:
    """Return the mass of the other cells within `reach` of each rate."""
    order = np.argsort(rates)
    below = np.r_[0, np.cumsum(weights[order])]
    first = np.searchsorted(rates[order], rates - reach, side="left")
    last = np.searchsorted(rates[order], rates + reach, side="right")
    return np.asarray(below[last] - below[first] - weights)


def gaps(
    means: ArrayLike, epsilon: float = 0.05, weights: ArrayLike | None = None
) -> Floats:
    """Return Δ, how closely each rate must be known for a regret of epsilon.

    Δ_i is the supremum of the x for which x times the mass of the other cells within
    x of μ_i is below ε p (1 - μ_i), and at most 1 - μ_i.

    Parameters
    ----------
    means : array-like of shape (n_cells,)
        The event rates.
    epsilon : float, default=0.05
        The regret allowed.
    weights : array-like of shape (n_cells,), optional
        The masses. Equal by default, as in the paper.

    Returns
    -------
    ndarray of shape (n_cells,)

    Examples
    --------
    >>> from skactiverank.metrics import gaps
    >>> gaps([0.1, 0.2, 0.25, 0.6], epsilon=0.1).round(5).tolist()
    [0.1035, 0.092, 0.08625, 0.35]
    """
    rates, masses = check_cells(means, weights)
    allowed = check_positive("epsilon", epsilon) * (masses @ rates) * (1 - rates)
    low, high = np.zeros(rates.size), 1 - rates
    for _ in range(60):
        x = (low + high) / 2
        fits = x * mass_nearby(rates, masses, x) < allowed
        low, high = np.where(fits, x, low), np.where(fits, high, x)
    return np.where(allowed > 0, high, 0.0)


def complexity(
    means: ArrayLike,
    epsilon: float = 0.05,
    weights: ArrayLike | None = None,
    *,
    delta: float = 0.01,
) -> Complexity:
    """Return the paper's measures of how many labels a ranking problem takes.

    Parameters
    ----------
    means : array-like of shape (n_cells,)
        The event rates. A rate of 1 has no gap, and so infinite complexity.
    epsilon : float, default=0.05
        The regret allowed.
    weights : array-like of shape (n_cells,), optional
        The masses. Equal by default, as in the paper.
    delta : float, default=0.01
        The chance of being wrong.

    Returns
    -------
    Complexity

    Examples
    --------
    >>> from skactiverank.metrics import complexity
    >>> complexity([0.1, 0.2, 0.25, 0.6], epsilon=0.1).h1.round(2).tolist()
    [25.71, 45.36, 57.05, 3.65]
    """
    rates, masses = check_cells(means, weights)
    check_fraction("delta", delta)
    steps, levels = gaps(rates, epsilon, masses), np.unique(rates)
    order = np.argsort(rates)
    between = chernoff_information(rates[order][:-1], rates[order][1:])
    chernoff = np.empty(rates.size)
    chernoff[order] = np.minimum(np.r_[np.inf, between], np.r_[between, np.inf])
    with np.errstate(divide="ignore"):
        h1 = 1 / _easier_side(rates, steps)
        h2 = 1 / np.array([_easier_side(levels, step / 8).min() for step in steps])
        exact_sum = float((-np.log(delta) / chernoff).sum())
    upper_sum = float(h2 @ np.log(np.maximum(h2 * rates.size / delta, 1)))
    passive_sum = float((h1[masses > 0] / masses[masses > 0]).max())
    return Complexity(
        steps, h1, h2, chernoff, float(h1.sum()), upper_sum, passive_sum, exact_sum
    )


def chernoff_information(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return kl(x, a) at the x that is equally far from the rates a and b.

    Parameters
    ----------
    a, b : float or array-like
        Event rates.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> from skactiverank.metrics import chernoff_information
    >>> round(float(chernoff_information(0.2, 0.8)), 6)  # kl(0.5, 0.2)
    0.223144
    """
    low, high = np.minimum(a, b), np.maximum(a, b)
    if not ((low >= 0) & (high <= 1)).all():
        raise ValueError("a and b are event rates and must lie in [0, 1].")
    with np.errstate(divide="ignore", invalid="ignore"):
        x = (np.log1p(-low) - np.log1p(-high)) / (logit(high) - logit(low))
        # At a rate of 0 or 1, the limit is the chance that the other rate mimics it.
        return np.select(
            [low == high, low == 0, high == 1],
            [0.0, -np.log1p(-high), -np.log(low)],
            kl(x, low),
        )


def _easier_side(rates: Floats, steps: Floats | float) -> Floats:
    """Return the smaller divergence to a step up or down: the easier to mistake."""
    return np.minimum(kl(rates, rates + steps), kl(rates, rates - steps))
