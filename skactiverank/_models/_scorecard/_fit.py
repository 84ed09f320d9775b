"""From labelled rows to a card: smooth effects on fine bins, which are then merged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import brentq, nnls
from scipy.special import expit, logit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import descend, one_blas_thread
from skactiverank._models._blend._codes import Kind
from skactiverank._models._blend._logistic import fit_logistic, thin
from skactiverank._models._scorecard._card import UNSEEN, Card
from skactiverank._models._scorecard._layout import Layout, Shapes

# The evidence sets the shrinkage from this many rows. The weights come from all.
_EVIDENCE_ROWS = 10_000
_N_UPDATES = 4
_BLOCK_ROWS = 5000
# A step that gains less log-likelihood than this is the last.
_SETTLED = 0.01

# To stay, a bin must explain this much variance of the log-odds, plus this part of its
# column's. So strong columns get about eight bins, and weak ones two or three.
_LEAST_VARIANCE, _LEAST_PART = 3e-4, 3e-3
_EMPTY_SLOT = 1e-9


@dataclass(frozen=True, eq=False)
class Design:
    """Labelled rows, by their slots. The first weight is the intercept."""

    shapes: Sequence[Shapes]
    slots: Ints
    y: Ints

    @cached_property
    def columns(self) -> Ints:
        """The column of each weight, and -1 for the intercept."""
        sizes = [1, *(shape.kinds.size for shape in self.shapes)]
        return np.repeat(np.arange(-1, len(self.shapes)), sizes)

    def effects(self, weights: Floats) -> list[Floats]:
        """Return what each slot of each column adds."""
        return [
            s.curves @ weights[self.columns == j] for j, s in enumerate(self.shapes)
        ]

    def total(self, effects: Sequence[Floats]) -> Floats:
        """Return the sum of each row's effects."""
        total = np.zeros(self.y.size)
        for effect, slots in zip(effects, self.slots.T, strict=True):
            total += effect[slots]
        return total

    def basis(self, rows: Ints | slice) -> Floats:
        """Return a constant and every curve, at some rows."""
        slots = self.slots[rows]
        curves = (s.curves[at] for s, at in zip(self.shapes, slots.T, strict=True))
        return np.hstack([np.ones((len(slots), 1)), *curves])


def fit_weights(design: Design) -> Floats:
    """Return the most probable weights among those that keep the constraints."""
    rows, shift = thin(design.y, _EVIDENCE_ROWS, np.random.default_rng(0))
    kinds = np.concatenate([[Kind.INTERCEPT], *(s.kinds for s in design.shapes)])
    free = fit_logistic(
        design.basis(rows), design.y[rows], kinds, design.columns, _N_UPDATES
    )
    rises = block_diag(np.empty((0, 1)), *(shape.rises for shape in design.shapes))
    if rows.size == design.y.size and (rises @ free.coef >= 0).all():
        return free.coef
    is_intercept = design.columns < 0
    return _Posterior(design, free.variances, rises).mode(
        near=free.coef - shift * is_intercept,
        flat=logit(design.y.mean()) * is_intercept,
    )


@dataclass(frozen=True, eq=False)
class _Posterior:
    """The weights' posterior, on the cone where `rises @ weights` is not negative."""

    design: Design
    variances: Floats
    rises: Floats

    def mode(self, near: Floats, flat: Floats) -> Floats:
        """Descend from inside the cone. `flat` is in it, and `near` need not be."""
        start = min(self._newton_target(near), flat, key=self._loss)
        return descend(
            self._loss, lambda w: self._newton_target(w) - w, start, _SETTLED
        )

    def _log_odds(self, weights: Floats) -> Floats:
        return np.asarray(weights[0] + self.design.total(self.design.effects(weights)))

    def _loss(self, weights: Floats) -> float:
        z = self._log_odds(weights)
        misfit = np.logaddexp(0, z).sum() - self.design.y @ z
        return float(misfit + weights**2 @ (0.5 / self.variances))

    def _newton_target(self, weights: Floats) -> Floats:
        """Return the lowest point in the cone of the loss's quadratic model."""
        p = expit(self._log_odds(weights))
        curvature, pull = np.diag(1 / self.variances), -weights / self.variances
        for start in range(0, p.size, _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            basis = self.design.basis(rows)
            pull += (self.design.y[rows] - p[rows]) @ basis
            basis *= np.sqrt(p[rows] * (1 - p[rows]))[:, None]
            curvature += basis.T @ basis
        lower = cholesky(curvature, lower=True)
        target = lower.T @ weights + solve_triangular(lower, pull, lower=True)
        if len(self.rises):
            # In these coordinates it is a projection, whose dual has only bounds at 0.
            pushes = solve_triangular(lower, self.rises.T, lower=True)
            target += pushes @ nnls(pushes, -target, maxiter=30 * len(self.rises))[0]
        return np.asarray(solve_triangular(lower.T, target))


def simplified(effect: Floats, shares: Floats, shape: Shapes) -> Floats:
    """Give runs of slots their mean effect, and a column that hardly matters none."""
    merged = _in_runs(effect, shares, shape) if effect[:UNSEEN].size else effect
    return merged if shares @ merged**2 > _LEAST_VARIANCE else np.zeros_like(merged)


def _in_runs(effect: Floats, shares: Floats, shape: Shapes) -> Floats:
    slots: Ints = np.arange(shape.n_ordered)
    if not slots.size:
        slots = np.argsort(effect[:UNSEEN], kind="stable")
    values, weights = effect[slots], shares[slots] + _EMPTY_SLOT
    price = _LEAST_VARIANCE + _LEAST_PART * float(shares @ effect**2)
    starts = cheapest_runs(values, weights, price)
    means = np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
    if shape.sign:  # the fit comes close, and this makes it exact
        means = shape.sign * np.maximum.accumulate(shape.sign * means)
    merged = effect.copy()
    merged[slots] = np.repeat(means, np.diff(starts, append=slots.size))
    return merged


def cheapest_runs(values: Floats, weights: Floats, price: float) -> Ints:
    """Return where runs start, for the least weighted squared error plus a price each."""
    mass, total = (np.r_[0, np.cumsum(terms)] for terms in (weights, weights * values))
    cost, start_of = np.zeros(mass.size), np.zeros(mass.size, dtype=np.intp)
    for end in range(1, mass.size):
        # The sum of squares is the same for every way to cut, and is left out.
        costs = cost[:end] - (total[end] - total[:end]) ** 2 / (mass[end] - mass[:end])
        start_of[end], cost[end] = costs.argmin(), costs.min() + price
    starts = [start_of[-1]]
    while starts[-1]:
        starts.append(start_of[starts[-1]])
    return np.array(starts[::-1])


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
