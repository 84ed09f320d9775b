"""Bayesian logistic regression that learns how much each column matters.

A coefficient's prior variance is the product of one factor for its kind of
basis function and one for its column. Both are set by MacKay's fixed-point
update of the Laplace evidence, held back by a few pseudo-observations.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import get_blas_funcs
from scipy.linalg.lapack import dtrtri
from scipy.special import expit, log_expit, logit, logsumexp

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import downhill
from skactiverank._models._blend._codes import Kind

# The log-odds that a useful score adds per standard deviation, and the doubt about it.
USEFUL_SLOPE, USEFUL_VARIANCE = 1.0, 0.25
# The chance that a score is useful, before any label.
_FAITH = 0.8
_SLOPES = np.linspace(0.5, 2.5, 9)
_LEVEL_STEPS = 30

_FIXED_VARIANCES = {Kind.INTERCEPT: 25.0, Kind.PRIOR: USEFUL_VARIANCE}
# The variance of the log-odds that each kind is expected to explain in all.
_SHARED_VARIANCES = {
    Kind.RANK: 0.5,
    Kind.VALUE: 0.4,
    Kind.STEP: 1.2,
    Kind.LEVEL: 1.5,
    Kind.CONTRAST_RANK: 0.1,
    Kind.CONTRAST_STEP: 0.5,
}
_OTHER_VARIANCES = {Kind.GAP: 0.5, Kind.KERNEL: 1.0}
_KIND_PSEUDO_COUNT = 1.0
_COLUMN_PSEUDO_COUNT = 2.5
_MAX_FINAL_STEPS = 8
_JITTER = 1e-10
_LARGE_BASIS = 100_000


def trust_in(scores: Floats, y: Ints) -> float:
    """Return the chance that a score is useful, rather than idle or backward.

    `scores` are the labelled rows' normal scores within the pool.
    """
    values, where = np.unique(scores, return_inverse=True)
    events, rows = np.bincount(where, y).astype(float), np.bincount(where)
    fits = _best_log_likelihoods(np.append(0, _SLOPES), values, events, rows)
    belief = -((_SLOPES - USEFUL_SLOPE) ** 2) / (2 * USEFUL_VARIANCE)
    useful = logsumexp(fits[1:] + belief) - logsumexp(belief)
    return float(expit(logit(_FAITH) + useful - fits[0]))


def _best_log_likelihoods(
    slopes: Floats, values: Floats, events: Floats, rows: Ints
) -> Floats:
    """Return each slope's log-likelihood at its best intercept, found by bisection."""
    tilts = slopes[:, None] * values
    levels, reach = np.zeros((len(slopes), 1)), 16.0
    for _ in range(_LEVEL_STEPS):
        levels += reach * np.sign(events.sum() - expit(levels + tilts) @ rows)[:, None]
        reach /= 2
    return log_expit(levels + tilts) @ events + log_expit(-levels - tilts) @ (
        rows - events
    )


