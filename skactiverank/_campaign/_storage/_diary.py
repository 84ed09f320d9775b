"""What a campaign remembers of its rows, even once they have left the pool."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from skactiverank._tables._columns import category_name


@dataclass
class Diary:
    """Counts by day, and what tells a row that has come before. It holds no row's values.

    A day is a whole number: since 1970, of the user's own, or with no times an append's.
    """

    time_column: Any = None
    """The name of the column that holds the times, if they were not given apart."""
    has_dates: bool = False
    lifetime: float | None = None
    arrived: dict[int, int] = field(default_factory=dict)
    """The rows of each day."""
    unseen: dict[int, int] = field(default_factory=dict)
    """The rows that were retired on each day with no answer."""
    began: dict[int, int] = field(default_factory=dict)
    """For each day that was once the latest, the rounds asked before it."""
    told_on: dict[int, int] = field(default_factory=dict)
    """By a row's number, the day of its unasked label, if that day is over."""
    batches: dict[int, int] = field(default_factory=dict)
    """By its `fingerprint`, the first number of each batch that brought no ids."""
    widened: dict[int, int] = field(default_factory=dict)
    """By the position of a column that came later, the first number that had it."""
    lacked: dict[int, int] = field(default_factory=dict)
    """By the position of a column that a batch lacked, the number after that batch."""
    erased: dict[int, int] = field(default_factory=dict)
    """By the `digest` of its id, the day on which a row was erased."""

    @property
    def today(self) -> int:
        """The latest day."""
        return max(self.began)

    @property
    def n_rows(self) -> int:
        """All rows that ever came."""
        return sum(self.arrived.values())

    def is_erased(self, key: Any) -> bool:
        """Say whether a row with this id was erased."""
        return bool(self.erased) and digest(key) in self.erased

    def written(self) -> dict[str, Any]:
        """Return plain values, and an array of pairs for each mapping."""
        return {
            name: np.array([*value.items()], np.int64)
            if isinstance(value, dict)
            else value
            for name, value in vars(self).items()
        }

    @classmethod
    def read(cls, written: dict[str, Any]) -> Self:
        """Rebuild it from `written`."""
        values: dict[str, Any] = {
            name: dict(value.tolist()) if isinstance(value, np.ndarray) else value
            for name, value in written.items()
        }
        return cls(**values)


def digest(key: Any) -> int:
    """Return what knows an id again without showing it. 7 and "7" agree."""
    text = category_name(key).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.sha256(text).digest()[:8], signed=True)
