"""Where draws come from: known means, or the user's functions."""

from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank.exploration._checks import check_means
from skactiverank.exploration._family import Family


class ArmError(ValueError):
    """An arm raised, or returned something that its family cannot draw.

    Parameters
    ----------
    message : str
        The cause and the fix.

    Attributes
    ----------
    counts, events : ndarray of shape (n_arms,)
        Each arm's valid draws before the failure, and their sum.

    Examples
    --------
    >>> from skactiverank.exploration import ArmError, BestArm, track_and_stop
    >>> try:
    ...     track_and_stop(BestArm(), [lambda: 1, lambda: "yes"])
    ... except ArmError as error:
    ...     print(error.counts.tolist())
    [1, 0]
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.counts: Ints = np.zeros(0, dtype=np.int64)
        self.events: Ints | Floats = np.zeros(0, dtype=np.int64)


class Arms:
    """Draws from the arms, and keeps count of every draw."""

    def __init__(self, arms: Any, family: Family, fewest: int, seed: int) -> None:
        if isinstance(arms, str | Mapping | Set) or not isinstance(arms, Iterable):
            raise ValueError(
                f"arms must be a list of means, or of functions; got {arms!r}."
            )
        entries = list(arms)
        self._functions: list[Callable[[], Any]] = list(filter(callable, entries))
        self.means: Floats | None = None
        if not self._functions:
            self.means = check_means(family, entries, fewest, "arms")
        elif len(self._functions) < len(entries):
            raise ValueError("arms must be all means or all functions; got a mix.")
        else:
            check_means(family, np.zeros(len(entries)), fewest, "arms")
        self.counts: Ints = np.zeros(len(entries), dtype=np.int64)
        self.events: np.ndarray = np.zeros(len(entries), dtype=family._total_type)
        self._family = family
        self._rng = np.random.default_rng(seed)

    def draw(self, draws: Ints) -> None:
        """Take this many draws from each arm."""
        if self.means is not None:
            self.counts += draws
            self.events += self._family._totals(draws, self.means, self._rng)
            return
        for arm in np.flatnonzero(draws).tolist():
            for _ in range(draws[arm]):
                self.events[arm] += self._call(arm)
                self.counts[arm] += 1

    def _call(self, arm: int) -> float:
        try:
            value = self._functions[arm]()
        except Exception as error:
            raise self._failure(f"Arm {arm} raised {error!r}.") from error
        if not isinstance(value, Real | np.bool_) or not self._family._is_draw(value):
            raise self._failure(
                f"Arm {arm} returned {value!r}. Each call must return one draw: "
                f"{self._family._valid_draw}."
            )
        return self._family._total_type(value)

    def _failure(self, cause: str) -> ArmError:
        error = ArmError(
            f"{cause} The {self.counts.sum()} draws so far are in this error's "
            "`counts` and `events`."
        )
        error.counts, error.events = self.counts, self.events
        return error
