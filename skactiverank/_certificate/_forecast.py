"""What further labels would do to the bound, if the rates are as they now seem."""

from dataclasses import replace

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._certificate._blame import blame_for_bound
from skactiverank._certificate._evidence import Evidence, Goal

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
            shares, growth = (
                blame_for_bound(later, focus=3),
                np.clip(ratio - 1, 0.15, 0.6),
            )
        later = _after(later, rates, growth * total * shares)
    return None


def draws_to_certify(n_rows: Ints, rates: Floats, goal: Goal) -> int | None:
    """Guess how many draws would certify cells of these sizes and rates, from none."""
    weights = n_rows / n_rows.sum()
    start = np.ceil(_FIRST_DRAWS * weights).astype(np.int64)
    events = np.rint(start * rates).astype(np.int64)
    more = (
        labels_to_certify(Evidence(weights, start, events, goal))
        if rates.size > 1
        else None
    )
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
