"""The user's limits on what a study may ask."""

from dataclasses import dataclass

from skactiverank._arguments import check_flag, check_optional_count, check_positive

REPEAT_LIMIT = 5_000_000
"""Where a fit stops when it has no budget and its rows never run out."""


@dataclass(frozen=True)
class Budget:
    """The most labels, rounds, labels per round and money; None is no limit."""

    labels: int | None
    rounds: int | None
    batch_size: int | None
    repeat: bool
    """Whether a row may be asked about again."""
    max_cost: float | None = None
    """The most that the labels' prices may add up to."""

    def __post_init__(self) -> None:
        check_optional_count("budget", self.labels)
        check_optional_count("n_rounds", self.rounds)
        check_optional_count("batch_size", self.batch_size)
        check_flag("repeat_queries", self.repeat)
        if self.max_cost is not None:
            check_positive("max_cost (unless None)", self.max_cost)

    def most_labels(self, n_unlabelled: int) -> int:
        """Return the most labels that can be bought from so many rows."""
        most = self.labels or (REPEAT_LIMIT if self.repeat else n_unlabelled)
        if self.rounds and self.batch_size:
            most = min(most, self.rounds * self.batch_size)
        return most if self.repeat else min(most, n_unlabelled)
