"""A test of the delivered probabilities that uses the labels and no curve of rates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv, expit

from skactiverank._base._arrays import Floats
from skactiverank._base._pickling import pickled_as
from skactiverank._quality._account import Account, bands_of
from skactiverank._quality._calibration import Calibration
from skactiverank._quality._draws import WeightedLabels
from skactiverank._quality._levels import Levels

# Right probabilities fail some line of the table at most about this often.
_LEVEL = 0.05
# Rows that have no label are vouched for by no fewer draws. A band with less than this
# share of such rows needs none.
_FEWEST_DRAWS, _NEGLIGIBLE = 10, 0.01
# Nor does a band agree if its interval reaches this many times its rate, plus a percent.
_VAGUE = 3
_EDGE = 1e-9


@pickled_as("LabelSums")
@dataclass(frozen=True, eq=False)
class LabelSums:
    """The labels by level of their held-out score, weighted by the rows they stand for."""

    weights: Floats
    events: Floats
    squares: Floats
    """Of the weights, and more where labels repeat each other."""
    n_draws: Floats

    @classmethod
    def of(
        cls,
        levels: Levels,
        scores: Floats,
        labels: WeightedLabels,
        redundancy: Floats | float,
    ) -> Self:
        """Sum labels with these scores."""
        w = labels.weights
        terms = w, w * labels.y, redundancy * w**2, labels.drawn & labels.counting
        return cls(*(levels.total(scores, 1.0 * term) for term in terms))

    def check(
        self, account: Account, calibration: Calibration, edges: Floats
    ) -> pd.DataFrame:
        """Return a row for each band of probability, and a last one for all rows.

        `observed` is `predicted` plus the labels' weighted mean residual, within what the
        labelled rows allow. `verdict` is "too low", "too high" or "agrees", or empty where
        the draws are too few.
        """
        levels = account.levels
        bands = np.vstack(
            [bands_of(levels, calibration, edges), np.ones(levels.mean.size)]
        )
        p = expit(calibration(levels.mean))
        n_rows, weight, n_draws = (
            bands @ x for x in (levels.sizes, self.weights, self.n_draws)
        )
        vouched = (n_draws >= _FEWEST_DRAWS) | (
            bands @ account.rest <= _NEGLIGIBLE * n_rows
        )
        vouched &= (weight > 0) & (n_rows >= 1)
        with np.errstate(all="ignore"):
            predicted = bands @ (levels.sizes * p) / n_rows
            residual = bands @ (self.events - self.weights * p) / weight
            least, most = (
                bands @ (account.events + x) / n_rows for x in (0, account.rest)
            )
            observed = np.where(vouched, predicted + residual, np.nan)
            observed = observed.clip(least, most)
            # As many equal labels as would leave the same variance, were the model right.
            n = (
                predicted
                * (1 - predicted)
                * weight**2
                / (bands @ (self.squares * p * (1 - p)))
            )
        events, others = n * observed + _EDGE, n * (1 - observed) + _EDGE
        tail = _LEVEL / 2 / max(vouched.sum(), 1)
        too_low = betainc(events, others + 1, predicted) < tail
        too_high = betainc(others, events + 1, 1 - predicted) < tail
        high = betaincinv(events + 1, others, 1 - _LEVEL / 2)
        vouched &= high < _VAGUE * (predicted + 0.01)
        return pd.DataFrame(
            {
                "probability_from": np.append(edges[:-1], 0),
                "probability_to": np.append(edges[1:], 1),
                "n_rows": n_rows.round(),
                "n_draws": n_draws.round(),
                "predicted": predicted,
                "observed": observed,
                "low": betaincinv(events, others + 1, _LEVEL / 2),
                "high": high,
                "verdict": np.select(
                    [too_low, too_high, vouched], ["too low", "too high", "agrees"], ""
                ),
            }
        )
