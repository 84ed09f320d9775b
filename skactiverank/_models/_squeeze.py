"""Bringing log-odds within a range while keeping their order."""

import numpy as np

from skactiverank._arrays import Floats

EXTREME = 16.0
"""Log-odds stay within this, where a float can still tell their probabilities apart."""


def squeeze(wanted: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """Keep the values that fit a range, and press the rest into its margins, in order."""
    margin = np.minimum((high - low) / 10, 0.05)
    inside = np.clip(wanted, low + margin, high - margin)
    return np.asarray(
        inside + margin * (wanted - inside) / (1 + np.abs(wanted - inside))
    )
