"""Simulated runs on cells with known rates, and what each stop rule would cost."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_count, check_optional_count, check_seed
from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._summary import Certificate, summarise
from skactiverank.metrics import auc_regret, roc_regret
from skactiverank.metrics._regret import check_cells
from skactiverank.policies import Policy
from skactiverank.policies._cell_loop import (
    UNLIMITED,
    CellLoop,
    DrawingRules,
    check_policy,
    warn_if_one_cell,
)

_POLICY_FOR_RULE = {
    "posterior": "adaptive",
    "guaranteed": "adaptive",
    "policy": "active-rank",
}


@dataclass(frozen=True, eq=False)
class Simulation:
    """The result of `simulate`.

    Attributes
    ----------
    n_labels : int
        The labels drawn.
    stop_reason : str
        "order_certified", "posterior", "eliminated", "budget" or "limit".
    regret : float
        The true regret of `scores`, of the kind that `target` names.
    scores : ndarray of shape (n_cells,)
        The ranking, higher first. A cell of no mass gets 0.
    counts, events : ndarray of shape (n_cells,)
        The labels drawn from each cell, and the events among them.
    certificate : Certificate
        The proven bound and the posterior estimate at the stop.
    history : pandas.DataFrame
        One row per round: `round`, `n_labels`, `n_events`, `regret`,
        `regret_estimate` and `regret_bound`.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> run = simulate([0.1, 0.3, 0.2], budget=500, stop="budget")
    >>> int(run.history["n_labels"].iloc[-1]), int(run.counts.sum())
    (500, 500)
    """

    n_labels: int
    stop_reason: str
    regret: float
    scores: Floats = field(repr=False)
    counts: Ints = field(repr=False)
    events: Ints = field(repr=False)
    _rates: Floats = field(repr=False)
    _rounds: tuple[Evidence, ...] = field(repr=False)

    @cached_property
    def certificate(self) -> Certificate:
        """The proven bound and the posterior estimate at the stop."""
        return summarise(self._rounds[-1])

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row per round, worked out on first use."""
        rounds = (evidence.fresh() for evidence in self._rounds)
        return pd.DataFrame(
            {
                "round": number,
                "n_labels": evidence.n_labels.sum(),
                "n_events": evidence.n_events.sum(),
                "regret": true_regret(evidence, self._rates),
                "regret_estimate": evidence.regret_estimate,
                "regret_bound": evidence.regret_bound,
            }
            for number, evidence in enumerate(rounds, start=1)
        )


def true_regret(evidence: Evidence, rates: Floats) -> float:
    """Return the regret of the evidence's ranking when the rates are known."""
    regret = roc_regret if evidence.goal.target == "roc" else auc_regret
    return regret(evidence.scores, rates, evidence.weights)


