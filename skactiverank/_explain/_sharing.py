"""Keeping parts adding up while their sum goes through a curve."""

from collections.abc import Callable

import numpy as np

from skactiverank._arrays import Floats


def through(curve: Callable[[Floats], Floats], base: float, parts: Floats) -> Floats:
    """Return parts that add up to `curve(base + their sum) - curve(base)`.

    The parts that raise a row and those that lower it are two players, and each side
    shares its Shapley value in proportion. Under a rising curve, every sign is kept.
    """
    up, down = parts.clip(min=0).sum(axis=1), parts.clip(max=0).sum(axis=1)
    neither, raised, lowered, both = (
        curve(base + move) for move in (np.zeros(len(parts)), up, down, up + down)
    )
    on_up = _ratio(raised - neither + both - lowered, 2 * up)
    on_down = _ratio(lowered - neither + both - raised, 2 * down)
    return parts * np.where(parts > 0, on_up[:, None], on_down[:, None])


def adding_up_to(totals: Floats, parts: Floats) -> Floats:
    """Share out what each row's parts lack of its total, in proportion to their sizes."""
    sizes = np.where(parts.any(axis=1, keepdims=True), np.abs(parts), 1.0)
    lacking = (totals - parts.sum(axis=1)) / sizes.sum(axis=1)
    return np.asarray(parts + lacking[:, None] * sizes)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom == 0, 1.0, bottom))