def thin(y: Ints, limit: int, rng: np.random.Generator) -> tuple[Ints, float]:
    """Keep at most `limit` rows, dropping the commoner class first.

    Returns
    -------
    rows : ndarray
        Rising positions.
    shift : float
        How much higher the log-odds of an event are among these rows.
    """
    if len(y) <= limit:
        return np.arange(len(y)), 0.0
    others, events = np.flatnonzero(y == 0), np.flatnonzero(y == 1)
    n_events = min(len(events), max(limit // 2, limit - len(others)))
    n_others = limit - n_events
    rows = np.r_[rng.permutation(events)[:n_events], rng.permutation(others)[:n_others]]
    shift = np.log(n_events / len(events)) - np.log(n_others / len(others))
    return np.sort(rows), float(shift)


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """The result of `fit_logistic`.

    Attributes
    ----------
    coef, variances : ndarray of shape (m,)
        The posterior mode and the learned prior variances.
    held_out : ndarray of shape (n,)
        Each row's log-odds had it been left out, to one Newton step.
    """

    coef: Floats
    variances: Floats
    held_out: Floats


class Curvature:
    """The inverse of I + AᵀA, factored on the shorter side of A.

    Products with A are in its own precision, and the factor is always in double.
    """

    def __init__(self, A: Floats) -> None:
        self._A = A
        self._wide = A.shape[0] < A.shape[1]
        gram = (A @ A.T if self._wide else A.T @ A).astype(float)
        gram[np.diag_indices_from(gram)] += 1
        lower = cholesky(gram, lower=True, check_finite=False)
        self._root = dtrtri(lower, lower=1)[0]

    def solve(self, vector: Floats) -> Floats:
        """Return the inverse times a vector."""
        if self._wide:
            along = (self._root @ (self._A @ vector.astype(self._A.dtype))) @ self._root
            return vector - along.astype(self._A.dtype) @ self._A
        return (self._root @ vector) @ self._root

    def determined(self) -> Floats:
        """Return 1 minus the diagonal: how far the data fix each coefficient."""
        if self._wide:
            return _squared_lengths(self._root, self._A)
        return np.maximum(1 - np.square(self._root).sum(axis=0), 0)

    def leverages(self) -> Floats:
        """Return the diagonal of A (I + AᵀA)⁻¹ Aᵀ."""
        if self._wide:
            return np.maximum(1 - np.square(self._root).sum(axis=0), 0)
        return _squared_lengths(self._root, self._A.T)


def _squared_lengths(lower: Floats, matrix: Floats) -> Floats:
    """Return the squared length of each column of a triangular matrix's product."""
    product = get_blas_funcs("trmm", [matrix])(1.0, lower, matrix, lower=1)
    return np.asarray(np.einsum("ij,ij->j", product, product), float)


def fit_logistic(
    basis: Floats,
    y: Ints,
    kinds: Ints,
    columns: Ints,
    n_updates: int,
    worth: Floats | float = 1.0,
    rate: float | None = None,
) -> LogisticFit:
    """Fit the coefficients and their prior variances.

    Parameters
    ----------
    basis : ndarray of shape (n, m)
    y : ndarray of shape (n,)
        Labels, 0 or 1.
    kinds, columns : ndarray of shape (m,)
        As in `Features`.
    n_updates : int
        How many times to update the prior variances.
    worth : float or ndarray of shape (n,)
        How much of an independent label each one is.
    rate : float, optional
        The event rate to start from. By default, about that of `y`.

    Returns
    -------
    LogisticFit
    """
    prior = _Prior(kinds, columns)
    mean = np.where(kinds == Kind.PRIOR, USEFUL_SLOPE, 0.0)
    rate = (y.sum() + 0.5) / (len(y) + 1) if rate is None else rate
    coef = np.where(kinds == Kind.INTERCEPT, logit(rate), 0)

    # The curvature only steers the steps, so a large one can do with single precision.
    rough = basis.astype(np.float32) if basis.size > _LARGE_BASIS else basis

    def loss(trial: Floats) -> float:
        fitted = basis @ trial
        penalty = np.sum((trial - mean) ** 2 / variances) / 2
        return float(np.sum(worth * (np.logaddexp(0, fitted) - y * fitted)) + penalty)

    for iteration in range(1 + n_updates + _MAX_FINAL_STEPS):
        variances = prior.variances()
        scale = np.sqrt(variances)
        p = expit(basis @ coef)
        weights = np.maximum(p * (1 - p), 1e-9)
        scaled = rough * scale.astype(rough.dtype)
        scaled *= np.sqrt(worth * weights).astype(rough.dtype)[:, None]
        curvature = Curvature(scaled)
        gradient = (worth * (y - p)) @ basis - (coef - mean) / variances
        step = scale * curvature.solve(scale * gradient)
        coef = downhill(loss, coef, step)[0]
        if 1 <= iteration <= n_updates:
            prior.update(coef, curvature.determined())
        elif iteration > n_updates and gradient @ step < 0.2:
            break

    fitted = basis @ coef
    leverages = np.minimum(curvature.leverages(), 0.95)
    shift = leverages / (1 - leverages) * (y - expit(fitted)) / weights
    return LogisticFit(coef, variances, fitted - shift)


def posterior_coordinates(
    basis: Floats, labelled: Floats, weights: Floats, variances: Floats
) -> Floats:
    """Return G such that G Gᵀ is the posterior covariance of `basis @ coef`.

    `labelled` is the basis of the labelled rows and `weights` their p(1 − p).
    """
    A = labelled * np.sqrt(weights)[:, None]
    if len(A) + len(basis) < variances.size:
        return _narrow_coordinates(basis * np.sqrt(variances), A * np.sqrt(variances))
    precision = A.T @ A + np.diag(1 / variances)
    lower = cholesky(precision, lower=True, check_finite=False)
    return solve_triangular(lower, basis.T, lower=True, check_finite=False).T


def _narrow_coordinates(B: Floats, A: Floats) -> Floats:
    """Return a square G with G Gᵀ = B (I + AᵀA)⁻¹ Bᵀ, for more columns than rows.

    That is what is left of B Bᵀ once the rows of A are known.
    """
    both = np.vstack([A, B])
    joint = both @ both.T
    # Equal rows of B would leave it singular.
    noise = np.r_[np.ones(len(A)), np.full(len(B), _JITTER * joint.diagonal().max())]
    joint[np.diag_indices_from(joint)] += noise
    return np.asarray(
        cholesky(joint, lower=True, check_finite=False)[len(A) :, len(A) :]
    )


class _Prior:
    """The factors of the prior variances, by kind and by column."""

    def __init__(self, kinds: Ints, columns: Ints) -> None:
        self._kinds = kinds
        self._learned = ~np.isin(kinds, list(_FIXED_VARIANCES))
        self._own = self._learned & (columns >= 0)
        self._columns = columns[self._own]
        contrast = np.isin(kinds, [Kind.CONTRAST_RANK, Kind.CONTRAST_STEP])
        width = max(len(np.unique(columns[self._own & ~contrast])), 1)
        shared = {kind: total / width for kind, total in _SHARED_VARIANCES.items()}
        start = _FIXED_VARIANCES | _OTHER_VARIANCES | shared
        self._start = np.array([start[kind] for kind in Kind])[kinds]
        self._by_kind = np.ones(len(kinds))
        self._by_column = np.ones(len(kinds))

    def variances(self) -> Floats:
        return self._start * self._by_kind * self._by_column

    def update(self, coef: Floats, determined: Floats) -> None:
        size = coef**2 / self._start
        learned, own = self._learned, self._own
        self._by_kind[learned] = pooled_ratio(
            self._kinds[learned],
            (size / self._by_column)[learned],
            determined[learned],
            _KIND_PSEUDO_COUNT,
        )
        self._by_column[own] = pooled_ratio(
            self._columns,
            (size / self._by_kind)[own],
            determined[own],
            _COLUMN_PSEUDO_COUNT,
        )


def pooled_ratio(
    groups: Ints, size: Floats, determined: Floats, pseudo_count: float
) -> Floats:
    """Return each member's group-wide ratio of size to degrees of freedom."""
    total = np.bincount(groups, size) + pseudo_count
    return (total / (np.bincount(groups, determined) + pseudo_count))[groups]
