"""The ask/tell loop over cells, which every way of running the library drives."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skactiverank._base._arguments import check_choice, check_optional_count
from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._posterior import Hint
from skactiverank.exceptions import RankingWarning
from skactiverank.policies._active_rank import ActiveRank
from skactiverank.policies._adaptive import Adaptive
from skactiverank.policies._baselines import ActiveClassification, Naive, Passive
from skactiverank.policies._protocol import CellView, Policy
from skactiverank.policies._track_and_stop import TrackAndStop

POLICIES: dict[str, Callable[[], Policy]] = {
    "adaptive": Adaptive,
    "active-rank": ActiveRank,
    "passive": Passive,
    "naive": Naive,
    "active-classification": ActiveClassification,
    "track-and-stop": TrackAndStop,
    "sticky": lambda: TrackAndStop(sticky=True),
}

UNLIMITED = 10**11
"""Draws that a cell with no end of rows offers, and where a simulation gives up."""

_SMALLEST_BATCH = 50


def check_policy(policy: Any) -> Policy:
    """Return the policy object for a name, or the object that was given."""
    if isinstance(policy, Policy) and not isinstance(policy, type):
        return policy
    name = check_choice("policy", policy, POLICIES, "an object with an allocate method")
    return POLICIES[name]()


@dataclass(frozen=True)
class DrawingRules:
    """How to draw and when to stop."""

    policy: Policy
    goal: Goal
    stop: str
    batch_size: int | None
    seed: int
    keeps_order: bool = False
    """Whether the cells stay in their scorer's order, as a scorecard's points demand."""

    def __post_init__(self) -> None:
        check_choice("stop", self.stop, ("guaranteed", "posterior", "budget", "policy"))
        check_optional_count("batch_size", self.batch_size)


def warn_if_one_cell(n_cells: int) -> None:
    """Say so when there is nothing to order."""
    if n_cells == 1:
        warnings.warn(
            "All rows fall in one cell, so its order is trivially certified and has "
            "an AUC of 0.5. Use more cells, or columns that vary.",
            RankingWarning,
            stacklevel=3,
        )


class CellLoop:
    """Asks a policy for draws, keeps the counts and applies the stop rule.

    Several batches may be open at once, and each may come back in parts. The caller
    owns the budget. It must tell draws of one cell in the order they were asked.
    """

    def __init__(
        self, weights: Floats, rules: DrawingRules, hint: Hint | None = None
    ) -> None:
        self.weights, self.rules, self.hint = weights, rules, hint
        self.n_labels: Ints = np.zeros(weights.size, dtype=np.int64)
        self.n_events: Ints = np.zeros_like(self.n_labels)
        self.n_pending: Ints = np.zeros_like(self.n_labels)
        self.in_sequence: Ints | None = None
        self.n_asks = 0
        self.eliminated = False
        self.memory: dict[str, Any] = {}
        self._evidence: Evidence | None = None

    @property
    def evidence(self) -> Evidence:
        """What the draws told so far say. Later answers leave this object as it is."""
        if self._evidence is None:
            counts, scores = (self.n_labels, self.n_events), None
            if self.rules.keeps_order:
                scores = np.arange(self.weights.size, dtype=float)
            elif hasattr(self.rules.policy, "rank"):
                scores = np.asarray(self.rules.policy.rank(*counts, self.memory), float)
            self._evidence = Evidence(
                self.weights,
                *counts,
                self.rules.goal,
                self.rules.seed,
                self.hint,
                scores,
                self.in_sequence,
            )
        return self._evidence

    @property
    def stop_reason(self) -> str | None:
        """Why the stop rule holds, or None."""
        stop = self.rules.stop
        if (
            stop in ("guaranteed", "posterior")
            and self._regret() <= self.rules.goal.epsilon
        ):
            return "order_certified" if stop == "guaranteed" else "posterior"
        return "eliminated" if self.eliminated and stop != "budget" else None

    def batch_size(self, labels_left: int) -> int:
        """Grow batches with the draws so far, and slow down near the stop."""
        if self.rules.batch_size is not None:
            return min(self.rules.batch_size, labels_left)
        asked = int(self.n_labels.sum() + self.n_pending.sum())
        if self.rules.stop == "budget":
            growth = 0.3
        elif self.rules.stop == "policy":
            growth = 0.04
        else:
            ratio = self._regret() / self.rules.goal.epsilon
            growth = float(np.clip((ratio - 1) / 4, 0.02, 0.3))
        smallest = max(
            _SMALLEST_BATCH, self.weights.size * (2 if asked == 0 else 1) // 2
        )
        smallest = min(smallest, -(-(asked + labels_left) // 5))
        return min(max(int(growth * asked), smallest), labels_left)

    def ask(self, n: int, labels_left: int, available: Ints) -> Ints:
        """Return up to n draws per cell; none when waiting or eliminated."""
        view = CellView(
            weights=self.weights,
            n_labels=self.n_labels,
            n_events=self.n_events,
            n_pending=self.n_pending,
            n_available=available,
            labels_left=labels_left,
            epsilon=self.rules.goal.epsilon,
            delta=self.rules.goal.delta,
            stop=self.rules.stop,
            memory=self.memory,
            rng=Stream.POLICY.generator(self.rules.seed, self.n_asks),
            _evidence=self.evidence,
        )
        self.n_asks += 1
        draws = None if self.eliminated else self.rules.policy.allocate(view, n)
        if draws is None:
            self.eliminated = True
            if self.rules.stop != "budget":
                return np.zeros_like(self.n_labels)
            draws = Passive().allocate(view, n)
        draws = self._checked(draws, n, available)
        self.n_pending = self.n_pending + draws
        return draws

    def tell(self, n_labels: Ints, n_events: Ints) -> None:
        """Add draws that came back, per cell."""
        pending = self.n_pending - n_labels
        self.recount(self.n_labels + n_labels, self.n_events + n_events, pending, None)

    def recount(
        self, n_labels: Ints, n_events: Ints, n_pending: Ints, in_sequence: Ints | None
    ) -> None:
        """Replace the counts; see `Evidence.in_sequence`."""
        # New arrays, so that earlier `Evidence` objects keep their counts.
        self.n_labels, self.n_events, self.n_pending = n_labels, n_events, n_pending
        self.in_sequence, self._evidence = in_sequence, None

    def _regret(self) -> float:
        if self.rules.stop == "posterior":
            return self.evidence.regret_estimate
        return self.evidence.bound_for_stopping

    def _checked(self, answer: Any, n: int, available: Ints) -> Ints:
        draws = np.asarray(answer)
        if draws.shape != available.shape or draws.dtype.kind not in "iu":
            problem = f"one integer for each of the {available.size} cells"
        elif (draws < 0).any() or (draws > available).any():
            problem = "between 0 and view.n_available draws for each cell"
        elif draws.sum() > n:
            problem = f"at most n = {n} draws in total"
        elif not draws.any() and not self.n_pending.any():
            problem = "at least one draw, or None to stop"
        else:
            return draws.astype(np.int64)
        raise ValueError(
            f"{type(self.rules.policy).__name__}.allocate must return {problem}; "
            f"got {answer!r}."
        )