def simulate(
    means: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    policy: str | Policy = "adaptive",
    epsilon: float = 0.05,
    delta: float = 0.01,
    target: str = "roc",
    stop: str = "guaranteed",
    budget: int | None = None,
    batch_size: int | None = None,
    random_state: Any = 0,
) -> Simulation:
    """Run a policy on cells whose event rates are known.

    Whole batches come from binomials, so the time follows the number of rounds and
    not of labels.

    Parameters
    ----------
    means : array-like of shape (n_cells,)
        The true event rates. The policy never sees them.
    weights : array-like of shape (n_cells,), optional
        The masses, on any scale. Equal by default.
    policy : str or Policy, default="adaptive"
        As in `ActiveBipartiteRanker`.
    epsilon, delta : float, default=0.05 and 0.01
        The regret to certify, and the chance of being wrong.
    target : {"roc", "auc"}, default="roc"
        Sup-norm ROC regret, or AUC regret.
    stop : {"guaranteed", "posterior", "budget", "policy"}, default="guaranteed"
        As in `ActiveBipartiteRanker`.
    budget : int, optional
        The most labels to draw. Without one, a run that cannot stop ends with the
        reason "limit", at 10¹¹ labels or 10,000 batches of a fixed `batch_size`.
    batch_size : int, optional
        Labels per round. By default batches grow with the labels so far.
    random_state : int, numpy.random.Generator or None, default=0
        Seeds the labels and the policy.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> from skactiverank import scenarios, simulate
    >>> run = simulate(scenarios.paper(4))
    >>> run.stop_reason
    'order_certified'
    >>> run.regret <= run.certificate.regret_bound <= 0.05
    True
    """
    all_rates, all_masses = check_cells(means, weights)
    budget = check_optional_count("budget", budget)
    seed = check_seed(random_state)
    rules = DrawingRules(
        check_policy(policy), Goal(epsilon, delta, target), stop, batch_size, seed
    )
    if budget is None and stop == "budget":
        raise ValueError('stop="budget" needs a budget; got budget=None.')
    limit = UNLIMITED if budget or not batch_size else 10_000 * batch_size
    allowed = min(budget or limit, limit, UNLIMITED)

    has_mass = all_masses > 0
    rates = all_rates[has_mass]
    warn_if_one_cell(rates.size)
    loop = CellLoop(all_masses[has_mass], rules)
    rng = Stream.SIMULATED_LABELS.generator(seed)
    available = np.full(rates.size, UNLIMITED)
    rounds = []
    while loop.stop_reason is None and (left := allowed - int(loop.n_labels.sum())):
        draws = loop.ask(loop.batch_size(left), left, available)
        if draws.any():
            loop.tell(draws, rng.binomial(draws, rates))
            rounds.append(loop.evidence.fresh())

    def for_all_cells(values: Any) -> Any:
        padded = np.zeros(has_mass.size, dtype=values.dtype)
        padded[has_mass] = values
        return padded

    return Simulation(
        n_labels=int(loop.n_labels.sum()),
        stop_reason=loop.stop_reason or ("budget" if allowed == budget else "limit"),
        regret=true_regret(loop.evidence, rates),
        scores=for_all_cells(loop.evidence.scores),
        counts=for_all_cells(loop.n_labels),
        events=for_all_cells(loop.n_events),
        _rates=rates,
        _rounds=(*rounds[:-1], loop.evidence),
    )


def labels_needed(
    means: ArrayLike,
    weights: ArrayLike | None = None,
    epsilon: float = 0.05,
    delta: float = 0.05,
    *,
    target: str = "roc",
    n_runs: int = 5,
    random_state: Any = 0,
) -> pd.Series:
    """Estimate the labels that each stop rule takes, from guessed event rates.

    Parameters
    ----------
    means : array-like of shape (n_cells,)
        A guess at each cell's event rate, such as last year's by grade.
    weights : array-like of shape (n_cells,), optional
        The masses, on any scale. Equal by default.
    epsilon, delta : float, default=0.05
        The regret to certify, and the chance of being wrong.
    target : {"roc", "auc"}, default="roc"
        Sup-norm ROC regret, or AUC regret.
    n_runs : int, default=5
        Simulated runs to average for each rule.
    random_state : int, numpy.random.Generator or None, default=0
        Seeds the runs.

    Returns
    -------
    pandas.Series
        Mean labels by stop rule: "posterior" and "guaranteed" under the adaptive
        policy, and "policy" for the paper's Algorithm 1. Infinite where a run did
        not stop within 10¹¹ labels.

    Examples
    --------
    >>> from skactiverank import labels_needed
    >>> cost = labels_needed([0.02, 0.08, 0.1, 0.3], n_runs=2)
    >>> bool(cost["posterior"] < cost["guaranteed"] < cost["policy"])
    True
    """
    seeds = np.random.default_rng(check_seed(random_state)).integers(
        2**63, size=check_count("n_runs", n_runs)
    )

    def cost(stop: str, seed: int) -> float:
        run = simulate(
            means,
            weights,
            policy=_POLICY_FOR_RULE[stop],
            epsilon=epsilon,
            delta=delta,
            target=target,
            stop=stop,
            random_state=seed,
        )
        return np.inf if run.stop_reason == "limit" else run.n_labels

    costs = {stop: np.mean([cost(stop, s) for s in seeds]) for stop in _POLICY_FOR_RULE}
    return pd.Series(costs, name="n_labels").rename_axis("stop").round()
