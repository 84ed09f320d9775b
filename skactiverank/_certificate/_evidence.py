"""What the counts say at one moment, each part worked out when first needed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skactiverank._base._arguments import check_choice, check_fraction
from skactiverank._base._arrays import Floats, Ints
from skactiverank._certificate._bounds import auc_bound, cut_bounds, joint_cut_bounds
from skactiverank._certificate._confidence import jeffreys_interval
from skactiverank._certificate._posterior import (
    Hint,
    Posterior,
    fit_posterior,
    regret_of_draws,
)
from skactiverank.metrics._regret import tied_blocks

# The most that the joint region is expected to shrink a bound by. Skipping it beyond
# this saves time, and can only loosen the bound.
_JOINT_GAIN = 8
_MAX_DRAWN_RATES = 500_000


@dataclass(frozen=True)
class Goal:
    """The regret to certify, the chance of being wrong, and the kind of regret."""

    epsilon: float
    delta: float
    target: str

    def __post_init__(self) -> None:
        check_fraction("epsilon", self.epsilon)
        check_fraction("delta", self.delta)
        check_choice("target", self.target, ("roc", "auc"))


@dataclass(frozen=True)
class Evidence:
    """The counts of cells that all have mass, and what follows from them."""

    weights: Floats
    n_labels: Ints
    n_events: Ints
    goal: Goal
    seed: int = 0
    hint: Hint | None = None
    own_scores: Floats | None = None
    """A policy's own ranking, which replaces the posterior's."""
    in_sequence: Ints | None = None
    """While answers are out: the events and labels, shape (2, n_cells), among the
    draws asked before the first unanswered one. The joint region may use only these.
    """

    def fresh(self) -> "Evidence":
        """Return a copy that holds the counts and nothing worked out from them."""
        return replace(self)

    @cached_property
    def posterior(self) -> Posterior:
        """The rates' posterior."""
        return fit_posterior(self.n_events, self.n_labels, self.hint)

    @property
    def one_class(self) -> bool:
        """Whether the labels so far lack events, or lack anything else."""
        return self.n_events.sum() in (0, self.n_labels.sum())

    @cached_property
    def scores(self) -> Floats:
        """The ranking: higher first, and equal for cells that nothing tells apart."""
        if self.own_scores is not None:
            return self.own_scores
        if self.one_class and self.hint is None:
            return np.full(self.weights.size, self.weights @ self.posterior.mean)
        return self.posterior.mean

    @cached_property
    def intervals(self) -> tuple[Floats, Floats]:
        """Ends that hold every rate at all times, with probability 1 - delta / 2."""
        alpha = self.goal.delta / (2 * self.weights.size)
        return jeffreys_interval(self.n_events, self.n_labels, alpha)

    @cached_property
    def _ranked(self) -> tuple[Ints, tuple[Floats, Floats, Floats, Ints]]:
        order, starts = tied_blocks(self.scores)
        lower, upper = self.intervals
        return order, (lower[order], upper[order], self.weights[order], starts)

    @cached_property
    def _box_bounds(self) -> Floats:
        return cut_bounds(*self._ranked[1])

    @cached_property
    def _block_bounds(self) -> Floats:
        order, box = self._ranked
        bounds = self._box_bounds
        both = np.stack([self.n_events, self.n_labels])
        counts = (both if self.in_sequence is None else self.in_sequence)[:, order]
        if not counts.any() or bounds.max() == 0 or np.median(bounds) > _JOINT_GAIN:
            return bounds
        worst = min(bounds.max(), 1.0)
        guess = float(np.clip(self.goal.epsilon, worst / 5, worst))
        events, labels = counts.astype(float)
        joint = joint_cut_bounds(*box, events, labels, self.goal.delta / 2, guess)
        return np.minimum(bounds, joint)

    @cached_property
    def cut_bounds(self) -> Floats:
        """The bound on the ROC gap along each cell's segment, not capped at 1."""
        order, (*_, starts) = self._ranked
        bounds = np.empty(order.size)
        bounds[order] = np.repeat(
            self._block_bounds, np.diff(starts, append=order.size)
        )
        return bounds

    @cached_property
    def regret_bound(self) -> float:
        """The proven bound on the ranking's regret."""
        return self._overall(self._block_bounds)

    @cached_property
    def bound_for_stopping(self) -> float:
        """`regret_bound`, or the cheaper box bound while that is far from epsilon."""
        rough = self._overall(self._box_bounds)
        return rough if rough > _JOINT_GAIN * self.goal.epsilon else self.regret_bound

    def _overall(self, block_bounds: Floats) -> float:
        if self.one_class:
            return 1.0
        if self.goal.target == "auc":
            return min(auc_bound(*self._ranked[1], block_bounds), 1.0)
        return min(float(block_bounds.max()), 1.0)

    @cached_property
    def regret_estimate(self) -> float:
        """The 1 - delta quantile of the regret under the posterior."""
        if self.one_class:
            return 1.0
        wanted = np.clip(10 / self.goal.delta, 400, 4000)
        n_draws = int(max(min(wanted, _MAX_DRAWN_RATES // self.weights.size), 32))
        rng = np.random.default_rng([self.seed, int(self.n_labels.sum())])
        draws = self.posterior.sample(n_draws, rng)
        regrets = regret_of_draws(self.scores, draws, self.weights, self.goal.target)
        return float(np.quantile(regrets, 1 - self.goal.delta, method="higher"))
