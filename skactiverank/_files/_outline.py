"""As much of a pool's column as it takes to read a later file like it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from skactiverank._files._columns import kind_of
from skactiverank._files._conventions import _sizes
from skactiverank._pickling import pickled_as

EXAMPLES: dict[str, Any] = {
    "number": 0.0,
    "date": pd.Timestamp(0),
    "boolean": True,
    "vector": [0.0],
    "text": "text",
    "empty": None,
}
"""A value of each kind."""


@pickled_as("Outline")
@dataclass(frozen=True)
class Outline:
    """A column's kind, and its least, median and greatest order of magnitude, if any."""

    kind: str
    sizes: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Outline a column. The sizes are rounded, so that they are no row's values."""
        kind = kind_of(values)
        if (
            kind != "number"
            or not (sizes := _sizes(values.dropna().to_numpy(float))).size
        ):
            return cls(kind)
        low, middle, high = 100 * np.quantile(sizes, [0, 0.5, 1])
        rounded = np.array([np.floor(low), np.rint(middle), np.ceil(high)]) / 100
        return cls(kind, tuple(rounded.clip(max=308).tolist()))


def stand_in(names: Sequence[str], outlines: Sequence[Outline]) -> pd.DataFrame:
    """Return made-up rows that `read_table` takes, as `like`, for the pool."""
    columns = (
        [10**size for size in o.sizes] or [EXAMPLES[o.kind]] * 3 for o in outlines
    )
    return pd.DataFrame(dict(zip(names, columns, strict=True)))
