"""What a campaign file holds, whatever its format."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._study import Ledger, Pool, State


@dataclass(frozen=True)
class Sheet:
    """How the command line shows the pool: as the table that it was read from."""

    id_column: str
    columns: list[str]
    """Every column of that table, in order."""
    extra: pd.DataFrame
    """The columns that are shown but not scored."""
    conventions: dict[str, Any] = field(default_factory=dict)
    """How the table's numbers and dates were written."""


@dataclass(frozen=True)
class StoredPool:
    """The part of a campaign that asking and telling never change."""

    pool: Pool
    owned: Ints
    sheet: Sheet | None

    @cached_property
    def ids(self) -> pd.Index:
        """Each row's id."""
        return pd.Index(self.pool.ids(np.arange(self.pool.n_rows)), name="id")


@dataclass(frozen=True)
class StoredStudy:
    """The rest, as plain values."""

    settings: dict[str, Any]
    """The ranker's parameters. A user's `estimator` is code, so this has its repr."""
    sampler: str
    state: State
    ledger: Ledger
    history: dict[int, dict[str, Any]]
    owned_spellings: list[Any]
    told_spellings: list[Any]
    """The user's own values for the two classes, among owned and among told labels."""
    trial_scores: list[float] | None = None
    """What a user's estimator gave on made-up labels, by which it is known again."""
