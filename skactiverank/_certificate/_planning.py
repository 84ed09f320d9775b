"""Where further labels would help most, and how many a certificate would take."""

from dataclasses import replace

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._posterior import best_curves, heights
from skactiverank.metrics._regret import running_share

_N_DRAWS = 96
_MAX_DRAWN_RATES = 500_000
_MAX_CUTS = 64
# Keeps a cell that looks settled by bad luck from being forgotten for good.
_FLOOR = 0.04


def blame_for_regret(evidence: Evidence, rng: np.random.Generator) -> Floats:
    """Share the blame for the regret that the posterior expects.

    Each draw of the rates has one costly cut of the ranking. The cells on the wrong
    side of it are blamed by how far their drawn rate is from the expected one.
    """
    weights, means = evidence.weights, evidence.posterior.mean
    n_cells = weights.size
    if n_cells == 1:
        return weights
    order = np.lexsort([rng.random(n_cells), -means])
    n_draws = int(np.clip(_MAX_DRAWN_RATES // n_cells, 8, _N_DRAWS))
    draws, masses = evidence.posterior.sample(n_draws, rng)[:, order], weights[order]
    fpr = running_share(masses * (1 - draws))[:, 1:-1]
    best = best_curves(draws, masses)
    gaps = heights(fpr, best.fpr, best.tpr) - running_share(masses * draws)[:, 1:-1]
    if evidence.goal.target == "auc":
        # Every cut adds to the area, so draw one in proportion to what it adds.
        gaps = gaps * (masses[1:] + masses[:-1]) / rng.exponential(size=gaps.shape)
    cut = gaps.argmax(axis=1)[:, None]
    segment = (best.fpr[:, 1:-1] < np.take_along_axis(fpr, cut, axis=1)).sum(axis=1)
    threshold = np.take_along_axis(best.rates, segment[:, None], axis=1)
    misplaced = np.where(
        np.arange(n_cells) <= cut, draws <= threshold, draws >= threshold
    )
    misplaced &= np.take_along_axis(gaps, cut, axis=1) > 1e-12
    cost = misplaced * np.abs(draws - means[order]) * masses / (1.02 - threshold)
    blame = np.empty(n_cells)
    blame[order] = cost.mean(axis=0)
    return _with_floor(blame, weights)


def blame_for_bound(evidence: Evidence, focus: float = 4.0) -> Floats:
    """Share the blame for the cuts whose bound is still too high.

    A cut blames the cells whose rate could be taken for the rate at that cut. The
    higher `focus` is, the more the worst cuts outweigh the rest.
    """
    weights, means = evidence.weights, evidence.posterior.mean
    bounds = np.minimum(evidence.cut_bounds, 2.0)
    if evidence.goal.target == "auc":
        urgency = weights * (1 - means) * bounds
    else:
        failing = bounds >= min(evidence.goal.epsilon, bounds.max())
        urgency = failing * (bounds / max(bounds.max(), 1e-300)) ** focus
    if urgency.sum() == 0:
        return weights
    cuts = np.flatnonzero(urgency)
    if cuts.size > _MAX_CUTS:
        ranked = cuts[np.argsort(means[cuts])]
        marks = (np.arange(_MAX_CUTS) + 0.5) / _MAX_CUTS * urgency.sum()
        cuts = ranked[np.searchsorted(np.cumsum(urgency[ranked]), marks)]
        urgency = np.ones(weights.size)
    lower, upper = evidence.intervals
    widths = upper - lower
    distance = (means[cuts, None] - means) / np.hypot(widths[cuts, None], widths)
    involved = weights * widths * np.exp(-np.minimum(12 * distance**2, 200))
    return _with_floor(
        urgency[cuts] @ (involved / involved.sum(axis=1)[:, None]), weights, 0.01
    )


def _with_floor(blame: Floats, weights: Floats, floor: float = _FLOOR) -> Floats:
    total = blame.sum()
    return (1 - floor) * blame / total + floor * weights if total > 0 else weights


_MAX_CELLS = 2048
_MAX_LABELS = 1e10
# No proof takes fewer, and rounding the events of so many hardly moves a rate.
_FIRST_DRAWS = 1000


def could_certify(evidence: Evidence, n_more: int) -> bool:
    """Guess whether `n_more` well-placed labels would bring the bound to epsilon."""
    if n_more >= _MAX_LABELS:
        return True
    rates = evidence.posterior.mean
    shares = evidence.weights * np.sqrt(rates / (1.05 - rates) + 0.05)
    later = _after(evidence, rates, n_more * shares / shares.sum())
    # These shares are only a rough plan, and the policy will do better.
    return later.bound_for_stopping <= 1.25 * evidence.goal.epsilon


def labels_to_certify(evidence: Evidence) -> int | None:
    """Guess how many more labels certify the order, to two significant digits."""
    epsilon = evidence.goal.epsilon
    if evidence.regret_bound <= epsilon:
        return 0
    if evidence.one_class or evidence.weights.size > _MAX_CELLS:
        return None
    rates, later = evidence.posterior.mean, evidence
    while (total := later.n_labels.sum()) < _MAX_LABELS:
        ratio = later.bound_for_stopping / epsilon
        if ratio <= 1:
            return int(float(f"{total - evidence.n_labels.sum():.2g}"))
        if ratio > 4:
            shares, growth = later.weights, 1.5
        else:
            shares = blame_for_bound(later, focus=3)
            growth = np.clip(ratio - 1, 0.15, 0.6)
        later = _after(later, rates, growth * total * shares)
    return None


def draws_to_certify(n_rows: Ints, rates: Floats, goal: Goal) -> int | None:
    """Guess how many draws would certify cells of these sizes and rates, from none."""
    weights = n_rows / n_rows.sum()
    start = np.ceil(_FIRST_DRAWS * weights).astype(np.int64)
    events = np.rint(start * rates).astype(np.int64)
    if rates.size <= 1:
        return None
    more = labels_to_certify(Evidence(weights, start, events, goal))
    return None if more is None else int(float(f"{more + _FIRST_DRAWS:.2g}"))


def _after(evidence: Evidence, rates: Floats, n_more: Floats) -> Evidence:
    labels = np.ceil(n_more).astype(np.int64)
    events = np.rint(labels * rates).astype(np.int64)
    return replace(
        evidence,
        n_labels=evidence.n_labels + labels,
        n_events=evidence.n_events + events,
        own_scores=None,
        in_sequence=None,
    )
