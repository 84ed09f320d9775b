"""What a policy sees, and how it answers in whole numbers of draws."""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._certificate._evidence import Evidence


@dataclass(frozen=True)
class CellView:
    """All that a policy may know. Each array has one entry per cell.

    The library builds it; a policy only reads it, and writes to `memory`.

    Attributes
    ----------
    weights : ndarray
        The masses, which sum to 1.
    n_labels, n_events : ndarray
        The draws that count so far, and the events among them.
    n_pending : ndarray
        Draws that were asked for and do not count yet.
    n_available : ndarray
        The most that can still be drawn.
    labels_left : int
        How many more draws the budget and the pool allow.
    epsilon, delta : float
        The regret to certify, and the chance of being wrong.
    stop : str
        The stop rule in force.
    memory : dict
        The policy's own notes, kept between rounds. Values must be numbers, strings
        or NumPy arrays, so that they can be stored.
    rng : numpy.random.Generator
        The only source of randomness that keeps a run reproducible.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> class FewestFirst:
    ...     def allocate(self, view, n):
    ...         draws = 0 * view.n_labels
    ...         draws[view.n_labels.argmin()] = n
    ...         return draws
    >>> run = simulate([0.2, 0.3], policy=FewestFirst(), budget=40, batch_size=10)
    >>> run.counts.tolist()
    [20, 20]
    """

    weights: Floats
    n_labels: Ints
    n_events: Ints
    n_pending: Ints
    n_available: Ints
    labels_left: int
    epsilon: float
    delta: float
    stop: str
    memory: dict[str, Any]
    rng: np.random.Generator
    _evidence: Evidence = field(repr=False)


@runtime_checkable
class Policy(Protocol):
    """Chooses cells, never rows, so the certificate holds whatever it does.

    A policy holds settings only. What it learns goes into `CellView.memory`.

    It may also define ``rank(n_labels, n_events, memory)``, returning one score per
    cell, to replace the default order by posterior mean.

    Examples
    --------
    >>> from skactiverank.policies import Passive, Policy
    >>> isinstance(Passive(), Policy)
    True
    """

    def allocate(self, view: CellView, n: int) -> Ints | None:
        """Say how many draws to take from each cell.

        Parameters
        ----------
        view : CellView
            The counts so far.
        n : int
            The most draws to ask for in total.

        Returns
        -------
        ndarray of int, or None
            Draws per cell, within `view.n_available`. All zeros means "wait for the
            pending answers". None means that every cell is eliminated.
        """
        ...


def share_out(
    shares: Floats, n: int, available: Ints, rng: np.random.Generator
) -> Ints:
    """Split n draws in proportion to `shares`; full cells pass theirs to the rest."""
    draws = np.zeros(shares.size, dtype=np.int64)
    while n > 0 and (room := available - draws).any():
        wanted = shares * (room > 0)
        edges = np.cumsum(wanted if wanted.any() else room, dtype=float)
        # One random offset rounds every share up or down without bias.
        marks = np.minimum(np.floor(edges / edges[-1] * n + rng.random()), n)
        taken = np.minimum(np.diff(marks, prepend=0).astype(np.int64), room)
        draws += taken
        n -= int(taken.sum())
    return draws


def shortfall(shares: Floats, held: Ints, n: int) -> Floats:
    """Split n so that `held` comes as near as it can to the proportions `shares`."""
    shares = np.maximum(shares, shares.max() * 1e-12)
    order = np.argsort(held / shares)
    level = ((n + np.cumsum(held[order])) / np.cumsum(shares[order])).min()
    return np.asarray(np.maximum(level * shares - held, 0))


def random_cells(
    weights: Floats, n: int, available: Ints, rng: np.random.Generator
) -> Ints:
    """Draw n cells at random by mass; full cells pass theirs to the rest."""
    draws = np.minimum(rng.multinomial(n, weights), available)
    return draws + share_out(weights, n - int(draws.sum()), available - draws, rng)
