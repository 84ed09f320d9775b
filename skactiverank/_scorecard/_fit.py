"""From labelled rows to a card: smooth effects on fine bins, which are then merged."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from skactiverank._arrays import Ints
from skactiverank._scorecard._card import Card
from skactiverank._scorecard._layout import Layout
from skactiverank._scorecard._merging import simplified
from skactiverank._scorecard._weights import Design, fit_weights
from skactiverank._scorer._threads import one_blas_thread


@one_blas_thread()
def fit_card(layout: Layout, slots: Ints, y: Ints) -> Card:
    """Fit a card to rows given by `layout.slots`. `y` has both 1, the event, and 0."""
    design = Design(layout.shapes, slots, np.asarray(y, dtype=np.intp))
    smooth = design.effects(fit_weights(design))
    parts = [
        replace(part, log_odds=simplified(effect, part.shares, shape))
        for part, shape, effect in zip(
            layout.characteristics, layout.shapes, smooth, strict=True
        )
    ]
    total, rate = design.total([part.log_odds for part in parts]), design.y.mean()
    reach = np.abs(total).max() + abs(logit(rate)) + 1
    intercept = brentq(lambda shift: expit(shift + total).mean() - rate, -reach, reach)
    used = (part.without_idle_edges() for part in parts if part.log_odds.any())
    return Card(float(intercept), tuple(used))
