"""Event rates by grade, and what each cut-off would catch."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from skactiverank._arrays import Floats
from skactiverank._estimate._calibration import Calibration
from skactiverank._estimate._intervals import observed_interval
from skactiverank._estimate._population import Population

# A probability that has been through the calibration and back is off in its last digits.
_ROUNDING = 1e-10


def grade_table(
    population: Population, calibration: Calibration, edges: Floats
) -> pd.DataFrame:
    """Return a row for each band [edges[k], edges[k + 1]) of probability."""
    levels = population.levels
    above = levels.share_from(calibration.inverse(logit(edges) - _ROUNDING))
    bands = above[:-1] - above[1:]
    n_rows = bands @ levels.sizes
    predicted = bands @ (levels.sizes * expit(calibration(levels.mean)))
    mean = predicted / np.where(n_rows > 0, n_rows, np.nan)
    events, others = (amounts @ bands.T for amounts in population.amounts())
    return pd.DataFrame(
        {
            "probability_from": edges[:-1],
            "probability_to": edges[1:],
            "n_rows": -np.diff(np.round(above @ levels.sizes)).astype(np.int64),
            "mean_probability": mean.clip(edges[:-1], edges[1:]),
            **_share("rate", events, others),
        }
    )


def cutoff_table(
    population: Population, calibration: Calibration, shares: Floats
) -> pd.DataFrame:
    """Return a row for the cut under each top share of rows. Ties are not split."""
    levels = population.levels
    thresholds = levels.thresholds(shares)
    above = levels.share_from(thresholds).T
    events, others = population.amounts()
    caught, missed = events @ above, events @ (1 - above)
    return pd.DataFrame(
        {
            "threshold": expit(calibration(thresholds)),
            "share_above": levels.sizes @ above / levels.sizes.sum(),
            **_share("precision", caught, others @ above),
            **_share("recall", caught, missed),
            **_share("rate_below", missed, others @ (1 - above)),
        }
    )


def _share(name: str, part: Floats, rest: Floats) -> dict[str, Floats]:
    """Return the columns for part / (part + rest), which are NaN where that is 0 / 0."""
    whole = part + rest
    shares = part / np.where(whole > 0, whole, 1)
    low, high = observed_interval(shares[0], shares[1:], whole[0])
    columns = {name: shares[0], f"{name}_low": low, f"{name}_high": high}
    return {key: np.where(whole[0] > 0, x, np.nan) for key, x in columns.items()}
