"""Simulated data for examples and tests."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._base._arguments import check_count, check_fraction, check_seed

__all__ = ["make_anomalies", "make_credit"]

_PURPOSES = ["car", "consolidation", "home", "education", "business", "holiday"]
_PURPOSE_SHARES = [0.28, 0.3, 0.17, 0.08, 0.07, 0.1]
_PURPOSE_RISK = np.array([-0.2, 0.25, -0.3, 0.0, 0.8, 0.3])


def make_credit(
    n_rows: int = 20_000, *, random_state: Any = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Simulate a portfolio of consumer loans, of which about one in eight defaults.

    The columns mix numbers, skewed amounts, text, a category, a flag and a date, and
    two have missing values. No real person's data went into it.

    Parameters
    ----------
    n_rows : int, default=20000
        The number of loans.
    random_state : int or numpy.random.Generator, optional
        Makes the portfolio reproducible.

    Returns
    -------
    X : pandas.DataFrame of shape (n_rows, 11)
        What is known at the application.
    y : pandas.Series of shape (n_rows,)
        1 for a default.

    Examples
    --------
    >>> from skactiverank import datasets
    >>> X, y = datasets.make_credit(1000, random_state=0)
    >>> X.shape, sorted(y.unique().tolist())
    ((1000, 11), [0, 1])
    """
    n = check_count("n_rows", n_rows)
    rng = np.random.default_rng(check_seed(random_state))
    strain = rng.normal(size=n)  # unobserved, and behind several columns
    age = np.clip(19 + rng.gamma(4, 5.5, n), 19, 85).astype(int)
    income = np.exp(
        10.2 + 0.008 * np.minimum(age, 55) - 0.1 * strain + rng.normal(0, 0.45, n)
    )
    amount = np.exp(0.5 * np.log(income) + 3.8 + rng.normal(0, 0.6, n))
    utilisation = expit(0.9 * strain - 0.4 + rng.normal(0, 0.9, n))
    late = rng.poisson(np.exp(0.8 * strain - 1.2))
    years_employed = np.minimum(rng.exponential(6, n), age - 18)
    purpose = rng.choice(len(_PURPOSES), n, p=_PURPOSE_SHARES)
    owner = rng.random(n) < expit((age - 40) / 10)
    no_income = rng.random(n) < 0.08
    guarantor = rng.random(n) < 0.12
    risk = (
        -3.05
        + 0.45 * strain
        + 2.2 * np.maximum(utilisation - 0.5, 0)
        + 0.55 * np.minimum(late, 3)
        + 0.7 * np.log(amount / income / 0.2)
        + 0.8 * (years_employed < 1)
        + 0.7 * (age < 28) * ~owner
        + 0.5 * no_income
        - 0.6 * guarantor
        + _PURPOSE_RISK[purpose]
    )
    X = pd.DataFrame(
        {
            "age": age,
            "income": np.where(no_income, np.nan, income.round(-2)),
            "amount": amount.round(-1),
            "utilisation": utilisation.round(3),
            "late_payments": late,
            "years_employed": np.where(
                rng.random(n) < 0.05, np.nan, years_employed.round(1)
            ),
            "purpose": np.array(_PURPOSES)[purpose],
            "housing": pd.Categorical(np.where(owner, "owner", "tenant")),
            "region": rng.choice(["north", "east", "south", "west"], n),
            "has_guarantor": guarantor,
            "applied_on": np.datetime64("2024-01-01", "s")
            + rng.integers(730, size=n).astype("timedelta64[D]"),
        }
    )
    return X, pd.Series((rng.random(n) < expit(risk)).astype(int), name="default")


def make_anomalies(
    n_rows: int = 200_000, *, event_rate: float = 0.003, random_state: Any = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Simulate readings in which a few rows are faults and many are merely odd.

    Normal rows come from five clusters with heavy tails, and 2% of them have a harmless
    spike. A fault moves a row in one of three directions. So an outlier score finds
    some faults, among many false alarms.

    Parameters
    ----------
    n_rows : int, default=200000
        The number of rows.
    event_rate : float, default=0.003
        The chance that a row is a fault.
    random_state : int or numpy.random.Generator, optional
        Fixes the clusters, the kinds of fault and the rows.

    Returns
    -------
    X : pandas.DataFrame of shape (n_rows, 10)
        The readings.
    y : pandas.Series of shape (n_rows,)
        1 for a fault.

    Examples
    --------
    >>> from skactiverank import datasets
    >>> X, y = datasets.make_anomalies(10_000, random_state=0)
    >>> X.shape, bool(15 < y.sum() < 45)
    ((10000, 10), True)
    """
    n = check_count("n_rows", n_rows)
    rng = np.random.default_rng(check_seed(random_state))
    centres = rng.normal(size=(5, 10))
    faults = rng.permuted(np.tile(np.repeat([2.5, 0], [4, 6]), (3, 1)), axis=1)
    faults *= rng.choice([-1, 1], size=faults.shape)
    y = rng.random(n) < check_fraction("event_rate", event_rate)
    X = centres[rng.integers(5, size=n)] + rng.standard_t(8, size=(n, 10))
    X += y[:, None] * faults[rng.integers(3, size=n)]
    spiked = np.flatnonzero(rng.random(n) < 0.02)
    X[spiked, rng.integers(10, size=spiked.size)] += rng.normal(0, 6, spiked.size)
    columns = [f"sensor_{number}" for number in range(10)]
    return pd.DataFrame(X, columns=columns), pd.Series(y.astype(int), name="fault")
