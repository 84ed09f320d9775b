"""A card as a table of points."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skactiverank._scorecard._card import Card
from skactiverank._scorecard._characteristic import MISSING, UNSEEN, Characteristic


def points_table(
    card: Card, pdo: float, base_points: float, base_odds: float
) -> pd.DataFrame:
    """Return a row for the base, and one for each bin of each column in use."""
    factor = pdo / np.log(2)
    base = base_points - factor * (np.log(base_odds) + card.intercept)
    rows = [("(base)", "every row", 1.0, base)]
    for part in card.characteristics:
        rows += [
            (
                part.column.name,
                name,
                part.shares[slots].sum(),
                0 - factor * part.log_odds[slots[0]],
            )
            for name, slots in _bins(part)
        ]
    return pd.DataFrame(rows, columns=["column", "bin", "share", "points"])


def _bins(part: Characteristic) -> Iterator[tuple[str, list[int]]]:
    """Yield each bin's description and its slots."""
    for slot in range(part.n_bins):
        yield _range(part, slot), [slot]
    for slots in part.level_groups():
        levels = (part.column.levels[slot - part.n_bins] for slot in slots)
        yield ", ".join(map(repr, levels)), slots
    if not part.n_bins:
        yield "rare or unseen", [UNSEEN]
    yield "missing", [MISSING]


def _range(part: Characteristic, slot: int) -> str:
    edges = [part.show_edge(edge) for edge in part.edges]
    if not edges:
        return "any value"
    if part.form == "flag":
        return str(bool(slot))
    if slot == 0:
        return f"< {edges[0]}"
    return (
        f">= {edges[-1]}"
        if slot == len(edges)
        else f"[{edges[slot - 1]}, {edges[slot]})"
    )
