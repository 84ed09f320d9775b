"""Choosing the labels that most improve the whole ROC curve.

Swapping two rows costs AUC in proportion to the gap between their event
probabilities. So an error of variance v in a row's log-odds costs about
v p(1 − p) f, where f is the density of the other rows' log-odds around it.
Uncertainty sampling leaves out f, and so studies one threshold only.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._models._blend._features import Features
from skactiverank._models._blend._logistic import (
    LogisticFit,
    fit_logistic,
    posterior_coordinates,
    thin,
)
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._study._choosing._cold_start import (
    cold_start_rows,
    top_rows,
    weighted_rows,
)
from skactiverank._study._ledger import Ledger

_LOG_ODDS_LIMIT = 12.0
_DENSITY_WINDOW = 0.3
# The formula says 1, but it trusts the model to carry what it learns on unusual
# rows over to common ones. On real tables it pays to stay nearer the crowd.
_DENSITY_POWER = 2.0
# The best of a short random list is informative without being freakish.
_SHORTLIST_MIN = 600
_SHORTLIST_PER_PICK, _MOST_PER_PICK = 4, 150
_SHORTLIST_TILT = 0.5
_DESIGNED_SHARE = 0.9
# A Gaussian posterior undervalues the first few events, so while they are under
# `_ENOUGH_EVENTS` of the labels, part of each batch simply goes after them.
_MAX_HUNTED_SHARE = 0.9
_ENOUGH_EVENTS = 0.2
_HUNT_DEPTH = 2.0
_MAX_DESIGNED = 600
_MAX_LABELLED = 3000

# Rows kept for each one to pick, so that the choice among them still matters.
_CHOICE = 3


def least_variance_rows(
    coordinates: Floats, information: Floats, stakes: Floats, n: int
) -> Ints:
    """Pick `n` rows one by one, each the best given those before it.

    Row i's score is `coordinates[i] @ w`, with w standard normal. Observing it
    adds `information[i]` to the precision of that score. The aim is the least
    sum over all rows of `stakes` times the score's variance. A row like one
    already picked has little left to tell, so the batch is diverse.

    Parameters
    ----------
    coordinates : ndarray of shape (n_rows, m)
    information, stakes : ndarray of shape (n_rows,)
    n : int

    Returns
    -------
    ndarray of shape (n,)
        Distinct positions, in the order picked.
    """
    G = np.ascontiguousarray(coordinates)
    M = (G.T * stakes.astype(G.dtype)) @ G
    # With S the covariance of w so far, these are diag(G S Gᵀ), diag(G S M S Gᵀ).
    variance = np.einsum("ij,ij->i", G, G)
    reach = np.einsum("ij,ij->i", G @ M, G)
    # S is the identity minus the outer products of these rows.
    downdates = np.zeros((n, G.shape[1]), G.dtype)
    picked = np.empty(n, dtype=np.intp)
    for k in range(n):
        gain = information * reach / (1 + information * variance)
        gain[picked[:k]] = -np.inf
        best = picked[k] = gain.argmax()
        U = downdates[:k]
        u = G[best] - (U @ G[best]) @ U
        u *= np.sqrt(information[best] / (1 + information[best] * variance[best]))
        Mu = M @ u
        along, across = G @ u, G @ (Mu - (U @ Mu) @ U)
        reach += along * (along * (u @ Mu) - 2 * across)
        variance = np.maximum(variance - along**2, 0)
        downdates[k] = u
    return picked


@one_blas_thread()
def choose_rows(
    features: Features,
    codes_of: Callable[[Ints], Ints],
    candidate_log_odds: Floats,
    labelled: Ints,
    y: Ints,
    n: int,
    rng: np.random.Generator,
    logistic: LogisticFit | None = None,
) -> Ints:
    """Choose the next batch of training rows.

    Most of the batch greedily lowers the AUC that a Bayesian logistic model
    expects to lose. While one class is scarce among the labels, a share goes to
    the most uncertain rows instead, which is where that class is found. The rest,
    and what 600 greedy picks do not cover, is drawn at random in proportion to
    √(p(1 − p)), so that no region is left unvisited.

    Parameters
    ----------
    features : Features
    codes_of : callable
        From positions among the candidates to their codes. The candidates are
        unlabelled rows. They stand for the pool, so most should be random.
    candidate_log_odds : ndarray of shape (n_candidates,)
        From any model. Infinite values are allowed.
    labelled : ndarray of shape (n_labelled, n_coded)
    y : ndarray of shape (n_labelled,)
        1 for an event, else 0. Both must occur.
    n : int
        At most `n_candidates`.
    rng : numpy.random.Generator
    logistic : LogisticFit, optional
        A fit on `features.basis` and most of these labels, if there is one.

    Returns
    -------
    ndarray of shape (n,)
        Distinct positions among the candidates.
    """
    picked: Ints = np.empty(0, dtype=np.intp)
    if n == 0:
        return picked
    log_odds = np.clip(candidate_log_odds, -_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT)
    information = expit(log_odds) * expit(-log_odds)
    rare_share = min(np.mean(y), 1 - np.mean(y))
    n_hunted = int(n * _MAX_HUNTED_SHARE * max(1 - rare_share / _ENOUGH_EVENTS, 0))
    n_designed = min(int(np.ceil(_DESIGNED_SHARE * (n - n_hunted))), _MAX_DESIGNED)

    # Without the tilt, a short list would hold no likely event when they are rare.
    chance = 1 - _SHORTLIST_TILT + _SHORTLIST_TILT * information / information.mean()
    # With no fit to make, the list is most of what a tiny round costs.
    least = min(_SHORTLIST_MIN, _MOST_PER_PICK * n) if logistic else _SHORTLIST_MIN
    size = max(least, _SHORTLIST_PER_PICK * n_designed)
    shortlist = weighted_rows(chance, size, picked, rng)
    listed = -np.expm1(-chance * size / len(chance))
    stakes = (information / listed)[shortlist]
    stakes *= _density(log_odds[shortlist], log_odds) ** _DENSITY_POWER

    coordinates = _coordinates(
        features, codes_of(shortlist), labelled, y, logistic, rng
    )
    best = least_variance_rows(
        coordinates.astype(np.float32),
        information[shortlist],
        stakes / stakes.sum(),
        n_designed,
    )
    depth = _HUNT_DEPTH * n_hunted
    picked = top_rows(information, n_hunted, depth, shortlist[best], rng)
    return weighted_rows(np.sqrt(information), n - len(picked), picked, rng)


def _density(at: Floats, log_odds: Floats) -> Floats:
    """Return the share of rows whose log-odds are near each of `at`."""
    ordered = np.sort(log_odds)
    above = np.searchsorted(ordered, at + _DENSITY_WINDOW)
    return (above - np.searchsorted(ordered, at - _DENSITY_WINDOW)) / len(ordered)


def _coordinates(
    features: Features,
    codes: Ints,
    labelled: Ints,
    y: Ints,
    fit: LogisticFit | None,
    rng: np.random.Generator,
) -> Floats:
    """Return a square root of the posterior covariance of the rows' log-odds."""
    y = np.asarray(y, dtype=np.intp)
    rows, _ = thin(y, _MAX_LABELLED, rng)
    known = features.basis(labelled[rows])
    fit = fit or fit_logistic(known, y[rows], features.kinds, features.columns, 2)
    p = expit(known @ fit.coef)
    return posterior_coordinates(
        features.basis(codes), known, p * (1 - p), fit.variances
    )


