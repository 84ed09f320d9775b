"""The audit trail, cut to a size that a browser and a reader can take."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from skactiverank.plots._allocation import was_drawn

LOG_COLUMNS = ["time", "action", "id", "label", "note"]
_MOST_ROUNDS, _MOST_ENTRIES = 40, 2000


@dataclass(frozen=True)
class Excerpt:
    """The two ends of a table, as records."""

    head: list[dict[str, Any]]
    tail: list[dict[str, Any]]
    n_rows: int

    @classmethod
    def of(cls, table: pd.DataFrame, most: int) -> "Excerpt":
        """Keep a table of up to `most` rows whole, and drop the middle of a longer one."""
        if len(table) <= most:
            return cls(table.to_dict("records"), [], len(table))
        ends = table.head(most // 2), table.tail(most // 2)
        return cls(ends[0].to_dict("records"), ends[1].to_dict("records"), len(table))

    @property
    def n_left_out(self) -> int:
        """The number of rows between the ends."""
        return self.n_rows - len(self.head) - len(self.tail)


@dataclass(frozen=True)
class Trail:
    """What was asked and answered: in total, by round and row by row."""

    n_training: int
    n_draws: int
    n_skipped: int
    n_pending: int
    rounds: Excerpt
    queries: Excerpt
    log: Excerpt | None


def audit_trail(queries: pd.DataFrame, event: Any, log: pd.DataFrame | None) -> Trail:
    """Count a ranker's queries by round, and cut the long lists."""
    labelled, is_draw = queries["status"] == "labelled", was_drawn(queries)
    counts = pd.DataFrame(
        {
            "n_training": labelled & ~is_draw,
            "n_draws": labelled & is_draw,
            "n_events": queries["label"].isin([event]),
            "n_skipped": queries["status"] == "skipped",
            "n_pending": queries["status"] == "pending",
        }
    )
    totals = counts.drop(columns="n_events").sum()
    return Trail(
        **{name: int(total) for name, total in totals.items()},
        rounds=Excerpt.of(
            counts.groupby(queries["round"]).sum().reset_index(), _MOST_ROUNDS
        ),
        queries=Excerpt.of(queries.assign(drawn=is_draw), _MOST_ENTRIES),
        log=None if log is None else Excerpt.of(log[LOG_COLUMNS], _MOST_ENTRIES),
    )
