"""From labelled rows to a card."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, logit

from skactiverank._arrays import Floats, Ints
from skactiverank._scorecard._card import Card
from skactiverank._scorecard._layout import Layout
from skactiverank._scorecard._merging import merged
from skactiverank._scorer._curves import Kind
from skactiverank._scorer._logistic import fit_logistic
from skactiverank._scorer._threads import one_blas_thread


@one_blas_thread()
def fit_card(layout: Layout, slots: Ints, y: Ints) -> Card:
    """Fit a card to rows given by `layout.slots`, and their labels, 1 for the event."""
    shapes = layout.shapes
    if not shapes:
        return Card(float(logit(y.mean())), ())
    basis = np.hstack(
        [
            np.ones((y.size, 1)),
            *(s.curves[at] for s, at in zip(shapes, slots.T, strict=True)),
        ]
    )
    kinds = np.concatenate([[Kind.INTERCEPT], *(s.kinds for s in shapes)])
    columns = np.r_[
        -1, np.repeat(np.arange(len(shapes)), [s.kinds.size for s in shapes])
    ]
    fit = fit_logistic(basis, y, kinds, columns, 6)
    coef = fit.coef
    rises = block_diag(np.empty((0, 1)), *(s.rises for s in shapes))
    for _ in range(4 if len(rises) else 0):
        coef = _step(basis, y, coef, fit.variances, rises)
    parts = []
    for j, (part, shape) in enumerate(zip(layout.characteristics, shapes, strict=True)):
        effect = shape.curves @ coef[columns == j]
        part = merged(
            replace(part, log_odds=effect), shape.n_ordered, part.shares + 1e-6, 2e-4
        )
        if np.ptp(part.log_odds) > 1e-3:
            parts.append(part)
    return Card(float(coef[0]), tuple(parts))


def _step(
    basis: Floats, y: Ints, coef: Floats, variances: Floats, rises: Floats
) -> Floats:
    p = expit(basis @ coef)
    lower = cholesky(
        (basis.T * (p * (1 - p))) @ basis + np.diag(1 / variances), lower=True
    )
    free = lower.T @ coef + solve_triangular(
        lower, (y - p) @ basis - coef / variances, lower=True
    )
    pushes = solve_triangular(lower, rises.T, lower=True)
    return solve_triangular(lower.T, free + pushes @ nnls(pushes, -free)[0])