def least_asked_groups(pool: Pool, ledger: Ledger, rows: Ints, n: int) -> Ints:
    """Keep at least n of the rows, taking turns among the groups with fewest labels.

    Within a group, earlier rows are kept first.
    """
    if (groups := pool.group_codes) is None:
        return rows
    spent = ~ledger.free()
    n_spent = np.bincount(groups[spent], minlength=groups.max() + 1)
    of_row = pd.Series(groups[rows])
    turns = n_spent[of_row] + of_row.groupby(of_row).cumcount().to_numpy()
    return rows[turns <= np.sort(turns)[min(_CHOICE * n, rows.size) - 1]]


def pick_informative(
    pool: Pool,
    rows: Ints,
    log_odds: Floats | None,
    known: LabelledRows,
    n: int,
    rng: np.random.Generator,
    logistic: LogisticFit | None = None,
) -> Ints:
    """Return the best n of some rows that are already scored, or cannot be yet."""
    features, y = pool.features, pool.training_labels(known.y)
    if log_odds is None:
        X, X_known = pool.encode(rows), pool.training_numbers(known.rows)
        return rows[cold_start_rows(features, X, X_known, y, n, rng)]

    def codes_of(places: Ints) -> Ints:
        return pool.codes(rows[places])

    labelled = pool.training_codes(known.rows)
    return rows[
        choose_rows(features, codes_of, log_odds, labelled, y, n, rng, logistic)
    ]
