"""Proven bounds on the regret, from intervals for the cells' rates.

Cells arrive from best to worst and all have mass. `starts` marks where each block of
tied cells begins. docs/methods/guarantees.md proves each formula.

The box lets every cell sit at its worst end together. The joint region allows one
total of evidence for all cells, and a Lagrange multiplier turns that total back into
narrower intervals plus a constant.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skactiverank._base._arrays import Floats, Ints
from skactiverank._certificate._confidence import local_evidence_floor

# The bounds divide by 1 - t. At this t, a numerator that does not vanish at 1 gives
# a vacuous bound, and one that does gives its limit.
_TOP = 1 - 2.0**-44
_MAX_THRESHOLDS = 160


class Overhang(NamedTuple):
    """How far intervals reach across each threshold, by (threshold, block)."""

    others: Floats
    """G_k(t): the overhang of the cells above and below block k."""
    own: Floats
    """The block's own overhang, on its worse side."""


def _thresholds(*values: Floats) -> Floats:
    """Return a grid from 0 to `_TOP` through all the values, or a spread of them."""
    grid = np.unique(np.minimum(np.concatenate([[0.0, _TOP], *values]), _TOP))
    if grid.size <= _MAX_THRESHOLDS:
        return grid
    # Half follow the crowd of cells, and half make sure that lone cells are near one.
    by_rank = np.linspace(0, grid.size - 1, 3 * _MAX_THRESHOLDS // 4).astype(int)
    evenly = np.sin(np.linspace(0, np.pi / 2, _MAX_THRESHOLDS // 4)) ** 2
    by_value = np.searchsorted(grid, np.minimum(evenly, _TOP))
    return grid[np.union1d(by_rank, by_value)]


def overhang(
    lower: Floats, upper: Floats, weights: Floats, starts: Ints, t: Floats
) -> Overhang:
    """Sum the intervals' reach across each threshold, for a cut in each block."""
    if_above = _by_block(t - lower[:, None], weights, starts)
    if_below = _by_block(upper[:, None] - t, weights, starts)
    # Summed from each end, never by subtraction, so that an exact 0 stays 0.
    others = np.zeros_like(if_above)
    np.cumsum(if_above[:-1], axis=0, out=others[1:])
    others[:-1] += np.cumsum(if_below[:0:-1], axis=0)[::-1]
    return Overhang(others.T, np.maximum(if_above, if_below, out=if_above).T)


def _chord(table: Floats, t: Floats, x: Floats, columns: Ints) -> Floats:
    """Interpolate the columns of `table` at x; above the truth if they are convex."""
    left = np.clip(np.searchsorted(t, x, side="right") - 1, 0, t.size - 2)
    share = (x - t[left]) / (t[left + 1] - t[left])
    return (1 - share) * table[left, columns] + share * table[left + 1, columns]


def _lone_blocks(starts: Ints, n_cells: int) -> Ints:
    """Return the blocks that hold one cell."""
    return np.flatnonzero(np.diff(starts, append=n_cells) == 1)


def cut_bounds(lower: Floats, upper: Floats, weights: Floats, starts: Ints) -> Floats:
    """Bound the ROC gap along each block's segment: min(A_k, B_k), not capped at 1."""
    least_rate = weights @ lower
    if least_rate == 0:
        return np.full(starts.size, np.inf)
    t = _thresholds(lower, upper, (lower + upper) / 2)
    others, own = overhang(lower, upper, weights, starts, t)
    bounds = ((others + own) / (1 - t[:, None])).min(axis=0)
    lone = _lone_blocks(starts, weights.size)
    ends = np.minimum(np.stack([lower, upper])[:, starts[lone]], _TOP)
    at_own_rate = (_chord(others, t, ends, lone) / (1 - ends)).max(axis=0)
    bounds[lone] = np.minimum(bounds[lone], at_own_rate)
    return np.asarray(bounds / least_rate)


def auc_bound(
    lower: Floats, upper: Floats, weights: Floats, starts: Ints, cuts: Floats
) -> float:
    """Bound the AUC regret, given bounds `cuts` on the ROC gap along each block."""
    least, most = weights @ lower, weights @ upper
    spread = min(least * (1 - least), most * (1 - most))
    if spread <= 0:
        return float(cuts.max())
    t = np.append(_thresholds(upper), 1.0)
    reach = _by_block(t - lower[:, None], weights, starts).T
    block = np.repeat(np.arange(starts.size), np.diff(starts, append=weights.size))
    ahead = _chord(np.cumsum(reach, axis=1) - reach / 2, t, upper, block)
    # Half of the cell's own block counts as ahead of it, but not the cell itself.
    pairs = weights @ (ahead - weights * (upper - lower) / 2) / spread
    gap_area = _largest_area(lower, upper, weights, np.minimum(cuts, 1)[block])
    return max(min(float(pairs), gap_area), 0.0)


def _largest_area(lower: Floats, upper: Floats, weights: Floats, gaps: Floats) -> float:
    """Average the gaps over the segments, whose widths go as w (1 - μ).

    The average is largest when the segments above some gap are as wide as they can
    be, and the rest as narrow.
    """
    order = np.argsort(-gaps)
    narrow, extra = weights * (1 - upper), (weights * (upper - lower))[order]
    area = narrow @ gaps + np.cumsum(extra * gaps[order])
    return float((area / (narrow.sum() + np.cumsum(extra))).max())


def _by_block(reach: Floats, weights: Floats, starts: Ints) -> Floats:
    """Add up the weighted, positive parts of each block's rows of `reach`."""
    cells = np.arange(weights.size)
    blocks = sparse.csr_array((weights, cells, np.append(starts, cells.size)))
    return np.asarray(blocks @ np.maximum(reach, 0, out=reach))


# One martingale per strength, each with a share of delta that is fixed beforehand.
# The middle ones serve cells of 25 to 25,000 labels, and so get the most.
STRENGTHS = 4.0 ** np.arange(12)
SHARES = np.array([4, 12, 20, 20, 16, 10, 6, 4, 3, 2, 2, 1]) / 100
_BEST_LABELS_PER_STRENGTH = 6
_N_MULTIPLIERS = 12


def joint_cut_bounds(
    lower: Floats,
    upper: Floats,
    weights: Floats,
    starts: Ints,
    n_events: Floats,
    n_labels: Floats,
    delta: float,
    guess: float,
) -> Floats:
    """Bound the ROC gap along each block, for rates in both the box and the region.

    The region misses the true rates with probability at most `delta`. The bounds
    hold whatever `guess` is, and are tightest when it is near the largest of them.
    """
    relative = np.sqrt(weights * weights.size)
    middle = (lower + upper) / 2
    t = _thresholds(lower, upper, middle, (lower + middle) / 2, (middle + upper) / 2)
    least, most = weights @ lower, weights @ upper
    tilt = guess * (1 - weights @ middle)
    lone = _lone_blocks(starts, weights.size)
    cells = starts[lone]

    def gap(excess: Floats, threshold: Floats) -> Floats:
        """Turn a bound on `overhang - tilt * p` into one on the gap."""
        return (tilt + np.maximum(excess / least, excess / most)) / (1 - threshold)

    bounds = np.full(starts.size, np.inf)
    for level in _useful_levels(n_labels / relative):
        strength = STRENGTHS[level] * relative
        x, y = local_evidence_floor(lower, upper, n_events, n_labels, strength)
        allowance = -np.log(delta * SHARES[level])
        own_rate = np.minimum(x[:, cells], _TOP)
        for multiplier in _multipliers(weights * (upper - lower)):
            # Per unit of mass, at each corner: what a rate earns when in its place.
            price = multiplier * weights
            in_place = -tilt * x - y / price
            best = in_place.max(axis=0)
            narrow_lower = np.clip(best - (in_place - x).max(axis=0), lower, upper)
            narrow_upper = np.clip((in_place + x).max(axis=0) - best, lower, upper)
            slack = allowance / multiplier + weights @ best
            others, own = overhang(narrow_lower, narrow_upper, weights, starts, t)
            fixed = gap(others + own + slack, t[:, None]).min(axis=0)
            forgone = (weights * (in_place - best))[:, cells]
            excess = _chord(others, t, own_rate, lone) + forgone + slack
            fixed[lone] = np.minimum(fixed[lone], gap(excess, own_rate).max(axis=0))
            bounds = np.minimum(bounds, fixed)
    return np.maximum(bounds, 0.0)


def _useful_levels(n_labels: Floats) -> Ints:
    """Pick the strengths that suit the typical cell and the typical label.

    All the regions hold at once, so the choice may depend on the data.
    """
    typical = np.array([np.median(n_labels), n_labels @ n_labels / n_labels.sum()])
    wanted = np.log(np.maximum(typical, 1) / _BEST_LABELS_PER_STRENGTH)
    return np.unique(np.abs(np.log(STRENGTHS)[:, None] - wanted).argmin(axis=0))


def _multipliers(stakes: Floats) -> Floats:
    """Span the prices at which cells move from hardly at all to their far ends."""
    return np.geomspace(3 / stakes.max(), 60 / np.median(stakes), _N_MULTIPLIERS)
