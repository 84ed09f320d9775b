"""What twice the labels would buy."""

import math
from dataclasses import dataclass

from skactiverank._estimate._estimate import Estimate

# A scorer's shortfall and an estimate's error both come of having few labels, so the
# interval's width predicts the gain. These shares of it are the mean gain over public
# and simulated tables, and the ends of a range that holds about nine gains in ten.
_GAIN = 0.075
_GAIN_RANGE = (-0.05, 0.25)
# Near an AUC of 1 the interval is wide for want of mistakes, with little left to gain.
_MOST_OF_THE_GAP = 0.2
_NARROWING = 1 / math.sqrt(2)


@dataclass(frozen=True)
class Forecast:
    """What to expect after buying as many labels again. None of it is a guarantee.

    Attributes
    ----------
    n_labels : int
        The labels bought by then.
    auc, gain : float
        The AUC by then, and how much of it is new.
    gain_range : (float, float)
        Where the gain should lie about nine times in ten or more.
    width : float
        The width of the AUC's 95% interval by then.
    """

    n_labels: int
    auc: float
    gain: float
    gain_range: tuple[float, float]
    width: float


def forecast(estimate: Estimate, n_owned: int = 0) -> Forecast | None:
    """Forecast from an estimate on all bought labels, or return None if there is none.

    Owned labels already train the scorer, so with them the bought ones add less.
    """
    if estimate.reason is not None:
        return None
    n, auc, (low, high) = estimate.n_labels, estimate.auc, estimate.auc_interval
    doublings = math.log2((2 * n + n_owned) / (n + n_owned))
    scale = doublings * (high - low)
    gain = min(_GAIN * scale, _MOST_OF_THE_GAP * doublings * (1 - auc))
    least, most = (share * scale for share in _GAIN_RANGE)
    return Forecast(
        n_labels=2 * n,
        auc=auc + gain,
        gain=gain,
        gain_range=(least, min(most, 1 - low)),
        width=_NARROWING * (high - low),
    )
