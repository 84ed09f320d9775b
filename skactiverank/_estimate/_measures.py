"""Measures of a ranking, from the events and non-events at each level of its score.

`events` and `others` have shape (..., n_levels), from the lowest score.
"""

import numpy as np

from skactiverank._arrays import Floats
from skactiverank.metrics._curves import running_share


def _share_below(amounts: Floats) -> Floats:
    """Return the share below each level, counting half of the level itself."""
    total = np.cumsum(amounts, axis=-1)
    return (total - amounts / 2) / total[..., -1:]


def auc(events: Floats, others: Floats) -> Floats:
    """Return the chance that an event outranks a non-event, with ties as half."""
    return np.sum(events * _share_below(others), axis=-1) / events.sum(axis=-1)


def auc_influence(events: Floats, others: Floats) -> Floats:
    """Return the AUC's change per non-event that becomes an event, at each level.

    With F₀ and F₁ the shares of non-events and of events below the level, that is
    (F₀ − AUC) / Σ events − (1 − F₁ − AUC) / Σ others.
    """
    area = auc(events, others)
    as_event = (_share_below(others) - area) / events.sum()
    return as_event - (1 - _share_below(events) - area) / others.sum()


def average_precision(events: Floats, others: Floats) -> Floats:
    """Return the mean, over events, of the precision at the event's level."""
    found, rows = events[..., ::-1], (events + others)[..., ::-1]
    precision = np.cumsum(found, axis=-1) / np.cumsum(rows, axis=-1)
    return np.sum(found * precision, axis=-1) / events.sum(axis=-1)


def roc(events: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Return the false- and true-positive rates, of shape (..., n_levels + 1)."""
    return running_share(others[..., ::-1]), running_share(events[..., ::-1])
