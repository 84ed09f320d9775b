"""Algorithm 1 of *Active Bipartite Ranking*, with the bounds of its equations 3 and 4."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._base._arguments import check_flag, check_positive
from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._pickling import public
from skactiverank._certificate._confidence import rate_interval
from skactiverank.metrics._complexity import mass_nearby
from skactiverank.policies._protocol import CellView, random_cells, share_out


def paper_bounds(
    n_events: Ints, n_labels: Ints, t: int, n_cells: int, delta: float, c: float
) -> tuple[Floats, Floats]:
    """Return LCB and UCB in round t, with β = c ln(t² K² / δ)."""
    beta = c * (2 * np.log(max(t, 1)) + 2 * np.log(n_cells) - np.log(delta))
    return rate_interval(n_events, n_labels, beta)


def observed_rates(n_events: Ints, n_labels: Ints) -> Floats:
    """Return each cell's share of events; a cell with no draws gets the overall one."""
    overall = n_events.sum() / max(n_labels.sum(), 1)
    return np.where(n_labels > 0, n_events / np.maximum(n_labels, 1), overall)


@public("skactiverank.policies")
@dataclass(frozen=True)
class ActiveRank:
    """Algorithm 1 of Cheshire, Clémençon and Laurent (2023), as printed.

    Each round draws once from every active cell, and once from the whole pool to
    estimate its event rate p. With Δ the widest interval among the active cells,
    cell i is eliminated when Δ ≤ `rate_factor` p and

        Δ ≤ `width_factor` min(ε p / m, 1) (1 - μ_i),

    where m is the mass of the other active cells within `reach` Δ of μ_i. Cells are
    ranked by their observed rates. Use ``stop="policy"`` to end as the paper does.
    The draws for p take a batch of their own, so under `n_rounds` some budget is left.

    Parameters
    ----------
    c : float, default=1
        The constant in the exploration rate β = c ln(t² K² / δ).
    width_factor, reach, rate_factor : float, default=1/24, 6 and 1/4
        The constants of the rule above.
    check_every_round : bool, default=False
        Whether to test the rule after every round, as printed. By default it is
        tested once per batch, which can only delay an elimination.
    rate_from_all_draws : bool, default=False
        Whether to estimate p from all draws, as the paper's experiments do: it is then
        the mean of the cells' observed rates, weighted by mass, and no draw is spent on
        it. The paper's theorem does not cover this.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> from skactiverank.policies import ActiveRank
    >>> run = simulate([0.1, 0.5], policy=ActiveRank(), stop="policy")
    >>> run.stop_reason, run.regret
    ('eliminated', 0.0)
    """

    c: float = 1.0
    width_factor: float = 1 / 24
    reach: float = 6.0
    rate_factor: float = 1 / 4
    check_every_round: bool = False
    rate_from_all_draws: bool = False

    def __post_init__(self) -> None:
        for name in ("c", "width_factor", "reach", "rate_factor"):
            check_positive(name, getattr(self, name))
        for name in ("check_every_round", "rate_from_all_draws"):
            check_flag(name, getattr(self, name))

    @classmethod
    def practical(cls) -> Self:
        """Return the rule with smaller constants. It is unproven.

        The paper's experiments use smaller constants that it does not give. Of eight
        sets tried, these took the fewest labels while keeping the regret under ε / 2
        in each of 64 runs: the paper's four scenarios, at ε = 0.1 and 0.03.

        Returns
        -------
        ActiveRank

        Examples
        --------
        >>> from skactiverank.policies import ActiveRank
        >>> ActiveRank.practical().c
        0.1
        """
        return cls(c=0.1, width_factor=2.0, reach=1.0, rate_factor=1.0)

    def allocate(self, view: CellView, n: int) -> Ints | None:
        """Say how many draws to take from each cell; see `Policy.allocate`."""
        memory = view.memory
        if not memory:
            nothing = np.zeros_like(view.n_labels)
            memory.update(t=0, active=np.ones(nothing.size, bool))
            memory.update(side_labels=nothing, side_events=nothing)
            self._plan_cell_draws(view, n)
        # The draws for p go in a batch of their own, since counts alone could not
        # tell them from the cell draws. Skipped rows stay owed.
        while True:
            held = view.n_labels + view.n_pending
            owed = np.clip(memory["due"] - held, 0, view.n_available)
            if owed.any() or view.n_pending.any():
                return share_out(owed.astype(float), n, owed, view.rng)
            if memory["step"] == "cells":
                self._plan_rate_draws(view)
                continue
            memory["side_labels"] = view.n_labels - memory["own_labels"]
            memory["side_events"] = view.n_events - memory["own_events"]
            memory["active"] = memory["active"] & ~self._eliminated(view)
            if not memory["active"].any():
                return None
            self._plan_cell_draws(view, n)

    def rank(self, n_labels: Ints, n_events: Ints, memory: dict[str, Any]) -> Floats:
        """Return the observed rates, leaving out the draws that estimate p."""
        if memory.get("step") == "rate":
            return observed_rates(memory["own_events"], memory["own_labels"])
        return observed_rates(
            n_events - memory.get("side_events", 0),
            n_labels - memory.get("side_labels", 0),
        )

    def _plan_cell_draws(self, view: CellView, n: int) -> None:
        memory = view.memory
        per_round = int(memory["active"].sum()) + (not self.rate_from_all_draws)
        rounds = 1 if self.check_every_round else max(1, n // per_round)
        memory.update(step="cells", rounds=rounds, t=memory["t"] + rounds)
        memory["due"] = view.n_labels + rounds * memory["active"]

    def _plan_rate_draws(self, view: CellView) -> None:
        memory = view.memory
        memory["step"] = "rate"
        memory["own_labels"] = view.n_labels - memory["side_labels"]
        memory["own_events"] = view.n_events - memory["side_events"]
        n_draws = 0 if self.rate_from_all_draws else memory["rounds"]
        memory["due"] = view.n_labels + random_cells(
            view.weights, n_draws, view.n_available, view.rng
        )

    def _overall_rate(self, view: CellView) -> float:
        if self.rate_from_all_draws:
            # A plain mean of the labels would lean toward the cells that stay longest.
            return float(view.weights @ observed_rates(view.n_events, view.n_labels))
        memory = view.memory
        return float(memory["side_events"].sum() / max(memory["side_labels"].sum(), 1))

    def _eliminated(self, view: CellView) -> Bools:
        memory = view.memory
        active = np.flatnonzero(memory["active"])
        events, labels = memory["own_events"][active], memory["own_labels"][active]
        lower, upper = paper_bounds(
            events, labels, memory["t"], view.weights.size, view.delta, self.c
        )
        width = (upper - lower).max()
        p = self._overall_rate(view)
        eliminated = np.zeros(view.weights.size, bool)
        if width <= self.rate_factor * p:
            rates = observed_rates(events, labels)
            nearby = mass_nearby(rates, view.weights[active], self.reach * width)
            room = view.epsilon * p / np.maximum(nearby, view.epsilon * p)
            eliminated[active] = width <= self.width_factor * room * (1 - rates)
        return eliminated
