"""A lender's applicants of two years, made from any labelled table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer

from skactiverank._arrays import Bools, Floats, Ints

_MOST_ROWS, _OLD_LOANS, _MOST_THIS_YEAR = 15_300, 300, 6000
_ACCEPTED = 0.65


@dataclass(frozen=True)
class Year:
    """Applicants, their outcomes, and whom the old rule accepts."""

    X: pd.DataFrame
    y: Ints
    accepted: Bools

    def profit(self, granted: Bools | Ints, break_even: float) -> float:
        """Return what some loans earn, over what all the good ones would."""
        repaid = break_even / (1 - break_even)  # a default loses 1
        n_bad, n_granted = self.y[granted].sum(), self.y[granted].size
        return float((n_granted - n_bad - n_bad / repaid) / np.sum(self.y == 0))


def two_years(table: pd.DataFrame, seed: int, insight: float) -> tuple[Year, Year]:
    """Return this year's applicants and the next year's.

    The old rule is a logistic model of other rows, with noise. `insight` is the weight
    that it gives to a hint of the outcome, which no column holds.
    """
    rng = np.random.default_rng(seed)
    X = table.iloc[rng.permutation(len(table))[:_MOST_ROWS]].reset_index(drop=True)
    y = X.pop("label").to_numpy()
    inputs = sparse.hstack([_encoded(X[[name]]) for name in X], format="csr")
    rule = LogisticRegression(max_iter=1000).fit(inputs[:_OLD_LOANS], y[:_OLD_LOANS])
    risk = rule.decision_function(inputs)
    risk = risk / risk.std() + rng.normal(0, 0.4, y.size)
    risk += insight * rng.normal(y, 0.7)
    accepted = risk < np.quantile(risk, _ACCEPTED)
    n_now = min(_MOST_THIS_YEAR, 3 * (y.size - _OLD_LOANS) // 5)
    _, now, later = (
        Year(X.iloc[rows].reset_index(drop=True), y[rows], accepted[rows])
        for rows in np.split(np.arange(y.size), [_OLD_LOANS, _OLD_LOANS + n_now])
    )
    return now, later


def _encoded(column: pd.DataFrame) -> sparse.csr_matrix:
    """Return one column's categories, or its normal scores and where it is missing."""
    if column.select_dtypes("number").empty:
        names = column.astype(object).fillna("").astype(str)
        return sparse.csr_matrix(
            OneHotEncoder(max_categories=200).fit_transform(names) / 2
        )
    normal: Floats = QuantileTransformer(
        n_quantiles=100, output_distribution="normal", random_state=0
    ).fit_transform(column.astype(float))
    return sparse.csr_matrix(
        np.c_[np.nan_to_num(normal).clip(-3, 3) / 2, np.isnan(normal)]
    )
