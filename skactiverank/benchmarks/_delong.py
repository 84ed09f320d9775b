"""The AUC of a simple random sample, with its standard error."""

import numpy as np
from scipy.stats import rankdata

from skactiverank._base._arrays import Floats, Ints


def auc_with_error(y: Ints, scores: Floats) -> tuple[float, float]:
    """Return the AUC and DeLong's standard error, from each row's share of wins."""
    ranks, shares = rankdata(scores), []
    for members in (y == 1, y == 0):
        shares.append((ranks[members] - rankdata(scores[members])) / np.sum(~members))
    variance = sum(share.var(ddof=1) / share.size for share in shares)
    return float(shares[0].mean()), float(np.sqrt(variance))
