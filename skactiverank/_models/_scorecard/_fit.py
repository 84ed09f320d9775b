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
from skactiverank._models._scorecard._card import UNSEEN, Card, Characteristic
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
# Beyond this many labels the prior counts for nothing, and rounding would hide it.
_MOST_WORTH = 1e9


@dataclass(frozen=True, eq=False)
class Design:
    """Labelled rows, by their slots. The first weight is the intercept."""

    shapes: Sequence[Shapes]
    slots: Ints
    y: Ints
    worth: Floats
    """How many labels each row stands for."""

    @property
    def rate(self) -> float:
        """The share of events."""
        return float(np.average(self.y, weights=self.worth))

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
    y, worth = design.y[rows], design.worth[rows]
    worth = worth * min(_EVIDENCE_ROWS / worth.sum(), 1)
    rate = (worth @ y + 0.5) / (worth.sum() + 1)
    free = fit_logistic(
        design.basis(rows), y, kinds, design.columns, _N_UPDATES, worth, rate
    )
    rises = block_diag(np.empty((0, 1)), *(shape.rises for shape in design.shapes))
    if np.array_equal(worth, design.worth) and (rises @ free.coef >= 0).all():
        return free.coef
    is_intercept = design.columns < 0
    return _Posterior(design, free.variances, rises).mode(
        near=free.coef - shift * is_intercept,
        flat=logit(design.rate) * is_intercept,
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
        z, worth = self._log_odds(weights), self.design.worth
        misfit = (worth * np.logaddexp(0, z)).sum() - (worth * self.design.y) @ z
        return float(misfit + weights**2 @ (0.5 / self.variances))

    def _newton_target(self, weights: Floats) -> Floats:
        """Return the lowest point in the cone of the loss's quadratic model."""
        p = expit(self._log_odds(weights))
        curvature, pull = np.diag(1 / self.variances), -weights / self.variances
        for start in range(0, p.size, _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            basis, worth = self.design.basis(rows), self.design.worth[rows]
            pull += (worth * (self.design.y[rows] - p[rows])) @ basis
            basis *= np.sqrt(worth * p[rows] * (1 - p[rows]))[:, None]
            curvature += basis.T @ basis
        lower = cholesky(curvature, lower=True)
        target = lower.T @ weights + solve_triangular(lower, pull, lower=True)
        if len(self.rises):
            # In these coordinates it is a projection, whose dual has only bounds at 0.
            pushes = solve_triangular(lower, self.rises.T, lower=True)
            target += pushes @ nnls(pushes, -target, maxiter=30 * len(self.rises))[0]
        return np.asarray(solve_triangular(lower.T, target))


def simplified(effect: Floats, part: Characteristic, sign: int) -> Floats:
    """Give runs of slots their mean effect, and a column that hardly matters none."""
    merged = effect.copy() if part.by_hand else _in_runs(effect, part)
    if sign:  # the fit comes close, and this makes it exact
        ordered = slice(part.n_ordered)
        merged[ordered] = sign * np.maximum.accumulate(sign * merged[ordered])
    matters = part.by_hand or part.shares @ merged**2 > _LEAST_VARIANCE
    return merged if matters else np.zeros_like(merged)


def _in_runs(effect: Floats, part: Characteristic) -> Floats:
    shares, merged = part.shares, effect.copy()
    slots: Ints = np.arange(part.n_ordered)
    if not slots.size:
        slots = np.argsort(effect[: UNSEEN - part.n_special], kind="stable")
    if not slots.size:
        return merged
    values, weights = effect[slots], shares[slots] + _EMPTY_SLOT
    price = _LEAST_VARIANCE + _LEAST_PART * float(shares @ effect**2)
    starts = cheapest_runs(values, weights, price)
    means = np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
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
def fit_card(layout: Layout, slots: Ints, y: Ints, worth: Floats | None = None) -> Card:
    """Fit a card to rows given by `layout.slots`. `y` has both 1, the event, and 0."""
    worth = np.ones(len(y)) if worth is None else worth
    y, scale = np.asarray(y, dtype=np.intp), min(_MOST_WORTH / worth.sum(), 1)
    design = Design(layout.shapes, slots, y, scale * worth)
    smooth = design.effects(fit_weights(design))
    parts = [
        replace(part, log_odds=simplified(effect, part, shape.sign))
        for part, shape, effect in zip(
            layout.characteristics, layout.shapes, smooth, strict=True
        )
    ]
    total, rate = design.total([part.log_odds for part in parts]), design.rate
    reach = np.abs(total).max() + abs(logit(rate)) + 1
    intercept = brentq(
        lambda shift: np.average(expit(shift + total), weights=worth) - rate,
        -reach,
        reach,
    )
    used = [j for j, part in enumerate(parts) if part.by_hand or part.log_odds.any()]
    most = layout.settings.max_columns
    if most is not None and len(used) > most:
        p = expit(intercept + total)
        effects = np.column_stack([smooth[j][slots[:, j]] for j in used])
        kept = [used[j] for j in _most_telling(effects, worth * p * (1 - p), most)]
        short = layout.with_only([layout.characteristics[j] for j in kept])
        return fit_card(short, slots[:, kept], y, worth)
    counted = (_counted(parts[j], slots[:, j], y, worth) for j in used)
    return Card(
        float(intercept),
        tuple(part.without_idle_edges() for part in counted),
        np.array([worth.sum(), worth @ y]),
    )


def _most_telling(effects: Floats, weights: Floats, n_kept: int) -> list[int]:
    """Choose columns in turn, each for what it gives back of the whole card's log-odds.

    What the chosen ones already say is taken out of the rest, so a near copy gains little.
    """
    centred = effects - np.average(effects, axis=0, weights=weights)
    gram = centred.T @ (centred * weights[:, None])
    noise = _EMPTY_SLOT * (gram.diagonal().max() or 1)
    kept: list[int] = []
    for _ in range(n_kept):
        gains = gram.sum(axis=1) / np.sqrt(gram.diagonal().clip(min=noise))
        gains[kept] = -np.inf
        kept.append(best := int(gains.argmax()))
        gram -= np.outer(gram[best], gram[best]) / max(gram[best, best], noise)
    return sorted(kept)


def _counted(
    part: Characteristic, slots: Ints, y: Ints, worth: Floats
) -> Characteristic:
    assert part.counts is not None
    counts = [np.bincount(slots, w, part.n_slots) for w in (None, worth, worth * y)]
    # Labelled rows may come from outside the sample or the pool.
    rows = np.maximum(part.counts[0], counts[0])
    return replace(part, counts=np.array([rows, *counts[1:]]))
