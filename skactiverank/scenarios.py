"""Event rates of equal-mass cells, for `simulate`."""

import numpy as np

from skactiverank._base._arrays import Floats

__all__ = ["credit", "needle", "paper"]


def paper(number: int) -> Floats:
    """Return the cell rates of a scenario of *Active Bipartite Ranking*.

    Two need a reading. Scenario 1 gives four levels for 16 cells and no widths, so
    each level gets four cells. Scenario 3 as printed exceeds 1, so its 64 rates are
    drawn, with seed 0, from (i / 100)⁴ for i = 0, ..., 99.

    Parameters
    ----------
    number : {1, 2, 3, 4}
        The scenario.

    Returns
    -------
    ndarray of shape (16,) or (64,)

    Examples
    --------
    >>> from skactiverank import scenarios
    >>> scenarios.paper(1)[::4].tolist()
    [0.0, 0.28, 0.3, 0.38]
    """
    if number == 1:
        return np.repeat([0.0, 0.28, 0.3, 0.38], 4)
    if number == 2:
        return 0.8 * (np.arange(64) / 64) ** 4 + 0.1
    if number == 3:
        return np.random.default_rng(0).choice((np.arange(100) / 100) ** 4, 64)
    if number == 4:
        means = 0.8 * np.arange(16) / 16 + 0.1
        means[6:8] += 0.2, -0.2
        return means
    raise ValueError(f"The paper has scenarios 1, 2, 3 and 4; got {number!r}.")


def credit() -> Floats:
    """Return 20 grades whose default rates grow geometrically from 0.3% to 50%.

    Returns
    -------
    ndarray of shape (20,)

    Examples
    --------
    >>> from skactiverank import scenarios
    >>> scenarios.credit()[[0, -1]].tolist()
    [0.003, 0.5]
    """
    return np.geomspace(0.003, 0.5, 20)


def needle() -> Floats:
    """Return 16 cells with rates from 20% to 80% among 240 cells at 0.2%.

    Returns
    -------
    ndarray of shape (256,)

    Examples
    --------
    >>> from skactiverank import scenarios
    >>> int((scenarios.needle() > 0.1).sum())
    16
    """
    return np.concatenate([np.linspace(0.2, 0.8, 16), np.full(240, 0.002)])
