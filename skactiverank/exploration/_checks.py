"""Checks of the means, counts and arm numbers that users pass."""

from numbers import Integral
from typing import Any

import numpy as np

from skactiverank._arrays import Floats
from skactiverank.exploration._family import Family


def check_means(
    family: Family, means: Any, fewest: int = 1, name: str = "means"
) -> Floats:
    """Return the means of at least `fewest` arms as an array."""
    values = _numbers(name, means)
    if values.size < fewest:
        raise ValueError(
            f"This problem needs {fewest} or more arms; got {values.size} in {name}."
        )
    if not (valid := family._are_means(values)).all():
        arm = int(valid.argmin())
        raise ValueError(
            f"{name} must {family._valid_means}; got {values[arm]} for arm {arm}."
        )
    return values


def check_counts(counts: Any, n_arms: int) -> Floats:
    """Return one finite count of at least 0 per arm. Fractions are allowed."""
    values = _numbers("counts", counts)
    if values.size != n_arms or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"counts must be {n_arms} finite numbers of at least 0, one per arm; "
            f"got {counts!r}."
        )
    return values


def check_arm(answer: Any, n_arms: int) -> int:
    """Return `answer` if it is the position of an arm."""
    if (
        isinstance(answer, bool)
        or not isinstance(answer, Integral)
        or not 0 <= int(answer) < n_arms
    ):
        raise ValueError(
            f"answer must be an arm from 0 to {n_arms - 1}; got {answer!r}."
        )
    return int(answer)


def _numbers(name: str, values: Any) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
        if array.ndim == 1:
            return array
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a list with one number per arm; got {values!r}.")
