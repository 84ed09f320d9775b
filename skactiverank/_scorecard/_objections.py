"""Constraints that the labels speak against, as when a sign was mistyped."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._arrays import Ints
from skactiverank._scorecard._card import Card
from skactiverank._table import Column, Table

# In standard errors. A right constraint on an idle column passes it once in 4,000 fits.
_CLEARLY = 3.5


def objections(
    card: Card, signs: Mapping[int, int], table: Table, y: Ints
) -> Iterator[str]:
    """Name each constrained column whose trend, given the others, runs the other way."""
    if not signs:
        return
    parts = card.contributions(table)
    log_odds = card.intercept + parts.sum(axis=1)
    for position, sign in signs.items():
        name, values = table.name(position), table.column(position)
        ranks = pd.Series(Column.learn(position, name, values).encode(values)).rank()
        if not (known := ranks.notna().to_numpy()).any():
            continue
        p = expit(log_odds - parts[:, position])[known]
        centred = (ranks[known] - ranks.mean()).to_numpy()
        pull, noise = centred @ (y[known] - p), np.sqrt(centred**2 @ (p * (1 - p)))
        if sign * pull < -_CLEARLY * noise:
            allowed, seen = ("rise", "falls") if sign > 0 else ("fall", "rises")
            yield (
                f"The risk may only {allowed} with {name!r}, but in the labels it clearly "
                f"{seen}, so the column earns few points or none. Check its direction."
            )
