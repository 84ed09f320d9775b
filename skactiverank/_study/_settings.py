"""The choices that a study is started with."""

from dataclasses import dataclass
from typing import Any

from skactiverank._certificate._evidence import Goal
from skactiverank._models._scorers import Trainer, kind_for
from skactiverank._study._ledger import Budget
from skactiverank.policies._cell_loop import DrawingRules, check_policy


@dataclass(frozen=True)
class Settings:
    """The parameters of `ActiveBipartiteRanker`, with `random_state` as one integer.

    Each is checked by the part that uses it, when the study starts.
    """

    partition: Any
    n_cells: int | None
    policy: Any
    budget: int | None
    epsilon: float
    delta: float
    target: str
    stop: str
    estimator: Any
    prior_score: str | int | None
    holdout: Any
    refit: bool
    n_rounds: int | None
    repeat_queries: bool
    batch_size: int | None
    classes: Any
    pos_label: Any
    random_state: int
    n_jobs: int | None
    verbose: int
    goal: str = "rank"
    max_cost: float | None = None
    break_even: float | None = None

    @property
    def drawing_rules(self) -> DrawingRules:
        """How to draw within cells. Asking for them checks these settings."""
        return DrawingRules(
            check_policy(self.policy),
            Goal(self.epsilon, self.delta, self.target),
            self.stop,
            self.batch_size,
            self.random_state,
            kind_for(self.estimator).is_points,
        )

    @property
    def trainer(self) -> Trainer:
        """What fits the scorer that these ask for."""
        return Trainer(
            self.estimator, self.n_jobs, 1 if self.pos_label is None else self.pos_label
        )

    @property
    def limits(self) -> Budget:
        """The limits on labels, rounds and money."""
        return Budget(
            self.budget,
            self.n_rounds,
            self.batch_size,
            self.repeat_queries,
            self.max_cost,
        )
