"""Checks of scalar arguments, with errors that name what is allowed and what came."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_number(value: Any, kind: type = Real) -> bool:
    """Say whether `value` is a number of this kind. True and False are none."""
    return isinstance(value, kind) and not isinstance(value, bool)


def check_fraction(name: str, value: Any) -> float:
    """Return `value` if it is a number strictly between 0 and 1."""
    if not is_number(value) or not 0 < float(value) < 1:
        raise ValueError(
            f"{name} must be a number strictly between 0 and 1; got {value!r}."
        )
    return float(value)


def check_positive(name: str, value: Any) -> float:
    """Return `value` if it is a finite number above 0."""
    if not is_number(value) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number above 0; got {value!r}.")
    return float(value)


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """Return `value` if it is an integer of at least `minimum`."""
    if not is_number(value, Integral) or int(value) < minimum:
        raise ValueError(
            f"{name} must be an integer of at least {minimum}; got {value!r}."
        )
    return int(value)


def check_optional_count(name: str, value: Any, minimum: int = 1) -> int | None:
    """Return `value` if it is None or an integer of at least `minimum`."""
    return (
        None if value is None else check_count(f"{name} (unless None)", value, minimum)
    )


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_choice(
    name: str, value: Any, allowed: Collection[str], other: str = ""
) -> str:
    """Return `value` if it is one of `allowed`; `other` names what else would do."""
    if not isinstance(value, str) or value not in allowed:
        options = ", ".join(map(repr, allowed)) + (f", or {other}" if other else "")
        raise ValueError(f"{name} must be one of {options}; got {value!r}.")
    return value


def check_seed(random_state: Any) -> int:
    """Turn `random_state` into one integer, leaving NumPy's global state alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return check_count("random_state (unless None or a generator)", random_state, 0)
