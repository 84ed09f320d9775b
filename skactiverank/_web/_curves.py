"""The overview's charts, as the coordinates that its template draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

# The plotting area within the template's view box.
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 404, 10, 186


@dataclass(frozen=True)
class Curve:
    """A line over the labels bought, with its band if it has one."""

    title: str
    description: str
    points: list[tuple[float, float]]
    band: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def curves_of(
    history: pd.DataFrame | None,
    n_bought: int,
    n_owned_events: int,
    n_found: int,
    any_owned: bool,
) -> list[Curve]:
    """Return the learning curve, and the events found up to the latest counts."""
    if history is None or history.empty:
        return []
    history, curves = history.drop_duplicates("n_labels", keep="last"), []
    n_labels = history["n_labels"].to_numpy(float)
    known = history[["n_labels", "auc", "auc_low", "auc_high"]].dropna().to_numpy(float)
    if known.size:
        x, auc, low, high = known.T
        words = (
            f"The AUC went from {auc[0]:.2f} at {x[0]:,.0f} labels to {auc[-1]:.2f} at "
            f"{x[-1]:,.0f}. The band is its 95% interval."
        )
        title = "Learning curve: AUC" + " of the unowned rows" * any_owned
        curves.append(_curve(title, words, n_labels, x, auc, low, high))
    earlier = history[history["n_labels"] < n_bought]
    x = np.r_[0, earlier["n_labels"], n_bought]
    found = np.r_[n_owned_events, earlier["n_found"], n_found]
    words = f"{n_found:,} events are known, and {n_bought:,} labels were bought."
    return [*curves, _curve("Events found", words, x, x, found)]


def _curve(
    title: str,
    description: str,
    n_labels: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    *ends: np.ndarray,
) -> Curve:
    spread = np.concatenate([y, *ends])
    counts = MaxNLocator(5, steps=[1, 2, 5, 10], integer=True)
    x_ticks = np.asarray(counts.tick_values(0, max(n_labels.max(), 1)))
    y_ticks = np.asarray(
        MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(spread.min(), spread.max())
        if ends
        else counts.tick_values(0, max(spread.max(), 1))
    )

    def across(values: np.ndarray) -> list[float]:
        return list(np.interp(values, x_ticks[[0, -1]], [_LEFT, _RIGHT]).round(1))

    def up(values: np.ndarray) -> list[float]:
        return list(np.interp(values, y_ticks[[0, -1]], [_BOTTOM, _TOP]).round(1))

    low, high = (list(zip(across(x), up(e), strict=True)) for e in ends or (y, y))
    return Curve(
        title,
        description,
        list(zip(across(x), up(y), strict=True)),
        low + high[::-1] if ends else [],
        list(zip(across(x_ticks), (f"{t:,.0f}" for t in x_ticks), strict=True)),
        list(zip(up(y_ticks), (f"{round(t, 6):,g}" for t in y_ticks), strict=True)),
    )
