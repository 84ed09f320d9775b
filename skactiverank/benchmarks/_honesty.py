"""A test AUC with its own noise, and whether a ranker's interval holds it."""

from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats, Ints
from skactiverank._quality._estimate import Estimate
from skactiverank._quality._outcomes import delong

Z = 1.96
INTERVAL_FIGURES = ["width", "coverage", "signed error"]

Run = dict[str, Any]


def auc_with_error(y: Ints, scores: Floats) -> tuple[float, float]:
    """Return the AUC and DeLong's standard error."""
    auc, variance = delong(scores, y == 1)
    return auc, float(np.sqrt(variance))


def tested(y: Ints, scores: Floats) -> Run:
    """Return what `honesty` needs to know of the test rows."""
    auc, error = auc_with_error(y, scores)
    return {"auc": auc, "noise": error}


def own_figures(estimate: Estimate) -> Run:
    """Return what `honesty` needs to know of a ranker's estimate."""
    low, high = estimate.auc_interval
    return {"estimate": estimate.auc, "low": low, "high": high}


def honesty(runs: pd.DataFrame) -> pd.DataFrame:
    """Compare each estimate with the test AUC, allowing for that figure's own noise.

    A missing interval is taken to run from 0 to 1.
    """
    error, missing = runs["estimate"] - runs["auc"], runs["estimate"].isna()
    reach = (runs["estimate"] - runs["low"]).where(
        error > 0, runs["high"] - runs["estimate"]
    )
    return runs[["table", "method", "budget"]].assign(
        width=(runs["high"] - runs["low"]).fillna(1),
        coverage=missing | (error.abs() <= np.hypot(reach, Z * runs["noise"])),
        error=error**2 - runs["noise"] ** 2,
        **{"signed error": error},
    )
