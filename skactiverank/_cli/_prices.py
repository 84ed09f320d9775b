"""The price of each label, as a column of a table."""

from typing import Annotated

import numpy as np
import pandas as pd
from typer import Option

from skactiverank._arrays import Floats
from skactiverank._files import FileError, LoadedTable

Cost = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="The price of each row's label, such as the loan amount; inf for never ask.",
    ),
]
MaxCost = Annotated[
    float | None,
    Option(metavar="X", help="The most money to spend, in the unit of --cost."),
]


def read_prices(
    table: LoadedTable, column: str, owned: np.ndarray | None = None
) -> Floats:
    """Return a column of prices, or name a line without one. `owned` labels need none."""
    values = table.frame[column]
    if values.dtype.kind in "mMb":
        raise FileError(
            f"Column {column!r} of {table.path} holds no prices. Check --cost."
        )
    prices = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(
        float, na_value=np.nan
    )
    needed = True if owned is None else pd.isna(owned)
    for row in np.flatnonzero(needed & ~(prices >= 0))[:1]:
        value = values.tolist()[row]
        held = "no price" if pd.isna(value) else f"the price {value!r}"
        raise FileError(
            f"{table.path}, line {table.lines[row]} has {held} in column {column!r}. Give "
            "a number of 0 or more, or inf if the row may never be asked."
        )
    return prices
