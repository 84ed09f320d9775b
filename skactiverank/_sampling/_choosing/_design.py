"""Greedy choice of the observations that most reduce a weighted posterior variance."""

import numpy as np

from skactiverank._arrays import Floats, Ints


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
    M = (G.T * stakes) @ G
    # With S the covariance of w so far, these are diag(G S Gᵀ), diag(G S M S Gᵀ).
    variance = np.einsum("ij,ij->i", G, G)
    reach = np.einsum("ij,ij->i", G @ M, G)
    # S is the identity minus the outer products of these rows.
    downdates = np.zeros((n, G.shape[1]))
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
